"""What one thread's search works with."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import Replies, new_replies
from bitboard2048.search.evaluator import Terms

MAX_DEPTH = 30
TABLE_BITS = 20

# An afterstate on the current line. Its replies come in two groups, by the size of the new tile.
_FRAME = np.dtype(
    [
        ("at", np.uint64),  # its own place among the replies
        ("next", np.uint64),  # the first of its replies that may have no value yet
        ("bounds", np.uint64, 3),  # where each group starts, and where they end
        ("chance", np.float64, 2),  # of one tile of the rarer size, and of the commoner
        ("empties", np.int64),
        ("stamp", np.int64),  # for its entry in the table
    ]
)
_STATE = np.dtype(
    [
        ("level", np.int64),  # the frame to go on from; -1 when no search is under way
        ("nodes", np.int64),
        ("depth", np.int64),  # this and the next are the results, as of the last whole pass
        ("values", np.float64, 4),  # by direction; NaN where blocked
        ("serial", np.int64),  # the number of the search
        ("slice_end", np.int64),  # the count of nodes at which to pause
        ("deepest", np.int64),
        ("passes", np.int64, 5),  # for `ByEffort`: how far each first move has been searched
    ]
)


class Search(NamedTuple):
    engine: Any
    evaluator: Any
    terms: Terms
    replies: Replies
    stack: Array
    table: Array
    state: Array


def new_search(engine: Any, evaluator: Any, terms: Terms, dtype: Any, depth: int) -> Search:
    # A `stamp` is the number of the search, then how far the afterstate was searched. So no entry
    # serves a later search, and no answer depends on an earlier one.
    entry = np.dtype([("key", np.uint64), ("value", dtype), ("stamp", np.uint32)], align=True)
    replies = new_replies((depth + 1) * engine.most_replies, dtype)
    stack, table = np.zeros(MAX_DEPTH, _FRAME), np.zeros(1 << TABLE_BITS, entry)
    state = np.zeros(1, _STATE)
    state["level"] = -1
    return Search(engine, evaluator, terms, replies, stack, table, state)


@helper
def slot(table_size: int, key: Word) -> Word:
    return (key * uint64(GAMMA) >> 32) * uint64(table_size) >> 32
