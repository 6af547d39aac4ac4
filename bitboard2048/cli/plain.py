"""The plain game: moves in as lines, boards out as lines."""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from bitboard2048._util.checks import parse_whole, shown
from bitboard2048._util.waiting import told_of_compiling
from bitboard2048.cli.options import RuleOptions, as_options
from bitboard2048.cli.output import notice, stdout_reserved, until_closed
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.session.flow import Choice, Flow
from bitboard2048.session.play import PlaySession
from bitboard2048.session.texts import SHALLOW, value_lines

HELP = "Moves: 0 left, 1 right, 2 top, 3 bottom, or those words; also undo, restart, hint and quit."

_MAX_LINE = 4096
_QUESTIONS = {Choice.PLAY_ON: "Keep playing?", Choice.RESTART: "Play again?"}
WORDS = {
    **{str(move.value): move for move in MOVES},
    **dict(zip(MOVE_NAMES, MOVES, strict=True)),
    "top": Move.UP,
    "bottom": Move.DOWN,
}
# Byte-order marks, and the zero bytes of the UTF-16 that PowerShell may pipe.
_IGNORED = dict.fromkeys(map(ord, "\0\N{ZERO WIDTH NO-BREAK SPACE}"))


def read_line(prompt: str = "") -> str:
    """The next line of input, tidied. Raises EOFError at its end."""
    notice(prompt, end="")
    line = rest = b""
    with suppress(OSError):  # a terminal that has closed gives this, and not an end
        line = rest = sys.stdin.buffer.readline(_MAX_LINE) if sys.stdin else b""
    if not line:
        raise EOFError
    while len(rest) == _MAX_LINE and not rest.endswith(b"\n"):
        rest = sys.stdin.buffer.readline(_MAX_LINE)
        line = (line.strip() + b" " + rest.strip())[:_MAX_LINE]
    text = line.removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff").decode(errors="replace")
    return text.translate(_IGNORED).strip().lower()


def ask_rules(options: RuleOptions, position: str | None) -> RuleOptions:
    """Prompt for size, base and target. A blank answer keeps the default; a bad one asks again."""

    def ask(name: str, default: object, apply: Callable[[str], RuleOptions]) -> RuleOptions:
        while True:
            answer = read_line(f"{name} [{default}]: ")
            try:
                asked = apply(answer)
                with warnings.catch_warnings(action="ignore"):  # given once, when the game starts
                    asked.rules()
            except Bitboard2048Error as error:
                notice(f"Error: {error}")
            else:
                return asked

    given, options = options, replace(options, target=None)
    size: str | None = given.size
    if position is not None and size is None:
        from bitboard2048.core.position import read_position

        rows = read_position(position).rows
        size = f"{len(rows)}x{len(rows[0])}"
    options = ask("Grid size", size or 4, lambda text: replace(options, size=text or size))
    options = ask(
        "Base",
        given.base or 2,
        lambda text: replace(options, base=parse_whole(text, "base") if text else given.base),
    )
    return ask(
        "Winning value",
        given.target or options.rules().target,
        lambda text: replace(options, target=parse_whole(text, "target") if text else given.target),
    )


class PlainGame:
    """Plays on the standard streams."""

    def __init__(self, session: PlaySession, keep_playing: bool, again: bool) -> None:
        self._session, self._flow = session, Flow(session, keep_playing, again)
        self._at_terminal = bool(sys.stdin and sys.stdin.isatty())

    def run(self) -> None:
        """Play until the player leaves."""
        if self._at_terminal:
            notice(HELP)
        with until_closed():
            while self._play():
                self._flow.take(Choice.RESTART)

    def _play(self) -> bool:
        """Play one game. Returns whether another is wanted."""
        game, flow = self._session.timeline, self._flow
        notice(f"New game: --seed {game.seed} {as_options(game.rules)}")
        while True:
            print(game.board, flush=True)
            notice(f"Score: {game.score}")
            if flow.won:
                print("Congratulations", flush=True)
            if flow.over and (not flow.won or flow.is_wanted(Choice.PLAY_ON)):
                print("Game over", flush=True)
            if flow.choices:
                choice = next(filter(self._agrees, flow.choices), None)
                if choice is not Choice.PLAY_ON:
                    return choice is Choice.RESTART
                flow.take(choice)
            if (command := self._take_turn()) is not None:
                return command == "restart"

    def _take_turn(self) -> str | None:
        """Read lines until one calls for a board. Returns `quit` or `restart` if it was that."""
        while True:
            line = read_line("> " if self._at_terminal else "")
            if line in WORDS:
                if not self._session.play(WORDS[line]):
                    notice(f"Blocked: nothing moves {MOVE_NAMES[WORDS[line]]}.")
                return None
            if line == "undo":
                if not self._session.undo():
                    notice("There is nothing to undo.")
                return None
            if line in ("quit", "restart"):
                return line
            if line == "hint":
                self._hint()
            elif line:
                notice(f"{shown(line)} is not a move. {HELP}")

    def _hint(self) -> None:
        @cache
        def glance() -> None:
            if self._at_terminal and (move := self._session.glance()) is not None:
                notice(f"Shallow hint: {MOVE_NAMES[move]} ({move.value})\n{SHALLOW}")

        try:
            with stdout_reserved(), told_of_compiling(glance):
                hint = self._session.hint()
        except Bitboard2048Error as error:
            notice(f"No hint: {error}")
        else:
            move = f"{MOVE_NAMES[hint.move]} ({hint.move.value})"
            notice("\n".join([f"Hint: {move}", *value_lines(hint.analysis)]))

    def _agrees(self, choice: Choice) -> bool:
        """Ask a person at a terminal, unless they said so beforehand. A pipe is never asked."""
        while self._at_terminal and not self._flow.is_wanted(choice):
            answer = read_line(f"{_QUESTIONS[choice]} [y/n] ")
            if answer in ("y", "yes", "n", "no", "quit"):
                return answer[0] == "y"
        return self._flow.is_wanted(choice)
