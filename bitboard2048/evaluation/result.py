"""What an evaluation found."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

import bitboard2048
from bitboard2048 import batch
from bitboard2048._util.checks import as_choice
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.base import Agent
from bitboard2048.agents.baselines import GreedyAgent, RandomAgent
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import intervals
from bitboard2048.evaluation.games import play_game
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.jobs import Job, Played, Run
from bitboard2048.jit.compiler import Array

FORMAT_VERSION = 1

_CHUNK = 1 << 16
_SOLVABLE_CELLS = 12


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
    board: Board | None = None  # where every game began
    max_moves: int | None = None
    _indexes: Array | None = field(kw_only=True)  # a saved result has its seeds instead
    _top_exponents: Array = field(kw_only=True)
    _paths: dict[int, bytes] = field(kw_only=True)
    _busy: float | None = field(default=None, kw_only=True)  # seconds, summed over the workers
    _greedy: bool = field(default=False, kw_only=True)

    @property
    def games(self) -> int:
        """How many games were finished."""
        return len(self.scores)

    @cached_property
    def seeds(self) -> Array:
        """Each game's own seed: `Game(rules, seed, board)` deals it again."""
        return self._seeds_of(slice(None))

    def _seeds_of(self, games: slice) -> Array:
        if self._indexes is None:
            return self.seeds[games]
        return batch.game_seed(self.seed, self._indexes[games])

    @cached_property
    def max_tiles(self) -> Array | None:
        """Each game's largest tile. None in a result that version 1.0 saved."""
        return self._faces[self._top_exponents]

    @property
    def _faces(self) -> Array:
        faces = [self.rules.base**e for e in range(int(self._top_exponents.max(initial=0)) + 1)]
        return np.array(faces, np.int64 if faces[-1] < 2**63 else object)

    @property
    def _points(self) -> Array:
        if self.scores.dtype == object:
            return np.minimum(self.scores, int(sys.float_info.max) >> 64).astype(float)
        return self.scores.astype(float)

    @cached_property
    def _middle(self) -> tuple[float | None, Interval | None]:
        ordered = self._points
        ordered.sort()
        middle = ordered[(self.games - 1) // 2 : self.games // 2 + 1]
        return float(middle.mean()) if self.games else None, intervals.median_interval(ordered)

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
        return self._middle[0]

    @property
    def median_interval(self) -> Interval | None:
        """A distribution-free interval for the median."""
        return self._middle[1]

    @property
    def moves_per_second(self) -> float:
        """All moves over the time that the run took, whatever the number of workers."""
        return float(self.moves.sum()) / self.seconds if self.seconds else 0.0

    @property
    def seconds_per_move(self) -> float | None:
        """The time that one worker took over a move."""
        moves = float(self.moves.sum())
        return (self.seconds if self._busy is None else self._busy) / moves if moves else None

    @cached_property
    def optimum(self) -> float | None:
        """The mean score of perfect play, if `solve` has found it for these rules."""
        if self.board or self.max_moves or self.rules.rows * self.rules.cols > _SOLVABLE_CELLS:
            return None
        from bitboard2048.solver.small_grids.store import known_optimum

        return known_optimum(self.rules)

    @property
    def share_of_optimum(self) -> float | None:
        """`mean_score` over `optimum`. By luck it can pass 1."""
        return self.mean_score / self.optimum if self.optimum and self.mean_score else None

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
        if self._indexes is None:
            raise InvalidValueError(f"the saved result of {self.agent} holds no moves")
        index = int(self._indexes[self.scores.argmax() if best else self.scores.argmin()])
        run, path = Run(self.rules, self.seed, self.max_moves, self.board), self._paths.get(index)
        if path is None:  # games played in bulk keep no moves, but can be played again
            agent = GreedyAgent() if self._greedy else RandomAgent()
            _, path = play_game(Job(agent, self.agent, run), agent, index)
        game = run.game(index)
        for move in path:
            game.play(move)
        return game

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `evaluate --json` prints."""
        return dict(listed(self._in_chunks()))

    def _in_chunks(self) -> dict[str, Any]:
        """`to_dict`, with each long list as an iterator of short ones."""

        def chunks(column: Callable[[slice], Array]) -> Iterator[list[int]]:
            return (column(slice(at, at + _CHUNK)).tolist() for at in range(0, self.games, _CHUNK))

        plain = ("agent", "seed", "games", "partial", "stopped", "seconds", "moves_per_second")
        figures = ("mean_score", "mean_interval", "median_score", "median_interval")
        more = ("seconds_per_move", "max_moves", "optimum", "share_of_optimum")
        faces, has_tiles = self._faces, vars(self).get("max_tiles", True) is not None
        return {
            **{name: getattr(self, name) for name in plain + figures + more},
            "version": bitboard2048.__version__,
            "format_version": FORMAT_VERSION,
            "rules": asdict(self.rules),
            "board": self.board and self.board.to_rows(),
            "tile_rates": {str(tile): rate for tile, rate in self.tile_rates.items()},
            "tile_intervals": {str(tile): span for tile, span in self.tile_intervals.items()},
            "seeds": chunks(self._seeds_of),
            "scores": chunks(self.scores.__getitem__),
            "moves": chunks(self.moves.__getitem__),
            "max_tiles": chunks(lambda at: faces[self._top_exponents[at]]) if has_tiles else None,
        }

    def __repr__(self) -> str:
        return f"<Evaluation of {self.agent}: {self.games} games, mean score {self.mean_score}>"


def listed(value: Any) -> Any:
    """`value` with every iterator of lists in it joined up."""
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    if isinstance(value, Iterator):
        return list(chain.from_iterable(value))
    return list(map(listed, value)) if isinstance(value, list) else value


def evaluation_of(job: Job, agent: Agent, played: Played, asked: int, seconds: float) -> Evaluation:
    return Evaluation(
        job.name,
        job.run.rules,
        job.run.seed,
        played.scores,
        played.moves,
        seconds,
        partial=len(played.scores) < asked,
        stopped=played.stopped,
        board=job.run.board,
        max_moves=job.run.max_moves,
        _indexes=played.indexes,
        _top_exponents=played.top_exponents,
        _paths=played.paths,
        _busy=played.seconds,
        _greedy=abilities(agent).playouts == "greedy",
    )
