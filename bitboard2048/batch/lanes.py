"""Many 4x4 games side by side, one byte a cell.

`lanes` holds 16 rows of cells and a few rows of bookkeeping, each `LANES` bytes wide:

               game 0 1 2 3 4 ...
    cell 0          1 0 3 0 2
    cell 1          1 2 0 0 5
    ...

These loops have no branch and no table, so LLVM turns them into vector code in which one
instruction serves 64 games (AVX-512), 32 (AVX2) or 16 (NEON). A byte also holds tiles far past
32768. A move is several short loops, because a CPU overlaps the turns of a long one poorly.
"""

from typing import Any

import numpy as np
from numba import int8, uint8, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import use_widest_vectors

LANES = 256
BLOCK = 64  # the loops always cover whole vectors, idle lanes included

# Rows after the cells. A tile goes to the empty cell that has PLACE others before it.
MOVE, EMPTIES, PLACE, TILE, LEGAL, CHOICE, MERGED = (row * LANES for row in range(16, 23))
_SPARE = MERGED + 8 * LANES  # MERGED has the exponents that a move made: two rows for each line
_CELLS = 16 * LANES

AT_ONCE = 32  # lanes whose hashes are in flight together

Line = tuple[Word, Word, Word, Word]
Grid = tuple[Line, Line, Line, Line]


def new_lanes() -> Array:
    return aligned_zeros(_SPARE + _CELLS, np.uint8)


@helper
def _slide(line: Line) -> tuple[Line, tuple[Word, Word]]:
    """One line towards its first cell, and the tiles made: close gaps, then merge from the wall."""
    a, b, c, d = line
    zero = uint8(0)
    c, d = (d, zero) if c == 0 else (c, d)
    b, c, d = (c, d, zero) if b == 0 else (b, c, d)
    a, b, c, d = (b, c, d, zero) if a == 0 else (a, b, c, d)
    a, b, c, d, first = (_doubled(a), c, d, zero, _doubled(a)) if a == b else (a, b, c, d, zero)
    b, c, d, second = (_doubled(b), d, zero, _doubled(b)) if b == c else (b, c, d, zero)
    c, d, third = (_doubled(c), zero, _doubled(c)) if c == d else (c, d, zero)
    return (a, b, c, d), (first, uint8(second | third))


@helper
def _doubled(tile: Word) -> Word:
    """Two empty cells merge to an empty one, which spares a test."""
    return uint8(tile + min(tile, uint8(1)))


@helper
def _load_row(lanes: Array, at: Word) -> Line:
    return lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES]


@helper
def _load(lanes: Array, lane: Word) -> Grid:
    top, upper = _load_row(lanes, lane), _load_row(lanes, lane + 4 * LANES)
    return top, upper, _load_row(lanes, lane + 8 * LANES), _load_row(lanes, lane + 12 * LANES)


@helper
def _store_row(lanes: Array, at: Word, line: Line) -> Word:
    """Store a row and count its tiles."""
    a, b, c, d = line
    lanes[at], lanes[at + LANES], lanes[at + 2 * LANES], lanes[at + 3 * LANES] = line
    one = uint8(1)
    return uint8(min(a, one) + min(b, one) + min(c, one) + min(d, one))


@helper
def _transposed_if(wanted: bool, grid: Grid) -> Grid:
    (a, b, c, d), (e, f, g, h), (i, j, k, m), (n, o, p, q) = grid
    return ((a, e, i, n), (b, f, j, o), (c, g, k, p), (d, h, m, q)) if wanted else grid


@helper
def _slide_either(lanes: Array, at: Word, reverse: bool, line: Line, noting: bool) -> Line:
    a, b, c, d = line
    (a, b, c, d), merged = _slide((d, c, b, a) if reverse else line)
    if noting:
        lanes[MERGED + at], lanes[MERGED + LANES + at] = merged
    return (d, c, b, a) if reverse else (a, b, c, d)


@helper
def slide_all(lanes: Array, width: Word, noting: bool) -> None:
    """Play each lane's MOVE and count its EMPTIES. `noting`, a constant, fills MERGED too."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        vertical, reverse = lanes[MOVE + lane] > 1, lanes[MOVE + lane] & 1 != 0
        a, b, c, d = _transposed_if(vertical, _load(lanes, lane))
        a = _slide_either(lanes, lane, reverse, a, noting)
        b = _slide_either(lanes, lane + 2 * LANES, reverse, b, noting)
        c = _slide_either(lanes, lane + 4 * LANES, reverse, c, noting)
        d = _slide_either(lanes, lane + 6 * LANES, reverse, d, noting)
        a, b, c, d = _transposed_if(vertical, (a, b, c, d))
        lanes[EMPTIES + lane] = 16 - (
            _store_row(lanes, lane, a)
            + _store_row(lanes, lane + 4 * LANES, b)
            + _store_row(lanes, lane + 8 * LANES, c)
            + _store_row(lanes, lane + 12 * LANES, d)
        )


@helper
def choose_tiles(lanes: Array, at: Word, drawn: Any, threshold: Word) -> None:
    """Set TILE and PLACE from lane `at` on, by a vector of `AT_ONCE` draws."""
    empties = vectors.convert(vectors.load(lanes, EMPTIES + at, AT_ONCE), uint64)
    vectors.store(lanes, PLACE + at, stream.pick_each(drawn, empties))
    vectors.store(lanes, TILE + at, stream.spawn_exponents(drawn, threshold))


@helper
def add_tiles(lanes: Array, width: Word) -> None:
    """Put each lane's TILE in its PLACE."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        tile, skip = lanes[TILE + lane], lanes[PLACE + lane]
        for cell in range(16):
            held = lanes[cell * LANES + lane]
            lanes[cell * LANES + lane] = tile if uint8(held | skip) == 0 else held
            skip = uint8(skip + min(held, uint8(1)) - 1)


@helper
def _open_ways(grid: Grid) -> Word:
    """Bit 0 is set if the lines can move towards their first cells, and bit 1 towards their last.

    tiles     4 - 2 2
    filled    1 0 1 1
    rise       -1 +1 0      +1 opens the way back, and -1 the way forward
    """
    lowest, highest, apart = int8(0), int8(0), uint8(1)
    for a, b, c, d in grid:
        one = uint8(1)
        for near, far in ((a, b), (b, c), (c, d)):
            rise = int8(min(far, one) - min(near, one))
            lowest, highest = min(lowest, rise), max(highest, rise)
        # Two empty cells are no pair, so every other cell has 0 wrapped round to 255.
        b, d = (uint8(255) if b == 0 else b), (uint8(255) if d == 0 else d)
        apart = min(apart, uint8(a ^ b), uint8(b ^ c), uint8(c ^ d))
    return uint8(highest - 2 * lowest) if apart else uint8(3)


@helper
def find_legal(lanes: Array, width: Word) -> None:
    """Set each lane's LEGAL, a `legal_mask`."""
    use_widest_vectors()
    for lane in range(min(width, LANES)):
        grid = _load(lanes, lane)
        lanes[LEGAL + lane] = _open_ways(grid) | _open_ways(_transposed_if(True, grid)) << 2


@helper
def take_boards(lanes: Array, boards: Array) -> None:
    """Fill the cells from `LANES` boards of 16 bytes, end to end.

    Dealing the bytes into four piles, and those into four again, sorts them by cell.
    """
    _deal_in_four(lanes[_SPARE:], boards)
    _deal_in_four(lanes, lanes[_SPARE:])


@helper
def give_boards(lanes: Array, boards: Array) -> None:
    """The inverse of `take_boards`."""
    _riffle_four(lanes[_SPARE:], lanes)
    _riffle_four(boards, lanes[_SPARE:])


@helper
def _deal_in_four(target: Array, source: Array) -> None:
    use_widest_vectors()
    for at in range(_CELLS // 4):
        for pile in range(4):
            target[_CELLS // 4 * pile + at] = source[4 * at + pile]


@helper
def _riffle_four(target: Array, source: Array) -> None:
    use_widest_vectors()
    for at in range(_CELLS // 4):
        for pile in range(4):
            target[4 * at + pile] = source[_CELLS // 4 * pile + at]
