"""Expectimax level by level, for an evaluation that is quick only on many boards at once.

The depth-first search values a few boards at a time. This one lists a whole level of afterstates
for many positions, merges the equal ones, and only then calls the evaluation. Without a cutoff, the
two give the same values.

A level has a fixed size. If the next one does not fit, it is listed and searched in parts, one
after another, so memory grows only with the depth.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numba import uint64

from bitboard2048.jit import grids
from bitboard2048.jit.compiler import Array, kernel, with_fixed_types
from bitboard2048.search import levels
from bitboard2048.search.analysis import by_move
from bitboard2048.search.evaluator import Terms
from bitboard2048.search.plans import FixedDepth
from bitboard2048.search.searcher import Progress, check_exponent
from bitboard2048.search.units import Unit

# Writes the values of its first argument into its second. The boards are packed on 4x4 if they fit,
# and otherwise `(n, rows, cols)` exponents.
FillValues = Callable[[Array, Array], None]

LEVEL_BYTES = 1 << 25


class LevelSearcher:
    """Searches with an evaluation that gets up to `most_boards` a call. Threads may share it."""

    unit = Unit.HEURISTIC

    def __init__(self, fill: FillValues, size: grids.Size, terms: Terms, most_boards: int) -> None:
        self.fill, self.size, self.terms, self.most_boards = fill, size, terms, most_boards
        self._may_pack = size[0] * size[1] <= grids.MAX_CELLS
        # By engine:
        self._idle: dict[bool, list[levels.LevelSearch]] = {True: [], False: []}
        self._advance = {packs: with_fixed_types(levels.advance) for packs in (True, False)}

    def run(self, exponents: Sequence[int], plan: FixedDepth) -> Iterator[Progress]:
        """Search one board, yielding after each slice of work. The last yield is the result."""
        check_exponent(max(exponents))
        position = np.array([exponents], np.uint8)
        values, skipped = np.empty((1, 4)), np.empty(1, np.bool_)
        for packs in (self._may_pack, False):
            for progress in self._search(packs, position, plan, values, skipped):
                yield progress
            if not skipped[0]:
                yield Progress(by_move(values[0].tolist()), progress.depth, progress.nodes)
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
        values, skipped = np.empty((len(boards), 4)), np.empty(len(boards), np.bool_)
        for _ in self._search(packs, boards, plan, values, skipped):
            pass
        return values, skipped

    def _search(
        self, packs: bool, positions: Array, plan: FixedDepth, values: Array, skipped: Array
    ) -> Iterator[Progress]:
        """Run `levels.advance` to its end, and yield after each call of it or of the evaluation."""
        search, advance, is_new = self._borrow(packs, plan.depth), self._advance[packs], True
        try:
            while True:
                start, end, depth, nodes = advance(
                    search, plan, positions, packs, values, skipped, is_new
                )
                progress, is_new = Progress(None, depth, nodes), False
                if start == end:
                    yield progress
                if start == levels.FINISHED:
                    return
                for calls in range(-((start - end) // self.most_boards), 0, -1):
                    stop = start + (end - start) // calls  # so that the last is not a small one
                    boards = self._unpacked(search, packs, search.leaves.boards[start:stop])
                    self.fill(boards, search.leaves.values[start:stop])
                    start = stop
                    yield progress
        finally:
            self._idle[packs].append(search)

    def _borrow(self, packs: bool, depth: int) -> levels.LevelSearch:
        """Take an idle search that is deep enough, or a new one, with packed boards if `packs`."""
        try:
            if len((search := self._idle[packs].pop()).levels) >= depth:
                return search
        except IndexError:
            pass
        return levels.new_level_search(self.size, packs, self.terms, depth, LEVEL_BYTES)

    def _unpacked(self, search: levels.LevelSearch, packs: bool, boards: Array) -> Array:
        """Return some of a search's boards in the form that the evaluation takes."""
        rows, cols = self.size
        if not packs:
            return boards.view(np.uint8)[:, : rows * cols].reshape(-1, rows, cols)
        if self.size == grids.FULL:
            return boards
        cells = np.empty((len(boards), rows, cols), np.uint8)
        _unpack(search.engine.grid.places, boards, cells)
        return cells


@kernel
def _unpack(places: Array, boards: Array, cells: Array) -> None:
    """Fill grids of exponents from packed boards. `places[0]` has the lowest bit of each cell."""
    rows = cells.reshape(len(boards), places.shape[1])
    for cell in range(places.shape[1]):
        place = places[0, cell]
        for board in range(len(boards)):
            rows[board, cell] = boards[board] >> place & uint64(15)
