"""The search's engine for any grid and any tiles. `engines` tells what each method does."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import highest_bit
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import LEAST_RISK, Replies, below_zero, worth
from bitboard2048.search.evaluator import ROW_STEP, Terms, estimate, padded

_LINE = np.dtype(
    [
        ("empty", np.uint64),  # a bit for each empty cell, the highest for the one at the wall
        ("gain", np.float64),
        ("moving", np.int64),  # 1 if the move changes it
    ]
)


class Cells(NamedTuple):
    """A byte a cell. As in `packed`, one reply serves a whole run of empty cells.

    A reply's `place` holds that run, 16 bits each: its first cell, its step and its length.
    """

    most_replies: int
    size: int
    ways: Array  # [move]: its `lines_of`
    boards: Array  # [reply, cell]
    words: Array  # the same memory, in which boards are hashed
    slid: Array  # [move]: a board after each move
    lines: Array  # [move, line] of that board; and last, their sum
    best: Array  # [cell]
    points: Array

    def take(self, replies: Replies, tiles: Array) -> None:
        self.boards[0, : self.size] = tiles

    def set_board(self, replies: Replies, tiles: Array, packs: bool) -> bool:
        any_size.copy(self.boards[0], tiles)
        return not packs

    def list_moves(self, replies: Replies) -> Word:
        end = uint64(1)
        _slide_every_way(self, uint64(0))
        for move in range(4):
            _copy(self.boards[end], self.slid[move])
            _set_key(self, replies, end)
            replies.gain[end], replies.place[end] = self.lines[move, -1]["gain"], move
            end += uint64(self.lines[move, -1]["moving"] != 0)
        return end

    def slide_parent(self, replies: Replies, at: Word) -> Word:
        _slide_every_way(self, at)
        return at

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        for move in range(4):
            for line in range(self.ways[move, 0]):
                end = _list_in_line(self, replies, parent, exponent, move, line, end)
        return end

    def set_key(self, replies: Replies, at: Word) -> None:
        _set_key(self, replies, at)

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
                best = min(self.best[first + number * step], -LEAST_RISK)
                shares += max(best / below_zero(replies, at) - (1 - margin), 0)
            replies.weight[at] = shares / margin


def new_cells_engine(size: grids.Size, depth: int) -> Cells:
    count, cols = size[0] * size[1], size[1]
    boards = np.zeros(((depth - 1) * 8 * count + 8, padded(count)), np.uint8)
    ways = np.array([any_size.lines_of(count, cols, move) for move in range(4)])
    slid, lines = boards[:4].copy(), np.zeros((4, max(size) + 1), _LINE)
    scratch = slid, lines, np.zeros(count)
    points = any_size.points_table(2)
    return Cells(8 * count, count, ways, boards, boards.view(np.uint64), *scratch, points)


@helper
def _way(engine: Any, move: int) -> Any:
    way = engine.ways[uint64(move)]
    return way[0], way[1], way[2], way[3], way[4]


@helper
def _copy(target: Array, source: Array) -> None:
    for at in range(0, len(source), ROW_STEP):
        vectors.store(target, at, vectors.load(source, at, ROW_STEP))


@helper
def _moves(empty: Word, gain: float) -> Word:
    """1 if a line changes: it merges, or its empty cells are not all at the far end."""
    return int64((gain != 0) | (empty & empty + uint64(1) != 0))


@helper
def _slide_every_way(engine: Any, parent: Word) -> None:
    """Fill `slid` and `lines`."""
    board = engine.boards[parent]
    for move in range(4):
        lines, length, first, across, along = _way(engine, move)
        after, total, moving = engine.slid[move], 0.0, 0
        for number in range(lines):
            line, wall, empty = engine.lines[move, number], first + number * across, uint64(0)
            for step in range(length):
                empty = empty << 1 | uint64(board[uint64(wall + step * along)] == 0)
            gain = any_size.slide_line(after, board, wall, along, length, engine.points)
            line["empty"], line["gain"], line["moving"] = empty, gain, _moves(empty, gain)
            total, moving = total + gain, moving + line["moving"]
        engine.lines[move, -1]["gain"], engine.lines[move, -1]["moving"] = total, moving


@helper
def _list_in_line(
    engine: Any, replies: Replies, parent: Word, exponent: Word, move: int, number: int, end: Word
) -> Word:
    """List a move's reply for each run of empty cells in one line.

    wall | 8 - - 2 -
    empty  0 1 1 0 1
    nears  0 1 0 0 1    only a tile here can leave the move blocked
    fars   0 0 1 0 1
    """
    _, length, first, across, along = _way(engine, move)
    line, whole = engine.lines[move, number], engine.lines[move, -1]
    board, wall, empty = engine.boards[parent], first + number * across, line["empty"]
    nears, fars = empty & ~(empty >> 1), empty & ~(empty << 1)
    while nears:
        near, far = highest_bit(nears), highest_bit(fars)
        tile = uint64(1) << uint64(near)
        nears, fars = nears ^ tile, fars ^ uint64(1) << uint64(far)
        near_cell, far_cell = wall + (length - 1 - near) * along, wall + (length - 1 - far) * along
        board[uint64(near_cell)] = exponent
        _copy(engine.boards[end], engine.slid[move])
        gain = any_size.slide_line(engine.boards[end], board, wall, along, length, engine.points)
        board[uint64(near_cell)] = 0
        count = near - far + (whole["moving"] - line["moving"] + _moves(empty ^ tile, gain) != 0)
        lowest = min(far_cell, far_cell - (count - 1) * along)
        replies.place[end] = lowest | abs(along) << 16 | count << 32
        replies.gain[end] = whole["gain"] - line["gain"] + gain
        end += uint64(count != 0)
    return end


@helper
def _set_key(engine: Any, replies: Replies, at: Word) -> None:
    key = uint64(0)
    for number in range(engine.words.shape[1]):
        key = (key ^ engine.words[at, number]) * uint64(GAMMA)
        key ^= key >> 32
    replies.key[at] = key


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
