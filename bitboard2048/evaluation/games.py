"""Playing some of a run's games. This is all that a worker does."""

import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.base import (
    Agent,
    ask_move,
    begin_game,
    is_batched,
)
from bitboard2048.agents.baselines import playout_player
from bitboard2048.batch import any_grid
from bitboard2048.batch.playout_slices import play_range
from bitboard2048.core.board import from_cells
from bitboard2048.core.game import Game, continued
from bitboard2048.core.rules import PACKED_SHAPE, shape_of
from bitboard2048.errors import AgentError
from bitboard2048.evaluation.batched import play_batched
from bitboard2048.evaluation.jobs import Job, Played, Run, merge, outcome, seeded_globals
from bitboard2048.jit.any_size import MAX_EXPONENT

_ready: dict[tuple[str, int], tuple[Job, Agent]] = {}  # in a worker: by token and thread


def _is_compilable(run: Run) -> bool:
    return run.board is None or max(run.board.exponents) <= MAX_EXPONENT


def bulk_player(job: Job, agent: Agent) -> any_grid.Player | None:
    """What plays this job's games in bulk, keeping no moves; None if nothing can."""
    if job.run.keeps_paths or not _is_compilable(job.run):
        return None
    return playout_player(abilities(agent).playouts, job.run.rules)


def in_lanes(job: Job, agent: Agent) -> bool:
    """Whether its games are the 4x4 playouts, which are faster still."""
    run = job.run
    usual = shape_of(run.rules) == PACKED_SHAPE and not run.max_moves and run.board is None
    return abilities(agent).playouts == "random" and usual and not run.keeps_paths


def play_games(job: Job, agent: Agent, games: range) -> Iterator[Played]:
    """The results, in parts as they come."""
    if is_batched(agent) and _is_compilable(job.run):
        parts = play_batched(job, agent, games)
    elif player := bulk_player(job, agent):
        parts = _play_in_bulk(job, agent, player, games)
    else:
        parts = _play_one_by_one(job, agent, games)
    began = time.perf_counter()
    for part in parts:
        yield part._replace(seconds=time.perf_counter() - began)
        began = time.perf_counter()


def play_all(job: Job, agent: Agent, games: range) -> Played:
    return merge(list(play_games(job, agent, games)), job.run.keeps_paths)


def _play_in_bulk(
    job: Job, agent: Agent, player: any_grid.Player, games: range
) -> Iterator[Played]:
    run, indexes = job.run, np.arange(games.start, games.stop)
    if in_lanes(job, agent):
        scores, moves, _, tops = play_range(games, run.seed, run.rules)
        yield Played(indexes, scores, moves, tops, 0, {}, 0.0)
    else:
        seeds, starts = run.deal(indexes)
        ends = starts.copy()
        yield outcome(run, indexes, starts, ends, any_grid.play_all(player, ends, seeds, run.limit))


def _play_one_by_one(job: Job, agent: Agent, games: range) -> Iterator[Played]:
    rows, paths, stopped = [], {}, 0
    for index in games:
        game, paths[index] = play_game(job, agent, index)
        rows.append((game.score, len(paths[index]), max(game.board.exponents)))
        stopped += not game.over
    points, counts, exponents = zip(*rows, strict=True)
    scores = np.array(points, np.int64 if max(points) < 2**63 else object)
    yield Played(
        np.array(games), scores, np.array(counts), np.array(exponents), stopped, paths, 0.0
    )


def play_game(job: Job, agent: Agent, index: int) -> tuple[Game, bytes]:
    """Game `index` of the run, which may lack its history, and its moves."""
    run, path = job.run, bytearray()
    game, can = run.game(index), abilities(agent)
    try:
        with seeded_globals(rng.agent_seed(game.seed)) if can.uses_global_random else nullcontext():
            begin_game(agent, run.rules, game.seed)
            if can.play_compiled and _is_compilable(run):
                game, path[:] = _play_compiled(can.play_compiled, game, run.limit)
            while (legal := game.board.legal_moves()) and len(path) != run.max_moves:
                move = ask_move(agent, game.board, legal)
                game.play(move)
                path.append(move)
    except AgentError as error:
        raise job.failure(error, index, len(path), game.board) from error.__cause__
    return game, bytes(path)


def _play_compiled(play: Callable[..., bytes], game: Game, limit: int) -> tuple[Game, bytes]:
    """As much of a new game as compiled code can play: a game to go on from, and the moves."""
    rules, (start, end) = game.rules, np.array([[game.board.exponents]] * 2, np.uint8)
    path = play(rules, end[0], game.seed, limit)
    score = int(any_grid.scores_between(start, end, np.array([len(path)]), rules.base)[0])
    board = from_cells(tuple(end[0].tolist()), shape_of(rules))
    return continued(Game(rules, game.seed, board), len(path), score), path


def play_in_worker(token: str, pickled_job: bytes, games: range) -> Played:
    """`play_all`, unpickling and building the agent only once in each thread."""
    key = token, threading.get_ident()
    if key not in _ready:
        job = pickle.loads(pickled_job)
        _ready[key] = job, job.build()
    return play_all(*_ready[key], games)


def release(tokens: list[str]) -> None:
    """Drop a worker's agents when their run is over."""
    for key in [key for key in list(_ready) if key[0] in tokens]:
        close_agent(_ready.pop(key)[1])


def close_agent(agent: object) -> None:
    if close := abilities(agent).close:
        close()
