"""Plays random games on any grid, 64 side by side in `grid_lanes`.

Moves and new tiles are chosen by the functions of `lanes`, in its array `rows`.
"""

from threading import Event
from typing import NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.batch import grid_lanes, lanes
from bitboard2048.batch.lanes import AGENT_STATE, BLOCK, EMPTIES, LEGAL, MOVE, TILE_STATE
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import START_DRAWS

_FEWEST_GAMES = 8  # with fewer, playing one at a time is faster
_SLICE = 1 << 19  # cells moved in each lane between checks for Ctrl-C
_IDLE = -1


class _Workspace(NamedTuple):
    cells: Array
    line: Array  # scratch space for the cells of the line that is sliding
    rows: Array
    states: Array
    games: Array  # [lane]: the number of its game, or _IDLE
    began: Array  # [lane]: the step at which its game began


class _Games(NamedTuple):
    boards: Array
    cols: int
    seeds: Array
    moves: Array
    threshold: Word
    limit: int


def play_most(
    boards: Array, cols: int, seeds: Array, moves: Array, threshold: Word, limit: int, stop: Event
) -> None:
    """Play random games from `boards`, in place, until only a few are left or `stop` is set.

    A game stops after `limit` moves. `moves` must hold zeros, and gets how many each has played.
    """
    if len(boards) < _FEWEST_GAMES:
        return
    space = _Workspace(
        cells=aligned_zeros(boards.shape[1] * BLOCK, np.uint8),
        line=aligned_zeros(boards.shape[1] * BLOCK, np.uint8),
        rows=lanes.new_lanes(),
        states=aligned_zeros(2 * lanes.LANES, np.uint64),
        games=np.full(BLOCK, _IDLE),
        began=np.zeros(BLOCK, np.int64),
    )
    games, next_game, step = _Games(boards, cols, seeds, moves, threshold, limit), 0, 0
    while next_game >= 0 and not stop.is_set():
        next_game, step = _play_slice(space, games, next_game, step)


@helper
def _play_move(space: _Workspace, size: int, cols: int, threshold: Word) -> None:
    """Play one random move in every lane, and add its tile."""
    cells, rows = space.cells, space.rows
    lanes.choose_moves(rows, space.states, BLOCK)
    grid_lanes.move(cells, space.line, size, cols, vectors.load(rows, MOVE, BLOCK))
    vectors.store(rows, EMPTIES, grid_lanes.count_empty(cells, size))
    lanes.choose_tiles(rows, space.states, BLOCK, threshold)
    lanes.add_tiles(rows, BLOCK, cells, size, BLOCK)
    vectors.store(rows, LEGAL, grid_lanes.legal_mask(cells, size, cols))


@helper
def _unload(space: _Workspace, lane: int, games: _Games, step: int) -> None:
    """Write a lane's board and count of moves back to its game, and leave the lane idle."""
    game = space.games[lane]
    if game != _IDLE:
        games.moves[game] = step - space.began[lane]
        for cell in range(games.boards.shape[1]):
            games.boards[game, cell] = space.cells[cell * BLOCK + lane]
    space.games[lane] = _IDLE


@helper
def _load(space: _Workspace, lane: int, games: _Games, game: int, step: int) -> None:
    """Put a game in an idle lane, unless it has no move to play."""
    board, seed = games.boards[game], games.seeds[game]
    legal = any_size.legal_mask(board, games.cols)
    if not legal or games.limit <= 0:
        return
    for cell in range(len(board)):
        space.cells[cell * BLOCK + lane] = board[cell]
    space.rows[LEGAL + lane] = legal
    space.states[AGENT_STATE + lane] = stream.agent_seed(seed)
    space.states[TILE_STATE + lane] = stream.state_after(seed, START_DRAWS)
    space.games[lane], space.began[lane] = game, step


@kernel
def _play_slice(space: _Workspace, games: _Games, next_game: int, first: int) -> tuple[int, int]:
    """Play on from the step `first`. Returns the next game to load (-1 when done) and next step."""
    size = games.boards.shape[1]
    busy = uint64(0)  # a bit for each lane that has a game
    oldest = first - games.limit  # when the longest game began; this value forces a first refill
    for step in range(first, first + _SLICE // size):
        can_move = vectors.nonzero_lanes(vectors.load(space.rows, LEGAL, BLOCK))
        if busy & ~can_move or step - oldest >= games.limit:
            oldest, busy = step, uint64(0)
            for lane in range(BLOCK):
                if not space.rows[LEGAL + lane] or step - space.began[lane] >= games.limit:
                    _unload(space, lane, games, step)
                    while next_game < len(games.boards) and space.games[lane] == _IDLE:
                        _load(space, lane, games, next_game, step)
                        next_game += 1
                if space.games[lane] != _IDLE:
                    oldest = min(oldest, space.began[lane])
                    busy |= uint64(1) << uint64(lane)
            if popcount(busy) < _FEWEST_GAMES:
                for lane in range(BLOCK):
                    _unload(space, lane, games, step)
                return -1, step
        _play_move(space, size, games.cols, games.threshold)
    return next_game, first + _SLICE // size
