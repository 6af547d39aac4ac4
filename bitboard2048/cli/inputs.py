"""The positions and games that arguments name."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048._util.files import as_path, decode, read_limited
from bitboard2048.cli.options import Notation, RuleOptions, refuse_a_game
from bitboard2048.cli.output import has_terminal, notice
from bitboard2048.core.board import Board, locked_cells
from bitboard2048.errors import FormatError, InvalidValueError

if TYPE_CHECKING:
    from bitboard2048.formats.games import ChooseMove, Found
    from bitboard2048.formats.record import Record


class Position(NamedTuple):
    """A position that the user gave."""

    board: Board
    options: RuleOptions  # the user's, with the odds that the position's format implies
    note: str  # whole sentences for the user on how it was read, or ""


def read_input(name: str, limit: int) -> bytes:
    """A file's bytes, or for `-` standard input's."""
    if name != "-":
        return read_limited(name, limit)
    content = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(content) > limit:
        raise FormatError(f"the input is over the limit of {limit // 10**6} MB")
    return content


def position_text(argument: str) -> str:
    """The text of a POSITION: the argument itself, a file's, or for `-` standard input's."""
    from bitboard2048.core.position import MAX_BYTES

    # Path.exists would raise on long text. A row of empty cells such as "./." is no folder.
    if argument == "-" or (argument.strip("./") and os.path.exists(argument)):  # noqa: PTH110
        return decode(read_input(argument, MAX_BYTES))
    suffix = Path(argument).suffix[1:]
    if (suffix.isalpha() and len(suffix) < 6) or re.fullmatch(r"[a-z]*[i-z][a-z/]*", argument):
        raise InvalidValueError(f"there is no file {argument}")
    return argument


def read_position(
    argument: str, options: RuleOptions, notation: Notation, locks: bool = False
) -> Position:
    """Return the position in a POSITION argument: text, a file, or `-` for standard input."""
    return parse_position(position_text(argument), options, notation, locks)


def parse_position(
    text: str, options: RuleOptions, notation: Notation, locks: bool = False
) -> Position:
    """Return the position in `text`. With `locks`, it may have `x` for a locked tile."""
    from bitboard2048.core.position.codes import PACKED_NOTE
    from bitboard2048.core.position.decoration import is_gnome_save

    board, note = options.board(text, notation, locks)
    note = f"The position was {note}." if note else ""
    if PACKED_NOTE in note and has_terminal():
        note += " For a code from 2048EndgameTablebase, give --top-left-first."
    if options.big_spawn is None and is_gnome_save(text):
        options = replace(options, big_spawn=0.0)
        note = (
            "This is a GNOME 2048 save, so every new tile is taken to be a 2, as is that game's "
            "default. If yours has fours too, give --big-spawn 0.1."
        )
    return Position(board, options, note)


def read_game(name: str, choose_move: "ChooseMove | None" = None) -> "Record":
    """Return the game in a GAME argument. `choose_move` settles what a log leaves open."""
    return named_game(name).record


def boards_in(
    name: str, options: RuleOptions, notation: Notation, locks: bool = True
) -> list[Board]:
    """The positions in a file that has one a line. It tells in which order any codes were read."""
    from bitboard2048.formats.position_lines import MAX_BYTES, read_each

    text, notes = decode(read_input(name, MAX_BYTES)), set[str]()
    refuse_a_game(text)
    how = options.chosen_base, options.shape, notation.exponents, notation.top_left_first
    if not (boards := list(read_each(text, *how, notes.add))):
        raise FormatError(f"{name} holds no position")
    if not locks and any(map(locked_cells, boards)):
        raise FormatError(f"{name} has a locked tile, x, and a game needs real ones")
    for note in sorted({note.partition(". ")[0] for note in notes if note}):
        notice(f"Codes were {note}.")
    return boards


def named_game(name: str) -> "Found":
    """The game in a GAME: a file, standard input, a replay's own text, or a history id."""
    from bitboard2048.formats import games

    if name == "-":
        return games.find_game(read_input(name, games.MAX_BYTES))
    if os.path.exists(as_path(name)):  # noqa: PTH110
        return games.find_game_in(name)
    like_a_file = re.fullmatch(r"[\w /\\-]{0,200}\.[A-Za-z]{1,6}|replay[\w -]{0,9}", name)
    if re.search(r"2048verse\.com/|\d+x\d+-[^_.]*_|^\W{0,3}replay", name, re.I) and not like_a_file:
        return games.find_game(name.encode(errors="replace"))
    from bitboard2048.session.history import find_game
    from bitboard2048.session.store import Store, state_folder

    try:
        entry = find_game(Store(state_folder()).entries(), name)
    except InvalidValueError:
        raise InvalidValueError(
            f"cannot read {name:.200}: there is no such file, and no such id in `history`"
        ) from None
    return games.find_game_in(entry.path)


def goal_tile(text: str | None) -> int | None:
    """The tile in a --goal. `score` is none."""
    from bitboard2048.solver.goals import as_goal

    goal = None if text is None else as_goal(text)
    return goal if isinstance(goal, int) else None
