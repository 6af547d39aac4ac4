"""Expectimax level by level, for an evaluation that is quick only on many boards at once.

The depth-first search values a few boards at a time. This one lists a whole level of afterstates
for many positions, merges the equal ones, and only then calls the evaluation. Without a cutoff, the
two give the same values.

A level has a fixed size. If the next one does not fit, it is listed and searched in parts, one
after another, so memory grows only with the depth.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numba import uint64

from bitboard2048.jit import grids
from bitboard2048.jit.compiler import Array, kernel, with_fixed_types
from bitboard2048.search import levels
from bitboard2048.search.board_sets import Leaves
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.plans import FixedDepth
from bitboard2048.search.searcher import Progress, by_move, check_exponent
from bitboard2048.search.units import Unit

# Writes the values of its first argument into its second. The boards are packed on 4x4 if they fit,
# and otherwise `(n, rows, cols)` exponents.
FillValues = Callable[[Array, Array], None]

LEVEL_BYTES = 1 << 25
_BYTES_PER_EDGE = 49  # in a level, besides its board


class LevelSearcher:
    """Searches with an evaluation that gets up to `most_boards` a call. Threads may share it."""

    unit = Unit.HEURISTIC

    def __init__(self, fill: FillValues, size: grids.Size, terms: Terms, most_boards: int) -> None:
        self.fill, self.size, self.terms, self.most_boards = fill, size, terms, most_boards
        self._may_pack = max(size) <= 4  # the row tables move no longer line
        self._idle: dict[bool, list[_LevelSearch]] = {True: [], False: []}  # by engine

    def run(self, exponents: Sequence[int], plan: FixedDepth) -> Iterator[Progress]:
        """Search one board, yielding after each slice of work. The last yield is the result."""
        check_exponent(max(exponents))
        position = np.array([exponents], np.uint8)
        values, skipped = np.full((1, 4), np.nan), np.empty(1, np.bool_)
        for packs in (self._may_pack, False):
            with self._borrow(packs) as search:
                for _ in search.run(position, plan, values, skipped):
                    yield Progress(None, search.depth, search.nodes)
                if not skipped[0]:
                    yield Progress(by_move(values[0]), search.depth, search.nodes)
                    return

    def value_boards(self, boards: Array, plan: FixedDepth) -> Array:
        """Return the `(n, 4)` values of rows of exponents, with NaN for a blocked move."""
        values, skipped = self._value_with_engine(self._may_pack, boards, plan)
        if skipped.any():
            values[skipped] = self._value_with_engine(False, boards[skipped], plan)[0]
        return values

    def _value_with_engine(
        self, packs: bool, boards: Array, plan: FixedDepth
    ) -> tuple[Array, Array]:
        """Return the values that one engine gives, and a mask of the boards that need the other."""
        values, skipped = np.full((len(boards), 4), np.nan), np.empty(len(boards), np.bool_)
        with self._borrow(packs) as search:
            for _ in search.run(boards, plan, values, skipped):
                pass
        return values, skipped

    @contextmanager
    def _borrow(self, packs: bool) -> Iterator["_LevelSearch"]:
        """Lend an idle search, or a new one, with the packed engine if `packs`."""
        try:
            search = self._idle[packs].pop()
        except IndexError:
            search = _LevelSearch(self, packs)
        try:
            yield search
        finally:
            self._idle[packs].append(search)


class _LevelSearch:
    """The memory of one running search, and its steps. Each step yields after a slice of work."""

    def __init__(self, searcher: LevelSearcher, packs: bool) -> None:
        self._fill, self._most_boards = searcher.fill, searcher.most_boards
        self._size, self._packs = searcher.size, packs
        self._mover = levels.new_mover(searcher.size, packs, searcher.terms)
        board = self._mover.boards[0]
        fitting = LEVEL_BYTES // (_BYTES_PER_EDGE + board.nbytes)
        self._room = max(fitting, self._mover.engine.max_replies)
        self._levels = [levels.new_level(self._mover, self._room)]
        self._table = np.empty(2 * self._room, np.uint32)
        self._leaves = Leaves(2 * self._room, board.shape)
        self._list_first_moves = with_fixed_types(levels.list_first_moves)
        self._value_first_moves = with_fixed_types(levels.value_first_moves)
        self._expand = with_fixed_types(levels.expand)
        self._back_up = with_fixed_types(levels.back_up)
        self.depth = self.nodes = 0

    def run(
        self, positions: Array, plan: FixedDepth, values: Array, skipped: Array
    ) -> Iterator[None]:
        """Fill in the `values` of the legal moves, but not for the positions that are `skipped`."""
        mover, terms, first = self._mover, self._mover.terms, self._levels[0]
        step = self._room // 4
        self.depth, self.nodes = 1, 0
        self._leaves.forget()  # a network may have learned since the last search
        for start in range(0, len(positions), step):
            part = positions[start : start + step]
            count = self._list_first_moves(mover, plan, part, self._packs, first, skipped[start:])
            self.nodes += count
            yield from self._value_level(1, count, plan)
            self._value_first_moves(first, count, terms.gains, terms.floor, values[start:])

    def _value_level(self, depth: int, count: int, plan: FixedDepth) -> Iterator[None]:
        """Value the `count` boards of the level that is `depth` moves from the positions."""
        level, start, expanded = self._levels[depth - 1], 0, 0
        while depth < plan.depth and start < count:
            if depth == len(self._levels):
                self._levels.append(levels.new_level(self._mover, self._room))
            below, is_last = self._levels[depth], depth + 1 == plan.depth
            table = self._table[:0] if is_last else self._table
            start, parents, edges, boards = self._expand(
                self._mover, plan, level, start, count, below, table
            )
            if parents:
                self.depth, self.nodes = max(self.depth, depth + 1), self.nodes + edges
                yield from self._value_level(depth + 1, boards, plan)
                self._back_up(self._mover, below, parents, level.values)
                expanded += parents
        if expanded < count:
            cutoff = plan.cutoff if depth < plan.depth else math.inf
            yield from self._value_leaves(level, count, cutoff)

    def _value_leaves(self, level: levels.Level, count: int, cutoff: float) -> Iterator[None]:
        """Have the evaluation value those boards of a level whose weights are under `cutoff`."""
        leaves, weights = self._leaves, level.weights[:count]
        new = leaves.add(level.boards[:count], weights, cutoff)
        calls = -(-len(new) // self._most_boards)
        for call in range(calls):  # of equal sizes, so that the last is not a small one
            part = slice(*(new.start + len(new) * end // calls for end in (call, call + 1)))
            self._fill(self._unpacked(leaves.boards[part]), leaves.values[part])
            yield
        if not calls:
            yield
        leaves.copy_values(weights, cutoff, level.values)

    def _unpacked(self, boards: Array) -> Array:
        """Return some of a level's boards in the form that the evaluation takes."""
        rows, cols = self._size
        if not self._packs:
            return boards.view(np.uint8)[:, : rows * cols].reshape(-1, rows, cols)
        if self._size == grids.FULL:
            return boards
        cells = np.empty((len(boards), rows * cols), np.uint8)
        _unpack(self._mover.engine.grid.places[0], boards, cells)
        return cells.reshape(-1, rows, cols)


@kernel
def _unpack(places: Array, boards: Array, cells: Array) -> None:
    """Fill rows of exponents from packed boards. `places` has the lowest bit of each cell."""
    for board in range(len(boards)):
        for cell in range(len(places)):
            cells[board, cell] = boards[board] >> places[cell] & uint64(15)
