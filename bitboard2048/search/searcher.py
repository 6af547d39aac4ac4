"""Running the compiled search from Python, for any number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bitboard2048.core.list_engine import Cells
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.jit.compiler import Array
from bitboard2048.search import engines, many
from bitboard2048.search.evaluator import EstimateError, Evaluator
from bitboard2048.search.expectimax import SLICE, advance
from bitboard2048.search.memory import MAX_DEPTH, Search, new_search
from bitboard2048.search.plans import ByEffort, Plan
from bitboard2048.search.shrink import shrunk

Grid = tuple[int, int] | None  # rows and columns, or None for packed boards

_MAX_EXPONENT = 200  # a byte holds it, and float32 its gains


class Progress(NamedTuple):
    """How a search stands."""

    values: dict[Move, float] | None  # None until there are any to go by
    depth: int
    nodes: int


class Searcher:
    """An evaluator, and memory to search with it: as much as there have been searches at once."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._idle: dict[Grid, list[Search]] = {}

    def run(self, cells: Cells, cols: int, plan: Plan) -> Iterator[Progress] | None:
        """A search that reports after each slice of work; None if the evaluator cannot do it."""
        tiles, grid = np.array(cells, np.int64), (len(cells) // cols, cols)
        if grid == (4, 4) and (bits := shrunk(tiles, self.evaluator.terms.shrink, plan.depth)):
            return self._slices(None, bits, plan)
        if tiles.max() > _MAX_EXPONENT or not self.evaluator.takes_cells(*grid):
            return None
        return self._slices(grid, tiles, plan)

    def _slices(self, grid: Grid, board: int | Array, plan: Plan) -> Iterator[Progress]:
        with self._borrowed(grid) as search:
            (search.replies.key if grid is None else search.engine.boards)[0] = board
            level, offset = 0, self.evaluator.offset
            while level >= 0:
                advance(search, plan, SLICE)
                level, nodes, depth, values, *_ = search.state.item()
                legal = {
                    m: v + offset for m, v in zip(MOVES, values.tolist(), strict=True) if v == v
                }
                yield Progress(legal if level < 0 or type(plan) is ByEffort else None, depth, nodes)

    def value_boards(self, boards: Array, plan: Plan) -> tuple[Array, Array]:
        """`(n, 4)` values of packed boards, and which were left out for needing over 64 bits."""
        out, left_out = np.full((len(boards), 4), np.nan), np.zeros(len(boards), np.bool_)
        at, cells = 0, np.empty(16, np.int64)
        with self._borrowed(None) as search:
            while at < len(boards):
                at = many.value_boards(search, plan, boards, at, out, left_out, cells)
        out += self.evaluator.offset
        return out, left_out

    def play(self, bits: int, seed: int, limit: int, plan: Plan) -> tuple[int, int, bytes]:
        """Play a game from its start, while 64 bits hold it. Gives its board, score and moves."""
        games, path = np.array([(bits, seed, 0, 0)], many.GAME), np.empty(limit, np.uint8)
        cells = np.empty(16, np.int64)
        with self._borrowed(None) as search:
            while many.play_moves(search, plan, games, path, cells):
                pass
        board, _, moves, score = games[0].item()
        return board, score, path[:moves].tobytes()

    @contextmanager
    def _borrowed(self, grid: Grid) -> Iterator[Search]:
        idle = self._idle.setdefault(grid, [])
        try:
            search = idle.pop()
        except IndexError:
            search = self._new_search(grid)
        try:
            yield search
        except EstimateError:
            raise self.evaluator.explain(search.evaluator)  # noqa: B904 (it sets its own cause)
        finally:
            search.state["level"] = -1  # it may have been dropped half way
            idle.append(search)

    def _new_search(self, grid: Grid) -> Search:
        evaluator = self.evaluator
        if grid is None:
            parts = engines.Packed(), evaluator.for_packed()
            return new_search(*parts, evaluator.terms, evaluator.dtype)
        engine = engines.new_cells_engine(*grid, MAX_DEPTH + 1)
        return new_search(engine, evaluator.for_cells(), evaluator.terms, evaluator.dtype)
