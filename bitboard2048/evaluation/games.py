"""Playing some of a run's games. This is all that a worker does."""

import pickle
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import Agent, ask_move, begin_game, is_built_in
from bitboard2048.agents.baselines import RandomAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.agents.searching import SearchingAgent, play_compiled
from bitboard2048.batch.playouts import play_range
from bitboard2048.core.board import one_line
from bitboard2048.core.game import Game
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import AgentError
from bitboard2048.jit.compiler import Array, kernel

_local = threading.local()
_global_generators = threading.RLock()


@dataclass(frozen=True)
class Job:
    """An agent and the run that it plays."""

    agent: AgentSpec | Agent
    name: str
    rules: Rules
    seed: int
    max_moves: int | None

    def build(self) -> Agent:
        return self.agent.build() if isinstance(self.agent, AgentSpec) else self.agent


class Played(NamedTuple):
    """The results of some of a run's games, in order."""

    indexes: Array
    scores: Array
    moves: Array
    top_exponents: Array
    stopped: int  # how many reached `max_moves`
    paths: dict[int, bytes]  # by game: the moves of the best and of the worst
    seconds: float


def is_playouts(job: Job, agent: Agent) -> bool:
    """Whether the compiled playouts play exactly this job's games."""
    return type(agent) is RandomAgent and shape_of(job.rules) == PACKED_SHAPE and not job.max_moves


def play_games(job: Job, agent: Agent, games: range) -> Played:
    began = time.perf_counter()
    if is_playouts(job, agent):
        scores, moves, _, tops = play_range(games, job.seed, job.rules.start, job.rules.big_spawn)
        return Played(
            np.arange(games.start, games.stop),
            scores,
            moves,
            tops,
            0,
            {},
            time.perf_counter() - began,
        )
    rows, paths, stopped = [], {}, 0
    for index in games:
        game, paths[index] = play_game(job, agent, index, compiled=True)
        rows.append((game.score, len(paths[index]), max(game.board.exponents)))
        stopped += not game.over
    points, counts, exponents = zip(*rows, strict=True)
    scores = np.array(points, np.int64 if max(points) < 2**63 else object)
    seconds = time.perf_counter() - began
    indexes, moves, tops = np.array(games), np.array(counts), np.array(exponents)
    return merge([Played(indexes, scores, moves, tops, stopped, paths, seconds)])


def merge(parts: list[Played]) -> Played:
    """The results as one, keeping the moves of only the best and the worst game."""
    if not parts:
        none = np.empty(0, np.int64)
        return Played(none, none, none, none, 0, {}, 0.0)
    columns = [np.concatenate(column) for column in zip(*(part[:4] for part in parts), strict=True)]
    if (np.diff(columns[0]) < 0).any():
        order = columns[0].argsort(kind="stable")
        columns = [column[order] for column in columns]
    indexes, scores, moves, tops = columns
    wanted = indexes[scores.argmax()], indexes[scores.argmin()]
    paths = {at: path for part in parts for at, path in part.paths.items() if at in wanted}
    stopped, seconds = sum(part.stopped for part in parts), sum(part.seconds for part in parts)
    return Played(indexes, scores, moves, tops, stopped, paths, seconds)


def play_in_worker(token: str, pickled_job: bytes, games: range) -> Played:
    """`play_games`, unpickling and building the agent only once in each thread."""
    ready = vars(_local)
    if token not in ready:
        if len(ready) > 1:  # a comparison needs two; older ones belong to finished runs
            del ready[next(iter(ready))]
        job = pickle.loads(pickled_job)
        ready[token] = job, job.build()
    job, agent = ready[token]
    return play_games(job, agent, games)


def play_game(job: Job, agent: Agent, index: int, compiled: bool = False) -> tuple[Game, bytes]:
    """Game `index` of the run, and its moves. With `compiled`, the game may lack its history."""
    game, path = Game(job.rules, rng.game_seed(job.seed, index)), bytearray()
    try:
        with nullcontext() if is_built_in(agent) else _seeded_globals(rng.agent_seed(game.seed)):
            begin_game(agent, job.rules, game.seed)
            if compiled and is_built_in(agent) and isinstance(agent, SearchingAgent):
                game, path[:] = play_compiled(agent, game, job.max_moves)
            while (legal := game.board.legal_moves()) and len(path) != job.max_moves:
                move = ask_move(agent, game.board, legal)
                game.play(move)
                path.append(move)
    except AgentError as error:
        failure = (
            f"{job.name} failed at move {len(path) + 1} of game {index} "
            f"in the run of seed {job.seed}: {error}"
        )
        template = f"{{failure}}\n  game:  {{seed:{game.seed}}} {{rules}}\n  board: {{where}}"
        raise AgentError(
            Message(template, failure=failure, rules=job.rules, where=one_line(game.board))
        ) from error.__cause__
    return game, bytes(path)


@kernel
def _seed_numba(seed: int) -> None:
    """Compiled code has generators of its own, in each thread."""
    random.seed(seed)
    np.random.seed(seed)


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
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
