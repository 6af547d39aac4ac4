"""From an afterstate to the rows that it adds up.

First the large tiles are ranked from the top, so that the endgame before 8192 looks like the one
before 32768, and tiles past four bits need nothing new. Then the board is turned to the largest of
its eight orientations, so that one lookup does the work of eight:

    4096  512  256   8        f e d 3        . . . 1
      64   32    4   2   ->   6 5 2 1   ->   . . . 2
       4    -    -   -        2 . . .        1 2 5 6
       2    -    -   -        1 . . .        3 d e f

Each of the design's patterns then picks a row in a table of its own. Two more rows tell what
ranking hid: which large tiles there are, and how near the next large merge is. Each cell also adds
a row for its tile alone. Those let rare patterns share what common ones learn.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.design import SIZE_ROWS, Design

LARGE = 7  # the least exponent that is ranked
BATCH = 256  # the most boards at a time

_MOST_DIGITS = 7
_PATTERN = np.dtype(
    [(name, np.uint64) for name in ("shift", "mask", "multiplier", "drop", "start")]
)


class Inputs(NamedTuple):
    """A design's patterns, and scratch space for one thread."""

    patterns: Array
    features: Any  # a `lane_marker`, so that the loops over them are unrolled
    sizes_start: int  # the first row for the large tiles' sizes
    ranks: Array  # [the large exponents present, as bits]: what each exponent becomes, as nibbles
    boards: Array  # each board, ranked and turned
    rows: Array  # [BATCH * feature + board]


def new_inputs(design: Design) -> Inputs:
    ranks = np.full(512, sum(tile << 4 * tile for tile in range(LARGE)), np.uint64)
    above = np.zeros(512, np.uint64)
    for tile in range(15, LARGE - 1, -1):
        ranks |= 15 - above << np.uint64(4 * tile)
        above += np.arange(512, dtype=np.uint64) >> np.uint64(tile - LARGE) & np.uint64(1)
    patterns = [
        (each.shift, each.mask >> each.shift, each.multiplier, 64 - each.bits, start)
        for each, start in zip(design.patterns, design.table_starts, strict=False)
    ]
    scratch = np.zeros(BATCH, np.uint64), np.zeros(design.features * BATCH, np.uint32)
    features = vectors.lane_marker(design.features)
    return Inputs(np.array(patterns, _PATTERN), features, design.table_starts[-3], ranks, *scratch)


@helper
def count_features(inputs: Inputs) -> Word:
    return uint64(vectors.lanes(inputs.features))


@helper
def read_packed(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for packed boards, eight at a time."""
    sizes_at = (vectors.lanes(inputs.features) - 2) * BATCH
    for at in range(0, int64(count), 8):
        bits, one = vectors.load(boards, at, 8), vectors.spread(uint64(1), 8)
        present = total = ranked = one ^ one
        for cell in range(16):
            tile = one << (bits >> 4 * cell & 15)
            present, total = present | tile, total + (tile >> 1)
        ranks = vectors.gather(inputs.ranks, present >> LARGE)
        for cell in range(16):
            ranked = ranked | (ranks >> ((bits >> 4 * cell & 15) << 2) & 15) << 4 * cell
        vectors.store(inputs.rows, sizes_at + at, (present >> LARGE) + inputs.sizes_start)
        vectors.store(inputs.rows, sizes_at + BATCH + at, total << 1)
        _read_patterns(inputs, at, ranked)
    _read_sums(inputs, count)


@helper
def read_cells(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for rows of 16 exponents under 60."""
    sizes_at = (vectors.lanes(inputs.features) - 2) * BATCH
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
        inputs.boards[at], inputs.rows[sizes_at + at] = ranked, inputs.sizes_start + sizes
        digits = (uint64(1) << min(popcount(total >> 10), _MOST_DIGITS)) - uint64(1)
        inputs.rows[sizes_at + BATCH + at] = digits << 10 | total & uint64(1023)
    for at in range(0, int64(count), 8):
        _read_patterns(inputs, at, vectors.load(inputs.boards, at, 8))
    _read_sums(inputs, count)


@helper
def _read_sums(inputs: Inputs, count: Word) -> None:
    """Turn each sum of tiles into a row: by its place within 1024, and its binary ones above."""
    first = uint64((vectors.lanes(inputs.features) - 1) * BATCH)
    for at in range(first, first + uint64(count)):
        total = uint64(inputs.rows[at])
        digits = min(popcount(total >> 10), _MOST_DIGITS)
        inputs.rows[at] = inputs.sizes_start + SIZE_ROWS + 64 * digits + (int64(total) >> 4 & 63)


@helper
def _read_patterns(inputs: Inputs, at: int, ranked: Any) -> None:
    boards = vectors.maximum(
        _largest_reflection(ranked), _largest_reflection(engine.transpose_unchecked(ranked))
    )
    vectors.store(inputs.boards, at, boards)
    for number in range(vectors.lanes(inputs.features) - 2):
        pattern = inputs.patterns[number]
        mixed = (boards >> pattern["shift"] & pattern["mask"]) * pattern["multiplier"]
        vectors.store(
            inputs.rows, number * BATCH + at, (mixed >> pattern["drop"]) + pattern["start"]
        )


@helper
def _largest_reflection(bits: Any) -> Any:
    mirrored = engine.mirror(bits)
    upright = vectors.maximum(bits, mirrored)
    return vectors.maximum(upright, vectors.maximum(engine.flip(bits), engine.flip(mirrored)))
