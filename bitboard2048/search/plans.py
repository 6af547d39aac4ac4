"""How far to follow each line. A plan gives every reply a value, or a weight to search it with."""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64

from bitboard2048.jit.compiler import Word, helper, method
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.search import engines
from bitboard2048.search.workspace import TABLE_BITS, Search, slot

_MAX_PASSES = 24


@method
def first_pass(plan: Any, search: Search) -> None:
    """Prepare the first moves."""


@method
def another_pass(plan: Any, search: Search) -> Any:
    """Once they all have values, prepare any that deserve more. Returns whether some do."""


@method
def choose_lines(plan: Any, search: Search, frame: Any, last: bool) -> None:
    """Prepare a frame's replies. If they are the `last` that the depth allows, none goes on."""


@method
def reach(plan: Any, weight: float, left: int) -> Any:
    """From 0 to 255: how far a reply with this weight, and this much depth left, is searched."""


class FixedDepth(NamedTuple):
    """Every line goes to `depth`, unless its new tiles are less likely than `cutoff`."""

    depth: int
    cutoff: float
    big_spawn: float
    table_size: int

    def first_pass(self, search: Search) -> None:
        root = search.stack[0]
        for at in range(1, 5):
            search.replies.weight[at] = 1
        if self.depth == 1:
            _estimate(search, uint64(1), root["bounds"][2])
            root["next"] = root["bounds"][2]

    def another_pass(self, search: Search) -> bool:
        return False

    def choose_lines(self, search: Search, frame: Any, last: bool) -> None:
        replies, weight = search.replies, search.replies.weight[frame["at"]]
        start, middle, end = frame["bounds"][0], frame["bounds"][1], frame["bounds"][2]
        leaves = middle if weight * frame["chance"][0] < self.cutoff else start
        leaves = end if last or weight * frame["chance"][1] < self.cutoff else leaves
        for at in range(leaves, end):
            replies.weight[at] = weight * frame["chance"][uint64(at >= middle)]
            _ask_table(self, search, at)
        _estimate(search, start, leaves)
        frame["next"] = leaves

    def reach(self, weight: float, left: int) -> int:
        return left


class ByEffort(NamedTuple):
    """Work goes where it can change the choice. Values must be minus a risk, as `Searcher` checks.

    A line goes on only through moves that are the best or near it. Each pass goes a move deeper, on
    all but the least likely lines, and only for the first moves that are still rivals. It ends when
    the work done outweighs what is at stake. `depth` is only a limit.
    """

    depth: int
    effort: float  # nodes for each unit of risk, when two moves are level
    big_spawn: float
    table_size: int
    # `tools/tune_effort.py` finds these three, for the least regret at equal work.
    one_move: float = 32.0  # a line that is this much less likely is searched one move less deeply
    margin: float = 0.12  # a reply with this share more risk than the best is not followed
    close: float = 0.6  # sets how fast a first move stops being a rival as it falls behind
    cutoff: float = 1.0  # lines end at this weight

    def first_pass(self, search: Search) -> None:
        root = search.stack[0]
        _estimate(search, uint64(1), root["bounds"][2])
        root["next"] = root["bounds"][2]
        for at in range(1, 5):
            search.state[0]["passes"][at] = 0

    def another_pass(self, search: Search) -> bool:
        replies, state, root = search.replies, search.state[0], search.stack[0]
        end, passes = int64(root["bounds"][2]), state["passes"]
        most, rivals, leader = 0, 0, 1
        for at in range(1, end):
            leader = at if replies.value[at] > replies.value[leader] else leader
        for at in range(1, end):
            least = -float64(engines.below_zero(replies, leader))
            behind = 1 + least / engines.below_zero(replies, at)  # as a share of its own risk
            # The error of a value grows with the risk, and so does the worth of another look.
            rival = self.effort * least > state["nodes"] * (1 + behind / self.close) ** 8
            replies.weight[at], rivals, most = rival, rivals + rival, max(most, passes[at])
        if passes[leader] < most:  # it has come to the fore, and must catch up to be believed
            for at in range(1, end):
                replies.weight[at] = at == leader
        elif rivals > 1 and most < min(_MAX_PASSES, self.depth - 1):
            most += 1
        else:
            return False
        for at in range(1, end):
            passes[at] = most if replies.weight[at] else passes[at]
            replies.weight[at] *= self.one_move**most
        root["next"] = 1
        return True

    def choose_lines(self, search: Search, frame: Any, last: bool) -> None:
        replies = search.replies
        _estimate(search, frame["bounds"][0], frame["bounds"][2])
        last = (
            last or replies.weight[frame["at"]] <= self.cutoff * self.one_move
        )  # all would be cut
        frame["next"] = frame["bounds"][2 if last else 0]
        for size in range(0 if last else 2):
            start, end = frame["bounds"][size], frame["bounds"][size + 1]
            engines.weigh(search.engine, replies, start, end, search.terms, self.margin)
            share = replies.weight[frame["at"]] * frame["chance"][size] / self.one_move
            for at in range(start, end):
                weight = replies.weight[at] * share
                replies.weight[at] = weight if weight >= self.cutoff else 0
                _ask_table(self, search, at)

    def reach(self, weight: float, left: int) -> Any:
        exponent = (np.float64(weight).view(np.int64) >> 52) - 1023  # a quick, exact logarithm
        return min(max(exponent + 128, 0), 255)


Plan = FixedDepth | ByEffort


def table_size(depth: int) -> int:
    """A shallow search keeps to a corner of the table, which stays in the cache."""
    return 1 << min(2 * depth + 7, TABLE_BITS)


@helper
def _estimate(search: Search, start: Word, end: Word) -> None:
    engines.show_to(search.engine, search.evaluator, search.replies, start, end)


@helper
def _ask_table(plan: Any, search: Search, at: Word) -> None:
    """Start loading the entry of a reply that may be searched."""
    engines.set_key(search.engine, search.replies, at)
    prefetch(search.table, slot(plan.table_size, search.replies.key[at]))
