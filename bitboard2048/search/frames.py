"""One afterstate of a search, as a `FRAME`: listing its replies, and backing up their values."""

from typing import Any

import numpy as np

from bitboard2048.jit.compiler import Word, helper
from bitboard2048.search import engines

# The replies come in two groups: those to the rarer size of new tile, and then those to the
# commoner. The rarer come first since their lines end first.
FRAME = np.dtype(
    [
        ("reply", np.uint64),  # its own index among the replies
        ("next", np.uint64),  # the first of its replies that may have no value yet
        ("bounds", np.uint64, 3),  # where each group starts, and where the second ends
        ("chance", np.float64, 2),  # for each group, the chance of its tile in one given cell
        ("total", np.float64, 2),  # for each group, the sum of the best reply's value in each cell
        ("live", np.int64, 2),  # for each group, how many cells have a reply
        ("empties", np.int64),
        ("leaf_groups", np.int64),  # how many of the groups hold nothing but leaves
        ("stamp", np.int64),  # for its entry in the transposition table
    ]
)


@helper
def set_chances(search: Any, frame: Any, reply: Word, big_spawn: float) -> None:
    """Describe the new tiles that can follow the afterstate `reply`."""
    empties = frame["empties"] = engines.count_empty(search.engine, search.replies, reply)
    for group in range(2):
        tile_chance = big_spawn if _is_big(group, big_spawn) else 1 - big_spawn
        frame["chance"][group] = tile_chance / empties


@helper
def _is_big(group: int, big_spawn: float) -> bool:
    return group == (big_spawn > 0.5)


@helper
def list_groups(
    search: Any, frame: Any, reply: Word, big_spawn: float, start: Word, skipped: int
) -> None:
    """List the replies to the afterstate `reply` from index `start` on, less `skipped` groups."""
    end = frame["bounds"][0] = start
    parent = engines.slide_parent(search.engine, search.replies, reply)
    for group in range(2):
        if group >= skipped and frame["chance"][group]:
            exponent = 1 + _is_big(group, big_spawn)
            end = engines.list_replies(search.engine, search.replies, parent, exponent, end)
        frame["bounds"][group + 1] = end


@helper
def sum_groups(search: Any, frame: Any, first: int, end: int) -> None:
    """Fill in `total` and `live` for a range of groups, whose replies all have values."""
    for group in range(first, end):
        start, stop = frame["bounds"][group], frame["bounds"][group + 1]
        sums = engines.sum_best(search.engine, search.replies, start, stop, search.terms)
        frame["total"][group], frame["live"][group] = sums


@helper
def expected_value(search: Any, frame: Any) -> Word:
    """Return the value of a frame whose groups are both summed."""
    terms, value = search.terms, 0.0
    for group in range(2):
        total, dead_cells = frame["total"][group], frame["empties"] - frame["live"][group]
        value += frame["chance"][group] * (terms.discount * total + terms.dead * dead_cells)
    return search.replies.value.dtype.type(value)
