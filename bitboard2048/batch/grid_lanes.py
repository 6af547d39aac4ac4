"""Random games on any grid, side by side: as in `lanes`, but with the size as a parameter.

Every value here is a vector with a byte for each game. A mask has 255 in the games where it holds.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import START_DRAWS

MAX_CELLS = 255  # empty cells are counted in a byte

_LANES = 64
_FEWEST = 8  # with fewer games, one at a time is faster
_SLICE = 1 << 19  # cells moved in each lane, between chances to hear Ctrl-C
_LEGAL, _MOVE, _EMPTIES, _PLACE, _TILE, _LINE = range(6)  # rows of `notes`; a line takes the rest


def play_most(
    boards: Array, cols: int, seeds: Array, moves: Array, threshold: Word, limit: int
) -> None:
    """Play the boards on in place, counting their `moves`, until only a few are unfinished."""
    size = boards.shape[1]
    cells, notes = (aligned_zeros(rows * _LANES, np.uint8) for rows in (size, _LINE + size))
    workspace, begun = (cells, notes, np.full(_LANES, -1), np.zeros(_LANES, np.uint64)), 0
    while begun >= 0 and len(boards) >= _FEWEST:
        begun = _play_slice(workspace, boards, cols, seeds, moves, threshold, limit, begun)


@helper
def _get(rows: Array, row: int) -> Any:
    return vectors.load(rows, row * _LANES, _LANES)


@helper
def _put(rows: Array, row: int, value: Any) -> None:
    vectors.store(rows, row * _LANES, value)


@helper
def _is_zero(value: Any) -> Any:
    return vectors.minimum(value, 1) - 1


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
def _give_back(cells: Array, lane: int, boards: Array, game: int) -> None:
    for cell in range(boards.shape[1] * (game >= 0)):
        boards[game, cell] = cells[cell * _LANES + lane]


@kernel
def _play_slice(
    workspace: tuple[Array, Array, Array, Array],
    boards: Array,
    cols: int,
    seeds: Array,
    moves: Array,
    threshold: Word,
    limit: int,
    begun: int,
) -> int:
    """Returns how many games have had a lane, or -1 once too few are left."""
    cells, notes, games, choices = workspace
    size = boards.shape[1]
    for _ in range(_SLICE // size):
        live = 0
        for lane in range(_LANES):
            game, legal = games[lane], int64(notes[_LEGAL * _LANES + lane])
            while game < 0 or not legal or moves[game] >= limit:
                _give_back(cells, lane, boards, game)
                game = games[lane] = begun if begun < len(boards) else -1
                if game < 0:
                    break
                for cell in range(size):
                    cells[cell * _LANES + lane] = boards[game, cell]
                legal, begun = any_size.legal_mask(boards[game], cols), begun + 1
                choices[lane] = stream.agent_seed(seeds[game])
            if game >= 0:
                skip = stream.pick(stream.draw(choices[lane], moves[game]), popcount(uint64(legal)))
                notes[_MOVE * _LANES + lane] = any_size.nth_move(legal, int64(skip))
                live += 1
        if live < _FEWEST:
            for lane in range(_LANES):
                _give_back(cells, lane, boards, games[lane])
            return -1
        for move in range(0, 4, 2):
            _slide(cells, notes, size, cols, move)
        _count_empties(cells, notes, size)
        for lane, game in enumerate(games):
            if game >= 0:
                drawn = stream.draw(seeds[game], moves[game] + START_DRAWS)
                notes[_PLACE * _LANES + lane] = stream.pick(drawn, notes[_EMPTIES * _LANES + lane])
                notes[_TILE * _LANES + lane] = stream.spawn_exponent(drawn, threshold)
                moves[game] += 1
        _add_tiles(cells, notes, size)
        _put(notes, _LEGAL, _open_ways(cells, size, cols, 0) | _open_ways(cells, size, cols, 2))
    return begun
