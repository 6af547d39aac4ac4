"""What self-play knows of each stage, and the figures for whole games that follow from it.

A game is taken as a chain of stages, each of which it passes or dies in. `outcomes` counts both:
it is shaped [stage, DIED or PASSED].
"""

from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.head import SUM_PER_MOVE
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.stages import STAGE_SUM
from bitboard2048.training.curve import Lap
from bitboard2048.training.survival.discounting import new_typical_risks

STAGES = 64
LAST_SUM = STAGES * STAGE_SUM - 8  # training stops short of two 32768s, which cannot be packed
DIED, PASSED = range(2)

BOARDS_PER_STAGE = 256
_MAX_TRIES = 1000  # of a stage, beyond which older ones are forgotten
_MIN_LOSS = 0.03  # the share of the mean score that a death is taken to cost, at least


class Stages(NamedTuple):
    """All threads share this."""

    boards: Array  # [stage, slot]: the latest afterstates to enter it
    entered: Array  # how many boards have entered it
    start_odds: Array  # of starting in it or in an earlier one, so the last is 1
    typical_risks: Array  # by the sum of the tiles; see `discounting`

    def enter(self, stage: int, boards: Array) -> None:
        """Keep some afterstates that have entered a stage, in place of the oldest."""
        boards, entered = boards[: BOARDS_PER_STAGE // 2], int(self.entered[stage])
        self.boards[stage, np.arange(entered, entered + len(boards)) % BOARDS_PER_STAGE] = boards
        self.entered[stage] = entered + len(boards)

    def draw(self, stage: int, count: int, random: np.random.Generator) -> Array:
        """Return some of the afterstates that have entered a stage."""
        drawn: Array = random.choice(self.boards[stage, : self.entered[stage]], count)
        return drawn


def new_stages() -> Stages:
    """Return the `Stages` of a network that has not played yet."""
    return Stages(
        np.zeros((STAGES, BOARDS_PER_STAGE), np.uint64),
        np.zeros(STAGES, np.int64),
        np.ones(STAGES),
        new_typical_risks(STAGES * STAGE_SUM),
    )


def _final_scores() -> Array:
    """Return the score of a game that ends in each stage, or past the last.

    Most games end just before their stage's last merges, so that is the sum of tiles taken.
    """
    sums = np.arange(1, STAGES + 2) * STAGE_SUM - 1
    merged = sum((exponent - 1) * (sums & 1 << exponent) for exponent in range(2, 17))
    scores: Array = merged - sums * 4 * BIG_SPAWN / SUM_PER_MOVE  # a new 4 scores nothing
    return scores


_FINAL_SCORES = _final_scores()


def add_outcomes(outcomes: Array, latest: Array) -> Array:
    """Return the sum of two counts, with any stage that has over `_MAX_TRIES` scaled down."""
    counts = outcomes + latest
    scaled: Array = counts * (_MAX_TRIES / counts.sum(axis=1, keepdims=True).clip(_MAX_TRIES))
    return scaled


def _reach_and_end(death_rates: Array) -> tuple[Array, Array]:
    """Return the chances that a game reaches each stage, and that it ends there."""
    reach = np.concatenate([[1], np.cumprod(1 - death_rates)])
    return reach, -np.diff(reach, append=0)


def start_odds(outcomes: Array, entered: Array) -> Array:
    """Return the cumulative odds of starting in each stage that has been `entered`.

    A stage's share goes by the square root of the points that a mean game loses there.
    """
    death_rates = (outcomes[:, DIED] + 0.3) / (outcomes.sum(axis=1) + 3)  # 10% if it is untried
    reach, end = _reach_and_end(death_rates)
    mean_if_reached = np.cumsum((end * _FINAL_SCORES)[::-1])[::-1] / reach
    losses = np.maximum(mean_if_reached[1:] - _FINAL_SCORES[:-1], _MIN_LOSS * mean_if_reached[0])
    shares = np.sqrt(death_rates * reach[:-1] * losses)
    shares[1:][entered[1:] == 0] = 0
    odds: Array = shares.cumsum() / shares.cumsum()[-1]
    return odds


def estimated_lap(episodes: int, outcomes: Array) -> Lap:
    """Return the mean score and the tile rates of whole games that pass stages at these rates."""
    tries = outcomes.sum(axis=1)
    reach, end = _reach_and_end(np.where(tries > 0, outcomes[:, DIED] / tries.clip(1e-9), 1))
    tile_rates = {2**e: round(float(reach[2**e // STAGE_SUM]), 5) for e in range(10, 16)}
    return Lap(episodes, float(np.sum(end * _FINAL_SCORES)), tile_rates)
