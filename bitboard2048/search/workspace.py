"""The memory that one running search works in: its stack, its state and its transposition table."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import Replies, new_replies
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.frames import FRAME
from bitboard2048.search.relay import Relay, new_relays

MAX_DEPTH = 30
TABLE_BITS = 20

_STATE = np.dtype(
    [
        ("level", np.int64),  # the frame to go on from; -1 when no search is under way
        ("nodes", np.int64),
        ("depth", np.int64),  # as of the last whole pass
        ("values", np.float64, 4),  # as of the last whole pass: by direction, NaN where blocked
        ("serial", np.int64),  # the number of the search
        ("slice_end", np.int64),  # the count of nodes at which to pause
        ("deepest", np.int64),  # the longest line so far
        ("passes", np.int64, 5),  # for `ByEffort`: how often each first move has been deepened
    ]
)


class Search(NamedTuple):
    """All that compiled code needs for a search, apart from the plan."""

    engine: Any
    estimator: Any
    terms: Terms
    replies: Replies
    stack: Array  # a `FRAME` for each afterstate on the current line
    table: Array  # the transposition table
    state: Array  # one `_STATE`
    relay: Relay


def new_search(engine: Any, estimator: Any, terms: Terms, dtype: Any, depth: int) -> Search:
    """Return the memory for searches of up to `depth`, whose values are of `dtype`."""
    # A `stamp` is `serial << 8 | how far the afterstate was searched`. So no entry serves a later
    # search, and no answer depends on an earlier one.
    entry = np.dtype([("key", np.uint64), ("value", dtype), ("stamp", np.uint32)], align=True)
    replies = new_replies((depth + 1) * engine.max_replies, dtype)
    stack, table = np.zeros(MAX_DEPTH, FRAME), np.zeros(1 << TABLE_BITS, entry)
    state = np.zeros(1, _STATE)
    state["level"] = -1
    return Search(engine, estimator, terms, replies, stack, table, state, *new_relays(1))


@helper
def slot(table_size: int, key: Word) -> Word:
    """Return a key's index in a hash table of `table_size` entries."""
    return (key * uint64(GAMMA) >> 32) * uint64(table_size) >> 32
