"""The search's move generation for any grid and any tiles. `engines` documents the methods."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import any_size, grids, vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import highest_bit
from bitboard2048.rng import GAMMA
from bitboard2048.search.engines import LEAST_RISK, Replies, move_value, nonzero_value
from bitboard2048.search.evaluator import ROW_STEP, Terms, estimate, padded

# A row or a column, as one move sees it.
_LINE = np.dtype(
    [
        ("empty", np.uint64),  # a bit for each empty cell, the highest for the one at the wall
        ("gain", np.float64),
        ("moving", np.int64),  # 1 if the move changes it
    ]
)


class Cells(NamedTuple):
    """The engine that keeps a byte for each cell.

    As in `packed`, one reply serves a whole run of empty cells. Its `place` holds that run as
    `first cell | step << 16 | length << 32`.
    """

    max_replies: int
    size: int  # the number of cells
    geometry: Array  # [move]: what `any_size.lines_of` gives for it
    boards: Array  # [reply, cell]: the afterstates
    words: Array  # the same memory, in which boards are hashed
    slid: Array  # [move, cell]: the parent after each move
    lines: Array  # [move, line]: the parent's `_LINE`s, and then one more with their totals
    best: Array  # [cell]: the value of the best reply to a new tile there
    points: Array  # [exponent]: the points for making that tile

    def load(self, replies: Replies, tiles: Array) -> None:
        self.boards[0, : self.size] = tiles

    def set_board(self, replies: Replies, tiles: Array, packs: bool) -> bool:
        any_size.copy(self.boards[0], tiles)
        return not packs

    def list_moves(self, replies: Replies) -> Word:
        end = uint64(1)
        _slide_four_ways(self, uint64(0))
        for move in range(4):
            _copy(self.boards[end], self.slid[move])
            _set_key(self, replies, end)
            replies.gain[end], replies.place[end] = self.lines[move, -1]["gain"], move
            end += uint64(self.lines[move, -1]["moving"] != 0)
        return end

    def slide_parent(self, replies: Replies, reply: Word) -> Word:
        _slide_four_ways(self, reply)
        return reply

    def list_replies(self, replies: Replies, parent: Word, exponent: Word, end: Word) -> Word:
        for move in range(4):
            for line in range(self.geometry[move, 0]):
                end = _list_line_replies(self, replies, parent, exponent, move, line, end)
        return end

    def set_key(self, replies: Replies, reply: Word) -> None:
        _set_key(self, replies, reply)

    def count_empty(self, replies: Replies, reply: Word) -> Word:
        return any_size.count_empty(self.boards[reply][: self.size])

    def estimate_replies(self, estimator: Any, replies: Replies, start: Word, end: Word) -> None:
        estimate(estimator, self.boards[start:], end - start, replies.value[start:])

    def sum_best(self, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
        _find_best(self, replies, start, end, terms)
        total, live_cells = 0.0, 0
        for best in self.best:
            total += max(best, terms.floor) if best > -np.inf else 0
            live_cells += best > -np.inf
        return total, live_cells

    def weigh_near_best(
        self, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word
    ) -> None:
        _find_best(self, replies, start, end, terms)
        for reply in range(start, end):
            shares = 0.0
            first, step, count = _unpack_run(replies.place[reply])
            for number in range(count):
                best = min(self.best[first + number * step], -LEAST_RISK)
                shares += max(best / nonzero_value(replies, reply) - (1 - margin), 0)
            replies.weight[reply] = shares / margin


def new_cells_engine(size: grids.Size, depth: int) -> Cells:
    """Return the engine for searches of up to `depth` on a grid of `size`."""
    count, cols = size[0] * size[1], size[1]
    boards = np.zeros(((depth - 1) * 8 * count + 8, padded(count)), np.uint8)
    geometry = np.array([any_size.lines_of(count, cols, move) for move in range(4)])
    slid, lines = boards[:4].copy(), np.zeros((4, max(size) + 1), _LINE)
    scratch = slid, lines, np.zeros(count)
    points = any_size.points_table(2)
    return Cells(8 * count, count, geometry, boards, boards.view(np.uint64), *scratch, points)


@helper
def _geometry_of(engine: Any, move: int) -> Any:
    """Return a move's lines, their length, the first cell, and the steps across and along them."""
    row = engine.geometry[uint64(move)]
    return row[0], row[1], row[2], row[3], row[4]


@helper
def _copy(target: Array, source: Array) -> None:
    for start in range(0, len(source), ROW_STEP):
        vectors.store(target, start, vectors.load(source, start, ROW_STEP))


@helper
def _changes(empty: Word, gain: float) -> Word:
    """Return 1 if a move changes a line: it merges, or has a gap before its last tile."""
    return int64((gain != 0) | (empty & empty + uint64(1) != 0))


@helper
def _slide_four_ways(engine: Any, parent: Word) -> None:
    """Make each move on the board at index `parent`, filling in `slid` and `lines`."""
    board = engine.boards[parent]
    for move in range(4):
        lines, length, first, across, along = _geometry_of(engine, move)
        after, total, moving = engine.slid[move], 0.0, 0
        for number in range(lines):
            line, wall, empty = engine.lines[move, number], first + number * across, uint64(0)
            for step in range(length):
                empty = empty << 1 | uint64(board[uint64(wall + step * along)] == 0)
            gain = any_size.slide_line(after, board, wall, along, length, engine.points)
            line["empty"], line["gain"], line["moving"] = empty, gain, _changes(empty, gain)
            total, moving = total + gain, moving + line["moving"]
        engine.lines[move, -1]["gain"], engine.lines[move, -1]["moving"] = total, moving


@helper
def _list_line_replies(
    engine: Any, replies: Replies, parent: Word, exponent: Word, move: int, number: int, end: Word
) -> Word:
    """List a move's reply for each run of empty cells in line `number`, and return the new end.

         wall | 8 - - 2 -
    empty       0 1 1 0 1
    near_ends   0 1 0 0 1    only a tile here can leave the move blocked
    far_ends    0 0 1 0 1
    """
    _, length, first, across, along = _geometry_of(engine, move)
    line, totals = engine.lines[move, number], engine.lines[move, -1]
    board, wall, empty = engine.boards[parent], first + number * across, line["empty"]
    near_ends, far_ends = empty & ~(empty >> 1), empty & ~(empty << 1)
    while near_ends:
        near, far = highest_bit(near_ends), highest_bit(far_ends)
        tile = uint64(1) << uint64(near)
        near_ends, far_ends = near_ends ^ tile, far_ends ^ uint64(1) << uint64(far)
        near_cell, far_cell = wall + (length - 1 - near) * along, wall + (length - 1 - far) * along
        board[uint64(near_cell)] = exponent
        _copy(engine.boards[end], engine.slid[move])
        gain = any_size.slide_line(engine.boards[end], board, wall, along, length, engine.points)
        board[uint64(near_cell)] = 0
        # The cell at the near end counts only if some line still moves with the tile there.
        moving_lines = totals["moving"] - line["moving"] + _changes(empty ^ tile, gain)
        count = near - far + (moving_lines != 0)
        lowest = min(far_cell, far_cell - (count - 1) * along)
        replies.place[end] = lowest | abs(along) << 16 | count << 32
        replies.gain[end] = totals["gain"] - line["gain"] + gain
        end += uint64(count != 0)
    return end


@helper
def _set_key(engine: Any, replies: Replies, reply: Word) -> None:
    key = uint64(0)
    for number in range(engine.words.shape[1]):
        key = (key ^ engine.words[reply, number]) * uint64(GAMMA)
        key ^= key >> 32
    replies.key[reply] = key


@helper
def _unpack_run(place: Word) -> Any:
    """Return the first cell, the step and the length of a run."""
    return place & uint64(0xFFFF), place >> 16 & uint64(0xFFFF), place >> 32


@helper
def _find_best(engine: Any, replies: Replies, start: Word, end: Word, terms: Terms) -> None:
    """Fill in `best` from a range of replies, with -inf in the cells that have none."""
    for cell in range(engine.size):
        engine.best[cell] = -np.inf
    for reply in range(start, end):
        value = move_value(replies, reply, terms)
        cell, step, count = _unpack_run(replies.place[reply])
        while count:
            engine.best[cell] = max(engine.best[cell], value)
            cell, count = cell + step, count - uint64(1)
