"""Many searches without a return to Python: a batch of packed boards, or the moves of a game.

Each function works for one slice, and is called again to go on.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.rng import START_DRAWS
from bitboard2048.search import engines
from bitboard2048.search.expectimax import SLICE, advance
from bitboard2048.search.plans import Plan
from bitboard2048.search.shrink import shrink
from bitboard2048.search.workspace import Search

PAUSED, ENDED, OTHER_ENGINE = range(3)  # why `play_moves` returns


class Play(NamedTuple):
    """A game, with its real tiles."""

    cells: Array
    cols: int
    seed: Word
    limit: int
    may_pack: bool
    points: Array
    tiles: Array  # scratch
    path: Array  # the moves of the latest slice


@helper
def _set_board(search: Search, plan: Plan, tiles: Array, may_pack: bool) -> Any:
    """False if the board is for the other engine."""
    packs = shrink(tiles, search.terms.shrink, plan.depth) and may_pack
    return engines.set_board(search.engine, search.replies, tiles, packs)


@helper
def best_move(search: Search) -> int:
    """The first move with the highest value in the last search; -1 if none is legal."""
    best, best_value = -1, -np.inf
    for move in range(4):
        value = search.state[0]["values"][move]
        best, best_value = (move, value) if value > best_value else (best, best_value)
    return best


@kernel
def value_boards(
    search: Search, plan: Plan, boards: Array, at: int, out: Array, left_out: Array, tiles: Array
) -> int:
    """Fill `out` with the values of 4x4 `boards` from `at`, or mark them in `left_out`.

    Returns where to go on from.
    """
    state, nodes = search.state[0], int64(SLICE)
    while at < len(boards) and nodes > 0:
        for cell in range(16):
            tiles[cell] = boards[at] >> 4 * cell & uint64(15)
        if state["level"] >= 0 or _set_board(search, plan, tiles, True):
            nodes = advance(search, plan, nodes)
            if state["level"] >= 0:
                break
            for move in range(4):
                out[at, move] = state["values"][move]
        else:
            left_out[at] = True
        at, nodes = at + 1, nodes - 1
    return at


@kernel
def play_moves(search: Search, plan: Plan, play: Play, moves: int) -> tuple[int, int]:
    """Play the best moves in a game that has had some `moves`. Returns how many more, and why."""
    threshold, nodes, made = stream.big_threshold(plan.big_spawn), int64(SLICE), 0
    while nodes > 0 and made < len(play.path):
        if moves + made == play.limit:
            return made, ENDED
        any_size.copy(play.tiles, play.cells)
        if search.state[0]["level"] < 0 and not _set_board(search, plan, play.tiles, play.may_pack):
            return made, OTHER_ENGINE
        nodes = advance(search, plan, nodes)
        if search.state[0]["level"] >= 0:
            break
        best = best_move(search)
        if best < 0:
            return made, ENDED
        any_size.slide(play.cells, play.cols, best, play.points)
        any_size.add_tile(play.cells, stream.draw(play.seed, moves + made + START_DRAWS), threshold)
        play.path[made] = best
        made += 1
    return made, PAUSED
