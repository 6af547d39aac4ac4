"""How often each stage is lost, and what that says about whole games."""

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.training.curve import Lap
from bitboard2048.training.survival.episodes import DIED, STAGE_SUM, STAGES

_MEMORY = 300  # tries of a stage


def remembered(outcomes: Array, latest: Array) -> Array:
    """Counts of each stage's outcomes, in which the earlier ones fade."""
    counts = outcomes + latest
    faded: Array = counts * (_MEMORY / counts.sum(axis=1, keepdims=True).clip(_MEMORY))
    return faded


def starting_odds(outcomes: Array, entered: Array) -> Array:
    """Cumulative odds for the stages that have been reached, by the root of their death rates."""
    shares = np.sqrt((outcomes[:, DIED] + 0.3) / (outcomes.sum(axis=1) + 3))
    shares[1:] *= entered[1:] > 0
    odds: Array = shares.cumsum() / shares.sum()
    return odds


def estimated_lap(episodes: int, outcomes: Array) -> Lap:
    """The score and tile rates of whole games, were they to pass each stage at these rates."""
    tries = outcomes.sum(axis=1)
    deaths = np.where(tries > 0, outcomes[:, DIED] / tries.clip(1e-9), 1)
    reached = np.concatenate([[1], np.cumprod(1 - deaths)])
    # A game lost just after a large sum is mostly lost before the merges that it allows.
    sums = np.maximum(np.arange(STAGES + 1) * STAGE_SUM - 1, STAGE_SUM // 2)
    scores = sum((exponent - 1) * (sums & 1 << exponent) for exponent in range(2, 17))
    scores = scores - sums * 4 * BIG_SPAWN / (2 + 2 * BIG_SPAWN)  # a new 4 scores nothing
    mean = float(np.sum(-np.diff(reached, append=0) * scores))
    rates = {2**e: round(float(reached[2**e // STAGE_SUM + 1]), 5) for e in range(10, 16)}
    return Lap(episodes, mean, rates)
