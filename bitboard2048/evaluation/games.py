"""Playing some of a run's games. This is all that a worker does."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.base import Agent, ask_move, begin_game
from bitboard2048.agents.baselines import RandomAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.batch.playouts import play_range
from bitboard2048.board import one_line
from bitboard2048.errors import AgentError
from bitboard2048.game import Game
from bitboard2048.jit.compiler import Array
from bitboard2048.rules import PACKED_SHAPE, Rules, as_options, shape_of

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
    token: str = field(default_factory=lambda: uuid4().hex)

    def build(self) -> Agent:
        return self.agent.build() if isinstance(self.agent, AgentSpec) else self.agent


class Played(NamedTuple):
    """The results of consecutive games."""

    first: int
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
        return Played(games.start, scores, moves, tops, 0, {}, time.perf_counter() - began)
    rows, paths, stopped = [], {}, 0
    for index in games:
        game, paths[index] = play_game(job, agent, index)
        rows.append((game.score, game.moves, max(game.board.exponents)))
        stopped += not game.over
    points, counts, exponents = zip(*rows, strict=True)
    scores = np.array(points, np.int64 if max(points) < 2**63 else object)
    kept = {games[at]: paths[games[at]] for at in (int(scores.argmax()), int(scores.argmin()))}
    seconds = time.perf_counter() - began
    return Played(
        games.start, scores, np.array(counts), np.array(exponents), stopped, kept, seconds
    )


def play_in_worker(job: Job, games: range) -> Played:
    """`play_games`, building the agent only once in each thread."""
    agents = vars(_local)
    if job.token not in agents:
        if len(agents) > 1:  # a comparison needs two; older ones belong to finished runs
            del agents[next(iter(agents))]
        agents[job.token] = job.build()
    return play_games(job, agents[job.token], games)


def play_game(job: Job, agent: Agent, index: int) -> tuple[Game, bytes]:
    """Game `index` of the run, and its moves."""
    game, path = Game(job.rules, rng.game_seed(job.seed, index)), bytearray()
    built_in = type(agent).__module__.startswith("bitboard2048.")
    try:
        with nullcontext() if built_in else _seeded_globals(rng.agent_seed(game.seed)):
            begin_game(agent, job.rules, game.seed)
            while (legal := game.board.legal_moves()) and len(path) != job.max_moves:
                move = ask_move(agent, game.board, legal)
                game.play(move)
                path.append(move)
    except AgentError as error:
        raise AgentError(
            f"{job.name} failed at move {game.moves + 1} of game {index} "
            f"in the run of seed {job.seed}: {error}\n"
            f"  game:  --seed {game.seed} {as_options(job.rules)}\n"
            f"  board: {one_line(game.board)}"
        ) from error.__cause__
    return game, bytes(path)


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Make an agent repeatable even if it calls `random.choice` or `np.random.randint`."""
    with _global_generators:
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed & 0xFFFFFFFF)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
