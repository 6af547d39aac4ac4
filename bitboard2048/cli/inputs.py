"""Turn a command's arguments into positions and games."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048._util.files import as_path, decode, read_limited
from bitboard2048._util.messages import Message
from bitboard2048.cli.options import Notation, RuleOptions, spell_flag
from bitboard2048.cli.output import has_terminal, notice
from bitboard2048.core.board import Board, locked_cells, read_board
from bitboard2048.errors import FormatError, InvalidValueError

if TYPE_CHECKING:  # the readers are imported on use, so that a game starts quickly
    from bitboard2048.formats.games import ChooseMove, GameFile
    from bitboard2048.formats.record import Record


class Position(NamedTuple):
    """A position that the user gave."""

    board: Board
    options: RuleOptions  # the user's, with the odds that the position's format implies
    note: str  # whole sentences for the user on how it was read, or ""


def read_text(name: str, limit: int) -> str:
    """Return the text of a file of at most `limit` bytes, or for `-` of standard input."""
    if name != "-":
        return decode(read_limited(name, limit))
    content = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(content) > limit:
        raise FormatError(f"the input is over the limit of {limit // 10**6} MB")
    return decode(content)


def read_position(
    argument: str, options: RuleOptions, notation: Notation, locks: bool = False
) -> Position:
    """Return the position in a POSITION argument: text, a file, or `-` for standard input."""
    return parse_position(position_text(argument), options, notation, locks)


def position_text(argument: str) -> str:
    """Return the text of a POSITION argument, reading its file if it names one."""
    from bitboard2048.core.position import MAX_BYTES

    # Path.exists would raise on long text. A row of empty cells such as "./." is no folder.
    if argument == "-" or (argument.strip("./") and os.path.exists(argument)):  # noqa: PTH110
        return read_text(argument, MAX_BYTES)
    suffix = Path(argument).suffix[1:]
    if (suffix.isalpha() and len(suffix) < 6) or re.fullmatch(r"[a-z]*[i-z][a-z/]*", argument):
        raise InvalidValueError(f"there is no file {argument}")
    return argument


def parse_position(
    text: str, options: RuleOptions, notation: Notation, locks: bool = False
) -> Position:
    """Return the position in `text`. With `locks`, it may have `x` for a locked tile."""
    from bitboard2048.core.position import SeveralPositionsError
    from bitboard2048.core.position.codes import PACKED_NOTE

    _refuse_a_game(text)
    base, size = options.chosen_base, options.shape
    try:
        board, note = read_board(
            text, base, size, notation.exponents, locks, notation.top_left_first
        )
    except SeveralPositionsError as error:
        fault = error.args[0].respelled(spell_flag)
        raise FormatError(f"{fault}, which `analyze --each FILE` reads") from None
    except InvalidValueError as error:
        from bitboard2048.formats.logs import is_log

        if not is_log(text):
            raise
        advice = "this is a log of many boards: use `review`, or `analyze --each`. As one position"
        raise FormatError(Message.joined(advice, ", ", error.args[0])) from None
    note = f"The position was {note}." if note else ""
    if PACKED_NOTE in note and has_terminal():
        note += " For a code from 2048EndgameTablebase, give --top-left-first."
    options, odds_note = _with_implied_odds(text, options)
    return Position(board, options, note or odds_note)


def read_positions(
    name: str, options: RuleOptions, notation: Notation, locks: bool = True
) -> tuple[list[Board], RuleOptions]:
    """Return all the positions in a file, and the options with any odds that its format implies.

    The user is told of anything that was assumed in reading it.
    """
    from bitboard2048.formats.positions import MAX_BYTES, parse_positions

    text, notes = read_text(name, MAX_BYTES), set[str]()
    _refuse_a_game(text)
    base, size = options.chosen_base, options.shape
    positions = parse_positions(
        text, base, size, notation.exponents, notation.top_left_first, notes.add
    )
    if not (boards := list(positions)):
        raise FormatError(f"{name} holds no position")
    if not locks and any(map(locked_cells, boards)):
        raise FormatError(f"{name} has a locked tile, x, and a game needs real ones")
    if len(boards) == 1:
        options, odds_note = _with_implied_odds(text, options)
        notes.add(odds_note)
    for note in sorted(filter(None, notes)):
        notice(note)
    return boards, options


def _with_implied_odds(text: str, options: RuleOptions) -> tuple[RuleOptions, str]:
    """Return the options with the odds of the game that saved `text`, and a note if they differ."""
    from bitboard2048.core.position.decoration import is_gnome_save

    if options.big_spawn is not None or not is_gnome_save(text):
        return options, ""
    return replace(options, big_spawn=0.0), (
        "This is a GNOME 2048 save, so every new tile is taken to be a 2, as is that game's "
        "default. If yours has fours too, give --big-spawn 0.1."
    )


def _refuse_a_game(text: str) -> None:
    from bitboard2048.formats.games import game_format

    if name := game_format(text, with_logs=False):
        raise FormatError(f"this is a whole game (a {name}), and not a position: use `review`")


def read_game(name: str, choose_move: "ChooseMove | None" = None) -> "Record":
    """Return the game in a GAME argument. `choose_move` settles what a log leaves open."""
    return read_game_file(name, choose_move).record


def read_game_file(name: str, choose_move: "ChooseMove | None" = None) -> "GameFile":
    """Return the game in a file, standard input, a replay's own text, or a history id.

    Anything that was assumed in reading it is told to the user.
    """
    from bitboard2048.formats import games, verse

    if name == "-":
        game = games.parse_game(read_text(name, games.MAX_BYTES), choose_move)
    elif os.path.exists(as_path(name)):  # noqa: PTH110 (Path.exists raises on long text)
        game = games.read_game_file(name, choose_move)
    elif verse.is_pasted(name):
        game = games.parse_game(name)
    else:
        game = games.read_game_file(_history_path(name))
    if game.note:
        notice(game.note)
    return game


def _history_path(game_id: str) -> Path:
    from bitboard2048.session.history import find_game
    from bitboard2048.session.store import Store

    try:
        return find_game(Store().entries(), game_id).path
    except InvalidValueError:
        raise InvalidValueError(
            f"cannot read {game_id:.200}: there is no such file, and no such id in `history`"
        ) from None


def goal_tile(text: str | None) -> int | None:
    """Return the tile in a --goal, or None if there is no goal or it is `score`."""
    from bitboard2048.solver.goals import as_goal

    goal = None if text is None else as_goal(text)
    return goal if isinstance(goal, int) else None
