"""What an evaluation found."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

import bitboard2048
from bitboard2048 import batch
from bitboard2048._util.checks import as_choice, as_int
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.baselines import GreedyAgent, RandomAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.agents.spawners import NamedSpawner
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import displays, intervals, paths
from bitboard2048.evaluation.games import close_agent
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.jobs import Job, Played, Run
from bitboard2048.evaluation.one_game import play_game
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
    goal: int | None = None  # the tile at which a game stopped
    reached: Array | None = None  # with a goal: whether each game made it
    spawner: str | None = None
    on_illegal: str = "stop"
    _boards: tuple[Board, ...] = field(default=(), kw_only=True)
    _illegal: Array | None = field(default=None, kw_only=True)
    _job: Job | None = field(default=None, kw_only=True)  # to play a game again
    _file: str = field(default="", kw_only=True)
    _indexes: Array | None = field(kw_only=True)  # a saved result has its seeds instead
    _top_exponents: Array = field(kw_only=True)
    _paths: dict[int, bytes] = field(kw_only=True)
    _busy: float | None = field(default=None, kw_only=True)  # seconds, summed over the workers
    _greedy: bool = field(default=False, kw_only=True)

    @property
    def games(self) -> int:
        """How many games were finished."""
        return len(self.scores)

    @property
    def boards(self) -> tuple[Board, ...]:
        """Those that the games began from, in turn. None were given if it is empty."""
        return (self.board,) if self.board else self._boards

    @property
    def illegal(self) -> Array:
        """How many illegal answers each game had."""
        return np.broadcast_to(0, self.games) if self._illegal is None else self._illegal

    @property
    def goal_rate(self) -> float | None:
        """The share of games that made the goal."""
        return float(self.reached.mean()) if self.reached is not None and self.games else None

    @property
    def goal_interval(self) -> Interval | None:
        """Wilson's interval for `goal_rate`."""
        if self.reached is None or not self.games:
            return None
        return intervals.rate_interval(int(self.reached.sum()), self.games)

    @property
    def moves_to_goal(self) -> float | None:
        """The mean number of moves in the games that made the goal."""
        made = self.moves[:0] if self.reached is None else self.moves[self.reached]
        return float(made.mean()) if len(made) else None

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
        return points_of(self.scores)

    @property
    def _merits(self) -> Array:
        """What a comparison goes by."""
        return merits_of(self.scores, self.reached)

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
        is_other_game = self.boards or self.max_moves or self.goal or self.spawner
        if is_other_game or self.rules.rows * self.rules.cols > _SOLVABLE_CELLS:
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

    def game(self, which: str | int) -> Game:
        """The `"best"` game, the `"worst"`, or the one at a place in `scores`, with all its moves.

        One whose moves were not kept, in a run of millions of them, is played again.
        """
        if not self.games:
            raise InvalidValueError(f"no game was finished, so there is no {which} one")
        if isinstance(which, str):
            best = as_choice(which, "which", ("best", "worst")) == "best"
            which = int(self.scores.argmax() if best else self.scores.argmin())
        place = as_int(which, "the place of a game", -self.games, self.games - 1)
        if self._indexes is None:
            raise InvalidValueError(f"the saved result of {self.agent} holds no moves")
        index, job = int(self._indexes[place]), self._job or self._released_job()
        run, path = job.run, self._paths.get(index)
        if path is None:
            run, agent = replace(run, keeps_values=False), job.build()
            try:
                path = play_game(replace(job, run=run), agent, index).path
            finally:
                close_agent(agent)
        game = paths.game_of(run, index, np.frombuffer(path, run.step))
        if (game.score, game.moves) != (self.scores[place], self.moves[place]):
            raise InvalidValueError(f"game {place} was not kept, and {self.agent} cannot repeat it")
        return game

    def _released_job(self) -> Job:
        """Pickles from earlier versions have none."""
        run = Run(self.rules, self.seed, self.max_moves, self.boards)
        return Job(GreedyAgent() if self._greedy else RandomAgent(), self.agent, run)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `evaluate --json` prints."""
        return dict(listed(self._in_chunks()))

    def _in_chunks(self) -> dict[str, Any]:
        """`to_dict`, with each long list as an iterator of short ones."""

        def chunks(column: Callable[[slice], Array]) -> Iterator[list[int]]:
            return (column(slice(at, at + _CHUNK)).tolist() for at in range(0, self.games, _CHUNK))

        plain = ("agent", "seed", "games", "partial", "stopped", "seconds", "moves_per_second")
        figures = ("mean_score", "mean_interval", "median_score", "median_interval")
        more: tuple[str, ...] = ("seconds_per_move", "max_moves", "optimum", "share_of_optimum")
        more += ("goal", "goal_rate", "goal_interval", "moves_to_goal", "spawner", "on_illegal")
        faces, has_tiles = self._faces, vars(self).get("max_tiles", True) is not None
        return {
            **{name: getattr(self, name) for name in plain + figures + more},
            "version": bitboard2048.__version__,
            "format_version": FORMAT_VERSION,
            "rules": asdict(self.rules),
            "board": self.board and self.board.to_rows(),
            "boards": [board.to_rows() for board in self._boards] or None,
            "tile_rates": {str(tile): rate for tile, rate in self.tile_rates.items()},
            "tile_intervals": {str(tile): span for tile, span in self.tile_intervals.items()},
            "seeds": chunks(self._seeds_of),
            "scores": chunks(self.scores.__getitem__),
            "moves": chunks(self.moves.__getitem__),
            "max_tiles": chunks(lambda at: faces[self._top_exponents[at]]) if has_tiles else None,
            "reached": None if self.reached is None else chunks(self.reached.__getitem__),
            "illegal": chunks(self.illegal.__getitem__),
        }

    def __repr__(self) -> str:
        games = f"{self.games} games, mean score {self.mean_score}"
        return f"<Evaluation of {self.agent}: {games}, on {displays.setting(self)}>"

    def _repr_html_(self) -> str:
        return displays.results_html([self])

    def __getstate__(self) -> dict[str, Any]:
        job, kept = self._job and _without_agent(self._job), self._paths
        if self._job and job is not self._job and not kept and self.games:  # played in bulk
            ends = map(self.game, ("best", "worst"))
            places = self.scores.argmax(), self.scores.argmin()
            assert self._indexes is not None
            kept = {
                int(self._indexes[place]): bytes(game.turn(at).move for at in range(game.moves))
                for place, game in zip(places, ends, strict=True)
            }
        if job and job.run.spawner:
            job = replace(job, run=replace(job.run, spawner=NamedSpawner("worst")))
        return vars(self) | {"_job": job, "_paths": kept}


def points_of(scores: Array) -> Array:
    if scores.dtype == object:
        return np.minimum(scores, int(sys.float_info.max) >> 64).astype(float)
    return scores.astype(float)


def merits_of(scores: Array, reached: Array | None) -> Array:
    """With a goal, 100 for each game that made it: a score there tells only how long that took."""
    return points_of(scores) if reached is None else 100.0 * reached


def _without_agent(job: Job) -> Job:
    """An agent may be large, or may not pickle. With a stand-in, `game` has the kept moves."""
    is_light = isinstance(job.agent, AgentSpec) or abilities(job.agent).playouts
    return job if is_light else replace(job, agent=AgentSpec("random", {}))


def listed(value: Any) -> Any:
    """`value` with every iterator of lists in it joined up."""
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    if isinstance(value, Iterator):
        return list(chain.from_iterable(value))
    return list(map(listed, value)) if isinstance(value, list) else value


def evaluation_of(job: Job, played: Played, asked: int, seconds: float) -> Evaluation:
    run, columns, games = job.run, played.columns, len(played.indexes)
    return Evaluation(
        job.name,
        run.rules,
        run.seed,
        columns["scores"],
        columns["moves"],
        seconds,
        partial=games < asked,
        stopped=int(np.sum(columns.get("stopped", 0))),
        board=run.boards[0] if len(run.boards) == 1 else None,
        max_moves=run.max_moves,
        goal=run.goal,
        reached=columns.get("reached", np.zeros(games, np.bool_)) if run.goal else None,
        spawner=run.spawner.name if run.spawner else None,
        on_illegal=run.on_illegal,
        _boards=run.boards * (len(run.boards) > 1),
        _illegal=columns.get("illegal"),
        _job=job if len(played.paths) < games else _without_agent(job),
        _indexes=played.indexes,
        _top_exponents=columns["tops"],
        _paths=played.paths,
        _busy=played.seconds,
    )
