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
from numba import float32, uint64

from bitboard2048.jit import engine
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.ntuple.patterns import Patterns

FORMS = 32  # four afterstates, each in eight symmetries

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
    forms: Array  # [8 * move + symmetry]
    indexes: Array  # [slot, FORMS * pattern + 8 * move + symmetry]


def new_lookup(patterns: Patterns, weights: Array, slots: int = 1) -> Lookup:
    """A `Lookup` that can hold the indexes of `slots` boards. Cells are in ascending order."""
    records, offset = np.zeros(len(patterns), _PATTERN), 0
    for record, cells in zip(records, patterns, strict=True):
        runs: dict[int, int] = {}
        for place, cell in enumerate(cells):
            runs[4 * (cell - place)] = runs.get(4 * (cell - place), 0) | 15 << 4 * cell
        half = len(cells) // 2
        record["offset"], record["runs"] = offset, len(runs)
        record["swap_mask"] = 0xCCCC >> 4 * (4 - half)
        record["swap_distance"] = 4 * (len(cells) - half) - 2
        record["masks"][: len(runs)] = list(runs.values())
        record["shifts"][: len(runs)] = list(runs)
        offset += 16 ** len(cells)
    indexes = np.zeros((slots, FORMS * len(patterns)), np.uint32)
    return Lookup(weights, records, np.zeros(FORMS, np.uint64), indexes)


@inline
def find_indexes(lookup: Lookup, afterstates: Any, indexes: Array) -> None:
    """Fill `indexes` for four afterstates."""
    forms = lookup.forms
    count = uint64(len(forms))  # FORMS; were it a constant, LLVM would unroll and not vectorise
    left, right, up, down = afterstates
    for at in range(count):
        form = (down if at & 8 else up) if at & 16 else (right if at & 8 else left)
        form = engine.mirror(form) if at & 1 else form
        form = engine.flip(form) if at & 2 else form
        forms[at] = engine.transpose(form) if at & 4 else form
    for number in range(len(lookup.patterns)):
        pattern, row = lookup.patterns[number], uint64(FORMS * number)
        masks, shifts = pattern["masks"], pattern["shifts"]
        offset, swap, distance = pattern["offset"], pattern["swap_mask"], pattern["swap_distance"]
        for run in range(0, pattern["runs"], 2):
            a, b, by_a, by_b = masks[run], masks[run + 1], shifts[run], shifts[run + 1]
            for at in range(count):
                part = engine.swap(
                    (forms[at] & a) >> by_a | (forms[at] & b) >> by_b, swap, distance
                )
                indexes[row + at] = part + (indexes[row + at] if run else offset)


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
def value_boards(out: Array, lookup: Lookup, boards: Array) -> None:
    indexes = lookup.indexes[0]
    for at in range(len(out)):
        find_indexes(lookup, (boards[at], boards[at], boards[at], boards[at]), indexes)
        out[at] = afterstate_value(lookup.weights, indexes, 0)
