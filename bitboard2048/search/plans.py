"""Plans: which lines a search follows, and how far.

A search makes one or more passes over the tree. In each, the plan gives every reply either an
estimated value and a weight of 0, which ends its line, or a weight with which to search it.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64

from bitboard2048.jit.compiler import Word, helper, method
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.search import engines
from bitboard2048.search.workspace import TABLE_BITS, Search, slot

_MAX_PASSES = 24
# With so few empty cells the next tiles may end the game, which an estimate sometimes misses.
_CRAMPED_EMPTIES, _CRAMPED_DEPTH = 2, 3


@method
def first_pass(plan: Any, search: Search) -> None:
    """Give each first move a value or a weight."""


@method
def another_pass(plan: Any, search: Search) -> Any:
    """After a pass, give weights to the first moves that deserve another. Return whether any do."""


@method
def leaf_groups(plan: Any, search: Search, frame: Any, last: bool) -> Any:
    """Return how many of a frame's groups are sure to hold only leaves, before they are listed."""


@method
def choose_lines(plan: Any, search: Search, frame: Any, last: bool) -> None:
    """Give each of a frame's replies a value or a weight. `last` is True at the greatest depth."""


@method
def reach(plan: Any, weight: float, depth_left: int) -> Any:
    """Return how far a reply is searched, from 0 to 255, for the transposition table."""


class FixedDepth(NamedTuple):
    """One pass, in which every line goes to `depth` unless it is less likely than `cutoff`.

    A reply's weight is the chance of all the new tiles that led to it.
    """

    depth: int
    cutoff: float
    big_spawn: float
    table_size: int

    def first_pass(self, search: Search) -> None:
        root = search.stack[0]
        for reply in range(1, 5):
            search.replies.weight[reply] = 1
        if self.depth == 1:
            _estimate(search, uint64(1), root["bounds"][2])
            root["next"] = root["bounds"][2]

    def another_pass(self, search: Search) -> bool:
        return False

    def leaf_groups(self, search: Search, frame: Any, last: bool) -> Any:
        weight = search.replies.weight[frame["reply"]]
        if last or weight * frame["chance"][1] < self.cutoff:
            return 2
        return int64(weight * frame["chance"][0] < self.cutoff)

    def choose_lines(self, search: Search, frame: Any, last: bool) -> None:
        replies, weight = search.replies, search.replies.weight[frame["reply"]]
        start, middle, end = frame["bounds"][0], frame["bounds"][1], frame["bounds"][2]
        leaves_end = frame["bounds"][frame["leaf_groups"]]
        for reply in range(leaves_end, end):
            replies.weight[reply] = weight * frame["chance"][uint64(reply >= middle)]
            _prefetch_entry(self, search, reply)
        _estimate(search, start, leaves_end)
        frame["next"] = leaves_end

    def reach(self, weight: float, depth_left: int) -> int:
        return depth_left


class ByEffort(NamedTuple):
    """Iterative deepening that works only where it can change the choice of move.

    Values must be minus a risk, as `Searcher` checks. The first pass only estimates the moves. Each
    later one goes a move deeper for the first moves that are still rivals, which are those with

        effort * best risk > nodes so far * (1 + (1 - best risk / own risk) / close) ** 8

    So the search ends when the work done outweighs what is at stake. Below the first move, a line
    goes on only through replies that are the best or near it, and only if it is likely enough.
    """

    depth: int  # only a limit
    effort: float  # nodes for each unit of risk, when two moves are level
    big_spawn: float
    table_size: int
    least_depth: int = 1  # every first move is deepened to here, rival or not
    # `tools/tune_effort.py` finds the next three, for the least regret at equal work.
    one_move: float = 32.0  # a line that is this much less likely is searched one move less deeply
    margin: float = 0.12  # a reply with this share more risk than the best is not followed
    close: float = 0.6  # sets how fast a first move stops being a rival as it falls behind
    cutoff: float = 1.0  # lines end at this weight

    def first_pass(self, search: Search) -> None:
        root = search.stack[0]
        _estimate(search, uint64(1), root["bounds"][2])
        root["next"] = root["bounds"][2]
        for reply in range(1, 5):
            search.state[0]["passes"][reply] = 0

    def another_pass(self, search: Search) -> bool:
        replies, state, root = search.replies, search.state[0], search.stack[0]
        end, passes = int64(root["bounds"][2]), state["passes"]
        if end == 1:  # a dead board, which no pass would deepen
            return False
        best, most_passes, rivals = 1, 0, 0
        for reply in range(1, end):
            best = reply if replies.value[reply] > replies.value[best] else best
            most_passes = max(most_passes, passes[reply])
        is_cramped = engines.count_empty(search.engine, replies, best) <= _CRAMPED_EMPTIES
        too_shallow = most_passes + 1 < max(self.least_depth, _CRAMPED_DEPTH * is_cramped)
        best_risk = -float64(engines.nonzero_value(replies, best))
        for reply in range(1, end):
            behind = 1 + best_risk / engines.nonzero_value(replies, reply)
            # The error of a value grows with the risk, and so does the worth of another look.
            is_rival = self.effort * best_risk > state["nodes"] * (1 + behind / self.close) ** 8
            replies.weight[reply] = is_rival or too_shallow
            rivals += is_rival
        if passes[best] < most_passes:  # it has just become the best, and must catch up
            for reply in range(1, end):
                replies.weight[reply] = reply == best
        elif (rivals > 1 or too_shallow) and most_passes < min(_MAX_PASSES, self.depth - 1):
            most_passes += 1
        else:
            return False
        for reply in range(1, end):
            passes[reply] = most_passes if replies.weight[reply] else passes[reply]
            replies.weight[reply] *= self.one_move**most_passes
        root["next"] = 1
        return True

    def leaf_groups(self, search: Search, frame: Any, last: bool) -> Any:
        return 0

    def choose_lines(self, search: Search, frame: Any, last: bool) -> None:
        replies = search.replies
        _estimate(search, frame["bounds"][0], frame["bounds"][2])
        if last or replies.weight[frame["reply"]] <= self.cutoff * self.one_move:
            frame["next"] = frame["bounds"][2]  # every line ends here
            return
        frame["next"] = frame["bounds"][0]
        for group in range(2):
            start, end = frame["bounds"][group], frame["bounds"][group + 1]
            engines.weigh_near_best(search.engine, replies, start, end, search.terms, self.margin)
            cell_weight = replies.weight[frame["reply"]] * frame["chance"][group] / self.one_move
            for reply in range(start, end):
                weight = replies.weight[reply] * cell_weight
                replies.weight[reply] = weight if weight >= self.cutoff else 0
                _prefetch_entry(self, search, reply)

    def reach(self, weight: float, depth_left: int) -> Any:
        log2 = (np.float64(weight).view(np.int64) >> 52) - 1023  # the float's own exponent
        return min(max(log2 + 128, 0), 255)


Plan = FixedDepth | ByEffort


def table_size(depth: int) -> int:
    """Return how many entries of the transposition table to use: few enough to stay in cache."""
    return 1 << min(2 * depth + 7, TABLE_BITS)


@helper
def _estimate(search: Search, start: Word, end: Word) -> None:
    engines.estimate_replies(search.engine, search.estimator, search.replies, start, end)


@helper
def _prefetch_entry(plan: Any, search: Search, reply: Word) -> None:
    """Give a reply that may be searched its key, and start loading its entry of the table."""
    engines.set_key(search.engine, search.replies, reply)
    prefetch(search.table, slot(plan.table_size, search.replies.key[reply]))
