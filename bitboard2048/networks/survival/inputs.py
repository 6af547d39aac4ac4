"""From an afterstate to the rows that it adds up.

First the large tiles are ranked from the top, so that the endgame before 8192 looks like the one
before 32768, and tiles past four bits need nothing new. Then the board is turned to the largest of
its eight forms, so that one lookup does the work of eight:

    4096  512  256   8        f e d 3        . . . 1
      64   32    4   2   ->   6 5 2 1   ->   . . . 2
       4    -    -   -        2 . . .        1 2 5 6
       2    -    -   -        1 . . .        3 d e f

Each row, column and 2x2 square then picks one of 65,536 rows in a table of its own. So do the four
2x3 blocks away from the largest tiles, where the play is, by a hash of their cells. Two more rows
tell what ranking hid: which large tiles there are, and how near the next large merge is.
Each cell also adds a row for its tile alone. Those let rare patterns share what common ones learn.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount

LARGE = 7  # the least exponent that is ranked
FOURS, _SIXES = 17, 4  # patterns of so many cells
PATTERNS = FOURS + _SIXES
FEATURES = PATTERNS + 2
BATCH = 256  # the most boards at a time

_HASH_BITS = 20
_GOLDEN = 0x9E3779B1  # Knuth's multiplier
_BLOCKS = FOURS << 16
_SIZES = _BLOCKS + (_SIXES << _HASH_BITS)  # where the rows for the large tiles' sizes start
_SUMS = _SIZES + 512
_MOST_DIGITS = 7
ROWS = _SUMS + 64 * (_MOST_DIGITS + 1)
TABLE_STARTS = [*range(0, _BLOCKS, 1 << 16), *range(_BLOCKS, _SUMS, 1 << _HASH_BITS), _SUMS]


class Inputs(NamedTuple):
    """Scratch space for one thread."""

    ranks: Array  # [the large exponents present, as bits]: what each exponent becomes, as nibbles
    boards: Array  # each board, ranked and turned
    rows: Array  # [BATCH * feature + board]


def new_inputs() -> Inputs:
    ranks = np.full(512, sum(tile << 4 * tile for tile in range(LARGE)), np.uint64)
    above = np.zeros(512, np.uint64)
    for tile in range(15, LARGE - 1, -1):
        ranks |= 15 - above << np.uint64(4 * tile)
        above += np.arange(512, dtype=np.uint64) >> np.uint64(tile - LARGE) & np.uint64(1)
    return Inputs(ranks, np.zeros(BATCH, np.uint64), np.zeros(FEATURES * BATCH, np.uint32))


@helper
def read_packed(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for packed boards, eight at a time."""
    for at in range(0, int64(count), 8):
        bits, one = vectors.load(boards, at, 8), vectors.spread(uint64(1), 8)
        present = total = ranked = one ^ one
        for cell in range(16):
            tile = one << (bits >> 4 * cell & 15)
            present, total = present | tile, total + (tile >> 1)
        ranks = vectors.gather(inputs.ranks, present >> LARGE)
        for cell in range(16):
            ranked = ranked | (ranks >> ((bits >> 4 * cell & 15) << 2) & 15) << 4 * cell
        vectors.store(inputs.rows, PATTERNS * BATCH + at, (present >> LARGE) + _SIZES)
        vectors.store(inputs.rows, (PATTERNS + 1) * BATCH + at, total << 1)
        _read_patterns(inputs, at, ranked)
    _read_sums(inputs, count)


@helper
def read_cells(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for rows of 16 exponents under 60."""
    for at in range(int64(count)):
        present = total = ranked = uint64(0)
        for tile in boards[at]:
            present, total = present | uint64(1) << tile, total + (uint64(1) << tile >> 1 << 1)
        for cell in range(16):
            tile = int64(boards[at, cell])
            rank = tile if tile < LARGE else max(16 - popcount(present >> tile), LARGE)
            ranked |= uint64(rank) << 4 * cell
        # Training stops short of 65536. Each such tile stands in for the largest missing size.
        sizes, beyond = int64(present >> LARGE) & 511, popcount(present >> 16)
        for size in range(8, -1, -1):
            missing = beyond > 0 and not sizes >> size & 1
            sizes, beyond = sizes | missing << size, beyond - missing
        inputs.boards[at], inputs.rows[PATTERNS * BATCH + at] = ranked, _SIZES + sizes
        digits = (uint64(1) << min(popcount(total >> 10), _MOST_DIGITS)) - uint64(1)
        inputs.rows[(PATTERNS + 1) * BATCH + at] = digits << 10 | total & uint64(1023)
    for at in range(0, int64(count), 8):
        _read_patterns(inputs, at, vectors.load(inputs.boards, at, 8))
    _read_sums(inputs, count)


@helper
def _read_sums(inputs: Inputs, count: Word) -> None:
    """Turn each sum of tiles into a row: by its place within 1024, and its binary ones above."""
    for at in range((PATTERNS + 1) * BATCH, (PATTERNS + 1) * BATCH + int64(count)):
        total = uint64(inputs.rows[at])
        digits = min(popcount(total >> 10), _MOST_DIGITS)
        inputs.rows[at] = _SUMS + 64 * digits + (int64(total) >> 4 & 63)


@helper
def _read_patterns(inputs: Inputs, at: int, ranked: Any) -> None:
    rows = vectors.maximum(
        _largest_reflection(ranked), _largest_reflection(engine.transpose_unchecked(ranked))
    )
    columns = engine.transpose_unchecked(rows)
    vectors.store(inputs.boards, at, rows)
    for line in range(4):
        _put(inputs, line, at, rows >> 16 * line)
        _put(inputs, 4 + line, at, columns >> 16 * line)
    for strip in range(3):
        squares = engine.squares(rows, strip)
        for row in range(3):
            _put(inputs, 8 + 3 * strip + row, at, squares >> 16 * row)
    for block in range(_SIXES):
        cells = rows >> 16 * (block >> 1) + 4 * (block & 1) & 0x0FFF_0FFF
        hashed = (cells * _GOLDEN & 0xFFFF_FFFF) >> 32 - _HASH_BITS
        number = hashed + (_BLOCKS + (block << _HASH_BITS))
        vectors.store(inputs.rows, (FOURS + block) * BATCH + at, number)


@helper
def _put(inputs: Inputs, pattern: int, at: int, cells: Any) -> None:
    vectors.store(inputs.rows, pattern * BATCH + at, cells & 0xFFFF | pattern << 16)


@helper
def _largest_reflection(bits: Any) -> Any:
    mirrored = engine.mirror(bits)
    upright = vectors.maximum(bits, mirrored)
    return vectors.maximum(upright, vectors.maximum(engine.flip(bits), engine.flip(mirrored)))
