"""All that the search knows of the game: the replies to a new tile, on `packed` or on `cells`.

A reply is a move made after a new tile. It leads to an afterstate, which has replies in turn. Those
of every afterstate on the current line lie end to end in one set of arrays, `Replies`:

    0       1 to 4             5 ...
    board   its legal moves    the replies of one of those    the replies of one of these ...
"""

from typing import Any, NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array, Word, helper, method
from bitboard2048.search.evaluator import Terms

LEAST_RISK = 1e-30


class Replies(NamedTuple):
    key: Array  # the afterstate if it is packed, or else its hash, once `set_key` has made it
    place: Array  # where the new tile was; for the first moves, their direction
    gain: Array
    value: Array  # of the afterstate, without the gain
    weight: Array  # how much the line matters; 0 ends it here


def new_replies(count: int, dtype: Any) -> Replies:
    kinds = (np.uint64, np.uint64, dtype, dtype, np.float64)
    return Replies(*(np.zeros(count, kind) for kind in kinds))


@helper
def worth(replies: Replies, at: Word, terms: Terms) -> Word:
    """What a reply is worth to the player who makes it."""
    return replies.value[at] + replies.gain[at] * replies.gain.dtype.type(terms.gains)


@helper
def below_zero(replies: Replies, at: Word) -> Word:
    """A value that is minus a risk, made fit to divide by: no risk counts as a very small one."""
    return min(replies.value[at], replies.value.dtype.type(-LEAST_RISK))


@method
def set_board(engine: Any, replies: Replies, tiles: Array, packs: bool) -> Any:
    """Put a board at 0, if it is for this engine, and tell whether it is. From Python: `take`."""


@method
def list_moves(engine: Any, replies: Replies) -> Word:
    """List the legal moves of the board at 0. Returns where they end."""


@method
def slide_parent(engine: Any, replies: Replies, at: Word) -> Any:
    """Make each move on an afterstate as it is. A new tile then changes one line of each."""


@method
def list_replies(engine: Any, replies: Replies, parent: Any, exponent: Word, end: Word) -> Word:
    """List the replies to a tile of `exponent`, from `end` on. Returns the new end.

    `parent` is from `slide_parent`.
    """


@method
def set_key(engine: Any, replies: Replies, at: Word) -> None:
    """Fill a reply's `key`. Most replies end their lines, and never need a hash."""


@method
def count_empty(engine: Any, replies: Replies, at: Word) -> Word:
    """How many places a new tile has on an afterstate."""


@method
def show_to(engine: Any, evaluator: Any, replies: Replies, start: Word, end: Word) -> None:
    """Have an evaluator estimate some afterstates."""


@method
def sum_best(engine: Any, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """The sum of the best reply to each place of one tile, and how many places have any."""


@method
def weigh(
    engine: Any, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word
) -> None:
    """Give each reply a `weight` of 1 for each place where it is the best, or less if it is near.

    Values must be minus a risk, with no gains. A reply that is worse than the best by the share
    `margin` of its own value gets nothing for that place.
    """
