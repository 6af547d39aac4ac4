"""The player that makes no mistakes."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.checks import as_instance
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.expectimax import ExpectimaxAgent
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core.board import Board, from_cells, one_line
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.units import Unit
from bitboard2048.solver import EndgameTable, Formation, Solution, solve
from bitboard2048.solver.endgames.endgame import endgame_goal
from bitboard2048.solver.endgames.fitting import check_fit, new_fits
from bitboard2048.solver.endgames.formation import as_formation
from bitboard2048.solver.goals import as_goal
from bitboard2048.solver.small_grids.store import covering

_solving = threading.Lock()


class ExactAgent(AnalyzingAgent):
    """Plays perfectly: on a small grid, or in the 4x4 endgame of a `formation`. It solves first.

    For the `goal` `"score"`, a move's value is the points that it and the rest of the game can be
    expected to bring. For a tile, it is the chance of making that tile.

    In a formation only the allowed moves have values, and a board that does not fit, or already has
    its goal tile, is refused.
    `evaluate` plays a game to its end, so once the endgame is decided `expectimax` takes over.
    """

    _is_exact = True
    _start = "random"

    def __init__(self, goal: int | str = "score", formation: Formation | str | None = None) -> None:
        self._note_options(ExactAgent, locals())
        self._goal = as_goal(goal)
        self._solutions: dict[tuple[object, ...], Any] = {}
        self._formation: Formation | None = None
        if formation is not None:
            self._formation = as_formation(formation)
            self._goal, self._fits = endgame_goal(self._formation, goal), new_fits(self._formation)
            self._finisher = ExpectimaxAgent(3)

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and solve a small grid's if they are new."""
        super().start_game(rules, seed)
        self._start = rules.start
        if self._formation is None:
            self._solution(rules)

    def analyze(self, board: Board) -> Analysis:
        """The exact value of each legal move. `depth` is 0, as nothing is searched."""
        unit = Unit.POINTS if self._goal == "score" else Unit.CHANCE
        if not as_instance(board, "board", Board).legal_moves():
            return Analysis({}, unit.label, 0, 0, 0.0)
        solved = self._table(board) if self._formation else self._solution(board)
        began, values = working_time(), solved.values(board)
        if isinstance(solved, EndgameTable) and solved._is_made(board):
            raise OutsideEndgameError(f"{one_line(board)} has its {self._goal}: the endgame is won")
        found = Analysis(values, unit.label, 0, len(values), working_time() - began)
        if isinstance(self._goal, str):
            return found
        return replace(found, goal=self._goal, chance=max(values.values(), default=0.0))

    def _abilities(self) -> Abilities:
        common = super()._abilities()
        return common._replace(for_goal=ExactAgent) if self._goal == "score" else common

    def _solution(self, like: Rules | Board) -> Solution:
        key = like.rows, like.cols, like.base, None, self._big_spawn, self._start
        with _solving:
            if key not in self._solutions:
                self._solutions[key] = solve(covering(Rules(*key)), self._goal)
        solution: Solution = self._solutions[key]
        return solution

    def _table(self, board: Board | None = None) -> EndgameTable:
        """A `board` that does not fit is refused before anything is solved."""
        assert self._formation
        key = (self._big_spawn,)
        with _solving:
            if key not in self._solutions:
                if board:
                    check_fit(self._fits, self._formation, board)
                self._solutions[key] = solve(self._formation, self._goal, big_spawn=self._big_spawn)
        table: EndgameTable = self._solutions[key]
        return table

    def _value_boards(self, boards: Array) -> tuple[Array, Array]:
        if self._formation is None:
            return super()._value_boards(boards)
        out = self._table().batch_values(boards)
        return out, np.isnan(np.fmax.reduce(out, axis=1))  # `values` tells why one does not fit

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        if self._formation is None:
            return self._solution(rules)._play(cells, seed, limit)
        start = from_cells(tuple(cells.tolist()), shape_of(rules))
        check_fit(self._fits, self._formation, start)
        path = self._table()._play(rules, cells, seed, limit)
        self._finisher.start_game(rules, 0)
        later = rng.skipped(seed, len(path))
        return path + self._finisher._play_compiled(rules, cells, later, limit - len(path))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solutions": {}}  # a copy finds them in the cache
