"""Playing one game of a run: compiled where the agent can be, and else move by move."""

import struct
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent, ask_move, begin_game, is_batched
from bitboard2048.batch import any_grid
from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.game import Game, continued
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import shape_of
from bitboard2048.core.tiles import makes
from bitboard2048.errors import AgentError, IllegalMoveError
from bitboard2048.evaluation.jobs import ASKS, Job, Run, seed_numba, seeded_globals
from bitboard2048.evaluation.paths import replayed
from bitboard2048.jit.compiler import Array


class Ending(NamedTuple):
    """The fields from `scores` on are those of `Played.columns`."""

    path: bytes  # with no values
    scores: int
    moves: int
    tops: int
    stopped: bool
    reached: bool
    illegal: int


def play_game(job: Job, agent: Agent, index: int) -> Ending:
    run, can = job.run, abilities(agent)
    seed = rng.agent_seed(rng.game_seed(run.seed, index))

    if can.play_compiled and run.is_compilable:
        if can.uses_global_random:  # it is a user's compiled code, which has generators of its own
            seed_numba(seed & 0xFFFFFFFF)
        with suppress(AgentError):
            return _play_on(job, agent, index, *_compiled(run, agent, can.play_compiled, index))
    with seeded_globals(seed) if can.uses_global_random or run.spawner else nullcontext():
        return _play_on(job, agent, index, run.game(index), None)


def _play_on(job: Job, agent: Agent, index: int, game: Game, begun: bytes | None) -> Ending:
    """`begun` has the moves that led to `game`, if the agent has been told of it."""
    run, path, illegal = job.run, bytearray(begun or b""), 0
    moves = len(path)
    reached = bool(run.goal and begun) and _makes(run, run.game(index).board, game.board)
    try:
        if begun is None:
            begin_game(agent, run.rules, game.seed)
        while not reached and moves != run.max_moves and (legal := game.board.legal_moves()):
            board, score = game.board, game.score
            move, wrong = _ask(run, agent, board, legal)
            illegal += wrong
            if move is None:
                break
            spawn = run.spawner(board.slide(move)[0]) if run.spawner else None
            game.play(move, spawn)
            path.append(move)
            if spawn:
                path += struct.pack(
                    "=HB", spawn.row * board.cols + spawn.col, 1 + (spawn.value > board.base)
                )
            moves += 1
            reached = game.score - score >= (run.goal or 0) > 0 and _makes(run, board, game.board)
    except AgentError as error:
        raise job.failure(error, index, moves, game.board) from error.__cause__
    stopped = moves == run.max_moves and not (reached or game.over)
    top = max(game.board.exponents)
    return Ending(bytes(path), game.score, moves, top, stopped, reached, illegal)


def _makes(run: Run, before: Board, after: Board) -> bool:
    return makes(run.goal_exponent, before.exponents, after.exponents)


def _ask(run: Run, agent: Agent, board: Board, legal: tuple[Move, ...]) -> tuple[Move | None, int]:
    """The move, or None if the game is lost for want of one; and how many answers were illegal."""
    for wrong in range(ASKS[run.on_illegal]):
        try:
            return ask_move(
                agent, board, legal, run.spawner is not None and is_batched(agent)
            ), wrong
        except IllegalMoveError:
            if run.on_illegal == "stop":
                raise
    return None, ASKS[run.on_illegal]


def _compiled(run: Run, agent: Agent, play: Callable[..., bytes], index: int) -> tuple[Game, bytes]:
    """As much of a new game as compiled code can play: a game to go on from, and the moves.

    That code knows no goal. So it plays about as far as one takes, or if need be, further.
    """
    game, rules, limit = run.game(index), run.rules, run.limit
    start = np.array([game.board.exponents], np.uint8)
    if run.goal:
        small = sum(2**tile for tile in game.board.exponents if 0 < tile < run.goal_exponent)
        limit = min(max(2**run.goal_exponent - small, 0) * 6 // 13 + 50, limit)
    while True:
        begin_game(agent, rules, game.seed)
        path = play(rules, (end := start.copy())[0], game.seed, limit)
        if run.goal and run.reached(start, end)[0]:
            path, end = _up_to_goal(run, index, path, start)
            break
        if len(path) < limit or limit == run.limit:
            break
        limit = min(2 * limit, run.limit)
    score = int(any_grid.scores_between(start, end, np.array([len(path)]), rules.base)[0])
    board = from_cells(tuple(end[0].tolist()), shape_of(rules))
    return continued(Game(rules, game.seed, board), len(path), score), path


def _up_to_goal(run: Run, index: int, path: bytes, start: Array) -> tuple[bytes, Array]:
    done = 0
    for boards, gains in replayed(run, index, np.frombuffer(path, [("move", "u1")])):
        large = np.flatnonzero(gains >= float(run.goal or 0)) + 1
        for made in large[run.reached(start, boards[large])]:
            return path[: done + made], boards[made : made + 1]
        done += len(gains)
    raise AssertionError("the game has reached its goal")
