"""Random games on any grid, side by side: as in `lanes`, but with the size as a parameter.

Every value here is a vector with a byte for each game. A mask has 255 in the games where it holds.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from bitboard2048.batch.lanes import AT_ONCE, next_draws, pick_moves
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import GAMMA, START_DRAWS

MAX_CELLS = 255  # empty cells are counted in a byte

_LANES = 64
_FEWEST = 8  # with fewer games, one at a time is faster
_SLICE = 1 << 19  # cells moved in each lane, between chances to hear Ctrl-C
_LEGAL, _MOVE, _EMPTIES, _PLACE, _TILE, _LINE = range(6)  # rows of `notes`; a line takes the rest
_AGENT, _TILES = range(2)  # rows of `words`: the states of each game's two generators


class _Lanes(NamedTuple):
    cells: Array
    notes: Array
    words: Array
    games: Array  # which each lane has; -1 for none
    began: Array  # by a clock that counts moves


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
    """Play the boards on in place, counting their `moves`, until only a few are unfinished."""
    size = boards.shape[1]
    cells, notes = (aligned_zeros(rows * _LANES, np.uint8) for rows in (size, _LINE + size))
    words, free = aligned_zeros(2 * _LANES, np.uint64), np.full(_LANES, -1)
    lanes, begun, clock = _Lanes(cells, notes, words, free, np.zeros_like(free)), 0, 0
    games = _Games(boards, cols, seeds, moves, threshold, limit)
    while begun >= 0 and len(boards) >= _FEWEST:
        begun, clock = _play_slice(lanes, games, begun, clock)


@helper
def _get(rows: Array, row: int) -> Any:
    return vectors.load(rows, row * _LANES, _LANES)


@helper
def _put(rows: Array, row: int, value: Any) -> None:
    vectors.store(rows, row * _LANES, value)


@helper
def _is_zero(value: Any) -> Any:
    return vectors.equal(value, 0)


@helper
def _where(mask: Any, chosen: Any, other: Any) -> Any:
    return other ^ (chosen ^ other) & mask


@helper
def _close_up(notes: Array, at: int, last: int, mask: Any) -> None:
    """Drop the line's cell `at`, and move those after it along."""
    for row in range(at, last):
        _put(notes, row, _where(mask, _get(notes, row + 1), _get(notes, row)))
    _put(notes, last, _get(notes, last) & (mask ^ 255))


@helper
def _slide(cells: Array, notes: Array, size: int, cols: int, move: int) -> None:
    """Play `move` and its opposite, in the games that chose either."""
    lines, length, _, across, along = any_size.lines_of(size, cols, move)
    chosen, reverse = _is_zero(_get(notes, _MOVE) & 2 ^ move), _is_zero(_get(notes, _MOVE) & 1 ^ 1)
    last = _LINE + length - 1
    for line in range(lines):
        near, far = line * across, line * across + (length - 1) * along
        for at in range(length):
            tile = _where(reverse, _get(cells, far - at * along), _get(cells, near + at * along))
            _put(notes, _LINE + at, tile)
        for at in range(last - 1, _LINE - 1, -1):
            _close_up(notes, at, last, _is_zero(_get(notes, at)))
        for at in range(_LINE, last):
            tile = _get(notes, at)
            level = _is_zero(tile ^ _get(notes, at + 1))
            _put(notes, at, tile + (vectors.minimum(tile, 1) & level))
            _close_up(notes, at + 1, last, level)
        for at in range(length):
            tile = _where(reverse, _get(notes, last - at), _get(notes, _LINE + at))
            _put(cells, near + at * along, _where(chosen, tile, _get(cells, near + at * along)))


@helper
def _count_empties(cells: Array, notes: Array, size: int) -> None:
    count = _is_zero(_get(cells, 0)) & 1
    for cell in range(1, size):
        count = count - _is_zero(_get(cells, cell))
    _put(notes, _EMPTIES, count)


@helper
def _add_tiles(cells: Array, notes: Array, size: int) -> None:
    skip, tile = _get(notes, _PLACE), _get(notes, _TILE)
    for cell in range(size):
        held = _get(cells, cell)
        _put(cells, cell, held | tile & _is_zero(held | skip))
        skip = skip + _is_zero(held)


@helper
def _open_ways(cells: Array, size: int, cols: int, move: int) -> Any:
    """The bits of `legal_mask` for `move` and its opposite."""
    lines, length, _, across, along = any_size.lines_of(size, cols, move)
    back = forward = _get(cells, 0) & 0
    for line in range(lines):
        for at in range(length - 1):
            cell = line * across + at * along
            near, far = _get(cells, cell), _get(cells, cell + along)
            level = _is_zero(near ^ far)
            back = back | far & (level | _is_zero(near))
            forward = forward | near & (level | _is_zero(far))
    return (_is_zero(back) & 1 << move | _is_zero(forward) & 2 << move) ^ 3 << move


@helper
def _choose_moves(notes: Array, words: Array) -> None:
    for at in range(0, _LANES, AT_ONCE):
        choices = stream.pick_each(next_draws(words, _AGENT * _LANES + at), 12)
        vectors.store(notes, _MOVE * _LANES + at, choices)
    _put(notes, _MOVE, pick_moves(_get(notes, _LEGAL), _get(notes, _MOVE)))


@helper
def _choose_tiles(notes: Array, words: Array, threshold: Word) -> None:
    for at in range(0, _LANES, AT_ONCE):
        drawn = next_draws(words, _TILES * _LANES + at)
        empties = vectors.load(notes, _EMPTIES * _LANES + at, AT_ONCE)
        places = stream.pick_each(drawn, vectors.convert(empties, uint64))
        vectors.store(notes, _PLACE * _LANES + at, places)
        vectors.store(notes, _TILE * _LANES + at, stream.spawn_exponents(drawn, threshold))


@helper
def _give_back(lanes: _Lanes, lane: int, games: _Games, clock: int) -> None:
    game, lanes.games[lane] = lanes.games[lane], -1
    if game >= 0:
        games.moves[game] = clock - lanes.began[lane]
        for cell in range(games.boards.shape[1]):
            games.boards[game, cell] = lanes.cells[cell * _LANES + lane]


@helper
def _take(lanes: _Lanes, lane: int, games: _Games, game: int, clock: int) -> None:
    """Give a lane to a game, unless that has ended already."""
    board, seed, moves = games.boards[game], games.seeds[game], games.moves[game]
    legal = any_size.legal_mask(board, games.cols)
    if not legal or moves >= games.limit:
        return
    for cell in range(len(board)):
        lanes.cells[cell * _LANES + lane] = board[cell]
    lanes.notes[_LEGAL * _LANES + lane] = legal
    lanes.words[_AGENT * _LANES + lane] = stream.agent_seed(seed) + uint64(moves) * uint64(GAMMA)
    lanes.words[_TILES * _LANES + lane] = seed + uint64(moves + START_DRAWS) * uint64(GAMMA)
    lanes.games[lane], lanes.began[lane] = game, clock - moves


@kernel
def _play_slice(lanes: _Lanes, games: _Games, begun: int, clock: int) -> tuple[int, int]:
    """Returns how many games have had a lane, or -1 once too few are left; and the clock."""
    cells, notes, size, cols = lanes.cells, lanes.notes, games.boards.shape[1], games.cols
    eldest, live = clock - games.limit, uint64(0)  # so that every lane is looked at first
    for now in range(clock, clock + _SLICE // size):
        if live & ~vectors.nonzero_lanes(_get(notes, _LEGAL)) or now - eldest >= games.limit:
            eldest, live = now, uint64(0)
            for lane in range(_LANES):
                if not notes[_LEGAL * _LANES + lane] or now - lanes.began[lane] >= games.limit:
                    _give_back(lanes, lane, games, now)
                    while begun < len(games.boards) and lanes.games[lane] < 0:
                        _take(lanes, lane, games, begun, now)
                        begun += 1
                if lanes.games[lane] >= 0:
                    eldest, live = min(eldest, lanes.began[lane]), live | uint64(1) << uint64(lane)
            if popcount(live) < _FEWEST:
                for lane in range(_LANES):
                    _give_back(lanes, lane, games, now)
                return -1, now
        _choose_moves(notes, lanes.words)
        for move in range(0, 4, 2):
            _slide(cells, notes, size, cols, move)
        _count_empties(cells, notes, size)
        _choose_tiles(notes, lanes.words, games.threshold)
        _add_tiles(cells, notes, size)
        _put(notes, _LEGAL, _open_ways(cells, size, cols, 0) | _open_ways(cells, size, cols, 2))
    return begun, clock + _SLICE // size
