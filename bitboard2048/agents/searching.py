"""What the agents that search have in common."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float, as_instance, as_int
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.base import BuiltInAgent
from bitboard2048.batch.arguments import as_boards
from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, Size
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.plans import Plan
from bitboard2048.search.searcher import Progress, Searcher
from bitboard2048.search.workspace import MAX_DEPTH

_preparing = threading.Lock()


class AnalyzingAgent(BuiltInAgent):
    """Tells how it came by its values."""

    def analyze(self, board: Board) -> Analysis:
        """The value of each legal move, with its unit and what the search took."""
        raise NotImplementedError

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict(self.analyze(board).values)

    def _abilities(self) -> Abilities:
        common = super()._abilities()
        return common._replace(
            analyze=self.analyze, batch_values=self.batch_values, play_compiled=self._play_compiled
        )

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        """See `Abilities.play_compiled`. By default, every move is left to `__call__`."""
        return b""

    def batch_values(self, bits: ArrayLike) -> NDArray[np.float64]:
        """`(n, 4)`: the `values` of each packed board, in `Move` order, with NaN where blocked."""
        boards = as_boards(bits)
        out, one_by_one = self._value_boards(boards)
        for at in np.flatnonzero(one_by_one):
            values = self.values(Board.from_bits(boards[at]))
            out[at] = [values.get(move, np.nan) for move in MOVES]
        return out

    def _value_boards(self, boards: Array) -> tuple[Array, Array]:
        """The values that compiled code can give at once, and which boards it left out."""
        return np.empty((len(boards), 4)), np.ones(len(boards), np.bool_)


class SearchingAgent(AnalyzingAgent):
    """A subclass gives the evaluator and the plan. Threads may share one, and run in parallel."""

    def __init__(self, depth: int | None, time: float | None) -> None:
        self._depth = None if depth is None else as_int(depth, "depth", 1, MAX_DEPTH)
        self._time = None if time is None else as_float(time, "time", 1e-6, 86400)

    def _new_evaluator(self, size: Size) -> Evaluator:
        raise NotImplementedError

    def _plan(self, depth: int | None, size: Size) -> Plan:
        """How to search to `depth`, or for None, by default."""
        raise NotImplementedError

    def _depths_in_time(self, size: Size) -> list[int | None]:
        """The searches to make, one after another, for as long as the time lasts."""
        return list(range(1, (self._depth or MAX_DEPTH) + 1))

    def _check_size(self, size: Size) -> None:
        """Refuse a grid that the agent cannot play."""

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`."""
        super().start_game(rules, seed)
        self._check_size((rules.rows, rules.cols))

    def analyze(self, board: Board) -> Analysis:
        """The value of each legal move, with its unit and what the search took."""
        return self._analysis(board)

    def _analysis(self, board: Board) -> Analysis:
        size = as_instance(board, "board", Board).rows, board.cols
        searcher, began = self._searcher(size), working_time()
        found, nodes, deadline = Progress({}, 0, 0), 0, None
        depths = [self._depth] if self._time is None else self._depths_in_time(size)
        for depth in depths if board.legal_moves() else ():
            for progress in searcher.run(board.exponents, self._plan(depth, size)):
                found = progress if progress.values else found
                if self._time and found.values:
                    deadline = deadline or working_time() + self._time
                if late := deadline is not None and working_time() > deadline:
                    break
            nodes += progress.nodes
            if late:
                break
        seconds = working_time() - began
        return Analysis(
            found.values or {}, searcher.evaluator.unit.label, found.depth, nodes, seconds
        )

    def _value_boards(self, boards: Array) -> tuple[Array, Array]:
        searcher = self._searcher(FULL)
        if self._time is not None:
            return super()._value_boards(boards)
        return searcher.value_boards(boards, self._plan(self._depth, FULL))

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        size = rules.rows, rules.cols
        if self._time is not None:
            return b""
        return self._searcher(size).play(cells, seed, limit, self._plan(self._depth, size))

    def _searcher(self, size: Size) -> Searcher:
        searchers: dict[Size, Searcher] = vars(self).setdefault("_searchers", {})
        if size not in searchers:
            self._check_size(size)
            with _preparing:
                searchers[size] = searchers.get(size) or Searcher(self._new_evaluator(size))
        return searchers[size]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_searchers": {}}  # scratch space, which a copy makes anew
