"""What an evaluation found."""

import sys
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bitboard2048._util.checks import as_choice
from bitboard2048.agents.baselines import RandomAgent
from bitboard2048.batch.kernels import game_seeds
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import intervals
from bitboard2048.evaluation.games import Job, Played, play_game
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import game_seed


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The games of one agent, in the run's order, and their statistics.

    Intervals are 95%. A figure that needs more games than were played is None.
    """

    agent: str
    rules: Rules
    seed: int
    scores: Array
    moves: Array
    seconds: float
    partial: bool  # whether Ctrl-C cut the run short
    stopped: int  # how many games ended at `max_moves`
    _indexes: Array = field(kw_only=True)
    _top_exponents: Array = field(kw_only=True)
    _paths: dict[int, bytes] = field(kw_only=True)

    @property
    def games(self) -> int:
        """How many games were finished."""
        return len(self.scores)

    @cached_property
    def seeds(self) -> Array:
        """Each game's own seed: `Game(rules, seed)` deals it again."""
        seeds = np.empty(self.games, np.uint64)
        game_seeds(seeds, np.uint64(self.seed), self._indexes)
        return seeds

    @cached_property
    def _points(self) -> Array:
        if self.scores.dtype == object:
            return np.minimum(self.scores, int(sys.float_info.max) >> 64).astype(float)
        return self.scores.astype(float)

    @cached_property
    def _ordered(self) -> Array:
        return np.sort(self._points)

    @property
    def mean_score(self) -> float | None:
        """The mean score."""
        return float(self._points.mean()) if self.games else None

    @property
    def mean_interval(self) -> Interval | None:
        """Student's interval for the mean."""
        return intervals.mean_interval(self._points)

    @property
    def median_score(self) -> float | None:
        """The median score."""
        middle = self._ordered[(self.games - 1) // 2 : self.games // 2 + 1]
        return float(middle.mean()) if self.games else None

    @property
    def median_interval(self) -> Interval | None:
        """A distribution-free interval for the median."""
        return intervals.median_interval(self._ordered)

    @property
    def moves_per_second(self) -> float:
        """All moves over the time that the run took, whatever the number of workers."""
        return float(self.moves.sum()) / self.seconds if self.seconds else 0.0

    @cached_property
    def _tile_counts(self) -> dict[int, int]:
        base = self.rules.base
        counts = np.bincount(
            self._top_exponents, minlength=floor_exponent(self.rules.target, base) + 1
        )
        reached = counts[::-1].cumsum()[::-1].tolist() if self.games else []
        return {base**exponent: count for exponent, count in enumerate(reached) if exponent}

    @property
    def tile_rates(self) -> dict[int, float]:
        """The share of games that reached at least each tile, up to the target or past it."""
        return {tile: count / self.games for tile, count in self._tile_counts.items()}

    @property
    def tile_intervals(self) -> dict[int, Interval]:
        """Wilson's interval for each of `tile_rates`."""
        counts = self._tile_counts.items()
        return {tile: intervals.rate_interval(count, self.games) for tile, count in counts}

    def game(self, which: str) -> Game:
        """The `"best"` or the `"worst"` game, with all its moves."""
        best = as_choice(which, "which", ("best", "worst")) == "best"
        if not self.games:
            raise InvalidValueError(f"no game was finished, so there is no {which} one")
        index = int(self._indexes[self.scores.argmax() if best else self.scores.argmin()])
        if index not in self._paths:  # compiled playouts keep no moves, but can be played again
            agent = RandomAgent()
            return play_game(Job(agent, self.agent, self.rules, self.seed, None), agent, index)[0]
        game = Game(self.rules, game_seed(self.seed, index))
        for move in self._paths[index]:
            game.play(move)
        return game

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `evaluate --json` prints."""
        plain = ("agent", "seed", "games", "partial", "stopped", "seconds", "moves_per_second")
        figures = ("mean_score", "mean_interval", "median_score", "median_interval")
        return {
            **{name: getattr(self, name) for name in plain + figures},
            "rules": asdict(self.rules),
            "tile_rates": {str(tile): rate for tile, rate in self.tile_rates.items()},
            "tile_intervals": {str(tile): span for tile, span in self.tile_intervals.items()},
            **{name: getattr(self, name).tolist() for name in ("seeds", "scores", "moves")},
        }

    def __repr__(self) -> str:
        return f"<Evaluation of {self.agent}: {self.games} games, mean score {self.mean_score}>"


def evaluation_of(job: Job, played: Played, asked: int, seconds: float) -> Evaluation:
    return Evaluation(
        job.name,
        job.rules,
        job.seed,
        played.scores,
        played.moves,
        seconds,
        partial=len(played.scores) < asked,
        stopped=played.stopped,
        _indexes=played.indexes,
        _top_exponents=played.top_exponents,
        _paths=played.paths,
    )


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two evaluations on the same seeds. Differences are `second` less `first`, game by game."""

    first: Evaluation
    second: Evaluation

    @cached_property
    def _differences(self) -> Array:
        _, ours, theirs = np.intersect1d(
            self.first._indexes, self.second._indexes, assume_unique=True, return_indices=True
        )
        differences: Array = self.second._points[theirs] - self.first._points[ours]
        return differences

    @property
    def games(self) -> int:
        """How many seeds both agents finished."""
        return len(self._differences)

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C cut the run short."""
        return self.first.partial or self.second.partial

    @property
    def difference(self) -> float | None:
        """The mean difference in score."""
        return float(self._differences.mean()) if self.games else None

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `difference`."""
        return intervals.mean_interval(self._differences)

    @property
    def p_value(self) -> float | None:
        """The two-sided paired t-test."""
        return intervals.p_value(self._differences)

    @property
    def significant(self) -> bool:
        """Whether the difference is real at the 5% level."""
        return self.p_value is not None and self.p_value < 0.05

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `compare --json` prints."""
        names = ("games", "partial", "difference", "interval", "p_value", "significant")
        both = {"first": self.first.to_dict(), "second": self.second.to_dict()}
        return {name: getattr(self, name) for name in names} | both
