"""The search's engine for any grid and any tiles. `engines` tells what each method does."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import Replies, worth
from bitboard2048.search.evaluator import Terms, estimate, padded


class Cells(NamedTuple):
    """A byte a cell. Replies with the same cell as `place` are adjacent."""

    most_replies: int
    size: int
    cols: int
    boards: Array  # [reply, cell]
    words: Array  # the same memory, in which boards are copied and compared
    slid: Array  # [move]: the words of the parent after each move, had it no new tile
    line_gains: Array  # [move, line], and last, their sum
    points: Array

    def take(self, replies: Replies, tiles: Array) -> None:
        self.boards[0, : self.size] = tiles

    def set_board(self, replies: Replies, tiles: Array, packs: bool) -> bool:
        any_size.copy(self.boards[0], tiles)
        return not packs

    def list_moves(self, replies: Replies) -> Word:
        end = uint64(1)
        for move in range(4):
            gain = _slide_whole(self, uint64(0), end, move)
            end = _add_reply(self, replies, uint64(0), end, gain, move)
        return end

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        """A new tile changes one row and one column, so only those are slid again."""
        board, cols, rows = self.boards[parent], self.cols, self.size // self.cols
        for move in range(4):
            self.line_gains[move, -1] = _slide_whole(self, parent, end, move)
            any_size.copy(self.slid[move], self.words[end])
        for row in range(rows):
            for col in range(cols):
                cell = row * cols + col
                if board[cell]:
                    continue
                board[cell] = exponent
                for move in range(4):
                    _, length, first, across, along = any_size.lines_of(self.size, cols, move)
                    line = row if move < 2 else col
                    any_size.copy(self.words[end], self.slid[move])
                    gain = self.line_gains[move, -1] - self.line_gains[move, line]
                    gain += any_size.slide_line(
                        self.boards[end], board, first + line * across, along, length, self.points
                    )
                    end = _add_reply(self, replies, parent, end, gain, cell)
                board[cell] = 0
        return end

    def count_empty(self, replies: Replies, at: Word) -> Word:
        return any_size.count_empty(self.boards[at][: self.size])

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


def new_cells_engine(size: grids.Size, depth: int) -> Cells:
    count, cols = size[0] * size[1], size[1]
    boards = np.zeros(((depth - 1) * 8 * count + 8, padded(count)), np.uint8)
    words, gains = boards.view(np.uint64), np.zeros((4, max(size) + 1))
    return Cells(
        8 * count, count, cols, boards, words, words[:4].copy(), gains, any_size.points_table(2)
    )


@helper
def _slide_whole(engine: Any, parent: Word, at: Word, move: int) -> float:
    lines, length, first, across, along = any_size.lines_of(engine.size, engine.cols, move)
    after, board, total = engine.boards[at], engine.boards[parent], 0.0
    for line in range(lines):
        gain = any_size.slide_line(
            after, board, first + line * across, along, length, engine.points
        )
        engine.line_gains[move, line], total = gain, total + gain
    return total


@helper
def _add_reply(
    engine: Any, replies: Replies, parent: Word, at: Word, gain: float, place: int
) -> Word:
    """Keep the board at `at`, unless it is its parent's, whose move was then blocked."""
    key = changed = uint64(0)
    for number in range(engine.words.shape[1]):
        word = engine.words[at, number]
        changed |= word ^ engine.words[parent, number]
        key = (key ^ word) * uint64(GAMMA)
        key ^= key >> 32
    replies.key[at], replies.gain[at], replies.place[at] = key, gain, place
    return at + uint64(changed != 0)


@helper
def _best_at_place(replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """The best of the replies to the same tile as `start`, and where they end."""
    best, at = worth(replies, start, terms), int64(start) + 1
    while at < int64(end) and replies.place[at] == replies.place[start]:
        best, at = max(best, worth(replies, at, terms)), at + 1
    return best, uint64(at)
