"""The book: a correction to the logit for each large pattern that is often met.

Good play in a tight endgame lives on a few million boards, which small patterns cannot tell apart.
So patterns of up to the whole board are hashed into one table. An entry belongs to the one that has
been met most, and a tag keeps the others out. A board that is new gets the network's own estimate.

    a pattern's key    [ which entry ] [ . . . ] [ its tag ] [ . . . ]
    an entry           [ the owner's tag, 16 bits ] [ its correction, in 4096ths ]
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int16, int64, uint16, uint64

from bitboard2048.jit import stream, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.networks.survival.design import Design
from bitboard2048.networks.survival.inputs import BATCH, LARGE, Inputs
from bitboard2048.rng import GAMMA

STEP = 1 / 4096

_LARGEST_SEEN = 11  # above this, which tile lies where matters little until they merge


class Keys(NamedTuple):
    """A design's book patterns, and scratch space for one thread."""

    patterns: Array  # [pattern, the fields of `BookPattern`]
    sizes: Array  # [the large exponents present, as bits]: what each rank stands for, as nibbles
    shift: Word  # from a key to its entry
    found: Array  # [BATCH * pattern + board]


def new_keys(design: Design) -> Keys:
    sizes = np.full(512, sum(tile << 4 * tile for tile in range(LARGE)), np.uint64)
    above = np.zeros(512, np.uint64)
    for tile in range(15, LARGE - 1, -1):
        present = np.arange(512, dtype=np.uint64) >> np.uint64(tile - LARGE) & np.uint64(1)
        sizes |= present * min(tile, _LARGEST_SEEN) << 60 - 4 * above
        above += present
    patterns = np.array(design.book, np.uint64).reshape(-1, 3)
    found = np.zeros(len(patterns) * BATCH, np.uint64)
    return Keys(patterns, sizes, np.uint64(64 - design.book_bits), found)


@helper
def context(inputs: Inputs, at: int) -> Any:
    """Eight boards' rows for the sizes of their large tiles; and 16 bits up, for their sums."""
    first = len(inputs.patterns) * BATCH + at
    sizes = vectors.convert(vectors.load(inputs.rows, first, 8), uint64) - inputs.sizes_start
    sums = vectors.convert(vectors.load(inputs.rows, first + BATCH, 8), uint64) - inputs.sizes_start
    return sizes & 511 | (sums & 511) << 16


@helper
def find_keys(keys: Keys, inputs: Inputs, count: Word, entries: Array) -> None:
    """Hash the boards that `inputs` has read, and send for their entries."""
    for at in range(0, int64(count) if len(keys.patterns) else 0, 8):
        ranked, facts = vectors.load(inputs.boards, at, 8), context(inputs, at)
        sizes, sized = vectors.gather(keys.sizes, facts & 511), ranked ^ ranked
        for cell in range(16):
            sized = sized | (sizes >> ((ranked >> 4 * cell & 15) << 2) & 15) << 4 * cell
        for number in range(len(keys.patterns)):
            cells = (ranked if keys.patterns[number, 1] else sized) & keys.patterns[number, 0]
            salt = ((facts & keys.patterns[number, 2]) + (number + 1 << 32)) * uint64(GAMMA)
            vectors.store(keys.found, number * BATCH + at, stream.mix(cells ^ salt))
    for board in range(uint64(count)):
        for number in range(uint64(len(keys.patterns))):
            prefetch(entries, locate(keys, board, number)[0])


@helper
def locate(keys: Keys, board: Word, number: Word) -> tuple[Word, Word]:
    """The entry and the tag of one of a board's patterns."""
    key = keys.found[uint64(number) * uint64(BATCH) + uint64(board)]
    return key >> keys.shift, uint16(key >> 16)


@helper
def correction(keys: Keys, entries: Array, board: Word) -> Word:
    """In units of `STEP`."""
    total = 0
    for number in range(uint64(len(keys.patterns))):
        place, tag = locate(keys, board, number)
        total += int16(entries[place]) * (uint16(entries[place] >> 16) == tag)
    return total
