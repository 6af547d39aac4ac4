"""Making a late position look like an earlier one.

What matters about the large tiles is their order, not their size. So where a size is missing below
them, they can all step down to close the gap (the tile downgrading of Guei, Chen and Wu, 2021):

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
    """Close gaps in some exponents, highest first, until none is over `top` or no gap is left.

    Returns whether four bits will then hold every tile for `depth` more moves.
    """
    above = 0
    for tile in tiles:
        above = max(above, tile)
    excess = above - top
    while excess > 0 and above > _SMALL:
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

    total = 4 * depth
    for tile in tiles:
        total += 1 << min(tile, CAP + 1)
    return total < 2 << CAP


class ShrinkingLeaves(NamedTuple):
    """An evaluator of packed boards, in a search whose tiles may outgrow them."""

    inner: Any
    grid: Any
    top: int
    tiles: Array
    packed: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for start in range(0, int64(count), MAX_BOARDS):
            some = min(MAX_BOARDS, int64(count) - start)
            for at in range(some):
                any_size.copy(self.tiles, boards[start + at][: len(self.tiles)])
                shrink(self.tiles, self.top, some)
                self.packed[at] = grids.pack(self.grid, self.tiles)
            estimate(self.inner, self.packed, some, values[start:])


def shrinking_leaves(evaluator: Evaluator) -> ShrinkingLeaves:
    grid = grids.new_grid(evaluator.size)
    scratch = np.zeros(grid.size, np.int64), np.zeros(MAX_BOARDS, np.uint64)
    return ShrinkingLeaves(evaluator.for_packed(), grid, evaluator.terms.shrink, *scratch)
