"""Lists of distinct boards, in which a hash table finds a board again.

A list is an array `[board, word]` of 64-bit words, so the same code serves both engines. A slot of
its table holds a board's index plus 1, or 0 if it is free. A table is never more than half full.
"""

import numpy as np
from numba import int64, uint64

from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.rng import GAMMA

_LOOK_AHEAD = 16  # how many boards ahead a slot is prefetched


@helper
def copy_board(target: Array, to: Word, source: Array, index: Word) -> None:
    """Copy a board from one list to another."""
    for word in range(source.shape[1]):
        target[uint64(to), word] = source[uint64(index), word]


@helper
def hash_board(boards: Array, index: Word) -> Word:
    """Return a 32-bit hash of a board in a list."""
    hashed = uint64(0)
    for word in range(boards.shape[1]):
        hashed ^= boards[uint64(index), word]
        hashed = (hashed ^ hashed >> 32) * uint64(GAMMA)
    return hashed >> 32


@helper
def clear(slots: Array) -> None:
    """Free every slot of a table."""
    for slot in range(len(slots)):
        slots[slot] = 0


@helper
def find_or_add(
    slots: Array, boards: Array, count: int, source: Array, index: Word, hashed: Word
) -> Word:
    """Return where `source[index]` is among the first `count` boards, appending it if need be."""
    slot = _first_slot(slots, hashed)
    while slots[slot]:
        place, differences = uint64(slots[slot] - 1), uint64(0)
        for word in range(source.shape[1]):
            differences |= boards[place, word] ^ source[uint64(index), word]
        if not differences:
            return int64(place)
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(slots)) else uint64(0)
    copy_board(boards, count, source, index)
    slots[slot] = count + 1
    return count


@helper
def _first_slot(slots: Array, hashed: Word) -> Word:
    return hashed * uint64(len(slots)) >> 32


class Leaves:
    """The boards at which a search's lines have ended, with their values, so that none is valued
    twice. It holds up to `room` of them, and starts afresh when more come.
    """

    def __init__(self, room: int, words: int) -> None:
        self.boards, self.values = np.empty((room, words), np.uint64), np.empty(room)
        self._table, self._places = np.empty(2 * room, np.uint32), np.empty(room, np.uint32)
        self.forget()

    def forget(self) -> None:
        """Empty it."""
        self._count, self._slots = 0, self._table[:0]

    def add(self, boards: Array, weights: Array, cutoff: float) -> range:
        """Add the boards whose weights are under `cutoff`. Return the indexes of the new ones."""
        must_rebuild = self._count + len(boards) > len(self.boards)
        if must_rebuild:
            self._count = 0
        if 2 * (self._count + len(boards)) > len(self._slots):  # a small table stays in cache
            self._slots, must_rebuild = self._table[: 8 * (self._count + len(boards))], True
        known = self._count
        self._count = _add(
            self._slots, must_rebuild, self.boards, known, boards, weights, cutoff, self._places
        )
        return range(known, self._count)

    def copy_values(self, weights: Array, cutoff: float, values: Array) -> None:
        """Fill in the `values` of the boards of the last `add`, once the new ones have theirs."""
        _copy_values(self.values, self._places, weights, cutoff, values)


@kernel
def _add(
    slots: Array,
    must_rebuild: bool,
    boards: Array,
    count: int,
    source: Array,
    weights: Array,
    cutoff: float,
    places: Array,
) -> int:
    """Do `Leaves.add`. Fill `places` with where each board is, and return the new count."""
    if must_rebuild:
        clear(slots)
        for index in range(count):
            find_or_add(slots, boards, index, boards, index, hash_board(boards, index))
    for index in range(len(source)):
        later = min(index + _LOOK_AHEAD, len(source) - 1)
        prefetch(slots, _first_slot(slots, hash_board(source, later)))
        if weights[index] < cutoff:
            place = find_or_add(slots, boards, count, source, index, hash_board(source, index))
            places[index], count = place, count + (place == count)
    return count


@kernel
def _copy_values(known: Array, places: Array, weights: Array, cutoff: float, values: Array) -> None:
    for index in range(len(weights)):
        if weights[index] < cutoff:
            values[index] = known[places[index]]
