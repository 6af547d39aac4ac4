"""Lists of distinct boards, in which a hash table finds a board again.

A list is a flat array of packed boards, or else an array `[board, word]` of 64-bit words. Which one
is settled when the code is compiled. A slot of its table holds a board's index plus 1, or 0 if it
is free. A table is never more than half full.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import prefetch, select
from bitboard2048.rng import GAMMA
from bitboard2048.search.evaluator import ROW_STEP

_WORDS = ROW_STEP // 8  # a row of exponents is made of vectors of this many words
_LOOK_AHEAD = 16  # how many boards ahead a slot is prefetched
STEP = 512  # how many boards may be added to `Leaves` before its table may need to grow


@helper
def copy_board(target: Array, to: Word, source: Array, index: Word) -> None:
    """Copy a board from one list to another."""
    if source.ndim == 1:
        target[uint64(to)] = source[uint64(index)]
    else:
        for word in range(0, source.shape[1], _WORDS):
            words = vectors.load(source, int64(index) * source.shape[1] + word, _WORDS)
            vectors.store(target, int64(to) * source.shape[1] + word, words)


@helper
def _differ(boards: Array, place: Word, source: Array, index: Word) -> Word:
    """Return 0 if a board of one list is the same as a board of another."""
    if source.ndim == 1:
        return boards[uint64(place)] ^ source[uint64(index)]
    differences = uint64(0)
    for word in range(0, source.shape[1], _WORDS):
        ours = vectors.load(boards, int64(place) * source.shape[1] + word, _WORDS)
        theirs = vectors.load(source, int64(index) * source.shape[1] + word, _WORDS)
        differences |= vectors.nonzero_lanes(ours ^ theirs)
    return differences


@helper
def _first_slot(slots: Array, boards: Array, index: Word) -> Word:
    """Return the slot at which the search for a board of a list starts."""
    if boards.ndim == 1:
        hashed = _mix(boards[uint64(index)])
    else:
        hashed = uint64(0)
        for step in range(0, boards.shape[1], _WORDS):
            for word in range(0, _WORDS, 2):  # most exponents fit four bits, so two words fit one
                low, high = (
                    boards[uint64(index), uint64(step + word)],
                    boards[uint64(index), uint64(step + word + 1)],
                )
                hashed = _mix(hashed ^ low ^ high << 4)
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


@helper
def look_ahead(slots: Array, source: Array, index: int, end: int) -> None:
    """Start loading the slot of a board that is a little after `source[index]`."""
    prefetch(slots, _first_slot(slots, source, min(index + _LOOK_AHEAD, end - 1)))


class Leaves(NamedTuple):
    """The boards at which a search's lines have ended, and their values: none is valued twice."""

    boards: Array
    values: Array
    table: Array
    sizes: Array  # one record: the `count` of boards, and how many `slots` are in use


def new_leaves(room: int, shape: tuple[int, ...]) -> Leaves:
    """Return room for so many boards of a `shape`."""
    sizes = np.zeros(1, [("count", np.int64), ("slots", np.int64)])
    boards, table = np.empty((room, *shape), np.uint64), np.empty(2 * room, np.uint32)
    return Leaves(boards, np.empty(room), table, sizes)


@helper
def forget(leaves: Leaves) -> None:
    """Empty the list."""
    leaves.sizes[0]["count"] = leaves.sizes[0]["slots"] = 0


@helper
def make_room(leaves: Leaves, more: int) -> Word:
    """Start afresh unless `more` boards are sure to fit. Return how many the list then has."""
    if leaves.sizes[0]["count"] + more > len(leaves.boards):
        forget(leaves)
    return leaves.sizes[0]["count"]


@helper
def grow_table(leaves: Leaves, count: int) -> Word:
    """Give the table of the first `count` boards room for `STEP` more, and return its size.

    It grows with the distinct boards, since a small table stays in cache.
    """
    sizes = leaves.sizes[0]
    if sizes["slots"] < min(3 * (count + STEP), len(leaves.table)):
        sizes["slots"] = min(12 * (count + STEP), len(leaves.table))
        clear(leaves.table[: sizes["slots"]])
        for index in range(count):
            find_or_add(leaves.table[: sizes["slots"]], leaves.boards, index, leaves.boards, index)
    return sizes["slots"]
