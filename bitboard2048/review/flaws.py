"""Facts about what each move does to a board, of which habits are made. No judge is asked.

They assume no formation. The *corner* is the one that holds the largest tile, and the *anchor row*
is the heavier of the two edges that meet there, be it a row or a column. Each board is turned so
that these are the top left and the top row, which makes "down" the one bad direction:

    512 256  64   8    <- the anchor row: it is open if it has a gap
     32   2  16   -       the 2 is buried, since every neighbour is at least four times its size
      4   8   -   -
      -   -   -   -

The functions take arrays of exponents, whose last two axes are a board's rows and columns.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bitboard2048.core.board import Board, first_goal, is_packable
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.tiles import floor_exponent

Cells = NDArray[np.int16]
Mask = NDArray[np.bool_]

FLAWS = ("corner", "wrong-way", "forced", "open-row", "buried", "late-merge")

_SMALL_TILE = 3  # the exponent of 8; a larger tile is not said to be buried
_BURYING_STEP = 2  # how many doublings larger than a buried tile its neighbours are
_LEAST_MERGE = 4  # putting off a merge that makes less than 16 is no flaw
_CORNER_STEPS = 5  # a tile needs a corner from this many doublings under the first goal: 64 on 4x4
_CELLS_AT_ONCE = 200_000  # which bounds the memory that a long game takes


def as_cells(boards: Sequence[Board]) -> Cells:
    """Return the exponents of boards of one size, as an `(n, rows, cols)` array."""
    if all(map(is_packable, boards)):  # several times faster than each board's own `exponents`
        bits = np.array([board.bits for board in boards], np.uint64)
        cells = (bits[:, None] >> np.arange(0, 64, 4, dtype=np.uint64) & 15).astype(np.int16)
    else:
        cells = np.array([board.exponents for board in boards], np.int16)
    return cells.reshape(-1, boards[0].rows, boards[0].cols)


def least_corner_exponent(board: Board) -> int:
    """Return the exponent from which a tile on this grid is large enough to need a corner."""
    goal = floor_exponent(first_goal(board.rows, board.cols, board.base), board.base)
    return max(goal - _CORNER_STEPS, _SMALL_TILE + 1)


def has_corner(cells: Cells) -> Mask:
    """Return whether the largest tile, or one as large, is in a corner."""
    corners = cells[..., [0, 0, -1, -1], [0, -1, 0, -1]]
    return np.asarray(corners.max(axis=-1) == cells.max(axis=(-2, -1)))


def measure_flaws(boards: Sequence[Board]) -> NDArray[np.int16]:
    """Return how much of each of the `FLAWS` each move has, as a `(flaw, board, move)` array.

    An amount means something only beside that of another legal move on the same board.
    """
    step = max(_CELLS_AT_ONCE // len(boards[0].exponents), 1)
    parts = [_measure(boards[start : start + step]) for start in range(0, len(boards), step)]
    return np.concatenate(parts, axis=1)


def has_flaw(name: str, board: Board, move: Move, other: Move) -> bool:
    """Return whether a legal `move` has more of a flaw than the `other`."""
    [amounts] = measure_flaws([board])[FLAWS.index(name)]
    return bool(amounts[move] > amounts[other])


def _measure(boards: Sequence[Board]) -> NDArray[np.int16]:
    before = as_cells(boards)[:, None]
    after = as_cells([board.slide(move)[0] for board in boards for move in MOVES])
    after = after.reshape(len(boards), len(MOVES), *after.shape[1:])
    amounts = np.zeros((len(FLAWS), len(boards), len(MOVES)), np.int16)
    corner, wrong_way, forced, open_row, buried, late_merge = amounts
    needs_corner = before.max(axis=(1, 2, 3)) >= least_corner_exponent(boards[0])
    corner[needs_corner] = ~has_corner(after[needs_corner])  # where the tile is not in one now
    for chosen, old, new in _turned(before, after, needs_corner):
        stays = new[..., 0, 0] >= old[..., 0, 0]
        # Sliding along the row keeps its weight, and sliding toward it adds some.
        lifts = stays & (_weight(new[..., 0, :]) < _weight(old[..., 0, :]))
        corner[chosen], wrong_way[chosen] = ~stays, lifts
        forced[chosen] = stays * _count_forcing_tiles(new)
        open_row[chosen] = (stays & ~lifts) * (new[..., 0, :] == 0).sum(axis=-1)
    buried[:] = _count_buried(after)
    late_merge[:] = -_largest_merge(before, after)
    return amounts


def _turned(before: Cells, after: Cells, waiting: Mask) -> Iterator[tuple[Mask, Cells, Cells]]:
    """Yield, for each way to turn a board, which `waiting` ones it puts upright, and those."""
    for transposes, down, across in product((False, True), (1, -1), (1, -1)):
        old, new = before[..., ::down, ::across], after[..., ::down, ::across]
        if transposes:
            old, new = old.swapaxes(2, 3), new.swapaxes(2, 3)
        is_home = old[:, 0, 0, 0] == old.max(axis=(1, 2, 3))
        chosen = waiting & is_home & (_weight(old[:, 0, 0]) >= _weight(old[:, 0, :, 0]))
        waiting = waiting & ~chosen
        yield chosen, old[chosen], new[chosen]


def _weight(line: Cells) -> NDArray[np.float64]:
    """Return the sum of a line's tiles. Any over 2 ** 1000 count as that, to stay finite."""
    return np.asarray((np.exp2(line.clip(max=1000), dtype=np.float64) * (line > 0)).sum(axis=-1))


def _can_slide_right(cells: Cells) -> Mask:
    first, second = cells[..., :-1], cells[..., 1:]
    return np.asarray(((first > 0) & ((second == 0) | (second == first))).any(axis=(-2, -1)))


def _count_forcing_tiles(cells: Cells) -> NDArray[np.int16]:
    """Count the new tiles that leave moves, but only the bad direction or out of the corner."""
    counts = np.zeros(cells.shape[:-2], np.int16)
    # A new tile can stop the moves toward the corner only by filling the one gap that they use.
    is_tight = _count_loose_gaps(cells) <= 1
    tight = cells[is_tight]
    for row, col, exponent in product(range(cells.shape[-2]), range(cells.shape[-1]), (1, 2)):
        filled = tight.copy()
        filled[:, row, col] = exponent
        counts[is_tight] += (tight[:, row, col] == 0) & _is_forced(filled)
    return counts


def _count_loose_gaps(cells: Cells) -> NDArray[np.int64]:
    """Count the empty cells that have a tile just below them or just to their right."""
    feeds = np.zeros(cells.shape, bool)
    feeds[..., :-1, :] = cells[..., 1:, :] > 0
    feeds[..., :-1] |= cells[..., 1:] > 0
    return np.asarray((feeds & (cells == 0)).sum(axis=(-2, -1)))


def _is_forced(cells: Cells) -> Mask:
    columns = cells.swapaxes(-2, -1)
    left, up = _can_slide_right(cells[..., ::-1]), _can_slide_right(columns[..., ::-1])
    right, down = _can_slide_right(cells), _can_slide_right(columns)
    right_is_safe = right & ~_can_slide_right(cells[..., :1, :])
    return ~(left | up | right_is_safe) & (right | down)


def _count_buried(cells: Cells) -> NDArray[np.int64]:
    edges = [(0, 0)] * (cells.ndim - 2) + [(1, 1)] * 2
    walled = np.pad(cells, edges, constant_values=np.iinfo(np.int16).max)
    vertical = np.minimum(walled[..., :-2, 1:-1], walled[..., 2:, 1:-1])
    smallest = np.minimum(vertical, np.minimum(walled[..., 1:-1, :-2], walled[..., 1:-1, 2:]))
    is_buried = (cells > 0) & (cells <= _SMALL_TILE) & (smallest >= cells + _BURYING_STEP)
    return np.asarray(is_buried.sum(axis=(-2, -1)))


def _largest_merge(before: Cells, after: Cells) -> Cells:
    """Return the exponent of the largest tile that a move made, or 0 if that is a small one."""
    old, new = (np.sort(cells.reshape(*cells.shape[:2], -1)) for cells in (before, after))
    # In order of size, the largest tile that has changed is the one that the largest merge made.
    made = np.where(new != old, new, 0).max(axis=-1)
    return np.where(made >= _LEAST_MERGE, made, 0).astype(np.int16)
