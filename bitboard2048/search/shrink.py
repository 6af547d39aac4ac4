"""Tile downgrading: making a late position look like an earlier one.

What matters about the large tiles is their order, not their size. So where a size is missing below
them, they can all step down to close the gap (Guei, Chen and Wu, 2021):

    16384 4096 256 64 ...   ->   2048 1024 256 64 ...

Equal tiles stay equal and unequal ones unequal, so the same moves are legal. An evaluator that
knows only small boards then plays large ones, and a board past 32768 fits in 64 bits again.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from bitboard2048.jit import any_size, grids
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.search.evaluator import MAX_BOARDS, Evaluator, estimate
from bitboard2048.tables import CAP

_SMALL = 3  # new tiles soon fill any gap up to this exponent, so it is no gap


@helper
def shrink(tiles: Array | list[int], top: int, depth: int) -> bool:
    """Lower exponents in place, highest gap first, until none is over `top` or no gap is left.

    Return whether four bits will then hold every tile for `depth` more moves.
    """
    above = 0
    for tile in tiles:
        above = max(above, tile)
    excess = above - top
    while excess > 0 and above > _SMALL:  # close the gap between `above` and the next size below
        below, count = _SMALL, 0
        for tile in tiles:
            below = tile if below < tile < above else below
        for tile in tiles:
            count += tile == below
        # A pair that is about to merge needs the size above it to stay free.
        drop = max(0, min(excess, above - below - 1 - (count > 1)))
        for cell in range(len(tiles)):
            tiles[cell] -= drop * (tiles[cell] >= above)
        above, excess = below, excess - drop

    total = 4 * depth  # the most that the sum of the tiles can come to
    for tile in tiles:
        total += 1 << min(tile, CAP + 1)
    return total < 2 << CAP


class ShrinkingLeaves(NamedTuple):
    """An estimator of rows of exponents, which shrinks and packs them for another estimator."""

    estimator: Any
    grid: Any
    top: int
    tiles: Array
    packed: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for start in range(0, int64(count), MAX_BOARDS):
            batch_size = min(MAX_BOARDS, int64(count) - start)
            for index in range(batch_size):
                any_size.copy(self.tiles, boards[start + index][: len(self.tiles)])
                shrink(self.tiles, self.top, 0)
                self.packed[index] = grids.pack(self.grid, self.tiles)
            estimate(self.estimator, self.packed, batch_size, values[start:])


def shrinking_leaves(evaluator: Evaluator) -> ShrinkingLeaves:
    """Return an estimator of rows of exponents, for an evaluator that has only a packed one."""
    grid = grids.new_grid(evaluator.size)
    scratch = np.zeros(grid.size, np.int64), np.zeros(MAX_BOARDS, np.uint64)
    return ShrinkingLeaves(evaluator.for_packed(), grid, evaluator.terms.shrink, *scratch)
