"""The player that makes no mistakes."""

import threading
import time
from typing import Any

from bitboard2048._util.checks import as_instance
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Array
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.units import Unit
from bitboard2048.solver.cache import covering, solve
from bitboard2048.solver.problem import as_goal
from bitboard2048.solver.solution import Solution

_solving = threading.Lock()


class ExactAgent(AnalyzingAgent):
    """Plays perfectly, on a grid that is small enough to solve. Its first use there solves it.

    For the `goal` `"score"`, a move's value is the points that it and the rest of the game can be
    expected to bring. For a tile, it is the chance of making that tile.
    """

    _start = "random"

    def __init__(self, goal: int | str = "score") -> None:
        self._goal = as_goal(goal)
        self._solutions: dict[tuple[object, ...], Solution] = {}

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and solve them if they are new."""
        super().start_game(rules, seed)
        self._start = rules.start
        self._solution(rules)

    def analyze(self, board: Board) -> Analysis:
        """The exact value of each legal move. `depth` is 0, as nothing is searched."""
        if as_instance(board, "board", Board).legal_moves():
            solution, began = self._solution(board), time.perf_counter()
            values = solution.values(board)
            return Analysis(values, solution.unit, 0, len(values), time.perf_counter() - began)
        unit = Unit.POINTS if self._goal == "score" else Unit.CHANCE
        return Analysis({}, unit.label, 0, 0, 0.0)

    def _solution(self, like: Rules | Board) -> Solution:
        key = like.rows, like.cols, like.base, None, self._big_spawn, self._start
        with _solving:
            if key not in self._solutions:
                self._solutions[key] = solve(covering(Rules(*key)), self._goal)
        return self._solutions[key]

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        return self._solution(rules)._play(cells, seed, limit)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solutions": {}}  # a copy finds them in the cache
