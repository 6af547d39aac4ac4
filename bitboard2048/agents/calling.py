"""Calling an agent safely: its answers are checked, and what it raises becomes an `AgentError`."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.checks import describe_exception, short_repr
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.side_by_side import as_batch
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move, as_move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, Bitboard2048Error, IllegalMoveError
from bitboard2048.jit.compiler import Array
from bitboard2048.tables import CAP

Agent = Callable[..., Any]  # from a `Board`, and perhaps a `context`, to a move or its awaitable


class Context(NamedTuple):
    """What an agent that has a parameter `context` is told of its game.

    `game` is the game's index in the run. `seed` is the one that `start_game` gets, which tells
    nothing of the coming tiles. `refused` is the agent's last answer in this position, if that was
    illegal.
    """

    game: int = 0
    seed: int = 0
    moves: int = 0
    score: int = 0
    refused: Any = None


def takes_context(agent: Agent) -> bool:
    """Return whether an agent has a parameter `context` after the board, and no option fills it."""
    if isinstance(agent, partial) and "context" in agent.keywords:
        return False
    try:
        return "context" in list(inspect.signature(agent).parameters)[1:]
    except (TypeError, ValueError):  # it is compiled, or has only `play_batch`
        return False


def is_async(agent: Agent) -> bool:
    """Return whether an agent is an `async def` function, or an object whose `__call__` is."""
    function = agent.func if isinstance(agent, partial) else agent
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def is_batched(agent: object) -> bool:
    """Return whether an agent has `play_batch`, which answers for many boards in one call."""
    return callable(getattr(agent, "play_batch", None))


def call_agent(function: Callable[..., Any], *arguments: object, who: str = "the agent") -> Any:
    """Return `function(*arguments)`, where the function may be a user's, and may be async.

    Anything it raises but Ctrl-C becomes an `AgentError` that names `who`. That includes
    `SystemExit`, which would otherwise end the program as if it had succeeded.
    """
    try:
        answer = function(*arguments)
        if hasattr(answer, "__await__"):
            from bitboard2048._util.event_loop import wait_for  # asyncio is slow to import

            return wait_for(answer)
        return answer
    except (AgentError, KeyboardInterrupt):
        raise
    except BaseException as error:
        is_ours = abilities(getattr(function, "__self__", function)).built_in
        if is_ours and isinstance(error, Bitboard2048Error):
            raise  # a built-in agent's own errors are about its input
        raise agent_error(error, who) from error


def agent_error(error: BaseException, who: str = "the agent") -> AgentError:
    """Return the error to raise in place of one from a user's code."""
    return AgentError(f"{who} raised {describe_exception(error)}")


def begin_game(agent: Agent, rules: Rules, game_seed: int) -> None:
    """Call the agent's `start_game`, if it has one, with a seed that does not reveal the tiles."""
    if hasattr(agent, "start_game"):
        call_agent(agent.start_game, rules, rng.agent_seed(game_seed))


def ask_move(
    agent: Agent, board: Board, legal: tuple[Move, ...], context: Context | None = None
) -> Move:
    """Return the agent's move, or raise `IllegalMoveError` if its answer is not one of `legal`.

    It is asked through `play_batch` if it cannot be called. The default context is a new game's.
    """
    if not callable(agent):
        return legal_move(ask_about_boards(agent, [board])[0], legal)
    if takes_context(agent):
        agent = partial(agent, context=context or Context())
    return legal_move(call_agent(agent, board), legal)


def legal_move(answer: object, legal: tuple[Move, ...]) -> Move:
    """Return the move that an answer stands for, or raise `IllegalMoveError`."""
    move = move_or_none(answer)
    if move is None or move not in legal:
        raise illegal_answer(answer)
    return move


def move_or_none(answer: object) -> Move | None:
    """Return the move that an agent's answer stands for, or None if it is no move."""
    try:
        return as_move(answer)
    except Bitboard2048Error:
        return None


def illegal_answer(answer: object) -> IllegalMoveError:
    """Return the error for an answer that is a blocked move, or no move at all."""
    move = move_or_none(answer)
    if move is not None:
        return IllegalMoveError(f"the agent returned {MOVE_NAMES[move]}, which is blocked", answer)
    plain = answer.item() if isinstance(answer, np.generic) else answer
    message = f"the agent returned {short_repr(plain)}, not a Move, its name or 0 to 3"
    if isinstance(plain, float | int) and abs(plain) > len(MOVES):
        message += ". A function that rates boards goes in expectimax, as its evaluate_board"
    return IllegalMoveError(message, answer)


def ask_about_boards(agent: Agent, boards: list[Board]) -> Array:
    """Return `ask_batch` of some boards of one size."""
    for board in boards:
        if max(board.exponents) > 255:
            raise AgentError(f"play_batch takes exponents up to 255, and not {one_line(board)}")
    cells = np.array([board.exponents for board in boards], np.uint8)
    legal = np.array([[move in board.legal_moves() for move in MOVES] for board in boards])
    return ask_batch(agent, cells, legal, boards[0].rows, boards[0].cols)


def ask_batch(agent: Any, cells: Array, legal: Array, rows: int, cols: int) -> Array:
    """Return the unchecked answer of `play_batch` for each board, as integers or as objects.

    `cells` has a row of exponents for each board. On 4x4 the agent gets them packed. Boards with a
    tile past 32768 cannot be packed, so they come in a second call, as exponents.
    """
    if (rows, cols) != (4, 4) or cells.max() <= CAP:
        return _call_play_batch(agent, as_batch(cells, rows, cols), legal)
    answers, fits = np.empty(len(cells), object), cells.max(axis=1) <= CAP
    if fits.any():
        answers[fits] = _call_play_batch(agent, as_batch(cells[fits], 4, 4), legal[fits])
    try:
        answers[~fits] = _call_play_batch(agent, cells[~fits].reshape(-1, 4, 4), legal[~fits])
    except AgentError as error:
        raise AgentError(
            f"{error}. A board with a tile past 32768 cannot be packed, so play_batch got such "
            "boards as uint8 exponents of shape (n, 4, 4)"
        ) from error.__cause__
    return answers


def _call_play_batch(agent: Any, boards: Array, legal: Array) -> Array:
    answer = call_agent(agent.play_batch, boards, legal)
    if answer is None:
        return np.full(len(boards), None)
    answers: Array = call_agent(_as_array, answer, who="reading the answer of play_batch")
    if answers.shape != (len(boards),):
        raise AgentError(
            f"the moves of play_batch must have shape ({len(boards)},), not {answers.shape}"
        )
    return answers


def _as_array(answer: Any) -> Array:
    """Converting a tensor runs its library's code, which may raise."""
    answers = np.asarray(answer)
    if answers.dtype.kind not in "iu":  # or [0, "x"] would become two strings
        answers = np.asarray(answer, object)
    return answers if answers.ndim else answers[None]


def ask_values(agent: Agent, board: Board) -> dict[Move, float]:
    """Return the finite values that an agent gives to legal moves, or {} if it has no `values`."""
    if not hasattr(agent, "values"):
        return {}
    values = call_agent(_as_values, call_agent(agent.values, board))  # it may be a generator
    legal = board.legal_moves()
    return {move: value for move, value in values.items() if move in legal and math.isfinite(value)}


def _as_values(answer: Any) -> dict[Move, float]:
    try:
        pairs = answer.items() if isinstance(answer, Mapping) else zip(MOVES, answer, strict=True)
        return {as_move(move): float(value) for move, value in pairs if value is not None}
    except (TypeError, ValueError, OverflowError):
        raise AgentError(
            f"the agent's values() returned {short_repr(answer)}, "
            "not four numbers or a mapping from Move to number"
        ) from None
