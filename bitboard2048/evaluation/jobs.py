"""What is to be played, and what comes back from playing some of it."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import Agent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.batch import any_grid
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array, kernel

BATCH_SIZE = 1024

_global_generators = threading.RLock()


@dataclass(frozen=True)
class Run:
    """The games that every agent is to play."""

    rules: Rules
    seed: int
    max_moves: int | None = None
    board: Board | None = None
    batch_size: int = BATCH_SIZE
    keeps_paths: bool = False  # of every game, and not just of the best and the worst

    @property
    def limit(self) -> int:
        return min(self.max_moves or any_grid.NO_LIMIT, any_grid.NO_LIMIT)

    def game(self, index: int) -> Game:
        return Game(self.rules, rng.game_seed(self.seed, index), self.board)

    def deal(self, indexes: Array) -> tuple[Array, Array]:
        """Some games' seeds, and their first boards as rows of exponents."""
        rules, seeds = self.rules, batch.game_seed(self.seed, indexes)
        boards = np.empty((len(seeds), rules.rows * rules.cols), np.uint8)
        if self.board is None:
            any_grid.deal(boards, seeds, stream.thresholds(rules).opening)
        else:
            boards[:] = self.board.exponents
        return seeds, boards


@dataclass(frozen=True)
class Job:
    """An agent and the run that it plays."""

    agent: AgentSpec | Agent
    name: str
    run: Run

    def build(self) -> Agent:
        return self.agent.build() if isinstance(self.agent, AgentSpec) else self.agent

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
    """The results of some of a run's games, in order."""

    indexes: Array
    scores: Array
    moves: Array
    top_exponents: Array
    stopped: int  # how many reached `max_moves`
    paths: dict[int, bytes]  # by game: its moves
    seconds: float


def outcome(run: Run, indexes: Array, starts: Array, ends: Array, moves: Array) -> Played:
    """The results of games whose first and last boards are known."""
    scores = any_grid.scores_between(starts, ends, moves, run.rules.base)
    if scores.dtype == object and scores.max() < 2**63:
        scores = scores.astype(np.int64)
    stopped = any_grid.count_alive(ends, run.rules.cols) if run.max_moves else 0
    return Played(indexes, scores, moves, ends.max(axis=1), stopped, {}, 0.0)


def merge(parts: list[Played], keeps_paths: bool = False) -> Played:
    """The results as one: by default, with the moves of only the best and the worst game."""
    if not parts:
        none = np.empty(0, np.int64)
        return Played(none, none, none, none, 0, {}, 0.0)
    columns = [np.concatenate(column) for column in zip(*(part[:4] for part in parts), strict=True)]
    if (columns[0][1:] < columns[0][:-1]).any():
        order = columns[0].argsort(kind="stable")
        columns = [column[order] for column in columns]
    indexes, scores, moves, tops = columns
    wanted = indexes[scores.argmax()], indexes[scores.argmin()]
    paths = {
        at: path for part in parts for at, path in part.paths.items() if keeps_paths or at in wanted
    }
    stopped, seconds = sum(part.stopped for part in parts), sum(part.seconds for part in parts)
    return Played(indexes, scores, moves, tops, stopped, paths, seconds)


@kernel
def _seed_numba(seed: int) -> None:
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
        _seed_numba(seed & 0xFFFFFFFF)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
