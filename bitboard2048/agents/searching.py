"""What the agents that search have in common."""

import threading
import time as clock
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float, as_instance, as_int
from bitboard2048.agents.base import BuiltInAgent, call_agent
from bitboard2048.batch.arguments import as_boards
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, continued
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.search import plain
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.evaluator import Evaluator
from bitboard2048.search.memory import MAX_DEPTH
from bitboard2048.search.plans import Plan
from bitboard2048.search.searcher import Progress, Searcher

_LONGEST_PACKED_GAME = 2**19  # 64 bits hold tiles that sum to less than twice this
_preparing = threading.Lock()


class SearchingAgent(BuiltInAgent):
    """A subclass gives the evaluator and the plan. Threads may share one, and run in parallel."""

    _search: Searcher | None = None

    def __init__(self, depth: int | None, time: float | None) -> None:
        self._depth = None if depth is None else as_int(depth, "depth", 1, MAX_DEPTH)
        self._time = None if time is None else as_float(time, "time", 1e-6, 86400)

    def _new_evaluator(self) -> Evaluator:
        raise NotImplementedError

    def _plan(self, depth: int | None) -> Plan:
        """How to search to `depth`, or for None, by default."""
        raise NotImplementedError

    def _depths_in_time(self) -> list[int | None]:
        """The searches to make, one after another, for as long as the time lasts."""
        return list(range(1, (self._depth or MAX_DEPTH) + 1))

    def _check_size(self, rows: int, cols: int) -> None:
        """Refuse a grid that the agent cannot play."""

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`."""
        super().start_game(rules, seed)
        self._check_size(rules.rows, rules.cols)

    def analyze(self, board: Board) -> Analysis:
        """The value of each legal move, with its unit and what the search took."""
        as_instance(board, "board", Board)
        self._check_size(board.rows, board.cols)
        began, unit = clock.perf_counter(), self._searcher.evaluator.unit
        found, nodes, deadline = Progress({}, 0, 0), 0, None
        depths = [self._depth] if self._time is None else self._depths_in_time()
        for depth in depths if board.legal_moves() else ():
            slices, own_unit = self._slices(board, depth)
            for progress in slices:
                found, unit = (progress, own_unit) if progress.values else (found, unit)
                if self._time and found.values:  # from now, so that compiling does not count
                    deadline = deadline or clock.perf_counter() + self._time
                if late := deadline is not None and clock.perf_counter() > deadline:
                    break
            nodes += progress.nodes
            if late:
                break
        return Analysis(found.values or {}, unit, found.depth, nodes, clock.perf_counter() - began)

    def _slices(self, board: Board, depth: int | None) -> tuple[Iterator[Progress], str | None]:
        """A search, and the unit of its values."""
        cells, plan = board.exponents, self._plan(depth)
        if slices := self._searcher.run(cells, board.cols, plan):
            return slices, self._searcher.evaluator.unit
        depth = depth or plain.default_depth(cells)
        return plain.search(cells, board.cols, depth, plan.cutoff, plan.big_spawn), None

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict(self.analyze(board).values)

    def batch_values(self, bits: ArrayLike) -> NDArray[np.float64]:
        """`(n, 4)`: the `values` of each packed board, in `Move` order, with NaN where blocked."""
        boards = as_boards(bits)
        if self._time is None:
            out, one_by_one = self._searcher.value_boards(boards, self._plan(self._depth))
        else:
            out, one_by_one = np.empty((len(boards), 4)), np.ones(len(boards), np.bool_)
        for at in np.flatnonzero(one_by_one):
            values = self.values(Board.from_bits(boards[at]))
            out[at] = [values.get(move, np.nan) for move in MOVES]
        return out

    @property
    def _searcher(self) -> Searcher:
        if self._search is None:
            with _preparing:
                self._search = self._search or Searcher(self._new_evaluator())
        return self._search

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_search": None}  # scratch space, which a copy makes anew


def own_analysis(agent: object, board: Board) -> Analysis | None:
    """An agent's analysis, if it is one that searches and is sure to play what that finds best."""
    methods = ("__call__", "values")
    if isinstance(agent, SearchingAgent) and all(
        getattr(type(agent), name) is getattr(BuiltInAgent, name) for name in methods
    ):
        analysis: Analysis = call_agent(agent.analyze, board)
        return analysis
    return None


def play_compiled(agent: SearchingAgent, game: Game, limit: int | None) -> tuple[Game, bytes]:
    """As much of a new game as compiled code can play: a game to go on from, and the moves."""
    if agent._time is not None or shape_of(game.rules) != PACKED_SHAPE:
        return game, b""
    limit = min(limit or _LONGEST_PACKED_GAME, _LONGEST_PACKED_GAME)
    plan = agent._plan(agent._depth)
    bits, score, path = agent._searcher.play(game.board.bits, game.seed, limit, plan)
    return continued(Game(game.rules, game.seed, Board.from_bits(bits)), len(path), score), path
