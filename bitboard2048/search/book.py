"""The interface between the search and a book, whose moves overrule it.

A book is a named tuple with a method like `book_move`. `networks.survival.book` has `expert`'s.
"""

from typing import Any, NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array, kernel, method

_LEAD = 0.001  # the book's move is given this share less risk than the search's best


@method
def book_move(book: Any, cells: Array) -> int:  # type: ignore[empty-body]
    """Return the book's move on a row of exponents, which is legal, or else -1."""


class NoBook(NamedTuple):
    """The book of an evaluator that has none."""

    no_move: int = -1

    def book_move(self, cells: Array) -> int:
        return self.no_move


NO_BOOK = NoBook()


@kernel
def list_book_moves(book: Any, boards: Array, moves: Array) -> None:
    """Fill `moves` with `book_move` of each row of exponents."""
    for at in range(len(boards)):
        moves[at] = book_move(book, boards[at])


def put_book_moves_first(book: Any, boards: Array, values: Array) -> None:
    """Raise the value of each board's book move, if need be, to just over that of any other.

    `boards` are rows of exponents. `values` is `(n, 4)`: minus the risks, and NaN where blocked.
    """
    moves = np.empty(len(boards), np.int64)
    list_book_moves(book, boards, moves)
    if len(rows := np.flatnonzero(moves >= 0)):
        own = values[rows, moves[rows]]
        values[rows, moves[rows]] = -np.inf
        rival = np.nanmax(values[rows], axis=1)
        values[rows, moves[rows]] = np.where(rival >= own, rival * (1 - _LEAD), own)
