"""Values boards with an n-tuple network, in compiled code.

A pattern's cells, lowest first, each give one nibble of an index into its table. Then the high two
bits of the first cells trade places with the low two bits of the last. Boards that differ only in
their small tiles thus read neighbouring weights, and miss the cache less. For six cells:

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

_BATCH = 8  # boards whose reads from memory overlap


class Lookup(NamedTuple):
    """A network as kernels read it, with scratch space for one thread."""

    weights: Array
    parts: Array  # [256 * byte + its value, 8 * pattern + symmetry]: what it adds to that index
    indexes: Array  # [slot, 8 * pattern + symmetry]

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        _network_values(self, boards, count, values)


def new_lookup(
    patterns: Patterns, weights: Array, size: Size = FULL, slots: int = _BATCH
) -> Lookup:
    """Return a `Lookup` that can hold the indexes of `slots` boards."""
    indexes = aligned_zeros(slots * 8 * len(patterns), np.uint32).reshape(slots, -1)
    return Lookup(weights, _index_parts(patterns, size), indexes)


def stored_bit(bit: int, cells: int) -> int:
    """Return where a bit of the plain index goes in the stored one, for so many cells."""
    rising, distance = 0xCCCC >> 4 * (4 - cells // 2), 4 * (cells - cells // 2) - 2
    if rising >> bit & 1:
        return bit + distance
    if rising << distance >> bit & 1:
        return bit - distance
    return bit


@lru_cache(maxsize=8)
def _index_parts(patterns: Patterns, size: Size) -> Array:
    """Return `Lookup.parts`. If the grid is no square, each of its four symmetries counts twice."""
    places = np.resize(new_packed_grid(size).places, (8, size[0] * size[1])).astype(np.int64)
    part_of_bit = np.zeros((64, len(patterns), 8), np.uint32)
    for pattern, cells in enumerate(patterns):
        for bit in range(4 * len(cells)):
            board_bits = places[:, cells[bit // 4]] + bit % 4  # one for each symmetry
            part_of_bit[board_bits, pattern, range(8)] = 1 << stored_bit(bit, len(cells))
    bits_of_byte = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint32)
    parts = bits_of_byte @ part_of_bit.reshape(8, 8, -1)
    table_starts = np.cumsum([0] + [16 ** len(cells) for cells in patterns[:-1]], dtype=np.uint32)
    parts[0] += table_starts.repeat(8)
    return aligned(parts).reshape(8 * 256, -1)


@helper
def eight_indexes(parts: Array, width: int, bits: Word, start: Word) -> Word:
    """Return a vector of one pattern's weight indexes, in the eight symmetries of a board.

    `start` is 8 times the pattern's number, and `width` is 8 times the number of patterns.
    """
    total = vectors.load(parts, int64(bits & uint64(255)) * width + start, 8)
    for byte in range(1, 8):
        row = 256 * byte + int64(bits >> 8 * byte & uint64(255))
        total = total + vectors.load(parts, row * width + start, 8)
    return total


@helper
def sum_eight(weights: Array, indexes: Array, start: Word) -> Word:
    """Return the sum of one pattern's weights, added as a tree so that the additions overlap."""
    at = uint64(start)
    a, b = weights[indexes[at]], weights[indexes[at + uint64(1)]]
    c, d = weights[indexes[at + uint64(2)]], weights[indexes[at + uint64(3)]]
    e, f = weights[indexes[at + uint64(4)]], weights[indexes[at + uint64(5)]]
    g, h = weights[indexes[at + uint64(6)]], weights[indexes[at + uint64(7)]]
    return ((a + b) + (c + d)) + ((e + f) + (g + h))


@helper
def board_value(weights: Array, indexes: Array, width: int) -> Word:
    """Return the value of a board, from its `width` weight indexes."""
    value = float32(0)
    for start in range(0, width, 8):
        value += sum_eight(weights, indexes, start)
    return value


@kernel
def _network_values(lookup: Lookup, boards: Array, count: Word, values: Array) -> None:
    width = lookup.parts.shape[1]
    for first in range(0, int64(count), _BATCH):
        slots = min(_BATCH, int64(count) - first)
        for slot in range(slots):
            bits, indexes = boards[first + slot], lookup.indexes[slot]
            for start in range(0, width, 8):
                vectors.store(indexes, start, eight_indexes(lookup.parts, width, bits, start))
        for slot in range(slots):
            values[first + slot] = board_value(lookup.weights, lookup.indexes[slot], width)


@kernel
def values_on_stack(lookup: Lookup, boards: Array, out: Array) -> None:
    """Set `out` to the values of packed boards. Any number of threads may share the `lookup`."""
    width = lookup.parts.shape[1]
    indexes = on_stack(_BATCH * width, np.uint32).reshape(_BATCH, width)
    _network_values(Lookup(lookup.weights, lookup.parts, indexes), boards, len(boards), out)
