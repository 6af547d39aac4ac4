"""All that the search knows of the game: the replies to a new tile, on either compiled engine.

A reply is a move made after a new tile. It leads to an afterstate, which has replies in turn. Those
of every afterstate on the current line lie end to end in one set of arrays, `Replies`:

    0       1 to 4             5 ...
    board   its legal moves    the replies of one of those    the replies of one of these ...
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048 import jit
from bitboard2048.core.moves import Move
from bitboard2048.jit import any_size, vectors
from bitboard2048.jit.compiler import Array, Word, helper, method
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import GAMMA
from bitboard2048.search.evaluator import MAX_BOARDS, Terms, estimate

_LEFT, _UP = Move.LEFT.value, Move.UP.value
_PAST_COLUMN_0 = 0xFFF0_FFF0_FFF0_FFF0


class Replies(NamedTuple):
    key: Array  # the afterstate if it is packed, or else its hash
    place: Array  # where the new tile was; for the first moves, their direction
    gain: Array
    value: Array  # of the afterstate, without the gain
    weight: Array  # how much the line matters; 0 ends it here


def new_replies(count: int, dtype: Any) -> Replies:
    kinds = (np.uint64, np.uint64, dtype, dtype, np.float64)
    return Replies(*(np.zeros(count, kind) for kind in kinds))


@helper
def worth(replies: Replies, at: Word, terms: Terms) -> Word:
    """What a reply is worth to the player who makes it."""
    return replies.value[at] + replies.gain[at] * replies.gain.dtype.type(terms.gains)


@method
def list_moves(engine: Any, replies: Replies) -> Word:
    """List the legal moves of the board at 0. Returns where they end."""


@method
def list_replies(engine: Any, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
    """List, from `end`, the replies to a tile of `exponent` on `parent`. Returns the new end."""


@method
def count_empty(engine: Any, replies: Replies, at: Word) -> Word:
    """How many places a new tile has on an afterstate."""


@method
def show_to(engine: Any, evaluator: Any, replies: Replies, start: Word, end: Word) -> None:
    """Have an evaluator estimate some afterstates."""


@method
def sum_best(engine: Any, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """The sum of the best reply to each place of one tile, and how many places have any."""


@method
def weigh(
    engine: Any, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word
) -> None:
    """Give each reply a `weight` of 1 for each place where it is the best, or less if it is near.

    Values must be negative, with no gains. A reply that is worse than the best by the share
    `margin` of its own value gets nothing for that place.
    """


class Packed(NamedTuple):
    """4x4 in 64 bits. A reply's `place` is a mask like `empty_mask`."""

    most_replies: int = MAX_BOARDS

    def list_moves(self, replies: Replies) -> Word:
        board, end = replies.key[0], uint64(1)
        afterstates, gains = jit.afterstates(board), jit.gains(board)
        for move in range(4):
            replies.key[end], replies.gain[end] = afterstates[move], gains[move]
            replies.place[end] = move
            end += uint64(afterstates[move] != board)
        return end

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        board, shift = replies.key[parent], uint64(exponent - 1)
        end = _list_along(replies, end, board, shift, _LEFT, 4)
        return _list_along(replies, end, board, shift, _UP, 16)

    def count_empty(self, replies: Replies, at: Word) -> Word:
        return jit.count_empty(replies.key[at])

    def show_to(self, evaluator: Any, replies: Replies, start: Word, end: Word) -> None:
        estimate(evaluator, replies.key[start:], end - start, replies.value[start:])

    def sum_best(self, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
        best, places = _best_by_cell(replies, start, end, terms)
        return vectors.total(vectors.where_cells(places, best, 0)), popcount(places)

    def weigh(self, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word) -> None:
        best, _ = _best_by_cell(replies, start, end, terms)
        for at in range(start, end):
            near = vectors.maximum(best * (1 / replies.value[at]) - (1 - margin), 0)
            shares = vectors.total(vectors.where_cells(replies.place[at], near, 0))
            replies.weight[at] = shares / margin


@helper
def _list_along(
    replies: Replies, end: Word, board: Word, shift: Word, back: int, step: int
) -> Word:
    """List the replies along rows (`step` 4) or columns (16) to a 2 (`shift` 0) or a 4 (1).

    A tile slides to the same place from anywhere in a run of empty cells, so one reply serves the
    whole run. That saves two in five. Only at the run's ends can a move be blocked:

        8 4 2 -   left is blocked, right gives - 8 4 2
        8 4 - 2   left gives 8 4 2 -, right gives - 8 4 2
    """
    empty = jit.empty_mask(board)
    following = empty & empty << step
    following &= uint64(_PAST_COLUMN_0) if step == 4 else following
    firsts = empty ^ following
    while firsts:
        first = run = firsts & ~(firsts - uint64(1))
        firsts ^= first
        for _ in range(3):
            run |= run << step & following
        spawned = board | first << shift
        gain = jit.gain(spawned, back)
        for move, edge in ((back, first), (back + 1, run & ~(run >> step))):
            after = jit.move(spawned, move)
            cells = run ^ edge if after == board | edge << shift else run
            replies.key[end], replies.place[end], replies.gain[end] = after, cells, gain
            end += uint64(cells != 0)
    return end


@helper
def _best_by_cell(replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """A vector with the best reply to a tile in each cell, and the cells that have one."""
    best, places = vectors.spread(replies.value.dtype.type(terms.floor), 16), uint64(0)
    for at in range(start, end):
        raised = vectors.maximum(best, worth(replies, at, terms))
        best = vectors.where_cells(replies.place[at], raised, best)
        places |= replies.place[at]
    return best, places


class Cells(NamedTuple):
    """Any grid and any tiles, a byte a cell. Replies with the same cell as `place` are adjacent."""

    most_replies: int
    cols: int
    boards: Array  # [reply, cell]
    points: Array  # for making a tile of each exponent

    def list_moves(self, replies: Replies) -> Word:
        end = uint64(1)
        for move in range(4):
            if any_size.legal_mask(self.boards[0], self.cols) >> move & 1:
                end = _add_reply(self, replies, end, self.boards[0], move, move)
        return end

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        board = self.boards[parent]
        for cell in range(len(board)):
            if not board[cell]:
                board[cell] = exponent
                legal = any_size.legal_mask(board, self.cols)
                for move in range(4):
                    if legal >> move & 1:
                        end = _add_reply(self, replies, end, board, move, cell)
                board[cell] = 0
        return end

    def count_empty(self, replies: Replies, at: Word) -> Word:
        return any_size.count_empty(self.boards[at])

    def show_to(self, evaluator: Any, replies: Replies, start: Word, end: Word) -> None:
        estimate(evaluator, self.boards[start:], end - start, replies.value[start:])

    def sum_best(self, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
        total, places = 0.0, 0
        while start < end:
            best, start = _best_at_place(replies, start, end, terms)
            total, places = total + max(best, terms.floor), places + 1
        return total, places

    def weigh(self, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word) -> None:
        while start < end:
            best, stop = _best_at_place(replies, start, end, terms)
            for at in range(start, stop):
                replies.weight[at] = max(best / replies.value[at] - (1 - margin), 0) / margin
            start = stop


def new_cells_engine(rows: int, cols: int, depth: int) -> Cells:
    most = 8 * rows * cols
    boards = np.zeros((depth * most, rows * cols), np.uint8)
    return Cells(most, cols, boards, 2.0 ** np.arange(256))


@helper
def _add_reply(
    engine: Any, replies: Replies, at: Word, board: Array, move: int, place: int
) -> Word:
    after, key = engine.boards[at], uint64(0)
    any_size.copy(after, board)
    replies.gain[at] = any_size.slide(after, engine.cols, move, engine.points)
    for tile in after:
        key = (key ^ key >> 29) * uint64(GAMMA) + uint64(tile) + uint64(1)
    replies.key[at], replies.place[at] = key, place
    return at + uint64(1)


@helper
def _best_at_place(replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """The best of the replies to the same tile as `start`, and where they end."""
    best, at = worth(replies, start, terms), int64(start) + 1
    while at < int64(end) and replies.place[at] == replies.place[start]:
        best, at = max(best, worth(replies, at, terms)), at + 1
    return best, uint64(at)
