"""Recent estimates, for an evaluator that costs far more than looking one up.

Lines of play meet, each pass goes over the last one's ground, and so does the next move's search.
An estimate depends on its board alone, so remembering it changes no result.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit.compiler import Array, Word
from bitboard2048.search.evaluator import MAX_BOARDS, estimate
from bitboard2048.search.workspace import slot

_SIZE = 1 << 15
_ENTRY = np.dtype([("board", np.uint64), ("value", np.float32)])


class Memo(NamedTuple):
    """An estimator of packed boards, in front of another. No afterstate is 0: that is no entry."""

    estimator: Any
    entries: Array
    unknown: Array  # the boards of one call that have no entry
    asked_at: Array  # where they were among its boards
    found: Array  # their values

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        missing = uint64(0)
        for at in range(uint64(count)):
            entry = self.entries[slot(_SIZE, boards[at])]
            values[at] = entry["value"]
            self.unknown[missing], self.asked_at[missing] = boards[at], at
            missing += uint64(entry["board"] != boards[at])
        estimate(self.estimator, self.unknown, missing, self.found)
        for at in range(missing):
            entry = self.entries[slot(_SIZE, self.unknown[at])]
            entry["board"], entry["value"] = self.unknown[at], self.found[at]
            values[self.asked_at[at]] = self.found[at]


def with_memo(estimator: Any) -> Memo:
    scratch = (np.zeros(MAX_BOARDS, kind) for kind in (np.uint64, np.uint64, np.float32))
    return Memo(estimator, np.zeros(_SIZE, _ENTRY), *scratch)
