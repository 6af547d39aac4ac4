"""Playing some of a run's games. This is all that a worker does."""

import pickle
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np

from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.baselines import playout_player
from bitboard2048.agents.calling import Agent, ask_values, begin_game, is_batched
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.batch import any_grid
from bitboard2048.batch.playout_slices import play_range
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import PACKED_SHAPE, shape_of
from bitboard2048.errors import AgentError, Bitboard2048Error, OutsideEndgameError
from bitboard2048.evaluation import paths
from bitboard2048.evaluation.batched import FirstLegal, play_batched
from bitboard2048.evaluation.jobs import Job, Played, Run, outcome, seeded_globals
from bitboard2048.evaluation.one_game import Ending, play_game
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import agent_seed, game_seed
from bitboard2048.tables import CAP

_ready: dict[tuple[str, int], tuple[Job, Agent]] = {}  # in a worker: by token and thread


def _suits_bulk(run: Run) -> bool:
    """Games in bulk keep no moves, and know no goal."""
    return run.is_compilable and not (run.keeps_paths or run.goal)


def bulk_player(job: Job, agent: Agent) -> any_grid.Player | None:
    run = job.run
    return playout_player(abilities(agent).playouts, run.rules) if _suits_bulk(run) else None


def in_lanes(job: Job, agent: Agent) -> bool:
    """Whether its games are the 4x4 playouts, which are faster still."""
    run = job.run
    usual = shape_of(run.rules) == PACKED_SHAPE and not (run.max_moves or run.boards)
    return abilities(agent).playouts == "random" and usual and _suits_bulk(run)


def warm_up(job: Job, agent: Agent) -> None:
    """Load what its games need, so that they are timed without. No Python of a user's is called."""
    can, run = abilities(agent), replace(job.run, spawner=None, keeps_values=False)
    brief = replace(job, run=replace(run, max_moves=1))
    if can.built_in or can.play_compiled:
        if can.built_in:
            cast(Any, agent).start_game(run.rules, 0)
        try:
            list(play_games(job if in_lanes(job, agent) else brief, agent, range(1)))
        except AgentError:
            return  # the run meets it again
    elif is_batched(agent):
        list(play_games(brief, cast(Agent, FirstLegal()), range(1)))


def play_games(job: Job, agent: Agent, games: range) -> Iterator[Played]:
    """The results, in parts as they come. Those before an error come before it."""
    if is_batched(agent) and job.run.is_compilable:
        parts = play_batched(job, agent, games)
    elif bulk_player(job, agent) or (abilities(agent).play_bulk and _suits_bulk(job.run)):
        parts = _play_in_bulk(job, agent, games)
    else:
        parts = _play_one_by_one(job, agent, games)
    began = working_time()
    for part in parts:
        seconds, kept = working_time() - began, part.paths
        if job.run.keeps_values:
            kept = {
                index: _with_values(job.run, agent, index, path) for index, path in kept.items()
            }
        yield part._replace(seconds=seconds, paths=kept)
        began = working_time()


def _play_in_bulk(job: Job, agent: Agent, games: range) -> Iterator[Played]:
    run, indexes = job.run, np.arange(games.start, games.stop)
    if in_lanes(job, agent):
        scores, moves, _, tops = play_range(games, run.seed, run.rules)
        yield Played(indexes, {"scores": scores, "moves": moves, "tops": tops}, {})
        return
    seeds, starts = run.deal(indexes)
    ends, play = starts.copy(), abilities(agent).play_bulk
    if player := bulk_player(job, agent):
        yield outcome(run, indexes, starts, ends, any_grid.play_all(player, ends, seeds, run.limit))
    elif play:
        moves = play(run.rules, ends, seeds, run.limit)
        if (whole := moves >= 0).any():
            yield outcome(run, *(each[whole] for each in (indexes, starts, ends, moves)))
        yield from _play_one_by_one(job, agent, indexes[~whole].tolist())


def _play_one_by_one(job: Job, agent: Agent, games: range | list[int]) -> Iterator[Played]:
    endings: list[Ending] = []
    failure: BaseException | None = None
    try:
        for index in games:
            endings.append(play_game(job, agent, index))
    except (Bitboard2048Error, KeyboardInterrupt) as error:
        failure = error
    if endings:
        indexes, (kept, *figures) = games[: len(endings)], zip(*endings, strict=True)
        columns = dict(zip(Ending._fields[1:], map(np.array, figures), strict=True))
        columns["scores"] = np.array(figures[0], np.int64 if max(figures[0]) < 2**63 else object)
        yield Played(np.array(indexes), columns, dict(zip(indexes, kept, strict=True)))
    if failure:
        raise failure


def _with_values(run: Run, agent: Agent, index: int, path: bytes) -> bytes:
    plain = np.frombuffer(path, replace(run, keeps_values=False).step)
    steps = np.empty(len(plain), run.step)
    for name in plain.dtype.names or ():
        steps[name] = plain[name]
    with seeded_globals(agent_seed(game_seed(run.seed, index))):
        steps["values"] = _values_along(run, agent, index, plain).reshape(-1, 4)
    return steps.tobytes()


def _values_along(run: Run, agent: Agent, index: int, steps: Array) -> Array:
    if isinstance(agent, AnalyzingAgent) and abilities(agent).play_compiled and len(steps):
        cells = np.concatenate([boards[:-1] for boards, _ in paths.replayed(run, index, steps)])
        if shape_of(run.rules) == PACKED_SHAPE and cells.max() <= CAP:
            with suppress(OutsideEndgameError):
                return agent.batch_values(as_shown(cells, 4, 4))
    if not is_batched(agent):
        begin_game(agent, run.rules, run.game(index).seed)
    out = np.full((len(steps), 4), np.nan)
    with suppress(OutsideEndgameError):  # a game goes on after its endgame
        for row, board in zip(out, paths.boards_of(run, index, steps), strict=True):
            values = ask_values(agent, board)
            row[:] = [values.get(move, np.nan) for move in MOVES]
    return out


Task = tuple[list[Played], Bitboard2048Error | None]  # what was played, and what cut that short


def play_task(job: Job, agent: Agent, games: range) -> Task:
    parts: list[Played] = []
    try:
        for part in play_games(job, agent, games):
            parts.append(part)
    except Bitboard2048Error as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")  # pickling drops its cause
        return parts, error
    return parts, None


def play_in_worker(token: str, pickled_job: bytes, games: range) -> Task:
    """`play_task`, unpickling and building the agent only once in each thread."""
    key = token, threading.get_ident()
    if key not in _ready:
        job = pickle.loads(pickled_job)
        _ready[key] = job, job.build()
        warm_up(*_ready[key])
    return play_task(*_ready[key], games)


def release(tokens: list[str]) -> None:
    """Drop a worker's agents when their run is over."""
    for key in [key for key in list(_ready) if key[0] in tokens]:
        close_agent(_ready.pop(key)[1])


def close_agent(agent: object) -> None:
    if close := abilities(agent).close:
        close()
