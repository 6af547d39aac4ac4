"""A quicker way through the last ply on 4x4, for the built-in evaluation.

Four afterstates in five have only leaves for replies. No line goes on from those, so their order is
free. One pass lists them, with the four replies to a run of empty cells in one vector. A second
values each, and keeps the best for each cell:

    lane    0      1      2      3
    tile    4      2      4      2
    move    left   left   right  right

The two replies with the same move are a *pair*, which is dropped if both are blocked.

The evaluation must be a sum of whole numbers, with the default `Terms`, so that the order of adding
changes nothing. It must be symmetric too: for up and down, the board is transposed, and stays so.
"""

from typing import Any

import numpy as np
from numba import int32, int64, uint64

from bitboard2048 import tables
from bitboard2048.jit import grids, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.engine import transpose_unchecked
from bitboard2048.jit.intrinsics import lowest_bit, popcount
from bitboard2048.search.packed import LEFT, find_runs, next_run

_ROOM = 68  # 8 runs along each axis, 4 replies for each, and a vector to spare
_ROW = 0xFFFF

# The fields of a record of scratch space.
PAIRS = [
    ("afterstates", np.uint64, _ROOM),
    ("places", np.uint64, _ROOM),  # as in `Replies`; 0 if the move is blocked
    ("scores", np.uint64, _ROOM),  # in the high half, the sum of its lines' scores
    ("listed", np.uint64),
]


def new_slides(weights: Array) -> Array:
    """Return `score << 32 | the row after the move`, by `[is inner, row, is to the right]`.

    The score is the move's points plus `weights[is inner, the row after]`. A new tile changes one
    row, so a reply finds the weights of all its rows with the lookup that makes the move.
    """
    after = np.column_stack([tables.LEFT, tables.RIGHT]).astype(np.int64)
    scores = weights[:, after] + np.array(tables.GAIN, np.int64)[:, None]
    return np.asarray(scores << 32 | after).view(np.uint64).ravel()


@helper
def list_pairs(pairs: Any, slides: Array, board: Word) -> None:
    """List the replies to an afterstate in a record of `PAIRS`."""
    end = _list_along_rows(pairs, slides, uint64(0), board, False)
    pairs["listed"] = _list_along_rows(pairs, slides, end, transpose_unchecked(board), True)


@helper
def _slid(slides: Array, shift: Word, line: Word) -> tuple[Word, Word]:
    """Return the entries of `slides` for both moves of a line, in the row at bit `shift`."""
    is_inner = shift + uint64(16) >> 5 & uint64(1)
    index = is_inner << 17 | line << 1
    return slides[index], slides[index + uint64(1)]


@helper
def _list_along_rows(pairs: Any, slides: Array, end: Word, board: Word, transposed: bool) -> Word:
    """List the replies left and right from index `end` on, and return the new end."""
    left = right = left_score = right_score = uint64(0)
    for row in range(4):
        shift = uint64(16 * row)
        to_left, to_right = _slid(slides, shift, board >> shift & uint64(_ROW))
        left, left_score = left | (to_left & uint64(_ROW)) << shift, left_score + to_left
        right, right_score = right | (to_right & uint64(_ROW)) << shift, right_score + to_right
    without_tile = vectors.of((left, left, right, right))
    score_without = vectors.of((left_score, left_score, right_score, right_score))
    is_four = vectors.of((uint64(1), uint64(0), uint64(1), uint64(0)))

    grid = grids.FourByFour(grids.MAX_CELLS)
    firsts, following = find_runs(grid, board, LEFT)
    while firsts:
        first, run, last = next_run(grid, firsts, following, LEFT)
        shift, firsts = uint64(lowest_bit(firsts) & 48), firsts ^ first
        line, tile = board >> shift & uint64(_ROW), first >> shift
        old, two = _slid(slides, shift, line), _slid(slides, shift, line | tile)
        four = _slid(slides, shift, line | tile << 1)
        new = vectors.of((four[0], two[0], four[1], two[1]))
        after = without_tile & ~(uint64(_ROW) << shift) | (new & _ROW) << shift
        scores = score_without + new - vectors.of((old[0], old[0], old[1], old[1]))
        edges = vectors.of((first, first, last, last))
        places = edges & vectors.equal(after, edges << is_four | board) ^ run
        legal = vectors.nonzero_lanes(places)
        places = transpose_unchecked(places) if transposed else places
        for way in range(2):
            vectors.store(pairs["afterstates"], end, vectors.halves(after)[way])
            vectors.store(pairs["places"], end, vectors.halves(places)[way])
            vectors.store(pairs["scores"], end, vectors.halves(scores)[way])
            end += uint64(2) * uint64(legal >> 2 * way & uint64(3) != 0)
    return end


@helper
def sum_pairs(pairs: Any, value_of: Any, weights: Array, frame: Any) -> int:
    """Sum a frame whose first group is that of the 4s, and return its number of legal replies.

    A reply is worth its score plus `value_of(weights, afterstate)`.
    """
    fours = twos = vectors.broadcast(int32(0), 16), uint64(0), 0
    for pair in range(pairs["listed"] >> 1):
        index = uint64(2) * uint64(pair)
        fours = _with_reply(fours, pairs, index, value_of, weights)
        twos = _with_reply(twos, pairs, index + uint64(1), value_of, weights)
    for group, (best, cells, _) in enumerate((fours, twos)):
        frame["total"][group] = vectors.total(best)
        frame["live"][group] = popcount(cells)
    replies: int = int64(fours[2] + twos[2])
    return replies


@helper
def _with_reply(so_far: Any, pairs: Any, index: Word, value_of: Any, weights: Array) -> Any:
    """Add a reply to a vector of the best value in each cell, a mask of its cells, and a count."""
    (best, cells, count), place = so_far, pairs["places"][index]
    score = int32(pairs["scores"][index] >> 32)
    value = value_of(weights, pairs["afterstates"][index]) + score
    best = vectors.where_cells(place, vectors.maximum(best, value), best)
    return best, cells | place, count + (place != 0)
