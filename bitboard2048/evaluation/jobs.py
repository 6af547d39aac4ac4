"""What is to be played, and what comes back from playing some of it."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048._util.messages import Message
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, built
from bitboard2048.agents.spawners import NamedSpawner
from bitboard2048.batch import any_grid
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.errors import AgentError
from bitboard2048.jit import stream
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.jit.compiler import Array, kernel

BATCH_SIZE = 1024
ASKS = {"stop": 1, "lose": 1, "skip": 10}  # for one move, by what is done about an illegal one

_global_generators = threading.RLock()


@dataclass(frozen=True)
class Run:
    """The games that every agent is to play."""

    rules: Rules
    seed: int
    max_moves: int | None = None
    boards: tuple[Board, ...] = ()  # to start from, in turn
    goal: int | None = None
    on_illegal: str = "stop"
    spawner: NamedSpawner | None = None
    batch_size: int = BATCH_SIZE
    keeps_paths: bool = False  # even of games that could be played faster without
    keeps_values: bool = False

    @property
    def limit(self) -> int:
        return min(self.max_moves or any_grid.NO_LIMIT, any_grid.NO_LIMIT)

    @cached_property
    def goal_exponent(self) -> int:
        return floor_exponent(self.goal, self.rules.base) if self.goal else 0

    @cached_property
    def is_compilable(self) -> bool:
        return not self.spawner and all(max(b.exponents) <= MAX_EXPONENT for b in self.boards)

    @cached_property
    def step(self) -> np.dtype[Any]:
        """A game's path is the bytes of one of these for each move. Usually that is the move."""
        tile = [("cell", "u2"), ("exponent", "u1")] * bool(self.spawner)
        return np.dtype([("move", "u1"), *tile, *[("values", "f8", 4)] * self.keeps_values])

    def game(self, index: int) -> Game:
        board = self.boards[index % len(self.boards)] if self.boards else None
        return Game(self.rules, rng.game_seed(self.seed, index), board)

    def deal(self, indexes: Array) -> tuple[Array, Array]:
        """Some games' seeds, and their first boards as rows of exponents."""
        rules, seeds = self.rules, batch.game_seed(self.seed, indexes)
        if self.boards:
            return seeds, self._starts[indexes % len(self.boards)]
        boards = np.empty((len(seeds), rules.rows * rules.cols), np.uint8)
        any_grid.deal(boards, seeds, stream.thresholds(rules).opening)
        return seeds, boards

    @cached_property
    def _starts(self) -> Array:
        return np.array([board.exponents for board in self.boards], np.uint8)

    def reached(self, starts: Array, ends: Array) -> Array:
        """Which games have merged the goal tile: only that adds to the tiles as large as it."""
        worth = np.exp2(np.arange(256) - self.goal_exponent) * (
            np.arange(256) >= self.goal_exponent
        )
        made: Array = worth[ends].sum(axis=1) > worth[starts].sum(axis=1)
        return made


@dataclass(frozen=True)
class Job:
    """An agent and the run that it plays."""

    agent: AgentSpec | Agent
    name: str
    run: Run

    def build(self) -> Agent:
        return built(self.agent)

    def failure(self, error: AgentError, index: int, moves: int, board: Board) -> AgentError:
        """`error`, with all that is needed to meet it again."""
        what = (
            f"{self.name} failed at move {moves + 1} of game {index} "
            f"in the run of seed {self.run.seed}: {error}"
        )
        seed = rng.game_seed(self.run.seed, index)
        template = f"{{what}}\n  game:  {{seed:{seed}}} {{rules}}\n  board: {{where}}"
        return AgentError(Message(template, what=what, rules=self.run.rules, where=one_line(board)))


class Played(NamedTuple):
    """The results of some of a run's games.

    `columns` has `scores`, `moves` and `tops`, the largest exponents. Where a run can have them,
    it also has `stopped`, `reached` and `illegal`.
    """

    indexes: Array
    columns: dict[str, Array]
    paths: dict[int, bytes]  # by game
    seconds: float = 0.0


def outcome(
    run: Run, indexes: Array, starts: Array, ends: Array, moves: Array, illegal: Array | None = None
) -> Played:
    """The results of games whose first and last boards are known."""
    scores = any_grid.scores_between(starts, ends, moves, run.rules.base)
    if scores.dtype == object and scores.max(initial=0) < 2**63:
        scores = scores.astype(np.int64)
    columns = {"scores": scores, "moves": moves, "tops": ends.max(axis=1)}
    if run.goal:
        columns["reached"] = run.reached(starts, ends)
    if run.max_moves:
        any_grid.mark_alive(ends, run.rules.cols, alive := np.empty(len(ends), np.bool_))
        columns["stopped"] = alive & (moves == run.max_moves) & ~columns.get("reached", np.False_)
    if illegal is not None:
        columns["illegal"] = illegal
    return Played(indexes, columns, {})


@kernel
def seed_numba(seed: int) -> None:
    """Compiled code has generators of its own, in each thread."""
    random.seed(seed)
    np.random.seed(seed)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Make an agent repeatable even if it calls `random.choice` or `np.random.randint`."""
    with _global_generators:
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed & 0xFFFFFFFF)
        seed_numba(seed & 0xFFFFFFFF)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
