"""An evaluation cache, for an evaluator whose estimates cost far more than looking one up.

A search meets the same boards often: lines of play join, each pass repeats the last, and so does
the next move's search. An estimate depends on its board alone, so keeping it changes no result.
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
    """An estimator of packed boards that remembers another's recent answers."""

    estimator: Any
    entries: Array  # an unused entry has the board 0, which is no afterstate
    missed_boards: Array  # the boards of one call that have no entry
    missed_indexes: Array  # where they were among its boards
    missed_values: Array  # their values

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        misses = uint64(0)
        for index in range(uint64(count)):
            entry = self.entries[slot(_SIZE, boards[index])]
            values[index] = entry["value"]
            self.missed_boards[misses], self.missed_indexes[misses] = boards[index], index
            misses += uint64(entry["board"] != boards[index])
        estimate(self.estimator, self.missed_boards, misses, self.missed_values)
        for index in range(misses):
            entry = self.entries[slot(_SIZE, self.missed_boards[index])]
            entry["board"], entry["value"] = self.missed_boards[index], self.missed_values[index]
            values[self.missed_indexes[index]] = self.missed_values[index]


def with_memo(estimator: Any) -> Memo:
    """Return an estimator that gives the same float32 values, and remembers recent ones."""
    scratch = (np.zeros(MAX_BOARDS, dtype) for dtype in (np.uint64, np.uint64, np.float32))
    return Memo(estimator, np.zeros(_SIZE, _ENTRY), *scratch)
