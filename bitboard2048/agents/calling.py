"""Calling any agent safely: its answers are checked, and its errors become `AgentError`s."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.checks import describe_exception, shown
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.arguments import as_directions
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move, as_move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import (
    AgentError,
    Bitboard2048Error,
    IllegalMoveError,
)
from bitboard2048.jit.compiler import Array

Agent = Callable[[Board], int]


def is_batched(agent: object) -> bool:
    return callable(getattr(agent, "play_batch", None))


def call_agent(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except (AgentError, KeyboardInterrupt):  # the first is from a search, or about a program
        raise
    except Bitboard2048Error as error:
        if abilities(getattr(function, "__self__", function)).built_in:
            raise  # it is about what the agent was given
        raise AgentError(f"the agent raised {describe_exception(error)}") from error
    except BaseException as error:
        raise AgentError(f"the agent raised {describe_exception(error)}") from error


def begin_game(agent: Agent, rules: Rules, game_seed: int) -> None:
    """Tell an agent that a game begins, if it wants to know."""
    if hasattr(agent, "start_game"):
        call_agent(agent.start_game, rules, rng.agent_seed(game_seed))


def ask_move(agent: Agent, board: Board, legal: tuple[Move, ...], batched: bool = False) -> Move:
    """The agent's move, which is one of `legal`, or an `AgentError`."""
    batched = batched or not callable(agent)
    answer = _batch_of_one(agent, board, legal) if batched else call_agent(agent, board)
    try:
        move = as_move(answer)
    except Bitboard2048Error:
        raise IllegalMoveError(
            f"the agent returned {shown(answer)}, not a Move or 0 to 3"
        ) from None
    if move not in legal:
        raise blocked(move)
    return move


def blocked(move: int) -> IllegalMoveError:
    return IllegalMoveError(f"the agent returned {MOVE_NAMES[move]}, which is blocked")


def ask_batch(agent: Any, boards: Array, legal: Array, forgiving: bool = False) -> Array:
    """A batched agent's moves, as uint8, or an `AgentError`. They may be blocked.

    If `forgiving`, an integer that is no move becomes 4.
    """
    answer = call_agent(agent.play_batch, boards, legal)
    try:
        moves = np.asarray(answer)
    except Exception as error:  # a tensor's own code runs
        raise AgentError(f"play_batch returned no array of moves: {error}") from None
    if forgiving and moves.dtype.kind in "iu" and moves.shape == (len(boards),):
        return np.where((moves < 0) | (moves > 3), 4, moves).astype(np.uint8)
    try:
        return as_directions(np.atleast_1d(moves), len(boards), "the moves of play_batch")
    except Bitboard2048Error as error:
        raise AgentError(str(error)) from None


def _batch_of_one(agent: object, board: Board, legal: tuple[Move, ...]) -> int:
    cells = np.minimum([board.exponents], 255).astype(np.uint8)
    flags = np.array([[move in legal for move in MOVES]])
    return int(ask_batch(agent, as_shown(cells, board.rows, board.cols), flags, True)[0])


def ask_values(agent: Agent, board: Board) -> dict[Move, float]:
    """The finite values that an agent gives to legal moves; none if it has no `values`."""
    if not hasattr(agent, "values"):
        return {}
    answer = call_agent(agent.values, board)
    try:
        pairs = answer.items() if isinstance(answer, Mapping) else zip(MOVES, answer, strict=True)
        values = {as_move(move): float(value) for move, value in pairs if value is not None}
    except (TypeError, ValueError, OverflowError):
        raise AgentError(
            f"the agent's values() returned {shown(answer)}, "
            "not four numbers or a mapping from Move to number"
        ) from None
    legal = board.legal_moves()
    return {move: value for move, value in values.items() if move in legal and math.isfinite(value)}
