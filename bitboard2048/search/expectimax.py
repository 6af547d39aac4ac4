"""Compiled expectimax, on any engine, with any evaluator and to any plan.

The value of an afterstate is the mean, over new tiles, of the best reply's value; `Terms` has the
formula. Where the plan ends a line, the evaluator's estimate is used instead.

The search keeps its own stack in place of recursion, so it can pause every few milliseconds and be
resumed. That is how it heeds Ctrl-C and a time budget while its result never depends on the clock.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit.compiler import Word, helper, kernel
from bitboard2048.search import engines, frames, plans, relay
from bitboard2048.search.evaluator import sum_last_ply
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
            state["nodes"] += _expand(search, plan, child, frame["bounds"][2], depth_left == 1)
            state["level"], state["deepest"] = level + 1, max(state["deepest"], level + 2)
        elif level == 0:
            return True
        else:  # all its replies have values, so go back up with the frame's own
            frames.sum_groups(search, frame, frame["leaf_groups"], 2)
            key, value = replies.key[frame["reply"]], frames.expected_value(search, frame)
            entry = table[slot(plan.table_size, key)]
            entry["key"], entry["value"], entry["stamp"] = key, value, frame["stamp"]
            replies.value[frame["reply"]] = value
            state["level"] = level - 1


@helper
def _expand(search: Search, plan: Plan, frame: Any, start: Word, last: bool) -> Word:
    """Sum a frame's groups of leaves, list its other replies from `start` on, and count all."""
    frames.set_chances(search, frame, frame["reply"], plan.big_spawn)
    leaf_groups = frame["leaf_groups"] = plans.leaf_groups(plan, search, frame, last)
    leaves = relay.take_leaves(search.relay, frame) if leaf_groups else -1
    fours_come_first = 0 < plan.big_spawn <= 0.5
    if leaves < 0 and leaf_groups == 2 and fours_come_first:
        leaves = sum_last_ply(search.estimator, search.replies.key[frame["reply"]], frame)
    is_summed = leaves >= 0  # by another thread, or by the estimator's own quicker way
    if is_summed and leaf_groups == 2:
        frame["next"] = frame["bounds"][2] = start
        return leaves
    frames.list_groups(search, frame, frame["reply"], plan.big_spawn, start, int64(is_summed))
    plans.choose_lines(plan, search, frame, last)
    if not is_summed:
        frames.sum_groups(search, frame, 0, leaf_groups)
        relay.give_leaves(search.relay, frame)
    return max(leaves, 0) + int64(frame["bounds"][2] - start)
