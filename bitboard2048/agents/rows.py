"""A strategy as benchmarks of language models write it: rows in, and a letter or a word out."""

from collections.abc import Callable
from typing import Any

from bitboard2048._util.checks import check_callback, shown
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import Agent
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.errors import IllegalMoveError

_ANSWERS = dict(zip([*MOVE_NAMES, *"adws"], MOVES * 2, strict=True))


def rows_agent(strategy: Callable[[list[list[int]]], Any]) -> Agent:
    """An agent from a function of rows of face values, top first, with 0 for an empty cell.

    It returns a move's name, or W, A, S or D for up, left, down or right, in either case.

    >>> rows_agent(lambda rows: "D" if rows[0][0] else "up")(Board.parse("2 - / - -"))
    <Move.RIGHT: 1>
    """
    check_callback(strategy, "strategy")
    return _RowsAgent(strategy)


class _RowsAgent:
    def __init__(self, strategy: Callable[[list[list[int]]], Any]) -> None:
        self._strategy, self.__name__ = strategy, name_of(strategy)

    def __call__(self, board: Board) -> Move:
        answer = self._strategy(board.to_rows())
        move = _ANSWERS.get(answer.strip().lower()) if isinstance(answer, str) else answer
        if not isinstance(move, Move):  # such programs number the moves in many ways
            raise IllegalMoveError(
                f"the strategy returned {shown(answer)}, not W, A, S, D or a move's name"
            )
        return move
