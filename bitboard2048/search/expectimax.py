"""Compiled expectimax, on any engine, with any evaluator and to any plan.

The value of an afterstate is the mean, over new tiles, of the best reply's value. Where the plan
ends a line, the evaluator's estimate stands in.

The recursion keeps its own stack, so a search can stop after a millisecond and be resumed. That is
how it heeds Ctrl-C and a time budget without its result depending on the clock.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit.compiler import Word, helper, kernel
from bitboard2048.search import engines, plans
from bitboard2048.search.plans import Plan
from bitboard2048.search.workspace import Search, slot

SLICE = 30_000  # nodes between chances to hear Ctrl-C


@helper
def _open(search: Search, big_spawn: float, frame: Any, start: Word) -> None:
    """List a frame's replies from `start`: the rarer tile's first, as they are cut off first."""
    empties = frame["empties"] = engines.count_empty(search.engine, search.replies, frame["at"])
    end = frame["bounds"][0] = start
    shared = engines.slide_parent(search.engine, search.replies, frame["at"])
    for commoner in range(2):
        big = commoner == (big_spawn > 0.5)
        chance = (big_spawn if big else 1 - big_spawn) / empties
        if chance:
            end = engines.list_replies(search.engine, search.replies, shared, 1 + big, end)
        frame["chance"][commoner], frame["bounds"][commoner + 1] = chance, end


@helper
def _close(search: Search, frame: Any) -> Word:
    """The value of a frame whose replies all have theirs."""
    replies, terms, value = search.replies, search.terms, 0.0
    for size in range(2):
        start, end = frame["bounds"][size], frame["bounds"][size + 1]
        total, alive = engines.sum_best(search.engine, replies, start, end, terms)
        dead = frame["empties"] - alive
        value += frame["chance"][size] * (terms.discount * total + terms.dead * dead)
    return replies.value.dtype.type(value)


@helper
def _finish_pass(search: Search, plan: Plan) -> bool:
    """Search on until the first moves have their values, or else until the slice is over."""
    replies, stack, table, state = search.replies, search.stack, search.table, search.state[0]
    while True:
        level = state["level"]
        frame = stack[level]
        at = frame["next"]
        if at < frame["bounds"][2]:
            if state["nodes"] >= state["slice_end"]:
                return False
            frame["next"], left = at + uint64(1), plan.depth - level - 1
            if not replies.weight[at]:
                continue
            stamp = state["serial"] << 8 | plans.reach(plan, replies.weight[at], left)
            entry = table[slot(plan.table_size, replies.key[at])]
            # With a cut-off the value is an estimate anyway, and a deeper one serves as well.
            serves = entry["stamp"] >= stamp if plan.cutoff else entry["stamp"] == stamp
            if entry["key"] == replies.key[at] and serves:
                replies.value[at] = entry["value"]
                continue
            child = stack[level + 1]
            child["at"], child["stamp"] = at, stamp
            _open(search, plan.big_spawn, child, frame["bounds"][2])
            plans.choose_lines(plan, search, child, left == 1)
            state["nodes"] += int64(child["bounds"][2] - frame["bounds"][2])
            state["level"], state["deepest"] = level + 1, max(state["deepest"], level + 2)
        elif level == 0:
            return True
        else:
            key, value = replies.key[frame["at"]], _close(search, frame)
            entry = table[slot(plan.table_size, key)]
            entry["key"], entry["value"], entry["stamp"] = key, value, frame["stamp"]
            replies.value[frame["at"]] = value
            state["level"] = level - 1


@helper
def _begin(search: Search) -> None:
    state, root = search.state[0], search.stack[0]
    state["serial"] += 1
    if state["serial"] >> 24:
        state["serial"] = 1
        for at in range(len(search.table)):
            search.table[at]["stamp"] = 0
    root["next"], root["bounds"][2] = 1, engines.list_moves(search.engine, search.replies)
    state["level"], state["nodes"], state["deepest"] = 0, int64(root["bounds"][2]) - 1, 1


@kernel
def advance(search: Search, plan: Plan, nodes: int) -> int:
    """Search the board at the head of the replies, or go on with it, for about so many `nodes`.

    Returns how many are left over. The search is finished once its level is -1 again.
    """
    replies, state = search.replies, search.state[0]
    state["slice_end"] = nodes + (state["nodes"] if state["level"] >= 0 else 0)
    if state["level"] < 0:
        _begin(search)
        plans.first_pass(plan, search)
    while _finish_pass(search, plan):
        state["depth"] = state["deepest"]
        for move in range(4):
            state["values"][move] = np.nan
        for at in range(1, int64(search.stack[0]["bounds"][2])):
            value = engines.worth(replies, at, search.terms)
            state["values"][replies.place[at]] = max(value, search.terms.floor)
        if not plans.another_pass(plan, search):
            state["level"] = -1
            break
    left: int = state["slice_end"] - state["nodes"]
    return left
