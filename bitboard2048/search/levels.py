"""The inner loops of the level-by-level search, which `level_searcher` runs.

Level `k` holds the afterstates that are `k` moves from the positions searched. Each has a *root*,
the number of its position, and a *weight*, the chance of the new tiles on its likeliest line.
`expand` lists the replies to part of a level, and the distinct ones become the next level:

    level k        a       b       c
    edges         / \\    / | \\     |       one for each reply
    level k + 1  d    e      f     g

Once that level has its values, `back_up` follows the same edges the other way.

Only afterstates of the same root are merged, and a root's share of a level is always cut at the
same places. So a position's values never depend on which other positions are searched with it.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids
from bitboard2048.jit.compiler import Array, helper, kernel
from bitboard2048.search import engines
from bitboard2048.search.board_sets import clear, copy_board, find_or_add
from bitboard2048.search.bulk import set_root
from bitboard2048.search.cells import new_cells_engine
from bitboard2048.search.engines import Replies, new_replies
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.expectimax import expected_value, list_all_replies
from bitboard2048.search.packed import Packed
from bitboard2048.search.plans import FixedDepth
from bitboard2048.search.workspace import FRAME

# A reply's `place` and `gain`, as in `Replies`, and its afterstate's index in the level.
_EDGE = np.dtype([("place", np.uint64), ("gain", np.float64), ("board", np.uint32)])


class Mover(NamedTuple):
    """An engine, with room for one afterstate at index 0 and for its replies."""

    engine: Any
    terms: Terms
    replies: Replies
    boards: Array  # the engine's own, as a list of `board_sets`
    tiles: Array  # scratch space for a position's exponents


class Level(NamedTuple):
    """Part of a level, and the edges that lead to it."""

    boards: Array
    roots: Array  # in rising order
    weights: Array
    values: Array
    edges: Array  # of `_EDGE`
    parents: Array  # a `FRAME` for each expanded board of the level above; `reply` is its index


def new_mover(size: grids.Size, packs: bool, terms: Terms) -> Mover:
    """Return a mover of packed boards if `packs`, and otherwise of a byte for each cell."""
    engine: Any = Packed(grids.new_grid(size)) if packs else new_cells_engine(size, 2)
    replies = new_replies(engine.max_replies + 8, np.float64)
    boards = replies.key if packs else engine.words
    return Mover(engine, terms, replies, boards, np.empty(size[0] * size[1], np.int64))


def new_level(mover: Mover, room: int) -> Level:
    """Return a level for `room` edges, which is at least the engine's `max_replies`."""
    return Level(
        boards=np.empty((room, *mover.boards.shape[1:]), np.uint64),
        roots=np.empty(room, np.uint32),
        weights=np.empty(room),
        values=np.empty(room),
        edges=np.empty(room, _EDGE),
        parents=np.empty(room // 8, FRAME),
    )


@kernel
def list_first_moves(
    mover: Mover, plan: FixedDepth, positions: Array, may_pack: bool, first: Level, skipped: Array
) -> int:
    """Fill the first level from rows of exponents, and return how many boards it has.

    A position that needs the other engine is marked in `skipped`.
    """
    replies, count = mover.replies, 0
    for root in range(len(positions)):
        any_size.copy(mover.tiles, positions[root])
        skipped[root] = not set_root(mover, plan, mover.tiles, may_pack)
        if skipped[root]:
            continue
        for reply in range(1, int64(engines.list_moves(mover.engine, replies))):
            copy_board(first.boards, count, mover.boards, reply)
            first.roots[count], first.weights[count] = root, 1
            edge = first.edges[count]
            edge["place"], edge["gain"] = replies.place[reply], replies.gain[reply]
            count += 1
    return count


@kernel
def value_first_moves(first: Level, count: int, gains: bool, floor: float, values: Array) -> None:
    """Write the value of each legal first move into `values[root, direction]`."""
    for board in range(count):
        edge = first.edges[board]
        value = first.values[board] + edge["gain"] * gains
        values[first.roots[board], edge["place"]] = max(value, floor)


@kernel
def expand(
    mover: Mover, plan: FixedDepth, level: Level, start: int, end: int, below: Level, table: Array
) -> tuple[int, int, int, int]:
    """Fill `below` with the replies to as many of `level`'s boards `start:end` as are sure to fit.

    A board whose weight is under the cutoff is left out. `table` is scratch space for a hash table.
    The last level is given an empty one, and keeps its duplicates for `Leaves` to merge.
    Return where to go on from, and how many parents, edges and boards `below` has.
    """
    room, max_replies = len(below.edges), mover.engine.max_replies
    parents = edges = boards = 0
    while start < end:
        run_end, run_parents = _next_run(level, start, end, plan.cutoff, room // max_replies)
        most_edges = run_parents * max_replies
        if edges + most_edges > room or parents + run_parents > len(below.parents):
            break
        slots = table[: 2 * most_edges]
        clear(slots)
        for board in range(start, run_end):
            if level.weights[board] >= plan.cutoff:
                parent = below.parents[parents]
                parent["reply"], parents = board, parents + 1
                copy_board(mover.boards, 0, level.boards, board)
                list_all_replies(mover, plan.big_spawn, uint64(0), parent, uint64(1))
                edges, boards = _add_replies(mover, level, parent, below, slots, edges, boards)
        start = run_end
    return start, parents, edges, boards


@helper
def _next_run(level: Level, start: int, end: int, cutoff: float, most: int) -> tuple[int, int]:
    """Return the end of a run of boards with one root, and how many of them are to be expanded."""
    board, count = start, 0
    while board < end and count < most and level.roots[board] == level.roots[start]:
        board, count = board + 1, count + (level.weights[board] >= cutoff)
    return board, count


@helper
def _add_replies(
    mover: Mover, level: Level, parent: Any, below: Level, slots: Array, edges: int, boards: int
) -> tuple[int, int]:
    """Add the mover's replies to `below`, and return its new numbers of edges and boards."""
    replies, root = mover.replies, level.roots[parent["reply"]]
    for group in range(2):
        weight = level.weights[parent["reply"]] * parent["chance"][group]
        for reply in range(parent["bounds"][group], parent["bounds"][group + 1]):
            board = boards
            below.roots[uint64(board)], below.weights[uint64(board)] = root, weight
            if len(slots):
                board = find_or_add(slots, below.boards, boards, mover.boards, reply)
                below.weights[uint64(board)] = max(below.weights[uint64(board)], weight)
            else:
                copy_board(below.boards, board, mover.boards, reply)
            boards += board == boards
            edge, edges = below.edges[uint64(edges)], edges + 1
            edge["place"], edge["gain"] = replies.place[reply], replies.gain[reply]
            edge["board"] = board
    return edges, boards


@kernel
def back_up(mover: Mover, below: Level, parents: int, values: Array) -> None:
    """Fill in the `values` of the boards that `expand` took, from those of the level below."""
    replies, next_edge = mover.replies, uint64(0)
    for parent in below.parents[:parents]:
        for reply in range(parent["bounds"][0], parent["bounds"][2]):
            edge, next_edge = below.edges[next_edge], next_edge + uint64(1)
            replies.place[reply], replies.gain[reply] = edge["place"], edge["gain"]
            replies.value[reply] = below.values[edge["board"]]
        values[parent["reply"]] = expected_value(mover, parent)
