"""The plain game, which reads a move from each line of input and prints each board."""

import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from bitboard2048._util.checks import parse_whole, short_repr
from bitboard2048._util.waiting import notify_of_compiling
from bitboard2048.cli.options import RuleOptions, as_options
from bitboard2048.cli.output import notice, stdout_reserved, until_closed
from bitboard2048.core.moves import MOVE_NAMES, MOVES, MOVES_BY_NAME, Move
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.hints import QUICK_HINT_NOTE
from bitboard2048.session.play import Choice, PlaySession

HELP = "Moves: 0 left, 1 right, 2 top, 3 bottom, or those words; also undo, restart, hint and quit."

_MAX_LINE = 4096
_QUESTIONS = {Choice.PLAY_ON: "Keep playing?", Choice.RESTART: "Play again?"}
MOVE_WORDS = {
    **{str(move.value): move for move in MOVES},
    **MOVES_BY_NAME,
    "top": Move.UP,
    "bottom": Move.DOWN,
}


def read_line(prompt: str = "") -> str:
    """Return the next line of input, stripped and in lower case. Raises EOFError at its end."""
    notice(prompt, end="")
    line = rest = b""
    with suppress(OSError):  # a terminal that has closed gives this, and not an end
        line = rest = sys.stdin.buffer.readline(_MAX_LINE) if sys.stdin else b""
    if not line:
        raise EOFError
    # Keep only the start of a very long line, and do not take its end for another.
    while len(rest) == _MAX_LINE and not rest.endswith(b"\n"):
        rest = sys.stdin.buffer.readline(_MAX_LINE)
        line = (line.strip() + b" " + rest.strip())[:_MAX_LINE]
    text = line.decode(errors="ignore")  # a byte-order mark and zero bytes are no part of a command
    return "".join(c for c in text if c.isprintable() or c.isspace()).strip().lower()


def ask_rules(options: RuleOptions, position: str | None) -> RuleOptions:
    """Prompt for size, base and target. A blank answer keeps the default; a bad one asks again."""
    size, target = options.size, options.target
    if position is not None and size is None:
        from bitboard2048.core.position import read_position

        rows = read_position(position).rows
        size = f"{len(rows)}x{len(rows[0])}"
    options = replace(options, target=None)  # it may not suit the size or the base until the end
    options = _ask(options, "size", size, f"Grid size [{size or 4}]: ")
    options = _ask(options, "base", options.base, f"Base [{options.chosen_base}]: ")
    return _ask(options, "target", target, f"Winning value [{target or options.rules().target}]: ")


def _ask(options: RuleOptions, name: str, default: Any, prompt: str) -> RuleOptions:
    """Return the options with the one called `name` set to the first answer that makes rules."""
    while True:
        answer = read_line(prompt)
        try:
            value = default
            if answer:
                value = answer if name == "size" else parse_whole(answer, name)
            answered = replace(options, **{name: value})
            with warnings.catch_warnings(action="ignore"):  # given once, when the game starts
                answered.rules()
            return answered
        except Bitboard2048Error as error:
            notice(f"Error: {error}")


class PlainGame:
    """Plays on the standard streams."""

    def __init__(self, session: PlaySession) -> None:
        self._session = session
        self._at_terminal = bool(sys.stdin and sys.stdin.isatty())

    def run(self) -> None:
        """Play until the player leaves."""
        if self._at_terminal:
            notice(HELP)
        with until_closed():
            while self._play():
                self._session.choose(Choice.RESTART)

    def _play(self) -> bool:
        """Play one game. Returns whether another is wanted."""
        session, game = self._session, self._session.timeline
        notice(f"New game: --seed {game.seed} {as_options(game.rules)}")
        while True:
            print(game.board, flush=True)
            notice(f"Score: {game.score}")
            if session.won:
                print("Congratulations", flush=True)
            if game.over and (not session.won or session.is_prechosen(Choice.PLAY_ON)):
                print("Game over", flush=True)
            if session.choices:
                choice = next(filter(self._agrees, session.choices), None)
                if choice is not Choice.PLAY_ON:
                    return choice is Choice.RESTART
                session.choose(choice)
            if (command := self._take_turn()) is not None:
                return command == "restart"

    def _take_turn(self) -> str | None:
        """Read lines until one calls for a board. Returns `quit` or `restart` if it was that."""
        while True:
            line = read_line("> " if self._at_terminal else "")
            if line in MOVE_WORDS:
                if not self._session.play(MOVE_WORDS[line]):
                    notice(f"Blocked: nothing moves {MOVE_NAMES[MOVE_WORDS[line]]}.")
                return None
            if line == "undo":
                if not self._session.undo():
                    notice("There is nothing to undo.")
                return None
            if line in ("quit", "restart"):
                return line
            if line == "hint":
                if self._accepts_help():
                    self._hint()
            elif line:
                notice(f"{short_repr(line)} is not a move. {HELP}")

    def _accepts_help(self) -> bool:
        """Warn before a game's first hint. If its record would show that, a person may decline."""
        if warning := self._session.help_warning("A hint"):
            notice(warning)
            if self._at_terminal and self._session.settings.recorder.path:
                return _answers_yes("Take the hint?")
        return True

    def _hint(self) -> None:
        """Give a hint, after a quick one if the real one has to be compiled first."""

        @cache  # so that it is shown once
        def show_quick_hint() -> None:
            if self._at_terminal and (move := self._session.quick_hint()) is not None:
                notice(f"Shallow hint: {MOVE_NAMES[move]} ({move.value})\n{QUICK_HINT_NOTE}")

        try:
            with stdout_reserved(), notify_of_compiling(show_quick_hint):
                hint = self._session.hint()
        except Bitboard2048Error as error:
            notice(f"No hint: {error}")
        else:
            move = f"{MOVE_NAMES[hint.move]} ({hint.move.value})"
            notice("\n".join([f"Hint: {move}", *hint.details()]))

    def _agrees(self, choice: Choice) -> bool:
        """Ask a person at a terminal, unless they said so beforehand. A pipe is never asked."""
        is_prechosen = self._session.is_prechosen(choice)
        return is_prechosen or (self._at_terminal and _answers_yes(_QUESTIONS[choice]))


def _answers_yes(question: str) -> bool:
    """Ask until the answer is yes or no."""
    while (answer := read_line(f"{question} [y/n] ")) not in ("y", "yes", "n", "no", "quit"):
        pass
    return answer[0] == "y"
