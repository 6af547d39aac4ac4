"""How often each stage is lost, and what that says about whole games."""

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.training.curve import Lap
from bitboard2048.training.survival.episodes import DIED, STAGE_SUM, STAGES

_REMEMBERED = 1000  # tries of a stage
_LEAST_STAKE = 20_000  # points


def remembered(outcomes: Array, latest: Array) -> Array:
    """Counts of each stage's outcomes, in which the earlier ones fade."""
    counts = outcomes + latest
    faded: Array = counts * (_REMEMBERED / counts.sum(axis=1, keepdims=True).clip(_REMEMBERED))
    return faded


def _final_scores() -> Array:
    """Of a game that ends in each stage, or past the last. Most end before its last merges."""
    sums = np.arange(1, STAGES + 2) * STAGE_SUM - 1
    merged = sum((exponent - 1) * (sums & 1 << exponent) for exponent in range(2, 17))
    scores: Array = merged - sums * 4 * BIG_SPAWN / (2 + 2 * BIG_SPAWN)  # a new 4 scores nothing
    return scores


_SCORES = _final_scores()


def _reached(deaths: Array) -> Array:
    return np.concatenate([[1], np.cumprod(1 - deaths)])


def starting_odds(outcomes: Array, entered: Array) -> Array:
    """Cumulative odds for the stages that have been reached, by the root of their lost points."""
    tries = outcomes.sum(axis=1)
    deaths = (outcomes[:, DIED] + 0.3) / (tries + 3)
    reached = _reached(deaths)
    to_come = np.cumsum((-np.diff(reached, append=0) * _SCORES)[::-1])[::-1] / reached
    shares = np.sqrt(deaths * reached[:-1] * np.maximum(to_come[1:] - _SCORES[:-1], _LEAST_STAKE))
    shares[1:] *= entered[1:] > 0
    odds: Array = shares.cumsum() / shares.sum()
    return odds


def estimated_lap(episodes: int, outcomes: Array) -> Lap:
    """The score and tile rates of whole games, were they to pass each stage at these rates."""
    tries = outcomes.sum(axis=1)
    reached = _reached(np.where(tries > 0, outcomes[:, DIED] / tries.clip(1e-9), 1))
    mean = float(np.sum(-np.diff(reached, append=0) * _SCORES))
    return Lap(
        episodes, mean, {2**e: round(float(reached[2**e // STAGE_SUM]), 5) for e in range(10, 16)}
    )
