"""The interface between the search and whatever values its leaves."""

from typing import Any, NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array, Word, method
from bitboard2048.search.units import Unit

MAX_BOARDS = 72  # the most packed boards in one call of `estimate`; a multiple of 8
ROW_STEP = 32  # a row of exponents is made of vectors of so many bytes


class Terms(NamedTuple):
    """How an evaluator's estimates add up along a line of play."""

    gains: bool = True  # whether the points of each move count
    dead: float = 0.0  # the value of a position with no move
    floor: float = 0.0  # no move is worth less
    discount: float = 1.0  # what is left of a value one move earlier
    shrink: int = 2**62  # larger exponents step down before a search; see `shrink`


class Evaluator:
    """Values afterstates: boards after the slide, before the new tile.

    The search reads it through an estimator: a named tuple, whose class has a method like
    `estimate` below. Each thread gets its own, so that may hold scratch space.
    """

    size = (4, 4)  # the grid that it is for
    takes_packed = True
    is_cheap = False  # whether a call would cost so large a share that it gets a search of its own
    is_costly = False  # whether threads gain by sharing out its estimates, which must be float32
    unit = Unit.HEURISTIC
    terms = Terms()
    dtype: type[np.floating[Any]] = np.float32
    offset = 0.0  # added to the values that a search reports

    def for_packed(self) -> Any:
        """The estimator whose `boards` are uint64. It may read on to a multiple of 8 of them."""
        raise NotImplementedError

    def for_cells(self) -> Any:
        """The estimator whose `boards` are `padded` rows of exponents.

        It is for what 64 bits cannot hold. With None, each leaf is shrunk until they can.
        """

    def explain(self, estimator: Any) -> BaseException:
        """What to raise, after this estimator's `estimate` has raised `EstimateError`."""
        raise NotImplementedError


def padded(cells: int) -> int:
    """The length of a row of exponents: whole vectors, with zeros after the last cell."""
    return -(-cells // ROW_STEP) * ROW_STEP


class EstimateError(Exception):
    """Stops a search. Compiled code can attach no details; `Evaluator.explain` has them."""


@method
def estimate(estimator: Any, boards: Array, count: Word, values: Array) -> None:
    """Fill the first `count` of `values`, for as many `boards`."""
