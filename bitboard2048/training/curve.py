"""The learning curve, which is a list of `Lap`s."""

from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array

SCORE, MOVES, MAX_EXPONENT, OVERFLOWED = range(4)  # the columns of a finished game

_RECENT_GAMES = 1000
_MAX_LAPS = 1000


class Lap(NamedTuple):
    """A point of the learning curve: some training games, which ended at `episodes` in all."""

    episodes: int
    mean_score: float
    tile_rates: dict[int, float]  # the share that reached at least each tile


def _lap_of(episodes: int, games: Array) -> Lap:
    reached = np.bincount(games[:, MAX_EXPONENT])[::-1].cumsum()[::-1] / len(games)
    rates = {2**e: round(rate, 5) for e, rate in enumerate(reached.tolist()) if e}
    return Lap(episodes, float(games[:, SCORE].mean()), rates)


def thinned(laps: list[Lap]) -> list[Lap]:
    """Return the laps of earlier runs, or every other one if they leave no room for more."""
    return laps if len(laps) < _MAX_LAPS else laps[1::2]


class CurveRecorder:
    """Groups whole games into laps, about a hundred to a run, after the `laps` of earlier runs."""

    def __init__(self, laps: list[Lap], episodes: int, planned_episodes: int) -> None:
        self._laps, self._episodes = thinned(laps), episodes
        self._lap_length = min(max(planned_episodes // 100, 100), 100_000)
        self._pending = self._recent = np.zeros((0, 4), np.int64)

    def add(self, games: Array) -> None:
        """Take some finished games, a row each."""
        self._episodes += len(games)
        self._recent = np.concatenate([self._recent, games])[-_RECENT_GAMES:]
        self._pending = np.concatenate([self._pending, games])
        while len(self._pending) >= self._lap_length:
            full, self._pending = np.split(self._pending, [self._lap_length])
            self._laps.append(_lap_of(self._episodes - len(self._pending), full))
            if len(self._laps) > _MAX_LAPS:
                del self._laps[-2::-2]

    def recent_lap(self) -> Lap:
        """Return the figures of the last thousand games. There must be at least one."""
        return _lap_of(self._episodes, self._recent)

    def laps(self) -> list[Lap]:
        """Return the curve so far, with a short last lap for any games left over."""
        left_over = [_lap_of(self._episodes, self._pending)] if len(self._pending) else []
        return self._laps + left_over
