"""One search on several threads, with the values that it has on one.

Which entries the table holds depends on the order of the search, so its tree cannot be shared out.
But at a fixed depth, which leaves it meets does not depend on their values. So every thread walks
the whole tree, which is the lesser part of the work. Scouts run ahead, and leave estimates in a
ring by each leaf's number. Nobody waits: the leader estimates what it does not find there.

    leaves   ......................................>
    leader   eeeeeeee rrrrrrrrrr eeeeeeeeee rrrrrr     e: estimates   r: reads
    scout    -------- eeeeeeeeee ---------- eeeeee     -: skips, having been caught up with
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word
from bitboard2048.search.detached import Detached
from bitboard2048.search.evaluator import estimate

_LEAD = 1 << 17  # leaves. Less would part the boards that a memo finds twice
_RING = 1 << 20
_TOLD = 1024  # leaves between the leader's reports, each of which takes a cache line from a scout


class Leader(NamedTuple):
    estimator: Detached
    ring: Array  # a leaf's lap from 1, then its float32: one word, so that it is written whole
    reached: Array  # the leader's leaf, as last told
    leaf: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        first, bits, found = self.leaf[0], values.view(np.uint32), True
        end = self.leaf[0] = first + int64(count)
        if first // _TOLD != end // _TOLD:
            self.reached[0] = end
        for leaf in range(uint64(first), uint64(end)):
            word = self.ring[leaf % uint64(_RING)]
            bits[leaf - uint64(first)] = uint32(word)
            found &= word >> 32 == leaf // uint64(_RING) + uint64(1)
        if not found:
            estimate(self.estimator, boards, count, values)


class Scout(NamedTuple):
    estimator: Detached
    ring: Array
    reached: Array
    leaves: Array  # its own, and the one that it skips to
    number: int
    scouts: int

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        first, bits = self.leaves[0], values.view(np.uint32)
        self.leaves[0] += int64(count)
        if first <= self.reached[0] + _TOLD:
            self.leaves[1] = self.reached[0] + _LEAD
        if first >= self.leaves[1] and first // (_LEAD // 4) % self.scouts == self.number:
            estimate(self.estimator, boards, count, values)
            for at in range(uint64(count)):
                leaf = uint64(first) + at
                lap = leaf // uint64(_RING) + uint64(1)
                self.ring[leaf % uint64(_RING)] = lap << 32 | bits[at]


def new_team(estimators: list[Detached]) -> list[Leader | Scout]:
    """For one search, whose values are float32. The first leads."""
    own, *others = estimators
    shared = np.zeros(_RING, np.uint64), aligned_zeros(8, np.int64)
    scouts = (
        Scout(estimator, *shared, aligned_zeros(8, np.int64), number, len(others))
        for number, estimator in enumerate(others)
    )
    return [Leader(own, *shared, aligned_zeros(8, np.int64)), *scouts]
