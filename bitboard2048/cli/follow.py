"""`follow`."""

import re
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import shown
from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved, until_closed
from bitboard2048.cli.plain import WORDS, read_line
from bitboard2048.core.board import Board
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.recorder import Recorder
from bitboard2048.session.store import Store, state_folder

_STEP = re.compile(
    r"(?:(left|right|up|down|top|bottom) )?(\d{1,9}) (\d{1,9}) (\d{1,19})(?: given)?"
)
_USAGE = "Give a move and its new tile (left 0 3 2), the tile alone, a whole position, or undo."


@shared.with_groups
def follow(
    rule_options: shared.RuleOptions,
    notation: shared.Notation,
    position: Annotated[
        list[str] | None, Argument(metavar="[POSITION]", help="Where to start: text or a file.")
    ] = None,
    agent: shared.Adviser = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write the game here, for review.")
    ] = None,
    plain: shared.ByLines = False,
    theme: shared.Theme = None,
    no_history: shared.NoHistory = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Advise on a game that you are playing somewhere else."""
    guard.check_outputs([(record, guard.RECORD)], overwrite, [weights, *(position or [])], [agent])
    recorder, hinter = Recorder(record), Hinter(agent, depth, weights)
    first = None
    if position and position != ["-"]:  # standard input gives its first line anyway
        first, note = rule_options.board(inputs.position_text(" ".join(position)), notation)
        if note:
            notice(f"The position was {note}.")
    rules, status = rule_options.rules(first, "random"), 0
    with stdout_reserved():
        hinter.load()
    store = Store(state_folder())
    rules_for = partial(rule_options.rules, start="random")
    follower = Follower(rules_for, hinter, recorder, None if no_history else store)
    with closing(follower):
        if first:
            follower.set_position(first)
        if plain or not has_terminal():
            with until_closed():
                _follow_lines(follower, rule_options, notation)
        else:
            from bitboard2048.cli.screens import Screens

            empty = Board.from_rows([[0] * rules.cols] * rules.rows, rules.base)
            with suppress(OutsideEndgameError):  # an endgame's player takes only its own boards
                follower.hint(first or empty.spawns()[0][0])
            status = Screens(store, hinter, theme, not no_history).follow(follower, empty)
    if follower.failure:
        notice(follower.failure)
    recorder.raise_failure()
    raise typer.Exit(status)


def _follow_lines(
    follower: Follower, options: shared.RuleOptions, notation: shared.Notation
) -> None:
    accepted = follower.timeline is not None
    while True:
        if accepted:
            print(_advice(follower), flush=True)
        line, accepted = read_line(), False
        try:
            accepted = bool(line) and _take(follower, line, options, notation)
        except InvalidValueError as error:
            notice(f"{shown(line)} changes nothing: {error}. {_USAGE}")


def _advice(follower: Follower) -> str:
    with stdout_reserved():
        try:
            hint = follower.hint()
        except OutsideEndgameError as error:
            notice(f"No advice: {error}")
            return "none"
    return MOVE_NAMES[hint.move] if hint else "over"


def _take(
    follower: Follower, line: str, options: shared.RuleOptions, notation: shared.Notation
) -> bool:
    words = " ".join(line.split())
    if step := _STEP.fullmatch(words):
        follower.play(WORDS.get(step[1]), Spawn(*map(int, step.group(2, 3, 4))))
    elif words == "undo":
        follower.undo()
    else:
        if game := follower.timeline:
            options = replace(options, size=f"{game.rules.rows}x{game.rules.cols}")
        board, _ = options.board(line, notation)
        if board.rows == 1 and options.size is None:
            raise InvalidValueError("it is one row: put all on one line, with / between them")
        follower.set_position(board)
    return True
