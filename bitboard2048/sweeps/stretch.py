"""What one look covers: the goal, and how far the sum of the tiles may grow."""

from collections.abc import Sequence

import numpy as np
from numba import uint64

from bitboard2048 import batch
from bitboard2048.jit import engine
from bitboard2048.jit.compiler import Array, kernel
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.sweeps.boards import replies_to
from bitboard2048.tables import CAP

_NEAR = 1024  # a goal is looked at whole if new tiles must add no more than this to make it
_STRETCH = 512  # the small tiles merge into a large one each time that the sum grows by this
_SLACK = 64  # they take a while to do that
_SHORTEST = 192  # scattered tiles take longer


def tile_sum(exponents: Sequence[int]) -> int:
    return sum(1 << exponent for exponent in exponents if exponent)


def still_needed(exponents: Sequence[int], goal: int) -> int:
    """Return the least that new tiles must add before a merge can make the exponent `goal`."""
    return max(2**goal - tile_sum([exponent for exponent in exponents if exponent < goal]), 0)


class Stretch:
    """The part of a game from one position to the goal, or to the next merge of large tiles.

    `goal` is an exponent. `needed` is what new tiles must add before that last merge, and `length`
    is the most that they may add. Boards at that horizon are left to the network. Towards a far
    goal, `to_add` makes the stretch go on to a later merge, which needs that much.
    """

    def __init__(
        self, exponents: Sequence[int], goal: int, big_spawn: float, to_add: int | None = None
    ) -> None:
        self.goal, self.big_spawn = goal, big_spawn
        self.first_sum = tile_sum(exponents)
        self.needed = still_needed(exponents, goal)
        self.reaches_goal = self.needed <= _NEAR
        if not self.reaches_goal:
            self.needed = to_add or -(self.first_sum + _SLACK) % _STRETCH + _SLACK
        self.length = max(self.needed + _SLACK, _SHORTEST)
        # What a board at the horizon counts for, as a share of the network's value. If the goal was
        # due by then, making it must be worth more than putting it off.
        self.horizon_credit = 0.5 if self.reaches_goal else 1.0

        self._tiles = self._tiles_by_code(exponents)
        self._large_tiles = sorted(exponent for exponent in exponents if exponent >= goal)
        self.fits = len(self._tiles) <= CAP + 1  # whether its boards can be packed
        if self.fits:
            codes = [self._tiles.index(exponent) for exponent in exponents]
            self.first_position = sum(code << 4 * cell for cell, code in enumerate(codes))
            self._first_coded_sum = tile_sum(codes)
            self._goal_code = sum(tile < goal for tile in self._tiles)
            self._large_coded_sum = tile_sum([code for code in codes if code >= self._goal_code])
            # The stretch ends in a chain of merges. Those of tiles from this code up are "large".
            large = min(
                max((self.needed - 1).bit_length(), 7), goal - 1 if self.reaches_goal else 8
            )
            self.large_code = sum(tile < large for tile in self._tiles)

    def _tiles_by_code(self, exponents: Sequence[int]) -> list[int]:
        """Return the exponent that each of a cell's 16 codes stands for.

        Past 32768, sizes that cannot occur before the horizon give up their codes, largest first.
        The tiles keep their order, and a merge still raises a code by one.
        """
        tiles = list(range(max(*exponents, CAP) + 2))
        for tile in reversed(tiles[1:]):
            occurs = tile in exponents or still_needed(exponents, tile) <= self.length + 16
            # The first tile of the goal needs no code of its own, as the look ends with it.
            is_new_goal = tile == self.goal and tile not in exponents
            if len(tiles) > CAP + 1 and (is_new_goal or not occurs):
                tiles.remove(tile)
        return tiles

    def pack(self, exponents: Sequence[int]) -> int | None:
        """Return a position as a packed board, or None if it is not within this stretch."""
        grown = tile_sum(exponents) - self.first_sum
        large_tiles = sorted(exponent for exponent in exponents if exponent >= self.goal)
        if large_tiles != self._large_tiles or not set(exponents) <= set(self._tiles):
            return None
        bits = sum(self._tiles.index(tile) << 4 * cell for cell, tile in enumerate(exponents))
        # Near the horizon, values are little more than the network's.
        is_within = 0 <= grown < self.length - _SLACK // 2
        return (
            bits if is_within and self.layers(np.array([bits], np.uint64)) == grown // 2 else None
        )

    def exponents(self, boards: Array) -> Array:
        """Return the `(n, 16)` exponents of packed boards."""
        codes = batch.unpack(boards, exponents=True).reshape(-1, 16)
        exponents: Array = np.array(self._tiles)[codes]
        return exponents

    def layers(self, boards: Array) -> Array:
        """Return the layer of each board: half of what the sum of the tiles has grown by."""
        layers: Array = (sums_from(boards, 1) - self._first_coded_sum) // 2
        return layers

    def replies(self, positions: Array) -> Array:
        """Return the `(n, 4)` afterstates of positions, with `BLOCKED` where there is none."""
        return replies_to(positions)

    def won(self, afterstates: Array) -> Array:
        """Return which afterstates have made the goal, or are sure to make it with one move."""
        if not self.reaches_goal:
            return np.zeros(len(afterstates), np.bool_)
        if self._goal_code <= CAP:
            return sums_from(afterstates, self._goal_code) > self._large_coded_sum
        # The largest code cannot merge in four bits, but two of them side by side will.
        paired = np.empty(len(afterstates), np.bool_)
        _find_largest_pairs(afterstates, paired)
        return paired


def sums_from(boards: Array, least_code: int) -> Array:
    """Return the sum of each packed board's tiles whose codes are at least `least_code`."""
    sums = np.empty(len(boards), np.int64)
    _add_up(boards, least_code, sums)
    return sums


@kernel
def _add_up(boards: Array, least_code: int, sums: Array) -> None:
    use_widest_vectors()
    for at in range(len(boards)):
        total = uint64(0)
        for cell in range(16):
            code = boards[at] >> 4 * cell & uint64(15)
            total += uint64(1) << code if code >= uint64(least_code) else uint64(0)
        sums[at] = total


@kernel
def _find_largest_pairs(boards: Array, paired: Array) -> None:
    for at in range(len(boards)):
        largest = engine.empty_mask(~boards[at])  # the inverse of code 15 is an empty cell
        in_a_row = largest & largest >> 4 & uint64(0x0111_0111_0111_0111)
        paired[at] = (in_a_row | largest & largest >> 16) != 0
