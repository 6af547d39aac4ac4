"""The interface between the search and whatever values its leaves."""

from typing import Any, NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array, Word, method
from bitboard2048.search.book import NO_BOOK
from bitboard2048.search.units import Unit

MAX_BOARDS = 72  # the most packed boards in one call of `estimate`; a multiple of 8
ROW_STEP = 32  # a row of exponents is made of vectors of this many bytes


class Terms(NamedTuple):
    """The constants of the formula by which values are backed up along a line of play:

    value(move)       = max(floor, value(afterstate) + its points, if `gains`)
    value(afterstate) = mean over new tiles of (discount * value(best move), or `dead` if none)
    """

    gains: bool = True
    dead: float = 0.0
    floor: float = 0.0
    discount: float = 1.0
    shrink: int = 2**62  # larger exponents step down before a search; see the module `shrink`


class Evaluator:
    """Values afterstates: boards after the slide, before the new tile.

    Compiled code cannot call this object, so it makes an estimator: a named tuple whose class has a
    method like `estimate` below. Each thread gets its own, which may therefore hold scratch space.
    """

    size = (4, 4)  # the grid that it is for
    unit = Unit.HEURISTIC
    terms = Terms()
    dtype: type[np.floating[Any]] = np.float32
    offset = 0.0  # added to the values that a search reports
    takes_packed = True  # whether it has `for_packed`
    # So cheap that a call through a pointer would show, so a search is compiled for it alone.
    is_cheap = False
    # So costly that threads gain by sharing out the estimates, which must be float32.
    is_costly = False
    slices_at_once = 1  # in the search of one board; more if its nodes are very quick
    # Moves to play in place of the search's, in the usual game. Its values must be minus a risk.
    book: Any = NO_BOOK

    def for_packed(self) -> Any:
        """Return an estimator of uint64 boards. It may read on to a multiple of 8 boards."""
        raise NotImplementedError

    def for_cells(self) -> Any:
        """Return an estimator of `padded` rows of exponents, for boards that 64 bits cannot hold.

        If it returns None, each such board is shrunk and packed instead.
        """

    def explain(self, estimator: Any) -> BaseException:
        """Return the error to raise, after this estimator has raised `EstimateError`."""
        raise NotImplementedError


class EstimateError(Exception):
    """Stops a search. Compiled code can attach no details, so `Evaluator.explain` gives them."""


@method
def estimate(estimator: Any, boards: Array, count: Word, values: Array) -> None:
    """Write the values of the first `count` of `boards` into `values`."""


@method
def sum_last_ply(estimator: Any, board: Word, frame: Any) -> int:
    """Sum the frame of a packed board whose replies are all leaves, and return how many there are.

    Its first group is that of the 4s. An estimator with no quicker way leaves this method out.
    """
    return -1


def padded(cells: int) -> int:
    """Return the length of a row of exponents: whole vectors, with zeros after the last cell."""
    return (cells + ROW_STEP - 1) // ROW_STEP * ROW_STEP
