"""Many searches without a return to Python: a batch of boards, or the moves of a game.

Each kernel does one slice of work, and is called again to go on.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.rng import START_DRAWS
from bitboard2048.search import engines
from bitboard2048.search.book import book_move
from bitboard2048.search.expectimax import SLICE_NODES, advance
from bitboard2048.search.plans import Plan
from bitboard2048.search.shrink import shrink
from bitboard2048.search.workspace import Search

PAUSED, ENDED, OTHER_ENGINE = range(3)  # why `play_moves` returns


class GameInPlay(NamedTuple):
    """A game that `play_moves` is playing."""

    cells: Array  # the board's real exponents
    cols: int
    seed: Word
    limit: int  # on its moves
    may_pack: bool  # whether the evaluator takes packed boards
    book: Any
    points: Array
    tiles: Array  # scratch space for the shrunk board
    new_moves: Array  # the moves of the latest slice


@helper
def set_root(search: Any, plan: Plan, tiles: Array, may_pack: bool) -> Any:
    """Shrink a board and make it the root. Return False if it needs the other engine."""
    packs = shrink(tiles, search.terms.shrink, plan.depth) and may_pack
    return engines.set_board(search.engine, search.replies, tiles, packs)


@helper
def best_move(search: Search) -> int:
    """Return the first move with the highest value in the last search, or -1 if none is legal."""
    best, best_value = -1, -np.inf
    for move in range(4):
        value = search.state[0]["values"][move]
        if value > best_value:
            best, best_value = move, value
    return best


@kernel
def value_boards(
    search: Search,
    plan: Plan,
    boards: Array,
    may_pack: bool,
    index: int,
    values: Array,
    skipped: Array,
    tiles: Array,
) -> int:
    """Fill in the `values` of rows of exponents from `index` on. Return where to go on from.

    A board that needs the other engine is marked in `skipped`. `tiles` is scratch space.
    """
    state, nodes = search.state[0], int64(SLICE_NODES)
    while index < len(boards) and nodes > 0:
        any_size.copy(tiles, boards[index])
        if state["level"] >= 0 or set_root(search, plan, tiles, may_pack):
            nodes = advance(search, plan, nodes)
            if state["level"] >= 0:
                break
            for move in range(4):
                values[index, move] = state["values"][move]
        else:
            skipped[index] = True
        index, nodes = index + 1, nodes - 1
    return index


@kernel
def play_moves(search: Search, plan: Plan, game: GameInPlay, moves_before: int) -> tuple[int, int]:
    """Play the best moves of a game. Return how many were played, and why play stopped."""
    threshold, nodes, count = stream.big_threshold(plan.big_spawn), int64(SLICE_NODES), 0
    while nodes > 0 and count < len(game.new_moves):
        if moves_before + count == game.limit:
            return count, ENDED
        any_size.copy(game.tiles, game.cells)
        best = book_move(game.book, game.tiles)
        if best < 0:
            is_new = search.state[0]["level"] < 0
            if is_new and not set_root(search, plan, game.tiles, game.may_pack):
                return count, OTHER_ENGINE
            nodes = advance(search, plan, nodes)
            if search.state[0]["level"] >= 0:
                break
            best = best_move(search)
        if best < 0:
            return count, ENDED
        any_size.slide(game.cells, game.cols, best, game.points)
        any_size.add_tile(
            game.cells, stream.draw(game.seed, moves_before + count + START_DRAWS), threshold
        )
        game.new_moves[count] = best
        count += 1
    return count, PAUSED
