"""Checking what a user's evaluation returns, and telling why it failed.

An evaluation is one of three kinds of function, each with its own option of `ExpectimaxAgent`. The
commonest failure is a function under the wrong option, so the error says which one is right.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bitboard2048._util.checks import describe_exception, short_repr
from bitboard2048.core.board import Board, Shape, from_cells, one_line
from bitboard2048.core.nibbles import Bits
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.errors import AgentError
from bitboard2048.jit.compiler import Array

MAX_VALUE = 1e300  # leaves room to add values up

# What each option's function is given.
KINDS = {
    "evaluate_board": "a Board",
    "evaluate": "a packed 4x4 board",
    "evaluate_batch": "an array of boards",
}

_SAMPLE_BITS = 0x21
_SAMPLE_COUNT = 67  # longer than a side of any grid, so that no other axis is taken for this one


class UserEvaluation(NamedTuple):
    """A user's function, the option that it was given as, and the grid and base of its boards."""

    function: Callable[..., Any]
    params: tuple[Array, ...]  # what it gets after the board, if anything
    option: str
    shape: Shape = PACKED_SHAPE

    def value_of(self, board: Board | Bits) -> float:
        """Return the value of one board, or raise an `AgentError` that names it."""
        try:
            value = self.function(board, *self.params)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise self.failure(f"raised {describe_exception(error)}", board) from error
        number = _as_number(value)
        if not abs(number) <= MAX_VALUE:
            raise self.bad_value(value, board)
        return number

    def values_of(self, boards: Array) -> Array:
        """Return one number for each of an array of boards. They may not be finite."""
        try:
            answer = self.function(boards, *self.params)
            values = np.asarray(answer)  # converting a tensor runs its library's code
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise self.failure(f"raised {describe_exception(error)} {_on_array(boards)}") from error
        if not _has_numbers(values, len(boards)):
            what = f"{values.dtype} of shape {values.shape}" if values.ndim else short_repr(answer)
            raise self.failure(f"returned {what}, not a number for each board, {_on_array(boards)}")
        return values.ravel()

    def bad_value(self, value: object, board: Board | Bits) -> AgentError:
        """Return the error for a value that is no number, or is too large."""
        is_large = math.isfinite(_as_number(value))
        why = f"past the limit of {MAX_VALUE:g}" if is_large else "not a finite number"
        return self.failure(f"returned {short_repr(value)}, {why},", board)

    def failure(self, what: str, board: Board | Bits | None = None) -> AgentError:
        """Return an error that says `what` the function did, and on which board."""
        if board is not None:
            what += f" on {one_line(board if isinstance(board, Board) else Board.from_bits(board))}"
        advice = "" if self._works_as(self.option) else f". {self.advice()}"
        return AgentError(f"the evaluation {what}{advice}")

    def advice(self) -> str:
        """Return which option a function needs, if it does not work as the one it was given as."""
        others = [option for option in KINDS if option != self.option]
        given = f"With {self.option}= it gets {KINDS[self.option]}"
        if working := [option for option in others if self._works_as(option)]:
            kinds = " or ".join(KINDS[option] for option in working)
            return f"{given}, but it is a function of {kinds}: give it as {'= or '.join(working)}="
        return f"{given}; " + "; ".join(f"with {option}=, {KINDS[option]}" for option in others)

    def _works_as(self, option: str) -> bool:
        """Return whether the function can value a simple board in the way of that option."""
        rows, cols, _ = self.shape
        cells = (1, 2, *[0] * (rows * cols))[: rows * cols]
        sample: Any = Bits(_SAMPLE_BITS)
        if option == "evaluate_board":
            sample = from_cells(cells, self.shape)
        elif option == "evaluate_batch" and (rows, cols) == (4, 4):
            sample = np.full(_SAMPLE_COUNT, _SAMPLE_BITS, np.uint64)
        elif option == "evaluate_batch":
            sample = np.array([cells] * _SAMPLE_COUNT, np.uint8).reshape(-1, rows, cols)
        try:
            with warnings.catch_warnings(action="ignore"):
                answer = self.function(sample, *self.params)
                if option == "evaluate_batch":
                    return _has_numbers(np.asarray(answer), _SAMPLE_COUNT)
                float(answer)
                return not isinstance(answer, str | bytes)
        except (Exception, SystemExit):
            return False


def _on_array(boards: Array) -> str:
    return f"on {boards.dtype} boards of shape {boards.shape}"


def _as_number(value: Any) -> float:
    """Return a value as a float, or NaN if it is no number."""
    try:
        return math.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError):
        return math.nan
    except OverflowError:
        return 2 * MAX_VALUE


def _has_numbers(values: Array, count: int) -> bool:
    """A network's last layer often gives a column, so that shape is taken too."""
    return values.dtype.kind in "biuf" and values.shape in ((count,), (count, 1))
