"""Listing the new tiles and the replies of packed boards, and finding a board in a list."""

import numpy as np
from numba import uint64

from bitboard2048.batch.kernels import slide_up
from bitboard2048.jit import engine
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import prefetch, use_widest_vectors
from bitboard2048.rng import GAMMA

# No afterstate is 0, so that stands for a blocked move. Every list of boards starts with it.
BLOCKED = 0
_LOOK_AHEAD = 16  # how many boards ahead a slot is prefetched


def with_new_tiles(afterstates: Array, exponent: int) -> Array:
    """Return each afterstate with a tile of `exponent` in each of its empty cells, in order."""
    positions = np.empty(_count_empty(afterstates), np.uint64)
    _add_tiles(afterstates, exponent, positions)
    return positions


def replies_to(positions: Array) -> Array:
    """Return the `(n, 4)` afterstates of positions, in `Move` order and each one `turned`."""
    replies = np.empty((len(positions), 4), np.uint64)
    _list_replies(positions, replies.reshape(-1))
    return replies


@helper
def turned(bits: Word) -> Word:
    """Return the largest of a board's eight orientations, which stands for them all."""
    return max(_largest_reflection(bits), _largest_reflection(engine.transpose_unchecked(bits)))


@helper
def _largest_reflection(bits: Word) -> Word:
    mirrored = engine.mirror(bits)
    return max(max(bits, mirrored), max(engine.flip(bits), engine.flip(mirrored)))


@kernel
def _count_empty(afterstates: Array) -> int:
    count = 0
    for bits in afterstates:
        count += engine.count_empty(bits)
    return count


@kernel
def _add_tiles(afterstates: Array, exponent: int, positions: Array) -> None:
    count = 0
    for bits in afterstates:
        empty = engine.empty_mask(bits)
        while empty:
            others = empty & empty - uint64(1)
            positions[count] = bits | (empty ^ others) * uint64(exponent)
            empty, count = others, count + 1


@helper
def _reply_up(bits: Word) -> Word:
    after = slide_up(bits)
    return turned(after) if after != bits else uint64(BLOCKED)


@kernel
def _list_replies(positions: Array, replies: Array) -> None:
    """Each move is a slide up of some orientation, and the result need not be turned back."""
    use_widest_vectors()
    for at in range(len(positions)):
        bits = positions[at]
        transposed = engine.transpose_unchecked(bits)
        replies[4 * at] = _reply_up(transposed)
        replies[4 * at + 1] = _reply_up(engine.flip(transposed))
        replies[4 * at + 2] = _reply_up(bits)
        replies[4 * at + 3] = _reply_up(engine.flip(bits))


def new_index(boards: Array, capacity: int) -> Array:
    """Return a hash table of the boards' places in their list, with room for `capacity` in all."""
    index = np.zeros(2 * capacity + 1, np.uint32)
    _fill_index(index, boards)
    return index


@helper
def _first_slot(index: Array, bits: Word) -> Word:
    hashed = (bits ^ bits >> 32) * uint64(GAMMA) >> 32
    return hashed * uint64(len(index)) >> 32


@helper
def _next_slot(index: Array, slot: Word) -> Word:
    return slot + uint64(1) if slot + uint64(1) < uint64(len(index)) else uint64(0)


@helper
def _slot_of(index: Array, boards: Array, bits: Word) -> Word:
    """Return the slot that holds a board's place, or else the empty slot where that belongs."""
    slot = _first_slot(index, bits)
    while index[slot] and boards[index[slot]] != bits:
        slot = _next_slot(index, slot)
    return slot


@kernel
def _fill_index(index: Array, boards: Array) -> None:
    for place in range(1, len(boards)):
        prefetch(index, _first_slot(index, boards[min(place + _LOOK_AHEAD, len(boards) - 1)]))
        slot = _first_slot(index, boards[place])
        while index[slot]:
            slot = _next_slot(index, slot)
        index[slot] = place


@kernel
def find(index: Array, boards: Array, wanted: Array, places: Array) -> None:
    """Fill `places` with where each wanted board is in `boards`, or with 0 if it is not there."""
    for at in range(len(wanted)):
        prefetch(index, _first_slot(index, wanted[min(at + _LOOK_AHEAD, len(wanted) - 1)]))
        places[at] = index[_slot_of(index, boards, wanted[at])]


@kernel
def find_or_add(index: Array, boards: Array, count: int, wanted: Array, places: Array) -> int:
    """Like `find`, but append a missing board to the first `count`. Return the new count."""
    for at in range(len(wanted)):
        prefetch(index, _first_slot(index, wanted[min(at + _LOOK_AHEAD, len(wanted) - 1)]))
        slot = _slot_of(index, boards, wanted[at])
        if not index[slot] and wanted[at] != BLOCKED:
            index[slot], boards[count] = count, wanted[at]
            count += 1
        places[at] = index[slot]
    return count
