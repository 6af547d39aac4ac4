"""The base classes of the agents that analyse positions, and of those that search to do so."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float, as_instance, as_int
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.base import BuiltInAgent
from bitboard2048.batch.forms import read_boards
from bitboard2048.core.board import Board, Shape, from_cells
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import MAX_CELLS, Size
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.plans import Plan
from bitboard2048.search.searcher import AnySearcher, Progress, Searcher, check_exponent
from bitboard2048.search.workspace import MAX_DEPTH

_loading = threading.Lock()  # so that threads which share an agent load its evaluator once


class AnalyzingAgent(BuiltInAgent):
    """An agent that explains its moves. A subclass writes `analyze`."""

    _base = 2  # of the boards in an array, which does not tell it

    def analyze(self, board: Board) -> Analysis:
        """Return the value of each legal move, with its unit and what the search took."""
        raise NotImplementedError

    def batch_values(self, bits: ArrayLike) -> NDArray[np.float64]:
        """Return the `values` of many boards, with a last axis of 4 and NaN for a blocked move.

        The boards have any leading shape, and are packed or else uint8 exponents of any grid.
        """
        boards = read_boards(bits)
        return boards.shaped(self._batch_values(boards.exponents()))

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict(self.analyze(board).values)

    def _abilities(self) -> Abilities:
        common = super()._abilities()
        return common._replace(
            analyze=self.analyze, batch_values=self.batch_values, play_compiled=self._play_compiled
        )

    def _batch_values(self, boards: Array) -> Array:
        """Return the `(n, 4)` values of `(n, rows, cols)` exponents. By default, one by one."""
        table, shape = np.empty((len(boards), 4)), (boards.shape[1], boards.shape[2], self._base)
        for row, cells in zip(table, boards, strict=True):
            values = self.values(from_cells(tuple(cells.ravel().tolist()), shape))
            row[:] = [values.get(move, np.nan) for move in MOVES]
        return table

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        """See `Abilities.play_compiled`. By default, every move is left to `__call__`."""
        return b""


class SearchingAgent(AnalyzingAgent):
    """An agent that runs expectimax. A subclass writes `_new_evaluator` and `_plan`.

    Threads may share one, and search in parallel. `fitted_big_spawn` is the chance of a large new
    tile that its evaluation was fitted to, or None if that is unknown.
    """

    def __init__(
        self, depth: int | None, time: float | None, fitted_big_spawn: float | None
    ) -> None:
        self._depth = None if depth is None else as_int(depth, "depth", 1, MAX_DEPTH)
        self._time = None if time is None else as_float(time, "time", 1e-6, 86400)
        self._fitted_big_spawn = fitted_big_spawn
        self._searchers: dict[Size, Searcher] = {}

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`."""
        super().start_game(rules, seed)
        self._check_size((rules.rows, rules.cols))
        self._base = rules.base

    def analyze(self, board: Board) -> Analysis:
        """Return the value of each legal move, with its unit and what the search took."""
        size = as_instance(board, "board", Board).rows, board.cols
        searcher, began = self._searcher_for((*size, board.base)), working_time()
        if not board.legal_moves():
            result = Progress({}, 0, 0)
        elif self._time is None:
            *_, result = searcher.run(board.exponents, self._plan(self._depth, size))
        else:
            result = self._search_for(self._time, board)
        return Analysis(
            result.values or {},
            searcher.unit.label,
            result.depth,
            result.nodes,
            working_time() - began,
            other_odds=self._has_other_odds(),
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_searchers": {}}  # scratch space, which a copy makes anew

    def _new_evaluator(self, size: Size) -> Evaluator:
        """Return what values the afterstates of a grid."""
        raise NotImplementedError

    def _plan(self, depth: int | None, size: Size) -> Plan:
        """Return the plan for a search to `depth`, or for None the agent's default search."""
        raise NotImplementedError

    def _check_size(self, size: Size) -> None:
        """Refuse a grid that the agent cannot play."""

    def _has_other_odds(self) -> bool:
        """Return whether its evaluation was fitted to other odds of new tiles than the game's."""
        return self._fitted_big_spawn not in (None, self._big_spawn)

    def _least_depth(self, size: Size) -> int:
        """Return the depth that every search must reach.

        The game's odds enter a search only through the new tiles between its moves, so depth 1
        knows none but those of the evaluation. On 4x4 with other odds, depth 2 chooses little
        better, and depth 3 about halves the loss. On a larger grid that would take too long.
        """
        if not self._has_other_odds():
            return 1
        return 3 if size[0] * size[1] <= MAX_CELLS else 2

    def _timed_depths(self, size: Size) -> list[int | None]:
        """Return the depths to search, one after another, for as long as the time lasts."""
        first = self._least_depth(size)
        return list(range(first, max(first, self._depth or MAX_DEPTH) + 1))

    def _search_for(self, seconds: float, board: Board) -> Progress:
        """Search by iterative deepening. Return the last whole result, with all nodes counted."""
        size = board.rows, board.cols
        searcher = self._searcher_for((*size, board.base))
        result, nodes, deadline = Progress({}, 0, 0), 0, None
        for depth in self._timed_depths(size):
            for progress in searcher.run(board.exponents, self._plan(depth, size)):
                if progress.values:
                    result = progress
                    # The clock starts at the first result, so that there always is one.
                    deadline = deadline or working_time() + seconds
                if deadline and working_time() > deadline:
                    return result._replace(nodes=nodes + progress.nodes)
            nodes += progress.nodes
        return result._replace(nodes=nodes)

    def _batch_values(self, boards: Array) -> Array:
        count, rows, cols = boards.shape
        searcher = self._searcher_for((rows, cols, self._base))
        if self._time is not None:
            return super()._batch_values(boards)
        check_exponent(boards.max(initial=0))
        plan = self._plan(self._depth, (rows, cols))
        return searcher.value_boards(boards.reshape(count, rows * cols), plan)

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        if self._time is not None:
            return b""
        size = rules.rows, rules.cols
        return self._searcher(size).play(cells, seed, limit, self._plan(self._depth, size))

    def _searcher_for(self, shape: Shape) -> AnySearcher:
        """Return what searches the boards of a grid and a base."""
        return self._searcher(shape[:2])

    def _searcher(self, size: Size) -> Searcher:
        """Return the depth-first searcher of a grid, which is made at its first use."""
        if size not in self._searchers:
            self._check_size(size)
            with _loading:
                if size not in self._searchers:
                    self._searchers[size] = Searcher(self._new_evaluator(size))
        return self._searchers[size]
