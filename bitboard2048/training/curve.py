"""How learning is going."""

from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array

SCORE, MOVES, TOP, OVERFLOWED = range(4)  # the columns of a finished game

_WINDOW = 1000
_MAX_LAPS = 1000


class Lap(NamedTuple):
    """A stretch of training games, which ended when `episodes` had been played in all."""

    episodes: int
    mean_score: float
    tile_rates: dict[int, float]  # the share that reached at least each tile


def _lap(episodes: int, games: Array) -> Lap:
    reached = np.bincount(games[:, TOP])[::-1].cumsum()[::-1] / len(games)
    rates = {2**top: round(rate, 5) for top, rate in enumerate(reached.tolist()) if top}
    return Lap(episodes, float(games[:, SCORE].mean()), rates)


def thinned(laps: list[Lap]) -> list[Lap]:
    """The laps of earlier runs, with room for more."""
    return laps if len(laps) < _MAX_LAPS else laps[1::2]


class Curve:
    """Turns finished games into laps, about a hundred to a run, and a running figure."""

    def __init__(self, laps: list[Lap], episodes: int, planned: int) -> None:
        self.episodes = episodes
        self.moves = self.overflowed = 0
        self._laps = thinned(laps)
        self._length = min(max(planned // 100, 100), 100_000)
        self._open = self._recent = np.zeros((0, 4), np.int64)

    def add(self, games: Array) -> None:
        self.episodes += len(games)
        self.moves += int(games[:, MOVES].sum())
        self.overflowed += int(games[:, OVERFLOWED].sum())
        self._recent = np.concatenate([self._recent, games])[-_WINDOW:]
        self._open = np.concatenate([self._open, games])
        while len(self._open) >= self._length:
            full, self._open = np.split(self._open, [self._length])
            self._laps.append(_lap(self.episodes - len(self._open), full))
            if len(self._laps) > _MAX_LAPS:
                del self._laps[-2::-2]

    def running(self) -> Lap:
        """The last thousand games. There must be one."""
        return _lap(self.episodes, self._recent)

    def laps(self) -> tuple[Lap, ...]:
        return (*self._laps, _lap(self.episodes, self._open)) if len(self._open) else (*self._laps,)
