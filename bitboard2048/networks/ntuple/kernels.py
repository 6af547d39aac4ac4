"""Valuing boards with an n-tuple network.

A pattern's cells, lowest first, give one nibble each of an index. Then the high two bits of the
first cells trade places with the low two bits of the last. Boards that differ only in their small
tiles thus read neighbouring weights, and miss the cache and the TLB less. For six cells:

    cell      5    4    3    2    1    0
    plain   HHll HHll HHll HHll HHll HHll
    stored  HHHH HHHH HHHH llll llll llll

An index is only some of the board's bits, moved about. So it is the sum of a part for each byte of
the board, and one row of a table has that byte's parts for every pattern and symmetry.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.arrays import aligned, aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.grids import FULL, Size, new_packed_grid
from bitboard2048.jit.intrinsics import on_stack
from bitboard2048.networks.ntuple.patterns import Patterns

_AT_ONCE = 8  # boards whose weights are awaited together


class Lookup(NamedTuple):
    """A network as kernels read it, with scratch space for one thread."""

    weights: Array
    parts: Array  # [256 * byte + its value, 8 * pattern + symmetry]: what it adds to that index
    indexes: Array  # [slot, 8 * pattern + symmetry]

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        network_values(self, boards, count, values)


def new_lookup(
    patterns: Patterns, weights: Array, size: Size = FULL, slots: int = _AT_ONCE
) -> Lookup:
    """One that can hold the indexes of `slots` boards."""
    indexes = aligned_zeros(slots * 8 * len(patterns), np.uint32).reshape(slots, -1)
    return Lookup(weights, _parts(patterns, size), indexes)


def stored_bit(bit: int, cells: int) -> int:
    """Where a bit of the plain index of so many cells goes."""
    mask, distance = 0xCCCC >> 4 * (4 - cells // 2), 4 * (cells - cells // 2) - 2
    return bit + distance * ((mask >> bit & 1) - (mask << distance >> bit & 1))


@lru_cache(maxsize=8)
def _parts(patterns: Patterns, size: Size) -> Array:
    """If the grid is no square, each of its four symmetries counts twice."""
    places = np.resize(new_packed_grid(size).places, (8, size[0] * size[1])).astype(np.int64)
    of_bit = np.zeros((64, len(patterns), 8), np.uint32)
    for number, cells in enumerate(patterns):
        for bit in range(4 * len(cells)):
            stored = stored_bit(bit, len(cells))
            of_bit[places[:, cells[bit // 4]] + bit % 4, number, range(8)] = 1 << stored
    bits_of_byte = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint32)
    parts = bits_of_byte @ of_bit.reshape(8, 8, -1)
    table_starts = np.cumsum([0] + [16 ** len(cells) for cells in patterns[:-1]], dtype=np.uint32)
    parts[0] += table_starts.repeat(8)
    return aligned(parts).reshape(8 * 256, -1)


@helper
def eight_indexes(parts: Array, width: int, bits: Word, start: Word) -> Word:
    """The places of a board's weights for one pattern, as a vector."""
    total = vectors.load(parts, int64(bits & uint64(255)) * width + start, 8)
    for byte in range(1, 8):
        row = 256 * byte + int64(bits >> 8 * byte & uint64(255))
        total = total + vectors.load(parts, row * width + start, 8)
    return total


@helper
def sum_eight(weights: Array, indexes: Array, start: Word) -> Word:
    """The sum of one pattern's weights, as a tree so that the additions overlap."""
    at = uint64(start)
    a, b = weights[indexes[at]], weights[indexes[at + uint64(1)]]
    c, d = weights[indexes[at + uint64(2)]], weights[indexes[at + uint64(3)]]
    e, f = weights[indexes[at + uint64(4)]], weights[indexes[at + uint64(5)]]
    g, h = weights[indexes[at + uint64(6)]], weights[indexes[at + uint64(7)]]
    return ((a + b) + (c + d)) + ((e + f) + (g + h))


@helper
def board_value(weights: Array, indexes: Array, width: int) -> Word:
    """The value of the board whose `width` indexes were found."""
    value = float32(0)
    for start in range(0, width, 8):
        value += sum_eight(weights, indexes, start)
    return value


@kernel
def network_values(lookup: Lookup, boards: Array, count: Word, values: Array) -> None:
    """Fill the first `count` of `values`."""
    width = lookup.parts.shape[1]
    for first in range(0, int64(count), _AT_ONCE):
        some = min(_AT_ONCE, int64(count) - first)
        for slot in range(some):
            bits, indexes = boards[first + slot], lookup.indexes[slot]
            for start in range(0, width, 8):
                vectors.store(indexes, start, eight_indexes(lookup.parts, width, bits, start))
        for slot in range(some):
            values[first + slot] = board_value(lookup.weights, lookup.indexes[slot], width)


@kernel
def values_on_stack(lookup: Lookup, boards: Array, out: Array) -> None:
    """`network_values`, for any number of threads on one `lookup`."""
    width = lookup.parts.shape[1]
    indexes = on_stack(_AT_ONCE * width, np.uint32).reshape(_AT_ONCE, width)
    network_values(Lookup(lookup.weights, lookup.parts, indexes), boards, len(boards), out)
