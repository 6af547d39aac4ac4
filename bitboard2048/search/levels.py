"""The compiled half of the level-by-level search, which `level_searcher` runs.

Level `k` holds the afterstates that are `k` moves from the positions searched. Each has a *root*,
the number of its position, and a *weight*, the chance of the new tiles on its likeliest line. The
replies to part of a level become the next one. Of equal replies only the first goes on, and the
others link to it:

    level k        a       b       c
                  / \\    / | \\     |
    level k + 1  d   e  (e) f  g   (g)

Once that level has its values, they are backed up, and the next part takes its place. So the levels
lie end to end in one set of `Replies`, as the lines of the depth-first search do.

Only afterstates of the same root are merged, and a root's share of a level is always cut at the
same places. So a position's values never depend on which other positions are searched with it.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids
from bitboard2048.jit.compiler import Array, helper, kernel
from bitboard2048.search import board_sets, engines, frames
from bitboard2048.search.board_sets import Leaves
from bitboard2048.search.bulk import set_root
from bitboard2048.search.cells import new_cells_engine
from bitboard2048.search.engines import Replies, new_replies
from bitboard2048.search.evaluator import Terms, padded
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import FixedDepth

FINISHED = -1

_FIRST = 8  # the first level's index among the replies; a position and its moves come before it
_MERGED = -1.0  # the weight of a reply that links to an equal one
_REPLIES_PER_PARENT = 8  # a level has room for a parent to every so many replies
_BYTES_PER_REPLY = 48 + frames.FRAME.itemsize // _REPLIES_PER_PARENT  # besides its cells

_LEVEL = np.dtype(
    [
        ("start", np.int64),  # its range among the replies
        ("end", np.int64),
        ("next", np.int64),  # the first reply that may still be expanded
        ("first_parent", np.int64),  # the range among the frames of the replies that led to it
        ("parents_end", np.int64),
        ("leaves", np.int64),  # how many replies are neither merged nor expanded
        ("has_asked", np.bool_),  # whether its leaves have been handed over
    ],
    align=True,
)
_STATE = np.dtype([(name, np.int64) for name in ("position", "depth", "deepest", "nodes")])


class LevelSearch(NamedTuple):
    """The memory of one running search."""

    engine: Any
    terms: Terms
    room: int  # for replies in one level
    replies: Replies
    boards: Array  # the engine's own, as a list of `board_sets`
    roots: Array  # [reply], in rising order within a level
    links: Array  # [reply]: the equal reply if it is merged, or its index in `leaves`
    parents: Array  # a `FRAME` for each reply that is being expanded
    levels: Array  # of `_LEVEL`
    table: Array  # scratch space for a hash table
    tiles: Array  # scratch space for a position's exponents
    leaves: Leaves
    state: Array  # one `_STATE`


def new_level_search(
    size: grids.Size, packs: bool, terms: Terms, depth: int, level_bytes: int
) -> LevelSearch:
    """Return memory for searches of up to `depth`, of packed boards if `packs`."""
    cells = size[0] * size[1]
    engine: Any = Packed(grids.new_grid(size)) if packs else new_cells_engine(size, 1)
    fitting = level_bytes // (_BYTES_PER_REPLY + (0 if packs else padded(cells)))
    room = max(fitting, engine.max_replies)
    count = depth * room + 2 * _FIRST
    if not packs:  # it has room for one line of a depth-first search, so ask for a long one
        engine = new_cells_engine(size, count // engine.max_replies + 2)
    replies = new_replies(count, np.float64)
    boards = replies.key if packs else engine.words
    return LevelSearch(
        engine=engine,
        terms=terms,
        room=room,
        replies=replies,
        boards=boards,
        roots=np.empty(count, np.uint32),
        links=np.empty(count, np.uint32),
        parents=np.empty(count // _REPLIES_PER_PARENT, frames.FRAME),
        levels=np.zeros(depth, _LEVEL),
        table=np.empty(2 * room, np.uint32),
        tiles=np.empty(cells, np.int64),
        leaves=board_sets.new_leaves(2 * room, boards.shape[1:]),
        state=np.zeros(1, _STATE),
    )


@kernel
def advance(
    search: LevelSearch,
    plan: FixedDepth,
    positions: Array,
    may_pack: bool,
    values: Array,
    skipped: Array,
    is_new: bool,
) -> tuple[int, int, int, int]:
    """Search rows of exponents, until a range of the `leaves` needs values or the search ends.

    It fills in the `(n, 4)` values, with NaN for a blocked move. A position that needs the other
    engine is marked in `skipped`. Return that range, or `FINISHED` twice, and then the greatest
    depth and the nodes so far.
    """
    state = search.state[0]
    if is_new:
        state["position"], state["depth"], state["deepest"], state["nodes"] = 0, 0, 1, 0
        board_sets.forget(search.leaves)  # a network may have learned since the last search
    while state["depth"] or state["position"] < len(positions):
        if not state["depth"]:
            _list_first_moves(search, plan, positions, may_pack, values, skipped)
        level, is_last = search.levels[state["depth"] - 1], state["depth"] == plan.depth
        if not is_last and level["next"] < level["end"]:
            _expand(search, plan, level, search.levels[state["depth"]])
        elif level["leaves"] and not level["has_asked"]:
            level["has_asked"] = True
            start, end = _add_leaves(search, plan, level, is_last)
            return start, end, state["deepest"], state["nodes"]
        else:
            _copy_values(search, plan, level, is_last)
            _back_up(search, level, values)
    return FINISHED, FINISHED, state["deepest"], state["nodes"]


@helper
def _push(search: LevelSearch, level: Any, start: int, end: int, merged: int) -> None:
    """Make a level that has just been listed the current one."""
    state = search.state[0]
    level["start"], level["next"], level["end"] = start, start, end
    level["leaves"], level["has_asked"] = end - start - merged, False
    state["depth"], state["nodes"] = state["depth"] + 1, state["nodes"] + end - start
    state["deepest"] = max(state["deepest"], state["depth"])


@helper
def _list_first_moves(
    search: LevelSearch,
    plan: FixedDepth,
    positions: Array,
    may_pack: bool,
    values: Array,
    skipped: Array,
) -> None:
    """Fill the first level from as many of the next positions as are sure to fit."""
    replies, first_root, end = search.replies, search.state[0]["position"], _FIRST
    search.state[0]["position"] = roots_end = min(first_root + search.room // 4, len(positions))
    for root in range(first_root, roots_end):
        for move in range(4):
            values[root, move] = np.nan
        any_size.copy(search.tiles, positions[root])
        skipped[root] = not set_root(search, plan, search.tiles, may_pack)
        if skipped[root]:
            continue
        for reply in range(1, int64(engines.list_moves(search.engine, replies))):
            board_sets.copy_board(search.boards, end, search.boards, reply)
            replies.place[end], replies.gain[end] = replies.place[reply], replies.gain[reply]
            search.roots[end], replies.weight[end] = root, 1
            end += 1
    _push(search, search.levels[0], _FIRST, end, 0)


@helper
def _expand(search: LevelSearch, plan: FixedDepth, level: Any, below: Any) -> None:
    """Fill `below` with the replies to as many of `level`'s next boards as are sure to fit.

    The last level keeps its duplicates, for `leaves` to merge.
    """
    is_last, max_replies = search.state[0]["depth"] + 1 == plan.depth, search.engine.max_replies
    most_parents = search.room // _REPLIES_PER_PARENT
    end, parents, merged = level["end"], 0, 0
    while level["next"] < level["end"]:
        run_end, run_parents = _next_run(search, level, plan.cutoff, search.room // max_replies)
        most_replies = run_parents * max_replies
        if end - level["end"] + most_replies > search.room or parents + run_parents > most_parents:
            break
        slots = search.table[: 0 if is_last else 2 * most_replies]
        board_sets.clear(slots)
        for reply in range(uint64(level["next"]), uint64(run_end)):
            if search.replies.weight[reply] >= plan.cutoff:
                frame, parents = search.parents[level["parents_end"] + parents], parents + 1
                frame["reply"] = reply
                frames.set_chances(search, frame, reply, plan.big_spawn)
                frames.list_groups(search, frame, reply, plan.big_spawn, uint64(end), 0)
                end = int64(frame["bounds"][2])
                merged += 0 if is_last else _merge(search, frame, slots)
        level["next"] = run_end
    if parents:
        level["leaves"] -= parents
        below["first_parent"] = level["parents_end"]
        below["parents_end"] = level["parents_end"] + parents
        _push(search, below, level["end"], end, merged)


@helper
def _next_run(search: LevelSearch, level: Any, cutoff: float, most: int) -> tuple[int, int]:
    """Return the end of a run of replies with one root, and how many of them are to be expanded."""
    reply, root, count = level["next"], search.roots[level["next"]], 0
    while reply < level["end"] and count < most and search.roots[reply] == root:
        reply, count = reply + 1, count + (search.replies.weight[reply] >= cutoff)
    return reply, count


@helper
def _merge(search: LevelSearch, frame: Any, slots: Array) -> int:
    """Give a frame's replies roots and weights. Return how many were already in the hash table."""
    weights, merged = search.replies.weight, 0
    for group in range(2):
        weight = weights[frame["reply"]] * frame["chance"][group]
        for reply in range(int64(frame["bounds"][group]), int64(frame["bounds"][group + 1])):
            first = board_sets.find_or_add(slots, search.boards, reply, search.boards, reply)
            search.roots[reply], search.links[reply] = search.roots[frame["reply"]], first
            weights[reply] = _MERGED
            weights[first] = max(weights[first], weight)
            merged += first != reply
    return merged


@helper
def _is_leaf(search: LevelSearch, plan: FixedDepth, reply: Any, is_last: bool) -> bool:
    return is_last or _MERGED < search.replies.weight[reply] < plan.cutoff


@helper
def _add_leaves(search: LevelSearch, plan: FixedDepth, level: Any, is_last: bool) -> Any:
    """Link a level's leaves to `search.leaves`, and return the range of those that are new."""
    leaves, boards, end = search.leaves, search.boards, level["end"]
    known = count = board_sets.make_room(leaves, level["leaves"])
    for start in range(level["start"], end, board_sets.STEP):
        slots = leaves.table[: board_sets.grow_table(leaves, count)]
        for reply in range(uint64(start), uint64(min(start + board_sets.STEP, end))):
            board_sets.look_ahead(slots, boards, int64(reply), end)
            if _is_leaf(search, plan, reply, is_last):
                index = board_sets.find_or_add(slots, leaves.boards, count, boards, reply)
                search.links[reply], count = index, count + (index == count)
    leaves.sizes[0]["count"] = count
    return known, count


@helper
def _copy_values(search: LevelSearch, plan: FixedDepth, level: Any, is_last: bool) -> None:
    """Give a level's leaves and merged replies the values that they link to."""
    values = search.replies.value
    for reply in range(uint64(level["start"]), uint64(level["end"])):
        if _is_leaf(search, plan, reply, is_last):
            values[reply] = search.leaves.values[search.links[reply]]
        elif search.replies.weight[reply] == _MERGED:
            values[reply] = values[search.links[reply]]


@helper
def _back_up(search: LevelSearch, level: Any, values: Array) -> None:
    """Leave a level whose replies all have values, and value its parents or its positions."""
    replies, state = search.replies, search.state[0]
    state["depth"] -= 1
    for frame in search.parents[level["first_parent"] : level["parents_end"]]:
        frames.sum_groups(search, frame, 0, 2)
        replies.value[frame["reply"]] = frames.expected_value(search, frame)
    if not state["depth"]:
        for reply in range(level["start"], level["end"]):
            value = engines.move_value(replies, reply, search.terms)
            values[search.roots[reply], replies.place[reply]] = max(value, search.terms.floor)
