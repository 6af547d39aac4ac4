"""Turns a network's risk into the chance that `expert` goes on to make a goal tile.

The risk covers only the next few hundred moves, so the rest of the way is estimated apart:

    chance       = exp(-near hazard - later hazard)
    near hazard  = exp(weights . features of the risk, of the board and of its crowding)
    later hazard = later_hazards . steps

The way to the goal is cut into steps of 128 in the sum of the tiles. How dangerous a step is
depends on how many large tiles take up room then, which is the number of binary ones in that sum.
So `steps[n]` counts the steps with n such tiles, each by as much as the risk has discounted it.

The coefficients belong to one network, and are stored in its file. `tools/fit_chance.py` fits them
to games by `expert`'s default search, with the usual 10% of fours.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.head import DISCOUNTS, SUM_PER_MOVE
from bitboard2048.tensor_file import TensorFile

_STEP = 128
_NEAR = 512  # about how much of the way the risk covers, as a sum of new tiles
_MAX_EXPONENT = 17  # the largest tile that fits on 4x4: one more than it has cells
# A search escapes small risks more often than large ones, so the fit may bend at these log hazards.
_KNOTS = (-2, -1, 0, 0.4, 0.8)
_NEAR_FEATURES, _CROWDING_FEATURES, _STEP_CLASSES = 17, 8, 11
# A search escapes far less often from this many tiles of 512 or more.
_CROWDED = (5, 6, 7)


class ChanceFit(NamedTuple):
    """The coefficients of the formula above, for one network."""

    near_weights: tuple[float, ...]
    later_hazards: tuple[float, ...]
    crowding_weights: tuple[float, ...] = (0.0,) * _CROWDING_FEATURES

    def chance(self, goal: int, afterstate: Sequence[int], risk: float) -> float:
        """Return the chance that a later merge makes a tile whose exponent is `goal`.

        `afterstate` has the exponents after the best move, in rows of four. `risk` is that move's.
        """
        if goal > len(afterstate) + 1 or risk >= 1 - 1e-6:
            return 0.0
        near, steps = features(goal, afterstate, risk)
        log_hazard = _dot(self.near_weights + self.crowding_weights, near)
        near_hazard = math.exp(min(log_hazard, 100))  # more would overflow
        return math.exp(-near_hazard - _dot(self.later_hazards, steps))

    def tensors(self) -> dict[str, Array]:
        """Return the tensors that hold the fit in a network's file."""
        return {
            f"chance.{name}": np.array(values, np.float64)
            for name, values in self._asdict().items()
        }


def from_weights(weights: Sequence[float], later_hazards: Sequence[float]) -> ChanceFit:
    """Return the fit that has these multipliers for the two vectors of `features`."""
    near, crowding = weights[:_NEAR_FEATURES], weights[_NEAR_FEATURES:]
    return ChanceFit(tuple(near), tuple(later_hazards), tuple(crowding))


def read_chance_fit(file: TensorFile) -> ChanceFit | None:
    """Return the fit in a network's file, or None if it has none."""
    if not file.entries.keys() & {"chance.near_weights", "chance.later_hazards"}:
        return None
    near = np.zeros(_NEAR_FEATURES + _CROWDING_FEATURES)
    near[:_NEAR_FEATURES] = file.read("chance.near_weights", np.float64, (_NEAR_FEATURES,))
    if (optional := "chance.crowding_weights") in file.entries:
        near[_NEAR_FEATURES:] = file.read(optional, np.float64, (_CROWDING_FEATURES,))
    later = file.read("chance.later_hazards", np.float64, (_STEP_CLASSES,))
    if np.abs(near).max() > 1e6 or later.min() < 0:
        raise file.damaged("the coefficients of its chance are out of range")
    return from_weights(near.tolist(), later.tolist())


def features(goal: int, afterstate: Sequence[int], risk: float) -> tuple[list[float], list[float]]:
    """Return the features of the near hazard, and the steps that `later_hazards` multiply."""
    tiles = [1 << min(exponent, _MAX_EXPONENT + 1) for exponent in afterstate if exponent]
    tile_sum = sum(tiles)
    missing = max(2**goal - sum(tile for tile in tiles if tile < 2**goal), 0)
    goal_sum = tile_sum + missing

    # The sum over which a loss is discounted to 1/e.
    horizon = round(SUM_PER_MOVE / (1 - DISCOUNTS[len(afterstate) // 4, 4]))
    steps = [0.0] * _STEP_CLASSES
    if missing:
        for step in range(tile_sum // _STEP, math.ceil(goal_sum / _STEP)):
            start, end = step * _STEP, (step + 1) * _STEP
            covered = min(goal_sum, end) - max(tile_sum, start)
            discounted = -math.expm1(-(end - tile_sum) / horizon)
            steps[min(step.bit_count(), _STEP_CLASSES - 1)] += discounted * covered / _STEP

    log_hazard = math.log(-math.log1p(-min(max(risk, 1e-5), 0.9999)))
    sums_ahead = range(tile_sum, min(tile_sum + _NEAR, goal_sum) + 1, 64)
    of_board = [
        math.log(min(missing + 8, _NEAR) / _NEAR),  # a close goal is made before most of the risk
        min(afterstate.count(0), 4),  # empty cells
        large_tiles := (tile_sum // 512).bit_count(),
        max((ahead // _STEP).bit_count() for ahead in sums_ahead),  # the most crowded step ahead
        _misplaced_tiles(afterstate),
    ]
    # Before a far goal, damage to the formation has time to tell.
    crowding = [*(large_tiles >= least for least in _CROWDED), missing > _NEAR]
    near = [1, log_hazard, *(max(log_hazard - knot, 0) for knot in _KNOTS)]
    for group in (of_board, crowding):
        near += [*group, *(log_hazard * feature for feature in group)]
    return near, steps


def _dot(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def _misplaced_tiles(exponents: Sequence[int]) -> int:
    """Count the four largest tiles that are out of place.

    The largest belongs in a corner, and each of the others beside a larger one.
    """
    count = len(exponents)
    cells = sorted(range(count), key=lambda cell: -exponents[cell])[:4]
    misplaced = 0 if cells[0] in (0, 3, count - 4, count - 1) else 1
    for rank, cell in enumerate(cells[1:], 1):
        distances = [
            abs(cell // 4 - other // 4) + abs(cell % 4 - other % 4) for other in cells[:rank]
        ]
        if min(distances) > 1:
            misplaced += 1
    return misplaced
