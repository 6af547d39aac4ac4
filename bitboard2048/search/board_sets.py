"""Lists of distinct boards, in which a hash table finds a board again.

A list is a flat array of packed boards, or else an array `[board, word]` of 64-bit words. Which one
is settled when the code is compiled. A slot of its table holds a board's index plus 1, or 0 if it
is free. A table is never more than half full.
"""

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch, select
from bitboard2048.rng import GAMMA
from bitboard2048.search.evaluator import ROW_STEP

_STEP = ROW_STEP // 8  # a row of exponents is made of vectors of this many words
_LOOK_AHEAD = 16  # how many boards ahead a slot is prefetched


@helper
def copy_board(target: Array, to: Word, source: Array, index: Word) -> None:
    """Copy a board from one list to another."""
    if source.ndim == 1:
        target[uint64(to)] = source[uint64(index)]
    else:
        for word in range(0, source.shape[1], _STEP):
            words = vectors.load(source, int64(index) * source.shape[1] + word, _STEP)
            vectors.store(target, int64(to) * source.shape[1] + word, words)


@helper
def _differ(boards: Array, place: Word, source: Array, index: Word) -> Word:
    """Return 0 if a board of one list is the same as a board of another."""
    if source.ndim == 1:
        return boards[uint64(place)] ^ source[uint64(index)]
    differences = uint64(0)
    for word in range(0, source.shape[1], _STEP):
        ours = vectors.load(boards, int64(place) * source.shape[1] + word, _STEP)
        theirs = vectors.load(source, int64(index) * source.shape[1] + word, _STEP)
        differences |= vectors.nonzero_lanes(ours ^ theirs)
    return differences


@helper
def _first_slot(slots: Array, boards: Array, index: Word) -> Word:
    """Return the slot at which the search for a board of a list starts."""
    if boards.ndim == 1:
        hashed = _mix(boards[uint64(index)])
    else:
        hashed = uint64(0)
        for step in range(0, boards.shape[1], _STEP):
            for word in range(_STEP):
                hashed = _mix(hashed ^ boards[uint64(index), uint64(step + word)])
    return (hashed >> 32) * uint64(len(slots)) >> 32


@helper
def _mix(word: Word) -> Word:
    return (word ^ word >> 32) * uint64(GAMMA)


@helper
def clear(slots: Array) -> None:
    """Free every slot of a table."""
    for slot in range(len(slots)):
        slots[slot] = 0


@helper
def find_or_add(slots: Array, boards: Array, count: int, source: Array, index: Word) -> Word:
    """Return where `source[index]` is among the first `count` boards, or `count` if it is new.

    Whether it is new cannot be predicted, so there is no branch on that: it is always appended, and
    a free slot is taken to point at that copy.
    """
    copy_board(boards, count, source, index)
    slot = _first_slot(slots, source, index)
    while True:
        entry = select(slots[slot] != 0, uint64(slots[slot]), uint64(count + 1))
        if not _differ(boards, entry - uint64(1), source, index):
            slots[slot] = entry
            return int64(entry) - 1
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(slots)) else uint64(0)


class Leaves:
    """The boards at which a search's lines have ended, and their values: none is valued twice.

    It holds up to `room` boards of the given `shape`, and starts afresh when more come.
    """

    def __init__(self, room: int, shape: tuple[int, ...]) -> None:
        self.boards, self.values = np.empty((room, *shape), np.uint64), np.empty(room)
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
            find_or_add(slots, boards, index, boards, index)
    for index in range(len(source)):
        later = min(index + _LOOK_AHEAD, len(source) - 1)
        prefetch(slots, _first_slot(slots, source, later))
        if weights[index] < cutoff:
            place = find_or_add(slots, boards, count, source, index)
            places[index], count = place, count + (place == count)
    return count


@kernel
def _copy_values(known: Array, places: Array, weights: Array, cutoff: float, values: Array) -> None:
    for index in range(len(weights)):
        if weights[index] < cutoff:
            values[index] = known[places[index]]
