"""The `follow` command, and its protocol for a pipe."""

import re
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import short_repr
from bitboard2048.cli import guard, inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved, until_closed
from bitboard2048.cli.plain import MOVE_WORDS, read_line
from bitboard2048.cli.play import recording
from bitboard2048.cli.screens import Screens
from bitboard2048.core.board import Board
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings
from bitboard2048.session.store import Store
from bitboard2048.session.unsaved import UnsavedStore

# A move if there is one, and then a new tile's row, column and value: a line of a record.
_STEP = re.compile(
    r"(?:(left|right|up|down|top|bottom) )?(\d{1,9}) (\d{1,9}) (\d{1,19})(?: given)?"
)
_USAGE = "Give a move and its new tile (left 0 3 2), the tile alone, a whole position, or undo."
_KEPT_AS_ASSISTED = "A followed game is kept as assisted, and sets no best score."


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
    plain: shared.Plain = False,
    theme: shared.Theme = None,
    no_history: shared.NoHistory = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Advise on a game that you are playing somewhere else.

    On the full screen, ! looks to the end of a 4x4 endgame.
    """
    guard.check_outputs([(record, guard.RECORD)], overwrite, [weights, *(position or [])], [agent])
    first = None
    if position and position != ["-"]:  # standard input gives its first line anyway
        first, rule_options, note = inputs.read_position(" ".join(position), rule_options, notation)
        if note:
            notice(note)
    rules = rule_options.rules(first, "random")
    from bitboard2048.cli.judging import Reviewer

    store, hinter, status = Store(), Hinter(agent, depth, weights), 0
    with stdout_reserved():
        hinter.load()
        reviewer = Reviewer(hinter.chosen_agent())

    def rules_for(board: Board) -> Rules:
        board_rules = rule_options.rules(board, "random")
        if not hinter.is_default:  # the agent may be about to solve this grid
            reviewer.offer_solution(board_rules)
        return board_rules

    with recording(record) as recorder:
        settings = PlaySettings(hinter, UnsavedStore() if no_history else store, recorder)
        with closing(Follower(rules_for, settings)) as follower:
            if first:
                follower.set_position(first)
            if plain or not has_terminal():
                if has_terminal() and (record or not no_history):
                    notice(_KEPT_AS_ASSISTED)
                with until_closed():
                    _follow_by_lines(follower, rule_options, notation)
            else:
                empty = Board.from_rows([[0] * rules.cols] * rules.rows, rules.base)
                if hinter.makes_looks:
                    hinter.begin(rules, 0)  # which refuses a grid that it cannot play
                else:  # compile now, and not behind the screen
                    with suppress(OutsideEndgameError):  # an endgame's player may refuse the board
                        follower.hint(first or empty.spawns()[0][0])
                status = Screens(store, settings, theme).follow(follower, empty)
        if follower.failure:
            notice(follower.failure)
    raise typer.Exit(status)


def _follow_by_lines(
    follower: Follower, options: shared.RuleOptions, notation: shared.Notation
) -> None:
    if follower.timeline:
        print(_advice(follower), flush=True)
    while True:
        if not (line := read_line()):
            continue
        try:
            _apply_line(follower, line, options, notation)
        except InvalidValueError as error:
            notice(f"{short_repr(line)} changes nothing: {error}. {_USAGE}")
        else:
            print(_advice(follower), flush=True)


def _advice(follower: Follower) -> str:
    try:
        with stdout_reserved():
            hint = follower.hint()
    except OutsideEndgameError as error:
        notice(f"No advice: {error}")
        return "none"
    return MOVE_NAMES[hint.move] if hint else "over"


def _apply_line(
    follower: Follower, line: str, options: shared.RuleOptions, notation: shared.Notation
) -> None:
    words = " ".join(line.split())
    if step := _STEP.fullmatch(words):
        follower.play(MOVE_WORDS.get(step[1]), Spawn(*map(int, step.group(2, 3, 4))))
    elif words == "undo":
        follower.undo()
    else:
        if game := follower.timeline:
            options = replace(options, size=f"{game.rules.rows}x{game.rules.cols}")
        board = inputs.parse_position(line, options, notation).board
        if board.rows == 1 and options.size is None:
            raise InvalidValueError("it is one row: put all on one line, with / between them")
        follower.set_position(board)
