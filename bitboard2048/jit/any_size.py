"""The engine for any size, compiled: a board is an array of exponents, one byte a cell."""

from functools import lru_cache

import numpy as np
from numba import int64, uint64

from bitboard2048.core.tiles import as_points
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array, Word, helper, inline, kernel
from bitboard2048.rng import START_DRAWS

MAX_EXPONENT = 200  # to start from: a byte holds all that a game can make of it


@lru_cache(maxsize=8)
@lru_cache(maxsize=8)
def points_table(base: int) -> Array:
    """The score for making a tile of each exponent."""
    return np.array([0.0] + [as_points(base**exponent) for exponent in range(1, 256)])


@helper
def lines_of(size: int, cols: int, move: int) -> tuple[int, int, int, int, int]:
    """How many lines a move has and how long; the first one's wall; and the steps across and along.

    For `right` on 2x3:    0 1 2    2 lines of 3, from cell 2,
                           3 4 5    with steps of 3 across and -1 along
    """
    rows = size // cols
    lines, length, across, along = (rows, cols, cols, 1) if move < 2 else (cols, rows, 1, cols)
    first, along = ((length - 1) * along, -along) if move & 1 else (0, along)
    return lines, length, first, across, along


@helper
def slide_line(
    target: Array, source: Array, wall: int, along: int, length: int, points: Array
) -> float:
    """Write one line of `source`, slid, to `target`, which may be the same. Returns the gain.

    Whether a tile merges cannot be predicted, so this is arithmetic, with no branch.
    """
    free = cell = wall
    open_tile, gain = -1, 0.0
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
    """Slide the cells in place. Returns the gain, by a `points_table`."""
    lines, length, first, across, along = lines_of(len(cells), cols, move)
    gain = 0.0
    for line in range(lines):
        gain += slide_line(cells, cells, first + line * across, along, length, points)
    return gain


@helper
def _ways(near: Word, far: Word) -> Word:
    """Of two neighbours: 1 if `far` can move to `near`, and 2 if `near` can move to `far`."""
    level = near == far
    return (
        int64((far != 0) & ((near == 0) | level)) | int64((near != 0) & ((far == 0) | level)) << 1
    )


@kernel
def legal_mask(cells: Array, cols: int) -> int:
    """Bit `d` is set if direction `d` changes the cells."""
    mask = 0
    for start in range(0, len(cells), cols):
        for cell in range(start + 1, start + cols):
            mask |= _ways(cells[uint64(cell - 1)], cells[uint64(cell)])
        for cell in range(start, min(start + cols, len(cells) - cols)):
            mask |= _ways(cells[uint64(cell)], cells[uint64(cell + cols)]) << 2
        if mask == 15:
            break
    return mask


@helper
def nth_move(legal: int, skip: int) -> int:
    """The move in a `legal_mask` that has `skip` others before it."""
    a, b, c = legal & 1, legal >> 1 & 1, legal >> 2 & 1
    return int(int64(skip >= a) + (skip >= a + b) + (skip >= a + b + c))


@inline
def count_empty(cells: Array) -> int:
    empty = 0
    for tile in cells:
        empty += tile == 0
    return empty


@kernel
def add_tile(cells: Array, drawn: Word, threshold: Word) -> None:
    """Put in the tile that a draw selects."""
    skip = int64(stream.pick(drawn, count_empty(cells)))
    for cell in range(len(cells)):
        skip -= cells[cell] == 0
        if skip < 0:
            cells[cell] = stream.spawn_exponent(drawn, threshold)
            return


@helper
def play(
    cells: Array, cols: int, move: int, points: Array, drawn: Word, threshold: Word
) -> tuple[float, int]:
    """Play a legal move and add its tile. Returns the gain and the new `legal_mask`."""
    gain = slide(cells, cols, move, points)
    add_tile(cells, drawn, threshold)
    return gain, legal_mask(cells, cols)


@inline
def open_game(cells: Array, seed: Word, threshold: Word) -> None:
    """Deal the first board of a game. A threshold of 0 gives the small start."""
    for cell in range(len(cells)):
        cells[cell] = 0
    for index in range(START_DRAWS):
        add_tile(cells, stream.draw(seed, index), threshold)


@inline
def copy(target: Array, source: Array) -> None:
    """`target[:] = source`, which would allocate."""
    for cell in range(len(source)):
        target[cell] = source[cell]
