"""Wraps an evaluator of points, so that it credits a board with the large merges that are ready.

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

_DISCOUNT = 0.98  # for each merge, as a new tile may get in its way


class PendingMerges(NamedTuple):
    """One thread's estimator. It follows merges for as long as they score `min_gain` or more."""

    inner: Any
    grid: Any
    min_gain: float
    slid: Array
    values: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        estimate(self.inner, boards, count, values)
        for at in range(int64(count)):
            board, gained, discount = boards[at], 0.0, 1.0
            while True:
                across, down = grids.gain(self.grid, board, 0), grids.gain(self.grid, board, 2)
                if max(across, down) < self.min_gain:
                    break
                gained, discount = gained + max(across, down), discount * _DISCOUNT
                first_move = 2 if down > across else 0  # and its opposite, which merges the same
                for way in range(2):
                    self.slid[way] = grids.move(self.grid, board, first_move + way)
                estimate(self.inner, self.slid, 2, self.values)
                next_gain = -1.0  # go on with whichever of the two leads to the better merge
                for way in range(2):
                    values[at] = max(values[at], discount * (gained + self.values[way]))
                    slid = self.slid[way]
                    gain = max(grids.gain(self.grid, slid, 0), grids.gain(self.grid, slid, 2))
                    if gain > next_gain:
                        board, next_gain = slid, gain


class WithPendingMerges(Evaluator):
    """Adds pending merges to an evaluator of points, on a grid of up to 16 cells."""

    def __init__(self, inner: Evaluator) -> None:
        self._inner, self.size, self.unit, self.terms = inner, inner.size, inner.unit, inner.terms

    def for_packed(self) -> PendingMerges:
        min_gain = 2.0 ** max(self.size[0] * self.size[1] - 3, 5)  # it knows lesser pairs well
        scratch = np.zeros(8, np.uint64), np.zeros(8, np.float32)
        return PendingMerges(
            self._inner.for_packed(), grids.new_grid(self.size), min_gain, *scratch
        )
