"""One search on several threads, with exactly the values that it has on one.

What the transposition table holds depends on the order of the search, so the tree cannot be shared
out. But at a fixed depth, which leaves a search meets does not depend on their values. So every
thread walks the whole tree, which is the lesser part of the work, and numbers its leaves alike.

The main thread is the leader, and only its result counts. The others are scouts. They run ahead,
and leave estimates in a ring buffer by the leaf's number. Nobody waits: the leader estimates
whatever it does not find there.

    leaves   ......................................>
    leader   eeeeeeee rrrrrrrrrr eeeeeeeeee rrrrrr     e: estimates   r: reads
    scout    -------- eeeeeeeeee ---------- eeeeee     -: skips ahead, having been caught up with
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from bitboard2048._util.signals import uninterrupted
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word
from bitboard2048.search.evaluator import estimate
from bitboard2048.search.expectimax import SLICE_NODES, advance
from bitboard2048.search.indirect import Indirect, bind, new_indirect
from bitboard2048.search.plans import Plan
from bitboard2048.search.workspace import Search

# These three count leaves.
_HEAD_START = 1 << 17  # less would split between threads the boards that a memo meets twice
_RING_SIZE = 1 << 20
_REPORT_EVERY = 1024  # each report of the leader's takes a cache line from the scouts


class Leader(NamedTuple):
    """The main thread's estimator, which takes the scouts' estimates where it can."""

    estimator: Indirect
    # An entry is `lap << 32 | the float32's bits`, in one word so that it is written whole. The
    # lap counts from 1 how often the leaves have gone round the ring.
    ring: Array
    leader_leaf: Array  # the leader's leaf as last reported, shared with the scouts
    next_leaf: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        first, value_bits, all_found = self.next_leaf[0], values.view(np.uint32), True
        end = self.next_leaf[0] = first + int64(count)
        if first // _REPORT_EVERY != end // _REPORT_EVERY:
            self.leader_leaf[0] = end
        for leaf in range(uint64(first), uint64(end)):
            entry = self.ring[leaf % uint64(_RING_SIZE)]
            value_bits[leaf - uint64(first)] = uint32(entry)
            all_found &= entry >> 32 == leaf // uint64(_RING_SIZE) + uint64(1)
        if not all_found:
            estimate(self.estimator, boards, count, values)


class Scout(NamedTuple):
    """A scout's estimator, which values its share of the leaves that are ahead of the leader."""

    estimator: Indirect
    ring: Array
    leader_leaf: Array
    leaves: Array  # its next leaf, and the leaf that it is skipping to
    number: int
    scouts: int  # how many there are; they take turns by a quarter of the head start

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        first, value_bits = self.leaves[0], values.view(np.uint32)
        self.leaves[0] += int64(count)
        if first <= self.leader_leaf[0] + _REPORT_EVERY:
            self.leaves[1] = self.leader_leaf[0] + _HEAD_START
        if first >= self.leaves[1] and first // (_HEAD_START // 4) % self.scouts == self.number:
            estimate(self.estimator, boards, count, values)
            for index in range(uint64(count)):
                leaf = uint64(first) + index
                lap = leaf // uint64(_RING_SIZE) + uint64(1)
                self.ring[leaf % uint64(_RING_SIZE)] = lap << 32 | value_bits[index]


def new_team(estimators: list[Indirect]) -> list[Leader | Scout]:
    """Wrap each thread's float32 estimator: the first as the leader, and the rest as scouts."""
    first, *others = estimators
    ring, leader_leaf = np.zeros(_RING_SIZE, np.uint64), _own_cache_line()
    scouts = [
        Scout(estimator, ring, leader_leaf, _own_cache_line(), number, len(others))
        for number, estimator in enumerate(others)
    ]
    return [Leader(first, ring, leader_leaf, _own_cache_line()), *scouts]


def _own_cache_line() -> Array:
    return aligned_zeros(8, np.int64)


@contextmanager
def with_scouts(searches: list[Search], plan: Plan, boards: Array) -> Iterator[Search]:
    """Yield the first of several searches of one board, while threads run the others as scouts.

    Only the type of `boards` is used: it is that of the boards which the estimators are given.
    """
    team, stop = new_team([search.estimator for search in searches]), threading.Event()
    searches = [search._replace(estimator=new_indirect()) for search in searches]
    for search, member in zip(searches, team, strict=True):
        bind(search.estimator, member, boards, search.replies.value)
    leader, *scouts = searches

    def run_scout(search: Search, member: object) -> None:
        # `member` is passed to keep it alive: the search knows its arrays only by their addresses.
        while not stop.is_set():
            advance(search, plan, 4 * SLICE_NODES)
            if search.state[0]["level"] < 0:
                return

    advance(leader, plan, 0)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(len(scouts))
    try:
        with uninterrupted():
            pool.map(run_scout, scouts, team[1:])
        yield leader
    finally:
        with uninterrupted():  # or a scout might still be using memory that is lent out again
            stop.set()
            pool.shutdown()
