"""Finds the rows that a survival network adds up for each of a batch of afterstates.

First the tiles from 128 up are replaced by their ranks, with f for the largest. The endgame before
8192 then looks like the one before 32768, and tiles past four bits need nothing new. Next the board
is turned to the largest of its eight orientations, so that one lookup does the work of eight:

    4096  512  256   8        f e d 3        . . . 1
      64   32    4   2   ->   6 5 2 1   ->   . . . 2
       4    -    -   -        2 . . .        1 2 5 6
       2    -    -   -        1 . . .        3 d e f

Each pattern then picks a row in its own table. Two more rows tell what ranking hid: which large
tiles there are, and from the sum of the tiles, how near the next large merge is. Each cell also
adds a row for its tile alone, which lets rare patterns share what common ones learn.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.grids import Size
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.architecture import SIZE_ROWS, Architecture

LARGE = 7  # the least exponent that is ranked
BATCH = 256  # the most boards at a time

_MAX_LARGE_COUNT = 7  # the sum's table tells apart up to this many tiles from 1024 up
_MAX_SEEN_SIZE = 11  # above this, which tile lies where matters little until they merge
_PATTERN = np.dtype(
    [(name, np.uint64) for name in ("shift", "mask", "multiplier", "dropped_bits", "table_start")]
)


def _rank_tables() -> tuple[Array, Array]:
    """Return the maps from exponent to rank, and back to an exponent of at most `_MAX_SEEN_SIZE`.

    Each has a word for each set of large tiles, whose nibble n is what n becomes.
    """
    small_tiles = sum(exponent << 4 * exponent for exponent in range(LARGE))
    to_rank, to_size = np.full((2, SIZE_ROWS), small_tiles, np.uint64)
    rank = np.full(SIZE_ROWS, 15, np.uint64)
    for exponent in range(15, LARGE - 1, -1):
        is_present = np.arange(SIZE_ROWS, dtype=np.uint64) >> exponent - LARGE & 1
        to_rank |= rank << 4 * exponent
        to_size |= is_present * min(exponent, _MAX_SEEN_SIZE) << 4 * rank
        rank -= is_present
    return to_rank, to_size


TO_RANK, TO_SIZE = _rank_tables()


class Turning(NamedTuple):
    """Which of a board's orientations fit a network's grid. Each mask is all ones or 0."""

    upright: Word
    transposed: Word
    shift: Word  # moves a board of fewer than four rows to the last rows


class Inputs(NamedTuple):
    """A network's patterns, and one thread's space for the results of reading a batch."""

    patterns: Array
    features: Any  # their number, as a `lane_marker`, so that loops over them are unrolled
    sizes_start: int  # the first row of the table for which large tiles there are
    to_rank: Array
    turning: Turning
    boards: Array  # result: each board, ranked and turned
    rows: Array  # result: [BATCH * feature + board]


def new_inputs(architecture: Architecture, size: Size | None = None) -> Inputs:
    """Return the `Inputs` for one thread, for boards of the network's own size by default."""
    starts, own_size = architecture.table_starts, architecture.size
    rows, cols = size or own_size
    masks = (np.uint64(2**64 - 1 if way == own_size else 0) for way in ((rows, cols), (cols, rows)))
    patterns = [
        (pattern.shift, pattern.mask >> pattern.shift, pattern.multiplier, 64 - pattern.bits, start)
        for pattern, start in zip(architecture.patterns, starts, strict=False)
    ]
    return Inputs(
        patterns=np.array(patterns, _PATTERN),
        features=vectors.lane_marker(architecture.features),
        sizes_start=starts[len(patterns)],
        to_rank=TO_RANK,
        turning=Turning._make([*masks, np.uint64(16 * (4 - own_size[0]))]),
        boards=np.zeros(BATCH, np.uint64),
        rows=np.zeros(architecture.features * BATCH, np.uint32),
    )


@helper
def count_features(inputs: Inputs) -> Word:
    """Return how many rows a board picks, as a constant."""
    return uint64(vectors.lanes(inputs.features))


@helper
def map_tiles(boards: Any, maps: Any) -> Any:
    """Return a vector of boards, with each tile n replaced by nibble n of that board's map."""
    mapped = boards ^ boards
    for cell in range(16):
        mapped = mapped | (maps >> ((boards >> 4 * cell & 15) << 2) & 15) << 4 * cell
    return mapped


@helper
def read_packed(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for `count` packed boards. `boards` is read on to a multiple of 8."""
    sizes_at = (vectors.lanes(inputs.features) - 2) * BATCH
    for at in range(0, int64(count), 8):
        bits, one = vectors.load(boards, at, 8), vectors.broadcast(uint64(1), 8)
        present = half_sum = one ^ one
        for cell in range(16):
            tile = one << (bits >> 4 * cell & 15)  # 1 for an empty cell, which halving drops
            present, half_sum = present | tile, half_sum + (tile >> 1)
        ranked = map_tiles(bits, vectors.gather(inputs.to_rank, present >> LARGE))
        vectors.store(inputs.rows, sizes_at + at, (present >> LARGE) + inputs.sizes_start)
        vectors.store(inputs.rows, sizes_at + BATCH + at, half_sum << 1)
        _pick_pattern_rows(inputs, at, ranked)
    _pick_sum_rows(inputs, count)


@helper
def read_cells(inputs: Inputs, boards: Array, count: Word) -> None:
    """Fill `inputs` for `count` boards that are each 16 exponents, all under 60."""
    sizes_at = (vectors.lanes(inputs.features) - 2) * BATCH
    for at in range(int64(count)):
        present = tile_sum = ranked = uint64(0)
        for exponent in boards[at]:
            present |= uint64(1) << exponent
            tile_sum += uint64(1) << exponent >> 1 << 1
        for cell in range(16):
            tile = int64(boards[at, cell])
            rank = tile if tile < LARGE else max(16 - popcount(present >> tile), LARGE)
            ranked |= uint64(rank) << 4 * cell
        # Training stops short of 65536. Each such tile stands in for the largest missing size.
        sizes, beyond = int64(present >> LARGE) & 511, popcount(present >> 16)
        for size in range(8, -1, -1):
            stands_in = beyond > 0 and not sizes >> size & 1
            sizes, beyond = sizes | stands_in << size, beyond - stands_in
        inputs.boards[at], inputs.rows[sizes_at + at] = ranked, inputs.sizes_start + sizes
        # The sum may not fit in 32 bits, so store a small one that picks the same row.
        ones = (uint64(1) << min(popcount(tile_sum >> 10), _MAX_LARGE_COUNT)) - uint64(1)
        inputs.rows[sizes_at + BATCH + at] = ones << 10 | tile_sum & uint64(1023)
    for at in range(0, int64(count), 8):
        _pick_pattern_rows(inputs, at, vectors.load(inputs.boards, at, 8))
    _pick_sum_rows(inputs, count)


@helper
def _pick_sum_rows(inputs: Inputs, count: Word) -> None:
    """Replace each sum of tiles, which stands where the last feature's row goes, by that row.

    The row is [ how many binary ones the sum has from 1024 up ] [ the sum's bits 4 to 9 ].
    """
    first = uint64((vectors.lanes(inputs.features) - 1) * BATCH)
    for at in range(first, first + uint64(count)):
        tile_sum = uint64(inputs.rows[at])
        large_count = min(popcount(tile_sum >> 10), _MAX_LARGE_COUNT)
        row = 64 * large_count + (int64(tile_sum) >> 4 & 63)
        inputs.rows[at] = inputs.sizes_start + SIZE_ROWS + row


@helper
def _pick_pattern_rows(inputs: Inputs, at: int, ranked: Any) -> None:
    """Turn a vector of eight ranked boards, and store them and their patterns' rows from `at`."""
    upright, transposed, shift = inputs.turning
    boards = vectors.maximum(
        _largest_reflection(ranked, shift) & upright,
        _largest_reflection(engine.transpose_unchecked(ranked), shift) & transposed,
    )
    vectors.store(inputs.boards, at, boards)
    for feature in range(vectors.lanes(inputs.features) - 2):
        pattern = inputs.patterns[feature]
        product = (boards >> pattern["shift"] & pattern["mask"]) * pattern["multiplier"]
        rows = (product >> pattern["dropped_bits"]) + pattern["table_start"]
        vectors.store(inputs.rows, feature * BATCH + at, rows)


@helper
def _largest_reflection(bits: Any, shift: Word) -> Any:
    mirrored = engine.mirror(bits)
    upright = vectors.maximum(bits, mirrored) << shift
    return vectors.maximum(upright, vectors.maximum(engine.flip(bits), engine.flip(mirrored)))
