"""Valuing a board's four afterstates with an n-tuple network.

A pattern's cells, lowest first, give one nibble each of an index. Then the high two bits of the
first cells trade places with the low two bits of the last. Boards that differ only in their small
tiles thus read neighbouring weights, and miss the cache and the TLB less. For six cells:

    cell      5    4    3    2    1    0
    plain   HHll HHll HHll HHll HHll HHll
    stored  HHHH HHHH HHHH llll llll llll
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.core import nibbles
from bitboard2048.core.moves import Symmetry
from bitboard2048.jit import engine, vectors
from bitboard2048.jit.compiler import Array, Word, inline, kernel, method
from bitboard2048.jit.grids import FULL, Size, new_small
from bitboard2048.networks.ntuple.patterns import Patterns

FORMS = 32  # four afterstates, each in eight symmetries

# Every symmetry is made of these swaps: the part that needs it, its mask and its distance.
_STEPS = (
    (Symmetry.MIRROR, nibbles.LOW_NIBBLES, 4),
    (Symmetry.MIRROR, nibbles.LOW_BYTES, 8),
    (Symmetry.FLIP, nibbles.LOW_WORDS, 16),
    (Symmetry.FLIP, 0xFFFF_FFFF, 32),
    (Symmetry.TRANSPOSE, nibbles.SWAP_IN_BLOCKS, 12),
    (Symmetry.TRANSPOSE, nibbles.SWAP_BLOCKS, 24),
)
_DISTANCES = tuple(distance for _, _, distance in _STEPS)

_PATTERN = np.dtype(
    [
        ("offset", np.uint32),  # where its table starts among the weights
        ("swap_mask", np.uint32),
        ("swap_distance", np.uint32),
        ("runs", np.uint32),  # each run moves some neighbouring cells into place
        ("masks", np.uint64, 8),
        ("shifts", np.uint64, 8),
    ]
)


class Lookup(NamedTuple):
    """A network as kernels read it, with scratch space for one thread."""

    weights: Array
    patterns: Array
    swaps: Array  # [8 * step + symmetry]: the mask of each step, or 0 where it is skipped
    indexes: Array  # [slot, FORMS * pattern + 8 * move + symmetry]

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        network_values(self, boards, count, values)

    def find_indexes(self, afterstates: Any, indexes: Array) -> None:
        _find_on_full_grid(self, afterstates, indexes)


class GridLookup(NamedTuple):
    """The same for another grid. If that is no square, each of its four symmetries counts twice."""

    weights: Array
    patterns: Array
    places: Array  # [pattern, cell, symmetry]: where to read each cell of a pattern
    lengths: Array
    indexes: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        network_values(self, boards, count, values)

    def find_indexes(self, afterstates: Any, indexes: Array) -> None:
        for number in range(len(self.patterns)):
            for move in range(4):
                bits, plain = vectors.spread(afterstates[move], 8), vectors.spread(uint64(0), 8)
                for cell in range(self.lengths[number]):
                    places = vectors.load(self.places[number], 8 * cell, 8)
                    plain = plain | (bits >> places & 15) << 4 * cell
                _store_index(indexes, FORMS * number + 8 * move, self.patterns[number], plain)


@method
def find_indexes(lookup: Any, afterstates: Any, indexes: Array) -> None:
    """Fill `indexes` for four afterstates."""


def new_lookup(
    patterns: Patterns, weights: Array, size: Size = FULL, slots: int = 1
) -> Lookup | GridLookup:
    """One that can hold the indexes of `slots` boards."""
    records, offset = np.zeros(len(patterns), _PATTERN), 0
    for record, cells in zip(records, patterns, strict=True):
        half = len(cells) // 2
        record["offset"], record["swap_mask"] = offset, 0xCCCC >> 4 * (4 - half)
        record["swap_distance"] = 4 * (len(cells) - half) - 2
        offset += 16 ** len(cells)
    indexes = np.zeros((slots, FORMS * len(patterns)), np.uint32)
    if size != FULL:
        forms = np.resize(new_small(size).places, (8, size[0] * size[1]))
        places = np.array([forms.T[np.resize(cells, 8)] for cells in patterns])
        return GridLookup(weights, records, places, np.array(list(map(len, patterns))), indexes)
    for record, cells in zip(records, patterns, strict=True):  # here cells are in ascending order
        runs: dict[int, int] = {}
        for place, cell in enumerate(cells):
            runs[4 * (cell - place)] = runs.get(4 * (cell - place), 0) | 15 << 4 * cell
        record["runs"] = len(runs)
        record["masks"][: len(runs)] = list(runs.values())
        record["shifts"][: len(runs)] = list(runs)
    swaps = [mask * bool(form & part) for part, mask, _ in _STEPS for form in Symmetry]
    return Lookup(weights, records, np.array(swaps, np.uint64), indexes)


@inline
def _forms(lookup: Lookup, bits: Word) -> Any:
    """A board's eight symmetries as one vector: each lane makes only the swaps of its own."""
    forms = vectors.spread(uint64(bits), 8)
    for step in range(len(_DISTANCES)):
        forms = engine.swap(forms, vectors.load(lookup.swaps, 8 * step, 8), _DISTANCES[step])
    return forms


@inline
def _store_index(indexes: Array, at: int, pattern: Any, plain: Any) -> None:
    stored = engine.swap(plain, pattern["swap_mask"], pattern["swap_distance"])
    vectors.store(indexes, at, stored + pattern["offset"])


@inline
def _find_on_full_grid(lookup: Lookup, afterstates: Any, indexes: Array) -> None:
    left, right = _forms(lookup, afterstates[0]), _forms(lookup, afterstates[1])
    up, down = _forms(lookup, afterstates[2]), _forms(lookup, afterstates[3])
    for number in range(len(lookup.patterns)):
        pattern = lookup.patterns[number]
        a = b = c = d = vectors.spread(uint64(0), 8)
        for run in range(pattern["runs"]):
            mask, shift = pattern["masks"][run], pattern["shifts"][run]
            a, b = a | (left & mask) >> shift, b | (right & mask) >> shift
            c, d = c | (up & mask) >> shift, d | (down & mask) >> shift
        _store_index(indexes, FORMS * number, pattern, a)
        _store_index(indexes, FORMS * number + 8, pattern, b)
        _store_index(indexes, FORMS * number + 16, pattern, c)
        _store_index(indexes, FORMS * number + 24, pattern, d)


@inline
def sum_eight(weights: Array, indexes: Array, start: Word) -> Word:
    """The sum of one pattern's weights, as a tree so that the additions overlap."""
    at = uint64(start)
    a, b = weights[indexes[at]], weights[indexes[at + uint64(1)]]
    c, d = weights[indexes[at + uint64(2)]], weights[indexes[at + uint64(3)]]
    e, f = weights[indexes[at + uint64(4)]], weights[indexes[at + uint64(5)]]
    g, h = weights[indexes[at + uint64(6)]], weights[indexes[at + uint64(7)]]
    return ((a + b) + (c + d)) + ((e + f) + (g + h))


@inline
def afterstate_value(weights: Array, indexes: Array, move: Word) -> Word:
    """The value of one of the afterstates whose `indexes` were found."""
    value = float32(0)
    for pattern in range(len(indexes) // FORMS):
        value += sum_eight(weights, indexes, FORMS * pattern + 8 * move)
    return value


@kernel
def network_values(lookup: Any, boards: Array, count: Word, values: Array) -> None:
    """Fill the first `count` of `values`, four boards at a time."""
    indexes, last = lookup.indexes[0], int64(count) - 1
    for at in range(0, last + 1, 4):
        b, c, d = boards[min(at + 1, last)], boards[min(at + 2, last)], boards[min(at + 3, last)]
        find_indexes(lookup, (boards[at], b, c, d), indexes)
        for place in range(min(4, last + 1 - at)):
            values[at + place] = afterstate_value(lookup.weights, indexes, place)
