"""Many searches without a return to Python: a batch of packed boards, or the moves of a game.

Each function works for one slice, and is called again to go on.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.rng import START_DRAWS
from bitboard2048.search.expectimax import SLICE, advance
from bitboard2048.search.memory import Search
from bitboard2048.search.plans import Plan
from bitboard2048.search.shrink import shrunk_bits

GAME = np.dtype(
    [("board", np.uint64), ("seed", np.uint64), ("moves", np.int64), ("score", np.int64)]
)


@helper
def _take(search: Search, plan: Plan, bits: Word, cells: Array) -> bool:
    """Unless a search is under way, set the board. False if its search needs more than 64 bits."""
    if search.state[0]["level"] < 0:
        search.replies.key[0] = shrunk_bits(bits, search.terms.shrink, plan.depth, cells)
    return bool(search.replies.key[0] != 0 or bits == 0)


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
    search: Search, plan: Plan, boards: Array, at: int, out: Array, left_out: Array, cells: Array
) -> int:
    """Fill `out` with the values of `boards` from `at`, or mark them in `left_out`.

    Returns where to go on from.
    """
    state, nodes = search.state[0], int64(SLICE)
    while at < len(boards) and nodes > 0:
        if _take(search, plan, boards[at], cells):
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
def play_moves(search: Search, plan: Plan, games: Array, path: Array, cells: Array) -> bool:
    """Play the best moves in `games[0]`, and note them in `path`. Returns whether to call again.

    It ends when no move is legal, when `path` is full, or when the tiles outgrow 64 bits.
    """
    game: Any = games[0]
    threshold, nodes = stream.big_threshold(plan.big_spawn), int64(SLICE)
    while nodes > 0:
        board = game["board"]
        if game["moves"] == len(path) or engine.overflows(board):
            return False
        if not _take(search, plan, board, cells):
            return False
        nodes = advance(search, plan, nodes)
        if search.state[0]["level"] >= 0:
            break
        best = best_move(search)
        if best < 0:
            return False
        drawn = stream.draw(game["seed"], uint64(game["moves"] + START_DRAWS))
        game["board"] = engine.add_tile(engine.move(board, best), drawn, threshold)
        game["score"] += engine.gain(board, best)
        path[game["moves"]] = best
        game["moves"] += 1
    return True
