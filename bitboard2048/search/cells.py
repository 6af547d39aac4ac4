"""The search's engine for any grid and any tiles. `engines` tells what each method does."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import highest_bit
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import Replies, worth
from bitboard2048.search.evaluator import Terms, estimate, padded


class Cells(NamedTuple):
    """A byte a cell. As in `packed`, one reply serves a whole run of empty cells.

    A reply's `place` holds that run, 16 bits each: its first cell, its step and its length.
    """

    most_replies: int
    size: int
    ways: Array  # [move]: its `lines_of`
    boards: Array  # [reply, cell]
    words: Array  # the same memory, in which boards are copied and compared
    slid: Array  # [move]: the words of a board after each move, and last, the board itself
    line_gains: Array  # [move, line], and last, their sum
    empties: Array  # [move, line]: a bit for each empty cell, the highest for the one at the wall
    best: Array  # [cell]
    points: Array

    def take(self, replies: Replies, tiles: Array) -> None:
        self.boards[0, : self.size] = tiles

    def set_board(self, replies: Replies, tiles: Array, packs: bool) -> bool:
        any_size.copy(self.boards[0], tiles)
        return not packs

    def list_moves(self, replies: Replies) -> Word:
        end = uint64(1)
        any_size.copy(self.slid[4], self.words[0])
        for move in range(4):
            replies.gain[end], replies.place[end] = _slide_whole(self, uint64(0), end, move), move
            end += _set_key(self, replies, uint64(0), end)
        return end

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        """A new tile changes one row and one column, so only those are slid again."""
        _slide_every_way(self, parent, end)
        for move in range(4):
            for line in range(self.ways[move, 0]):
                end = _list_in_line(self, replies, parent, exponent, move, line, end)
        return end

    def count_empty(self, replies: Replies, at: Word) -> Word:
        return any_size.count_empty(self.boards[at][: self.size])

    def show_to(self, evaluator: Any, replies: Replies, start: Word, end: Word) -> None:
        estimate(evaluator, self.boards[start:], end - start, replies.value[start:])

    def sum_best(self, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
        _find_best(self, replies, start, end, terms)
        total, places = 0.0, 0
        for best in self.best:
            total += max(best, terms.floor) if best > -np.inf else 0
            places += best > -np.inf
        return total, places

    def weigh(self, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word) -> None:
        _find_best(self, replies, start, end, terms)
        for at in range(start, end):
            shares = 0.0
            first, step, count = _run(replies.place[at])
            for number in range(count):
                best = self.best[first + number * step]
                shares += max(best / replies.value[at] - (1 - margin), 0)
            replies.weight[at] = shares / margin


def new_cells_engine(size: grids.Size, depth: int) -> Cells:
    count, cols = size[0] * size[1], size[1]
    boards = np.zeros(((depth - 1) * 8 * count + 8, padded(count)), np.uint8)
    words, gains = boards.view(np.uint64), np.zeros((4, max(size) + 1))
    scratch = words[:5].copy(), gains, np.zeros(gains.shape, np.uint64), np.zeros(count)
    ways = np.array([any_size.lines_of(count, cols, move) for move in range(4)])
    return Cells(8 * count, count, ways, boards, words, *scratch, any_size.points_table(2))


@helper
def _way(engine: Any, move: int) -> Any:
    way = engine.ways[uint64(move)]
    return way[0], way[1], way[2], way[3], way[4]


@helper
def _slide_whole(engine: Any, parent: Word, at: Word, move: int) -> float:
    lines, length, first, across, along = _way(engine, move)
    after, board, total = engine.boards[at], engine.boards[parent], 0.0
    for line in range(lines):
        wall, empty = first + line * across, uint64(0)
        for step in range(length):
            empty = empty << 1 | uint64(board[uint64(wall + step * along)] == 0)
        engine.empties[move, line] = empty
        gain = any_size.slide_line(after, board, wall, along, length, engine.points)
        engine.line_gains[move, line], total = gain, total + gain
    engine.line_gains[move, -1] = total
    any_size.copy(engine.slid[move], engine.words[at])
    return total


@helper
def _slide_every_way(engine: Any, parent: Word, spare: Word) -> None:
    """Fill `slid` and `line_gains`, unless they are still there from the other size of tile."""
    changed = uint64(0)
    for number in range(engine.words.shape[1]):
        changed |= engine.words[parent, number] ^ engine.slid[4, number]
        engine.slid[4, number] = engine.words[parent, number]
    for move in range(4 if changed else 0):
        _slide_whole(engine, parent, spare, move)


@helper
def _list_in_line(
    engine: Any, replies: Replies, parent: Word, exponent: Word, move: int, line: int, end: Word
) -> Word:
    """List a move's reply for each run of empty cells in one line.

    wall | 8 - - 2 -
    empty  0 1 1 0 1
    nears  0 1 0 0 1    only a tile here can leave the move blocked
    fars   0 0 1 0 1
    """
    _, length, first, across, along = _way(engine, move)
    board, wall, empty = engine.boards[parent], first + line * across, engine.empties[move, line]
    other_gains = engine.line_gains[move, -1] - engine.line_gains[move, line]
    nears, fars = empty & ~(empty >> 1), empty & ~(empty << 1)
    while nears:
        near, far = highest_bit(nears), highest_bit(fars)
        nears, fars = nears ^ uint64(1) << uint64(near), fars ^ uint64(1) << uint64(far)
        near_cell, far_cell = wall + (length - 1 - near) * along, wall + (length - 1 - far) * along
        board[uint64(near_cell)] = exponent
        any_size.copy(engine.words[end], engine.slid[move])
        gain = any_size.slide_line(engine.boards[end], board, wall, along, length, engine.points)
        count = near - far + int64(_set_key(engine, replies, parent, end))
        board[uint64(near_cell)] = 0
        lowest = min(far_cell, far_cell - (count - 1) * along)
        replies.place[end] = lowest | abs(along) << 16 | count << 32
        replies.gain[end] = other_gains + gain
        end += uint64(count != 0)
    return end


@helper
def _set_key(engine: Any, replies: Replies, parent: Word, at: Word) -> Word:
    """Hash the board at `at`. Returns 1, or 0 if it is its parent's, whose move was blocked."""
    key = changed = uint64(0)
    for number in range(engine.words.shape[1]):
        word = engine.words[at, number]
        changed |= word ^ engine.words[parent, number]
        key = (key ^ word) * uint64(GAMMA)
        key ^= key >> 32
    replies.key[at] = key
    return uint64(changed != 0)


@helper
def _run(place: Word) -> Any:
    return place & uint64(0xFFFF), place >> 16 & uint64(0xFFFF), place >> 32


@helper
def _find_best(engine: Any, replies: Replies, start: Word, end: Word, terms: Terms) -> None:
    """Fill `best` with the best reply to a tile in each cell; -inf where there is none."""
    for cell in range(engine.size):
        engine.best[cell] = -np.inf
    for at in range(start, end):
        value = worth(replies, at, terms)
        cell, step, count = _run(replies.place[at])
        while count:
            engine.best[cell] = max(engine.best[cell], value)
            cell, count = cell + step, count - uint64(1)
