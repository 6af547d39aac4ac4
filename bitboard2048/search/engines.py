"""Move generation for the search: the interface that `packed` and `cells` implement.

A reply is a move made after a new tile. It leads to an afterstate, which has replies in turn. The
replies of every afterstate on the current line lie end to end in one set of arrays, `Replies`:

    0       1 to 4             5 ...
    board   its legal moves    the replies of one of those    the replies of one of these ...

Besides the methods declared here, an engine has `max_replies`, the most that one afterstate can
have, and `load(replies, tiles)`, by which Python puts a board at index 0.
"""

from typing import Any, NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array, Word, helper, method
from bitboard2048.search.evaluator import Terms

LEAST_RISK = 1e-30


class Replies(NamedTuple):
    """Parallel arrays, with one entry for each reply."""

    key: Array  # the afterstate if it is packed, or else its hash once `set_key` has made it
    place: Array  # the cells where the new tile may have been; for a first move, its direction
    gain: Array  # the move's points
    value: Array  # of the afterstate, without the gain
    weight: Array  # how much the line matters; 0 ends it here


def new_replies(count: int, dtype: Any) -> Replies:
    """Return room for `count` replies, with gains and values of `dtype`."""
    field_types = (np.uint64, np.uint64, dtype, dtype, np.float64)
    return Replies(*(np.zeros(count, field_type) for field_type in field_types))


@helper
def move_value(replies: Replies, reply: Word, terms: Terms) -> Word:
    """Return what a reply is worth: its afterstate's value, and its points if they count."""
    return replies.value[reply] + replies.gain[reply] * replies.gain.dtype.type(terms.gains)


@helper
def nonzero_value(replies: Replies, reply: Word) -> Word:
    """Return a value that is minus a risk, kept below 0 so that it can be divided by."""
    return min(replies.value[reply], replies.value.dtype.type(-LEAST_RISK))


@method
def set_board(engine: Any, replies: Replies, tiles: Array, packs: bool) -> Any:
    """Put exponents at index 0. Return whether this engine is right for a board that `packs`."""


@method
def list_moves(engine: Any, replies: Replies) -> Word:
    """List the legal moves of the board at index 0. Return the index after the last."""


@method
def slide_parent(engine: Any, replies: Replies, reply: Word) -> Any:
    """Make each move on an afterstate with no new tile, and return what `list_replies` needs.

    A new tile changes only one line of each of these boards, so the rest is not slid again.
    """


@method
def list_replies(engine: Any, replies: Replies, parent: Any, exponent: Word, end: Word) -> Word:
    """List the replies to a new tile of `exponent`, from index `end` on. Return the new end.

    `parent` is what `slide_parent` returned.
    """


@method
def set_key(engine: Any, replies: Replies, reply: Word) -> None:
    """Fill in a reply's `key`. Most replies end their lines, and never need a hash."""


@method
def count_empty(engine: Any, replies: Replies, reply: Word) -> Word:
    """Return the number of empty cells in a reply's afterstate."""


@method
def estimate_replies(engine: Any, estimator: Any, replies: Replies, start: Word, end: Word) -> None:
    """Fill in the `value` of a range of replies with the estimator's."""


@method
def sum_best(engine: Any, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """Return the sum of the best reply's value in each cell, and how many cells have a reply.

    The range holds the replies to one size of new tile.
    """


@method
def weigh_near_best(
    engine: Any, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word
) -> None:
    """Give each reply a `weight`: 1 for each cell where it is the best, and less where it is near.

    Values must be minus a risk, with no gains. A cell adds

        max(0, 1 - (1 - best risk / own risk) / margin)
    """
