"""The correction table: a hash table of amounts to add to the logit, for often met large patterns.

Good play in a tight endgame stays within a few million boards, which small patterns cannot tell
apart. So patterns of up to the whole board are hashed into one table. An entry belongs to the key
that training met most, and a tag keeps other keys out. A new board thus gets no correction.

    a key         [ which entry ] [ . . . ] [ its tag, 16 bits ] [ 16 unused bits ]
    an entry      [ the owner's tag, 16 bits ] [ its correction, as int16 in 4096ths ]

Besides its cells, a pattern may see any bits of the board's context, which is the board's rows in
the last two tables of `inputs`:

    the context   [ the row for its sum, from bit 16 ] [ which large tiles there are, 9 bits ]

Files call the table `book`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int16, int64, uint16, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.networks.survival.architecture import Architecture
from bitboard2048.networks.survival.inputs import BATCH, TO_SIZE, Inputs, map_tiles
from bitboard2048.rng import GAMMA

STEP = 1 / 4096  # what 1 in an entry's correction adds to the logit

_MASK, _BY_RANK, _CONTEXT_MASK = range(3)  # the fields of a `CorrectionPattern`


class Keys(NamedTuple):
    """A network's correction patterns, and one thread's space for a batch's keys."""

    patterns: Array  # [pattern, field]
    to_size: Array
    shift: Word  # from a key to its entry
    hashes: Array  # result: [BATCH * pattern + board]


def new_keys(architecture: Architecture) -> Keys:
    """Return the `Keys` for one thread."""
    patterns = np.array(architecture.correction_patterns, np.uint64).reshape(-1, 3)
    hashes = np.zeros(len(patterns) * BATCH, np.uint64)
    return Keys(patterns, TO_SIZE, np.uint64(64 - architecture.correction_bits), hashes)


@helper
def _contexts(inputs: Inputs, at: int) -> Any:
    """Return the contexts of the eight boards from `at`."""
    first = len(inputs.patterns) * BATCH + at
    sizes = vectors.convert(vectors.load(inputs.rows, first, 8), uint64) - inputs.sizes_start
    sums = vectors.convert(vectors.load(inputs.rows, first + BATCH, 8), uint64) - inputs.sizes_start
    return sizes & 511 | (sums & 511) << 16


@helper
def find_keys(keys: Keys, inputs: Inputs, count: Word, entries: Array) -> None:
    """Fill `keys` for the `count` boards that `inputs` has read, and prefetch their entries."""
    if not len(keys.patterns):
        return
    for at in range(0, int64(count), 8):
        by_rank, contexts = vectors.load(inputs.boards, at, 8), _contexts(inputs, at)
        by_size = map_tiles(by_rank, vectors.gather(keys.to_size, contexts & 511))
        for pattern in range(len(keys.patterns)):
            boards = by_rank if keys.patterns[pattern, _BY_RANK] else by_size
            cells = boards & keys.patterns[pattern, _MASK]
            seen_context = contexts & keys.patterns[pattern, _CONTEXT_MASK]
            salt = (seen_context + (pattern + 1 << 32)) * uint64(GAMMA)
            vectors.store(keys.hashes, pattern * BATCH + at, stream.mix(cells ^ salt))
    for board in range(uint64(count)):
        for pattern in range(uint64(len(keys.patterns))):
            prefetch(entries, locate(keys, board, pattern)[0])


@helper
def locate(keys: Keys, board: Word, pattern: Word) -> tuple[Word, Word]:
    """Return the index of the entry for one of a board's patterns, and the tag that it needs."""
    key = keys.hashes[uint64(pattern) * uint64(BATCH) + uint64(board)]
    return key >> keys.shift, uint16(key >> 16)


@helper
def correction(keys: Keys, entries: Array, board: Word) -> Word:
    """Return the sum of a board's corrections, in units of `STEP`."""
    total = 0
    for pattern in range(uint64(len(keys.patterns))):
        index, tag = locate(keys, board, pattern)
        # A product, since a branch on the tag would often be mispredicted.
        total += int16(entries[index]) * (uint16(entries[index] >> 16) == tag)
    return total
