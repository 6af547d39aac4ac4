"""How the threads of one search hand over their work, so that it has the values of one thread.

What the transposition table holds depends on the order of the search, so the tree cannot be shared
out. But at a fixed depth, the shape of the tree does not depend on any value. So every thread walks
it, and numbers alike the frames that have leaves. Listing and valuing those leaves is nearly all
the work, and only one thread does that for each frame.

The main thread is the leader, and only its result counts. The others are scouts. They run ahead,
and leave their sums in a ring buffer by the frame's number. Nobody waits: the leader works out
whatever it does not find there.

    frames   ......................................>
    leader   wwwwwwww rrrrrrrrrr wwwwwwwwww rrrrrr     w: works   r: reads
    scout    -------- wwwwwwwwww ---------- wwwwww     -: skips ahead, having been caught up with
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper

# These three count frames.
_HEAD_START = 1 << 11  # less would split between threads the boards that a memo meets twice
_RING_SIZE = 1 << 17
_REPORT_EVERY = 64  # each report of the leader's takes a cache line from the scouts

# An entry of the ring is one group of a frame, in one word so that it is written whole. The lap
# counts from 1 how often the frames have gone round the ring.
#
#     bit   63      44 43     38 37  32 31                 0
#           |   lap   | replies | live | total, as float32 |
_LAP, _REPLIES, _LIVE = 44, 38, 32

_LEADER = -1
_FRAME, _SKIP_TO = range(2)


class Relay(NamedTuple):
    """One thread's part in a search of packed boards with float32 values."""

    ring: Array  # [frame, group]
    leader_frame: Array  # as last reported
    own: Array  # [_FRAME]: how many it has met; [_SKIP_TO]: where a scout next works
    scout: int  # its number, or `_LEADER`
    scouts: int  # how many there are; they take turns by a quarter of the head start


def new_relays(threads: int) -> list[Relay]:
    """Return the leader's relay, and then each scout's."""
    ring = np.zeros((_RING_SIZE if threads > 1 else 0, 2), np.uint64)
    leader_frame, scouts = _own_cache_line(), threads - 1
    return [Relay(ring, leader_frame, _own_cache_line(), n, scouts) for n in range(_LEADER, scouts)]


def _own_cache_line() -> Array:
    return aligned_zeros(8, np.int64)


@helper
def take_leaves(relay: Relay, frame: Any) -> int:
    """Leave a frame's groups of leaves to another thread, or return -1 if they are this one's.

    The leader fills in their sums, and returns how many leaves they have.
    """
    if not relay.scouts:
        return -1
    number = relay.own[_FRAME] = relay.own[_FRAME] + 1
    if relay.scout != _LEADER:
        if number <= relay.leader_frame[0] + _REPORT_EVERY:
            relay.own[_SKIP_TO] = relay.leader_frame[0] + _HEAD_START
        has_turn = number // (_HEAD_START // 4) % relay.scouts == relay.scout
        return -1 if has_turn and number >= relay.own[_SKIP_TO] else 1
    if number % _REPORT_EVERY == 0:
        relay.leader_frame[0] = number
    leaves = 0
    for group in range(frame["leaf_groups"]):
        entry = relay.ring[number % _RING_SIZE, group]
        if entry >> _LAP != _lap(number):
            return -1
        frame["total"][group] = np.uint32(entry).view(np.float32)
        frame["live"][group] = entry >> _LIVE & uint64(63)
        leaves += int64(entry >> _REPLIES & uint64(63))
    return leaves


@helper
def give_leaves(relay: Relay, frame: Any) -> None:
    """If this thread is a scout, leave the leader the sums of a frame's groups of leaves."""
    if relay.scout == _LEADER:
        return
    number = relay.own[_FRAME]
    for group in range(frame["leaf_groups"]):
        replies = frame["bounds"][group + 1] - frame["bounds"][group]
        counts = _lap(number) << _LAP | replies << _REPLIES | uint64(frame["live"][group]) << _LIVE
        total = np.float32(frame["total"][group]).view(np.uint32)
        relay.ring[number % _RING_SIZE, group] = counts | total


@helper
def _lap(number: int) -> Word:
    return uint64(number // _RING_SIZE + 1)
