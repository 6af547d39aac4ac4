"""Counting the merges that a board has yet to make.

A network that learned from its own play has seldom seen two large tiles side by side, since it
merges them at once. It takes such a board for a poor one, and a search by it would punish every
line that puts off a merge. So a board is worth at least most of what making its merges leads to.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from bitboard2048.jit import grids
from bitboard2048.jit.compiler import Array, Word
from bitboard2048.search.evaluator import Evaluator, estimate

_TRUST = 0.98  # for each merge, as a new tile may get in its way


class Merging(NamedTuple):
    inner: Any
    grid: Any
    least_gain: float
    slid: Array
    values: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        estimate(self.inner, boards, count, values)
        for at in range(int64(count)):
            board, gained, trust = boards[at], 0.0, 1.0
            while True:
                along, down = grids.gain(self.grid, board, 0), grids.gain(self.grid, board, 2)
                if max(along, down) < self.least_gain:
                    break
                gained, trust = gained + max(along, down), trust * _TRUST
                follows = -1.0  # the best merge that either way leads to
                for way in range(2):
                    self.slid[way] = grids.move(self.grid, board, 2 * (down > along) + way)
                estimate(self.inner, self.slid, 2, self.values)
                for way in range(2):
                    values[at] = max(values[at], trust * (gained + self.values[way]))
                    slid = self.slid[way]
                    gain = max(grids.gain(self.grid, slid, 0), grids.gain(self.grid, slid, 2))
                    board, follows = (slid, gain) if gain > follows else (board, follows)


class WithPendingMerges(Evaluator):
    """An evaluator of points, on a grid of up to 16 cells."""

    def __init__(self, inner: Evaluator) -> None:
        self._inner, self.size, self.unit, self.terms = inner, inner.size, inner.unit, inner.terms

    def for_packed(self) -> Merging:
        least_gain = 2.0 ** max(self.size[0] * self.size[1] - 3, 5)  # it knows lesser pairs well
        scratch = np.zeros(8, np.uint64), np.zeros(8, np.float32)
        return Merging(self._inner.for_packed(), grids.new_grid(self.size), least_gain, *scratch)
