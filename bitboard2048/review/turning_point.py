"""The move from which a game went wrong for good.

A strong judge rescues nearly any board, so by its values a game is lost in its last few moves. The
boards themselves show the earlier cause: a formation that broke, and was never mended.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES
from bitboard2048.core.texts import tile_text
from bitboard2048.review.flaws import Cells, Mask, as_cells, has_flaw, least_corner_exponent
from bitboard2048.review.grades import MARKED, GradedTurn

_SETTLING_MOVES = 20  # a tile that is back in its place for fewer moves is only passing through
_RESETTLING_MOVES = 40  # the same, in another corner than the player's usual one
_LEAST_HELD_MOVES = 40  # with fewer in a corner, the player never had one to lose
_LAST_GASP_MOVES = 25  # a formation often breaks this near the end of a game that is lost anyway
_HEALTHY_CHANCE = 0.9  # but a game with this chance of its next tile was not

_CORNERS = ((0, 0), (0, -1), (-1, 0), (-1, -1))


class TurningPoint(NamedTuple):
    """A move's number, and a sentence on what went wrong there."""

    number: int
    text: str


def find_turning_point(
    boards: Sequence[Board], turns: Sequence[GradedTurn], fatal: int | None
) -> TurningPoint | None:
    """Return the first of these that the game has, or None.

    1. The move that took the largest tile out of its corner for good.
    2. The move that cut the second largest tile off from the largest for good.
    3. The `fatal` move, which lost a game whose formation held.
    """
    boards = boards[: len(turns) + 1]
    cells, least = as_cells(boards), least_corner_exponent(boards[0])
    for number, describe in (
        (_corner_lost_at(cells), _describe_lost_corner),
        (_chain_broken_at(cells, least), _describe_broken_chain),
    ):
        is_break = 0 < number < len(boards) and cells[number].max() >= least
        if is_break and _did_harm(boards, turns, number):
            return describe(boards, turns, number)
    if fatal is None:
        return None
    return TurningPoint(
        fatal, f"{_name(turns[fatal - 1]).title()} was the error that lost the game."
    )


def _corner_lost_at(cells: Cells) -> int:
    """Return the index of the board after the largest tile's last stay in a corner, or else 0."""
    largest = cells.max(axis=(1, 2))
    held = [cells[:, row, col] == largest for row, col in _CORNERS]
    home = max(held, key=np.count_nonzero)
    if np.count_nonzero(home) < _LEAST_HELD_MOVES:
        return 0
    return max(
        _settled_until(corner, _SETTLING_MOVES if corner is home else _RESETTLING_MOVES)
        for corner in held
    )


def _chain_broken_at(cells: Cells, least: int) -> int:
    """Return the index of the board from which the two largest tiles stay apart, or else 0."""
    if 1 in cells.shape[1:]:  # a single line has no neighbour on its other side
        return 0
    second, largest = np.sort(cells.reshape(len(cells), -1))[:, -2:].T
    is_cut_off = np.zeros(len(cells), bool)
    for row, col in _CORNERS:
        inner_row, inner_col = (-2 if row else 1), (-2 if col else 1)
        neighbour = np.maximum(cells[:, inner_row, col], cells[:, row, inner_col])
        is_cut_off |= (cells[:, row, col] == largest) & (neighbour < second) & (second >= least)
    # It must last: the tile that a player is building is often away from the corner for a while.
    whole = np.flatnonzero(~is_cut_off)
    if not len(whole) or len(cells) - whole[-1] <= _LAST_GASP_MOVES:
        return 0
    return int(whole[-1]) + 1


def _settled_until(held: Mask, settling_moves: int) -> int:
    """Return the index just after the last board on which a place was firmly held, or else 0.

    Each board that holds it earns a point, up to `settling_moves`, and each other loses one. It is
    firm at that full score, so a return makes up for an absence that was no longer than itself.
    """
    score = until = 0
    for index, is_held in enumerate(held.tolist(), 1):
        score = min(score + 1, settling_moves) if is_held else max(score - 1, 0)
        if score == settling_moves:
            until = index
    return until


def _did_harm(boards: Sequence[Board], turns: Sequence[GradedTurn], number: int) -> bool:
    """Return whether a break at move `number`, which was never mended, is what went wrong."""
    if not any(turn.loss for turn in turns[max(number - 2, 0) :]):
        return False  # it was part of the best play
    has_lasted = len(turns) - number >= _LAST_GASP_MOVES
    if boards[-1].legal_moves():  # the game may yet go well
        return has_lasted and boards[-1].max_tile == boards[number].max_tile
    turn = turns[number - 1]
    return has_lasted or turn.grade in MARKED or (turn.chance or 0) >= _HEALTHY_CHANCE


def _describe_lost_corner(
    boards: Sequence[Board], turns: Sequence[GradedTurn], number: int
) -> TurningPoint:
    before, turn = boards[number - 1], turns[number - 1]
    tile, played = tile_text(boards[number].max_tile), _name(turn).title()
    never = "and it never settled there again."
    if boards[number].max_tile > before.max_tile:
        return TurningPoint(number, f"{played} made the {tile} outside the corner, for good.")
    if any(has_flaw("corner", before, turn.played, other) for other in before.legal_moves()):
        return TurningPoint(number, f"{played} took the {tile} out of its corner, {never}")
    # Every move left the corner, so the cause is the move before, if a better one was safer.
    uprooted = f"the {tile} out of its corner, {never}"
    earlier = turns[number - 2]
    if has_flaw("forced", boards[number - 2], earlier.played, earlier.best):
        return TurningPoint(number - 1, f"{_name(earlier).title()} let a new tile force {uprooted}")
    return TurningPoint(number, f"A new tile forced {uprooted}")


def _describe_broken_chain(
    boards: Sequence[Board], turns: Sequence[GradedTurn], number: int
) -> TurningPoint:
    board = boards[number]
    second, largest = (tile_text(board.base**exponent) for exponent in sorted(board.exponents)[-2:])
    cut = f"the {second} was cut off from the {largest}"
    never = "and your two largest tiles never met again."
    return TurningPoint(number, f"After {_name(turns[number - 1])}, {cut}, {never}")


def _name(turn: GradedTurn) -> str:
    return MOVE_NAMES[turn.played]
