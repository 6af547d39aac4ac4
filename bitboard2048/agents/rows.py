"""Agents that take a board as a list of rows, and answer with a letter or a move's name.

Benchmarks of language models ask for strategies in this form.
"""

from collections.abc import Callable
from typing import Any

from bitboard2048._util.checks import check_callback, short_repr
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import Agent, Context, is_async, takes_context
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.errors import IllegalMoveError

_ANSWERS = dict(zip([*MOVE_NAMES, *"adws"], MOVES * 2, strict=True))


def rows_agent(strategy: Callable[..., Any]) -> Agent:
    """Return an agent that plays by `strategy`, a function of the rows of face values.

    The top row comes first, and an empty cell is 0. The function returns a move's name, or W, A, S
    or D for up, left, down or right, in either case. Like any agent, it may be async, and may
    take a `context`.

    >>> rows_agent(lambda rows: "D" if rows[0][0] else "up")(Board.parse("2 - / - -"))
    <Move.RIGHT: 1>
    """
    check_callback(strategy, "strategy")
    return _AsyncRowsAgent(strategy) if is_async(strategy) else _RowsAgent(strategy)


class _RowsAgent:
    def __init__(self, strategy: Callable[..., Any]) -> None:
        self._strategy, self.__name__ = strategy, name_of(strategy)
        self._takes_context = takes_context(strategy)

    def _ask(self, board: Board, context: Context | None) -> Any:
        keywords = {"context": context or Context()} if self._takes_context else {}
        return self._strategy(board.to_rows(), **keywords)

    def __call__(self, board: Board, context: Context | None = None) -> Any:
        return _as_move(self._ask(board, context))


class _AsyncRowsAgent(_RowsAgent):
    async def __call__(self, board: Board, context: Context | None = None) -> Move:
        return _as_move(await self._ask(board, context))


def _as_move(answer: object) -> Move:
    move = _ANSWERS.get(answer.strip().lower()) if isinstance(answer, str) else answer
    if not isinstance(move, Move):  # not even a number: programs number moves differently
        raise IllegalMoveError(
            f"the strategy returned {short_repr(answer)}, not W, A, S, D or a move's name", answer
        )
    return move
