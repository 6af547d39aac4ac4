"""`Evaluation`: one agent's games, their statistics, and their form as JSON."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

import bitboard2048
from bitboard2048 import batch
from bitboard2048._util.checks import as_choice, as_int
from bitboard2048._util.files import StrPath, replacing
from bitboard2048._util.messages import plural
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import displays, intervals
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.evaluation.move_logs import as_steps, play_step
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.played import PlayedGames, score_array
from bitboard2048.evaluation.players import Player, PlayerSpec, new_player
from bitboard2048.jit.compiler import Array

FORMAT_VERSION = 1
SOLVABLE_CELLS = 12

Fingerprint = dict[str, str]  # what an agent was made of; see `extending`

_JSON_CHUNK = 1 << 16  # entries of an array that are turned into text at once
_JSON_FIELDS = (
    *("agent", "seed", "games", "partial", "stopped", "seconds", "moves_per_second"),
    *("mean_score", "mean_interval", "median_score", "median_interval", "seconds_per_move"),
    *("max_moves", "optimum", "share_of_optimum", "goal", "goal_rate", "goal_interval"),
    *("moves_to_goal", "spawner", "on_illegal", "on_error", "first_error"),
)
_SEEDS_AT_ONCE = 1 << 16  # making them takes three times their own memory
_JSON_ARRAYS = ("seeds", "scores", "moves", "max_tiles", "reached", "illegal", "errors")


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
    partial: bool  # whether Ctrl-C or an error cut the run short
    stopped: int  # how many games ended at `max_moves`
    board: Board | None = None  # where every game began
    max_moves: int | None = None
    goal: int | None = None  # the tile at which a game stopped
    reached: Array | None = None  # with a goal: whether each game made it
    spawner: str | None = None
    on_illegal: str = "stop"
    on_error: str = "stop"
    _played: PlayedGames = field(kw_only=True)
    _boards: tuple[Board, ...] = field(kw_only=True)
    _fingerprint: Fingerprint = field(kw_only=True)  # empty in the results of version 1.2
    _spec: PlayerSpec | None = field(default=None, kw_only=True)  # to play a game again
    _file: str = field(default="", kw_only=True)  # that it was loaded from
    _has_max_tiles: bool = field(default=True, kw_only=True)

    @property
    def games(self) -> int:
        """How many games were finished."""
        return len(self.scores)

    @property
    def boards(self) -> tuple[Board, ...]:
        """The boards that the games began from, in turn. It is empty if none was given."""
        return self._boards

    @cached_property
    def seeds(self) -> Array:
        """Each game's own seed: `Game(rules, seed, board)` deals it again."""
        indexes = self._played.indexes
        seeds = np.empty(len(indexes), np.uint64)
        for first in range(0, len(seeds), _SEEDS_AT_ONCE):
            part = slice(first, first + _SEEDS_AT_ONCE)
            seeds[part] = batch.game_seed(self.seed, indexes[part])
        return seeds

    @cached_property
    def max_tiles(self) -> Array | None:
        """Each game's largest tile. None in a result that version 1.0 saved."""
        if not self._has_max_tiles:
            return None
        exponents = self._column("top_exponents")
        tiles = score_array([self.rules.base**e for e in range(int(exponents.max(initial=0)) + 1)])
        return np.asarray(tiles[exponents])  # `take` would first widen them all to 64 bits

    @property
    def illegal(self) -> Array:
        """How many illegal answers each game had."""
        return self._column("illegal")

    @property
    def errors(self) -> Array:
        """How many calls of the agent raised or timed out in each game."""
        return self._column("errors")

    @property
    def first_error(self) -> str | None:
        """What went wrong in one of those calls, the first to be reported."""
        return self._played.first_error or None

    def _column(self, name: str) -> Array:
        return self._played.columns.get(name, np.broadcast_to(0, self.games))

    @property
    def _points(self) -> Array:
        return float_scores(self.scores)

    @property
    def mean_score(self) -> float | None:
        """The mean score."""
        return float(self._points.mean()) if self.games else None

    @property
    def mean_interval(self) -> Interval | None:
        """Student's interval for the mean."""
        return intervals.mean_interval(self._points)

    @cached_property
    def _median(self) -> tuple[float | None, Interval | None]:
        ordered = self._points
        ordered.sort()
        middle = ordered[(self.games - 1) // 2 : self.games // 2 + 1]
        return float(middle.mean()) if self.games else None, intervals.median_interval(ordered)

    @property
    def median_score(self) -> float | None:
        """The median score."""
        return self._median[0]

    @property
    def median_interval(self) -> Interval | None:
        """A distribution-free interval for the median."""
        return self._median[1]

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
        if self.reached is None or not self.reached.any():
            return None
        return float(self.moves[self.reached].mean())

    @property
    def moves_per_second(self) -> float:
        """All moves over the time that the run took, whatever the number of workers."""
        return float(self.moves.sum()) / self.seconds if self.seconds else 0.0

    @property
    def seconds_per_move(self) -> float | None:
        """The time that one worker took over a move."""
        moves = float(self.moves.sum())
        return self._played.seconds / moves if moves else None

    @cached_property
    def optimum(self) -> float | None:
        """The mean score of perfect play, if `solve` has found it for these rules."""
        is_other_game = self.boards or self.max_moves or self.goal or self.spawner
        if is_other_game or self.rules.rows * self.rules.cols > SOLVABLE_CELLS:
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
        target = floor_exponent(self.rules.target, base)
        counts = np.bincount(self._column("top_exponents"), minlength=target + 1)
        at_least = counts[::-1].cumsum()[::-1].tolist() if self.games else []
        return {base**exponent: count for exponent, count in enumerate(at_least) if exponent}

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
        """Return the `"best"` game, the `"worst"`, or the one at a place in `scores`.

        One whose moves were not kept, as in a run of millions, is played again by the agent.
        """
        if not self.games:
            raise InvalidValueError(f"no game was finished, so there is no {which} one")
        if isinstance(which, str):
            best = as_choice(which, "which", ("best", "worst")) == "best"
            which = int(self.scores.argmax() if best else self.scores.argmin())
        place = as_int(which, "the place of a game", -self.games, self.games - 1)
        index = int(self._played.indexes[place])
        game = Options(self.rules, self.seed, boards=self.boards).new_game(index)
        for step in as_steps(self._move_log(index), bool(self.spawner)).tolist():
            play_step(game, step)
        if (game.score, game.moves) != (self.scores[place], self.moves[place]):
            raise InvalidValueError(f"game {place} was not kept, and {self.agent} cannot repeat it")
        return game

    def _move_log(self, index: int) -> bytes:
        if index in self._played.move_logs:
            return self._played.move_logs[index]
        if self._spec is None:
            raise InvalidValueError(f"this result of {self.agent} holds no moves of that game")
        options = replace(self._spec.options, log_moves=True, log_values=False)
        with closing(new_player(self._spec._replace(options=options))) as player:
            [played] = player.play(range(index, index + 1))
        return played.move_logs[index]

    def to_dict(self) -> dict[str, Any]:
        """Return everything in plain types, as `evaluate --json` prints it."""
        return dict(with_lists(self._json()))

    def save(self, path: StrPath) -> None:
        """Write the result as JSON, atomically. `load_evaluation` reads it back."""
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(json_chunks(self._json()))
            file.write("\n")

    def _json(self) -> dict[str, Any]:
        """Return `to_dict` with NumPy arrays in place of its long lists."""
        return {
            **{name: getattr(self, name) for name in _JSON_FIELDS},
            "version": bitboard2048.__version__,
            "format_version": FORMAT_VERSION,
            "fingerprint": self._fingerprint,
            "rules": asdict(self.rules),
            "board": self.board.to_rows() if self.board else None,
            "boards": [board.to_rows() for board in self.boards] if len(self.boards) > 1 else None,
            "tile_rates": {str(tile): rate for tile, rate in self.tile_rates.items()},
            "tile_intervals": {str(tile): span for tile, span in self.tile_intervals.items()},
            **{name: getattr(self, name) for name in _JSON_ARRAYS},
        }

    def __repr__(self) -> str:
        games = f"{plural(self.games, 'game')}, mean score {self.mean_score}"
        if self.errors.any():
            games += f", {plural(int(self.errors.sum()), 'failed call')}"
        return f"<Evaluation of {self.agent}: {games}, on {displays.describe_setting(self)}>"

    def _repr_html_(self) -> str:
        return displays.results_html([self])

    def __getstate__(self) -> dict[str, Any]:
        """An agent may not pickle, so its best and worst games' moves go in its place."""
        if self._spec is None or _is_light(self._spec):
            return vars(self)
        logs = self._played.move_logs
        if not logs:
            best_and_worst = self._played.indexes[[self.scores.argmax(), self.scores.argmin()]]
            logs = {index: self._move_log(index) for index in best_and_worst.tolist()}
        return vars(self) | {"_spec": None, "_played": self._played._replace(move_logs=logs)}


def evaluation_of(
    player: Player, played: PlayedGames, seconds: float, partial: bool, hashes: Fingerprint
) -> Evaluation:
    """Return the result of a player's games, which took `seconds` on the clock."""
    spec, options = player.spec, player.options
    columns, games = played.columns, len(played.indexes)
    if options.goal:
        columns.setdefault("reached", np.zeros(0, np.bool_))  # if no game was finished
    return Evaluation(
        agent=spec.name,
        rules=options.rules,
        seed=options.seed,
        scores=columns["scores"],
        moves=columns["moves"],
        seconds=seconds,
        partial=partial,
        stopped=int(np.sum(columns.get("stopped", 0))),
        board=options.boards[0] if len(options.boards) == 1 else None,
        max_moves=options.max_moves,
        goal=options.goal,
        reached=columns["reached"] if options.goal else None,
        spawner=options.spawner.name if options.spawner else None,
        on_illegal=options.on_illegal,
        on_error=player.on_error,
        _played=played,
        _boards=options.boards,
        _fingerprint=hashes,
        _spec=spec if len(played.move_logs) < games else None,  # an agent may hold much memory
    )


def _is_light(spec: PlayerSpec) -> bool:
    """Return whether a spec is small, and sure to pickle."""
    is_simple = isinstance(spec.agent, AgentSpec) or abilities(spec.agent).playouts is not None
    return is_simple and not spec.options.spawner


def float_scores(scores: Array) -> Array:
    """Return a copy of some scores as floats. Huge ones are capped, so that their sum is finite."""
    if scores.dtype == object:
        scores = np.minimum(scores, int(sys.float_info.max) >> 64)
    return scores.astype(float)


def with_lists(value: Any) -> Any:
    """Return nested dicts and lists with every NumPy array in them made a list."""
    if isinstance(value, dict):
        return {key: with_lists(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_lists(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def json_chunks(value: Any) -> Iterator[str]:
    """Yield the JSON of `with_lists(value)` in pieces, so that millions of games need no memory."""
    arrays: list[Array] = []
    # On meeting an array, the encoder puts it in `arrays`, and yields a null in its place.
    for piece in json.JSONEncoder(allow_nan=False, default=arrays.append).iterencode(value):
        if not arrays:
            yield piece
            continue
        array = arrays.pop()
        yield "["
        for start in range(0, len(array), _JSON_CHUNK):
            yield ", " if start else ""
            yield json.dumps(array[start : start + _JSON_CHUNK].tolist())[1:-1]
        yield "]"
