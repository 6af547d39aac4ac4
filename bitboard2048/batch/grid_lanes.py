"""Random games on any grid, 64 side by side. It is `lanes` with the size as a parameter.

`cells` has a row of 64 bytes for each cell, and every value here is such a row: a vector with a
byte for each game. A mask has 255 in the games where it holds. Moves and new tiles are chosen by
the functions of `lanes`, in its array `rows`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.batch import lanes
from bitboard2048.batch.lanes import AGENT_STATE, BLOCK, EMPTIES, LEGAL, MOVE, TILE_STATE
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import START_DRAWS

MAX_CELLS = 255  # empty cells are counted in a byte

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
    boards: Array, cols: int, seeds: Array, moves: Array, threshold: Word, limit: int
) -> None:
    """Play random games from `boards`, in place, until only a few are unfinished.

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
    while next_game >= 0:
        next_game, step = _play_slice(space, games, next_game, step)


@helper
def _get(cells: Array, cell: int) -> Any:
    return vectors.load(cells, cell * BLOCK, BLOCK)


@helper
def _put(cells: Array, cell: int, value: Any) -> None:
    vectors.store(cells, cell * BLOCK, value)


@helper
def _is_zero(value: Any) -> Any:
    return vectors.equal(value, 0)


@helper
def _where(mask: Any, chosen: Any, otherwise: Any) -> Any:
    return otherwise ^ (chosen ^ otherwise) & mask


@helper
def _drop_cell(line: Array, at: int, last: int, mask: Any) -> None:
    """In the games of `mask`, drop the line's cell `at` and move the later ones up to fill it."""
    for cell in range(at, last):
        _put(line, cell, _where(mask, _get(line, cell + 1), _get(line, cell)))
    _put(line, last, _get(line, last) & (mask ^ 255))


@helper
def _slide(space: _Workspace, size: int, cols: int, move: int) -> None:
    """Play `move` (left or up) or its opposite, in the games that chose either."""
    cells, line, moves = space.cells, space.line, vectors.load(space.rows, MOVE, BLOCK)
    lines, length, _, across, along = any_size.lines_of(size, cols, move)
    chosen, reverse = vectors.equal(moves & 2, move), vectors.equal(moves & 1, 1)
    last = length - 1
    for number in range(lines):
        near, far = number * across, number * across + last * along
        for at in range(length):  # copy the line out, with its wall first
            tile = _where(reverse, _get(cells, far - at * along), _get(cells, near + at * along))
            _put(line, at, tile)
        for at in range(last - 1, -1, -1):  # close the gaps
            _drop_cell(line, at, last, _is_zero(_get(line, at)))
        for at in range(last):  # merge the pairs
            tile = _get(line, at)
            is_pair = vectors.equal(tile, _get(line, at + 1))
            _put(line, at, tile + (vectors.minimum(tile, 1) & is_pair))
            _drop_cell(line, at + 1, last, is_pair)
        for at in range(length):  # copy it back
            tile = _where(reverse, _get(line, last - at), _get(line, at))
            _put(cells, near + at * along, _where(chosen, tile, _get(cells, near + at * along)))


@helper
def _count_empties(cells: Array, size: int) -> Any:
    count = _is_zero(_get(cells, 0)) & 1
    for cell in range(1, size):
        count = count - _is_zero(_get(cells, cell))  # a mask is -1
    return count


@helper
def _legal_bits(cells: Array, size: int, cols: int, move: int) -> Any:
    """Return the bits of `legal_mask` for `move` (left or up) and its opposite."""
    lines, length, _, across, along = any_size.lines_of(size, cols, move)
    forward = backward = _get(cells, 0) & 0  # not 0 once some tile can move that way
    for line in range(lines):
        for at in range(length - 1):
            cell = line * across + at * along
            near, far = _get(cells, cell), _get(cells, cell + along)
            is_pair = vectors.equal(near, far)
            forward = forward | far & (is_pair | _is_zero(near))
            backward = backward | near & (is_pair | _is_zero(far))
    blocked = _is_zero(forward) & 1 << move | _is_zero(backward) & 2 << move
    return blocked ^ 3 << move


@helper
def _play_move(space: _Workspace, size: int, cols: int, threshold: Word) -> None:
    """Play one random move in every lane, and add its tile."""
    cells, rows = space.cells, space.rows
    lanes.choose_moves(rows, space.states, BLOCK)
    for move in range(0, 4, 2):
        _slide(space, size, cols, move)
    vectors.store(rows, EMPTIES, _count_empties(cells, size))
    lanes.choose_tiles(rows, space.states, BLOCK, threshold)
    lanes.add_tiles(rows, BLOCK, cells, size, BLOCK)
    legal = _legal_bits(cells, size, cols, 0) | _legal_bits(cells, size, cols, 2)
    vectors.store(rows, LEGAL, legal)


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
