"""The compiled engine for any size. A board is a flat array of exponents, one byte a cell."""

from functools import lru_cache

import numpy as np
from numba import int64, uint64

from bitboard2048.core.tiles import as_points
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array, Word, helper, inline, kernel
from bitboard2048.rng import START_DRAWS

MAX_EXPONENT = 200  # on a first board, so that every tile that a game goes on to make fits a byte


@lru_cache(maxsize=8)
def points_table(base: int) -> Array:
    """Return an array of the score for making a tile of each exponent."""
    return np.array([0.0] + [as_points(base**exponent) for exponent in range(1, 256)])


@helper
def lines_of(size: int, cols: int, move: int) -> tuple[int, int, int, int, int]:
    """Return how a move cuts the grid into lines: (lines, length, first, across, along).

    `first` is the first line's cell at the wall, `across` the step to the next line, and `along`
    the step away from the wall. Moving right on 2x3 gives (2, 3, 2, 3, -1):

        0 1 2
        3 4 5
    """
    rows = size // cols
    lines, length, across, along = (rows, cols, cols, 1) if move < 2 else (cols, rows, 1, cols)
    if move & 1:  # right and down start from the far end
        return lines, length, (length - 1) * along, across, -along
    return lines, length, 0, across, along


@helper
def slide_line(
    target: Array, source: Array, wall: int, along: int, length: int, points: Array
) -> float:
    """Write one line of `source`, slid, to `target`, which may be the same. Returns the gain.

    Whether a tile merges cannot be predicted, so this is arithmetic, with no branch.
    """
    free = cell = wall  # the next cell to write, and the next to read
    open_tile = -1  # the last tile written, if it may still merge
    gain = 0.0
    for _ in range(length):
        tile = int64(source[uint64(cell)])
        merges, filled = -int64(tile == open_tile), -int64(tile != 0)  # each is 0 or all ones
        target[uint64(cell)] = 0
        free -= along & merges
        target[uint64(free)] = tile - merges
        gain += points[uint64(tile + 1 & merges)]
        free, cell = free + (along & filled), cell + along
        open_tile = tile | merges | open_tile & ~filled
    return gain


@inline
def slide(cells: Array, cols: int, move: int, points: Array) -> float:
    """Slide the cells in place, and return the gain. `points` is a `points_table`."""
    lines, length, first, across, along = lines_of(len(cells), cols, move)
    gain = 0.0
    for line in range(lines):
        gain += slide_line(cells, cells, first + line * across, along, length, points)
    return gain


@helper
def _pair_moves(near: Word, far: Word) -> Word:
    """Return a mask for two neighbours: 1 if `far` can move to `near`, 2 if the reverse."""
    equal = near == far
    far_can_move = (far != 0) & ((near == 0) | equal)
    near_can_move = (near != 0) & ((far == 0) | equal)
    return int64(far_can_move) | int64(near_can_move) << 1


@kernel
def legal_mask(cells: Array, cols: int) -> int:
    """Return a mask in which bit `d` is set if direction `d` changes the cells."""
    mask = 0
    for start in range(0, len(cells), cols):
        for cell in range(start + 1, start + cols):
            mask |= _pair_moves(cells[uint64(cell - 1)], cells[uint64(cell)])
        for cell in range(start, min(start + cols, len(cells) - cols)):
            mask |= _pair_moves(cells[uint64(cell)], cells[uint64(cell + cols)]) << 2
        if mask == 15:
            break
    return mask


@helper
def nth_move(legal: int, skip: int) -> int:
    """Return the legal move that has `skip` others before it in a `legal_mask`."""
    left, right, up = legal & 1, legal >> 1 & 1, legal >> 2 & 1
    return int(int64(skip >= left) + (skip >= left + right) + (skip >= left + right + up))


@inline
def count_empty(cells: Array) -> int:
    """Return how many cells are empty."""
    empty = 0
    for tile in cells:
        empty += tile == 0
    return empty


@kernel
def add_tile(cells: Array, drawn: Word, threshold: Word) -> int:
    """Add the new tile that a draw selects, in place. Returns its cell, or -1 if none is empty."""
    skip = int64(stream.pick(drawn, count_empty(cells)))
    for cell in range(len(cells)):
        skip -= cells[cell] == 0
        if skip < 0:
            cells[cell] = stream.spawn_exponent(drawn, threshold)
            return cell
    return -1


@helper
def play(
    cells: Array, cols: int, move: int, points: Array, drawn: Word, threshold: Word
) -> tuple[float, int, int]:
    """Play a legal move and add its tile, in place. Returns the gain, its cell and `legal_mask`."""
    gain = slide(cells, cols, move, points)
    return gain, add_tile(cells, drawn, threshold), legal_mask(cells, cols)


@inline
def open_game(cells: Array, seed: Word, threshold: Word) -> None:
    """Fill the cells with the first board of a game. A threshold of 0 gives two 2s."""
    for cell in range(len(cells)):
        cells[cell] = 0
    for index in range(START_DRAWS):
        add_tile(cells, stream.draw(seed, index), threshold)


@inline
def copy(target: Array, source: Array) -> None:
    """Copy an array. Numba's `target[:] = source` may allocate, which a kernel cannot."""
    for cell in range(len(source)):
        target[cell] = source[cell]
