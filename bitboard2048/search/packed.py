"""The search's move generation for boards packed in 64 bits. `engines` documents the methods."""

from typing import Any, NamedTuple

from numba import uint64

from bitboard2048.core.moves import Move
from bitboard2048.core.nibbles import LOW_BITS
from bitboard2048.jit import grids, vectors
from bitboard2048.jit.compiler import Array, Word, helper, inline
from bitboard2048.jit.intrinsics import popcount, select
from bitboard2048.search.engines import LEAST_RISK, Replies, move_value, nonzero_value
from bitboard2048.search.evaluator import MAX_BOARDS, Terms, estimate

LEFT, UP = Move.LEFT.value, Move.UP.value


class Packed(NamedTuple):
    """The engine for grids of up to 16 cells. A reply's `place` is a mask like `empty_mask`."""

    grid: Any
    max_replies: int = MAX_BOARDS

    def load(self, replies: Replies, tiles: Array) -> None:
        _pack_root(self.grid, replies.key, tiles)

    def set_board(self, replies: Replies, tiles: Array, packs: bool) -> bool:
        _pack_root(self.grid, replies.key, tiles)
        return packs

    def list_moves(self, replies: Replies) -> Word:
        board, end = replies.key[0], uint64(1)
        afterstates = grids.afterstates(self.grid, board)
        gains = grids.gain(self.grid, board, LEFT), grids.gain(self.grid, board, UP)
        for move in range(4):
            replies.key[end], replies.gain[end] = afterstates[move], gains[move >> 1]
            replies.place[end] = move
            end += uint64(afterstates[move] != board)
        return end

    def slide_parent(self, replies: Replies, reply: Word) -> Any:
        board = replies.key[reply]
        across = grids.parent_slides(self.grid, board, LEFT)
        return board, across, grids.parent_slides(self.grid, board, UP)

    def list_replies(self, replies: Replies, parent: Any, exponent: Word, end: Word) -> Word:
        board, across, down = parent
        shift = uint64(exponent - 1)
        end = _list_along(self.grid, replies, end, board, across, shift, LEFT)
        return _list_along(self.grid, replies, end, board, down, shift, UP)

    def set_key(self, replies: Replies, reply: Word) -> None:
        """A packed board is its own key."""

    def count_empty(self, replies: Replies, reply: Word) -> Word:
        return popcount(grids.empty_mask(self.grid, replies.key[reply]))

    def estimate_replies(self, estimator: Any, replies: Replies, start: Word, end: Word) -> None:
        estimate(estimator, replies.key[start:], end - start, replies.value[start:])

    def sum_best(self, replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
        best, cells = _best_by_cell(replies, start, end, terms)
        return vectors.total(vectors.where_cells(cells, best, 0)), popcount(cells)

    def weigh_near_best(
        self, replies: Replies, start: Word, end: Word, terms: Terms, margin: Word
    ) -> None:
        best = vectors.minimum(_best_by_cell(replies, start, end, terms)[0], -LEAST_RISK)
        for reply in range(start, end):
            near = vectors.maximum(best * (1 / nonzero_value(replies, reply)) - (1 - margin), 0)
            shares = vectors.total(vectors.where_cells(replies.place[reply], near, 0))
            replies.weight[reply] = shares / margin


@inline
def _pack_root(grid: Any, keys: Array, tiles: Array) -> None:
    keys[0] = grids.pack(grid, tiles)


@helper
def _list_along(
    grid: Any, replies: Replies, end: Word, board: Word, slid: Any, shift: Word, back: int
) -> Word:
    """List the replies along one axis from index `end` on, and return the new end.

    `back` is left for the rows, or up for the columns, and `slid` is `board` moved both ways along
    that axis. `shift` is 0 if the new tile is a 2, and 1 if it is a 4.

    A tile slides to the same place from anywhere in a run of empty cells, so one reply serves the
    whole run. That saves two in five. Only at the run's ends can a move be blocked:

        8 4 2 -   left is blocked, right gives - 8 4 2
        8 4 - 2   left gives 8 4 2 -, right gives - 8 4 2
    """
    firsts, following = find_runs(grid, board, back)
    while firsts:
        first, run, last = next_run(grid, firsts, following, back)
        firsts ^= first
        near, far, gain = grids.slides_with_tile(grid, board, slid, first << shift, back)
        for after, edge in ((near, first), (far, last)):
            # With the tile in `edge`, the move may change nothing. That cell is then left out.
            cells = select(after == board | edge << shift, run ^ edge, run)
            replies.key[end], replies.place[end], replies.gain[end] = after, cells, gain
            end += uint64(cells != 0)
    return end


@helper
def find_runs(grid: Any, board: Word, back: int) -> Any:
    """Return masks of the empty cells that start a run along an axis, and of the other ones."""
    _, past_column_0, row_bits, _ = grids.layout(grid)
    empty = grids.empty_mask(grid, board)
    following = empty & (empty << 4 & past_column_0 if back == LEFT else empty << row_bits)
    return empty ^ following, following


@helper
def next_run(grid: Any, firsts: Word, following: Word, back: int) -> Any:
    """Return masks of the lowest of `firsts`, of the run that it starts, and of its last cell."""
    _, _, row_bits, column_0 = grids.layout(grid)
    step, line = (4, uint64(LOW_BITS)) if back == LEFT else (row_bits, column_0)
    first = firsts & ~(firsts - uint64(1))
    run = _run_from(first, following, first * line)
    return first, run, run & ~(run >> step)


@helper
def _run_from(first: Word, following: Word, onwards: Word) -> Word:
    """Return the mask of the run of empty cells that starts at `first`.

    `onwards` marks that cell and the later ones of its line. With all other bits set, a carry runs
    on to the first cell of the line that is not in `following`:

        onwards      1...1...1...1    lowest bit on the right
        passable     0111111111110
        + first<<1   1000000000000
    """
    passable = following | ~onwards
    return first | following & onwards & ~(passable + (first << 1))


@helper
def _best_by_cell(replies: Replies, start: Word, end: Word, terms: Terms) -> Any:
    """Return a vector of the best reply's value in each cell, and a mask of the cells with one."""
    floor = replies.value.dtype.type(terms.floor)
    best, cells = vectors.broadcast(floor, 16), uint64(0)
    for reply in range(start, end):
        value = vectors.broadcast(move_value(replies, reply, terms), 16)
        best = vectors.maximum(best, vectors.where_cells(replies.place[reply], value, floor))
        cells |= replies.place[reply]
    return best, cells
