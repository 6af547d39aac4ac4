"""Compiled expectimax, on any engine, with any evaluator and to any plan.

The value of an afterstate is the mean, over new tiles, of the best reply's value; `Terms` has the
formula. Where the plan ends a line, the evaluator's estimate is used instead.

The search keeps its own stack in place of recursion, so it can pause after a millisecond and be
resumed. That is how it heeds Ctrl-C and a time budget while its result never depends on the clock.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit.compiler import Word, helper, kernel
from bitboard2048.search import engines, plans
from bitboard2048.search.plans import Plan
from bitboard2048.search.workspace import Search, slot

SLICE_NODES = 30_000  # the work between returns to Python, which can then hear Ctrl-C


@kernel
def advance(search: Search, plan: Plan, nodes: int) -> int:
    """Start or resume the search of the board at index 0 of the replies, for about `nodes` nodes.

    Return how many of those are left over. The search is finished once its level is -1 again.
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
        for reply in range(1, int64(search.stack[0]["bounds"][2])):
            value = engines.move_value(replies, reply, search.terms)
            state["values"][replies.place[reply]] = max(value, search.terms.floor)
        if not plans.another_pass(plan, search):
            state["level"] = -1
            break
    nodes_left: int = state["slice_end"] - state["nodes"]
    return nodes_left


@helper
def _begin(search: Search) -> None:
    """Give the search a new serial number, and list the first moves."""
    state, root = search.state[0], search.stack[0]
    state["serial"] += 1
    if state["serial"] >> 24:  # a stamp has no room for more, so start again with an empty table
        state["serial"] = 1
        for index in range(len(search.table)):
            search.table[index]["stamp"] = 0
    root["next"], root["bounds"][2] = 1, engines.list_moves(search.engine, search.replies)
    state["level"], state["nodes"], state["deepest"] = 0, int64(root["bounds"][2]) - 1, 1


@helper
def _finish_pass(search: Search, plan: Plan) -> bool:
    """Search on, depth first. Return True when all first moves have values, or False to pause."""
    replies, stack, table, state = search.replies, search.stack, search.table, search.state[0]
    while True:
        level = state["level"]
        frame = stack[level]
        reply = frame["next"]
        if reply < frame["bounds"][2]:  # go down into the next reply, if it needs a search
            if state["nodes"] >= state["slice_end"]:
                return False
            frame["next"], depth_left = reply + uint64(1), plan.depth - level - 1
            if not replies.weight[reply]:
                continue
            stamp = state["serial"] << 8 | plans.reach(plan, replies.weight[reply], depth_left)
            entry = table[slot(plan.table_size, replies.key[reply])]
            # With a cutoff the value is an estimate anyway, and a deeper one serves as well.
            usable = entry["stamp"] >= stamp if plan.cutoff else entry["stamp"] == stamp
            if entry["key"] == replies.key[reply] and usable:
                replies.value[reply] = entry["value"]
                continue
            child = stack[level + 1]
            child["reply"], child["stamp"] = reply, stamp
            list_all_replies(search, plan.big_spawn, reply, child, frame["bounds"][2])
            plans.choose_lines(plan, search, child, depth_left == 1)
            state["nodes"] += int64(child["bounds"][2] - frame["bounds"][2])
            state["level"], state["deepest"] = level + 1, max(state["deepest"], level + 2)
        elif level == 0:
            return True
        else:  # all its replies have values, so go back up with the frame's own
            key, value = replies.key[frame["reply"]], expected_value(search, frame)
            entry = table[slot(plan.table_size, key)]
            entry["key"], entry["value"], entry["stamp"] = key, value, frame["stamp"]
            replies.value[frame["reply"]] = value
            state["level"] = level - 1


@helper
def list_all_replies(search: Any, big_spawn: float, reply: Word, frame: Any, start: Word) -> None:
    """List the replies to the afterstate `reply` from `start` on, and describe them in `frame`.

    The rarer tile's come first, as they are cut first.
    """
    empties = frame["empties"] = engines.count_empty(search.engine, search.replies, reply)
    end = frame["bounds"][0] = start
    parent = engines.slide_parent(search.engine, search.replies, reply)
    for group in range(2):
        is_big = group == (big_spawn > 0.5)
        chance = (big_spawn if is_big else 1 - big_spawn) / empties
        if chance:
            end = engines.list_replies(search.engine, search.replies, parent, 1 + is_big, end)
        frame["chance"][group], frame["bounds"][group + 1] = chance, end


@helper
def expected_value(search: Any, frame: Any) -> Word:
    """Return the value of a frame whose replies all have theirs."""
    replies, terms, value = search.replies, search.terms, 0.0
    for group in range(2):
        start, end = frame["bounds"][group], frame["bounds"][group + 1]
        total, live_cells = engines.sum_best(search.engine, replies, start, end, terms)
        dead_cells = frame["empties"] - live_cells
        value += frame["chance"][group] * (terms.discount * total + terms.dead * dead_cells)
    return replies.value.dtype.type(value)
