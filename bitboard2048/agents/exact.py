"""The agent `exact`, which plays from the solution of a small grid or the table of an endgame."""

import threading
from typing import Any

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.checks import as_instance
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.expectimax import ExpectimaxAgent
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core.board import Board, from_cells, one_line
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules, shape_of
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, check_grid
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.units import Unit
from bitboard2048.solver import EndgameTable, Formation, Solution, solve
from bitboard2048.solver.endgames.endgame import endgame_goal
from bitboard2048.solver.endgames.fitting import check_fit, new_fits
from bitboard2048.solver.endgames.formation import as_formation
from bitboard2048.solver.goals import as_goal
from bitboard2048.solver.small_grids.store import rules_to_solve

_solving = threading.Lock()


class ExactAgent(AnalyzingAgent):
    """Plays perfectly: on a small grid, or in the 4x4 endgame of a `formation`. It solves first.

    With the `goal` `"score"`, a move's value is the expected score of that move and the rest of the
    game. With a tile as the goal, it is the chance of making that tile.

    In a formation, only the moves that keep the locked tiles in place have values. A board that
    does not fit it, or that has its goal tile already, is refused. `evaluate` plays each game to
    its end, so once the endgame is decided `expectimax` takes over.
    """

    _is_exact = True

    def __init__(self, goal: int | str = "score", formation: Formation | str | None = None) -> None:
        self._note_options(ExactAgent, locals())
        self._player = _GridPlayer(goal) if formation is None else _EndgamePlayer(formation, goal)

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take the odds of new tiles from `rules`, and solve a small grid if it is new."""
        super().start_game(rules, seed)
        self._player.start_game(rules)

    def analyze(self, board: Board) -> Analysis:
        """Return the exact value of each legal move. `depth` is 0, as nothing is searched."""
        goal = self._player.goal
        unit = Unit.POINTS if goal == "score" else Unit.CHANCE
        if not as_instance(board, "board", Board).legal_moves():
            return Analysis({}, unit.label, 0, 0, 0.0)
        self._player.solution_for(board)  # solving is not counted in the time
        began = working_time()
        values = self._player.values(board)
        seconds = working_time() - began
        if isinstance(goal, str):
            return Analysis(values, unit.label, 0, len(values), seconds)
        chance = max(values.values(), default=0.0)
        return Analysis(values, unit.label, 0, len(values), seconds, goal, chance)

    def _batch_values(self, boards: Array) -> Array:
        if not len(boards):
            return np.empty((0, 4))
        values = self._player.batch_values(boards)
        if isinstance(self._player, _EndgamePlayer):
            # A board with no value may be lost, or else be one that `values` refuses and says why.
            super()._batch_values(boards[np.isnan(values).all(axis=1)])
        return values

    def _abilities(self) -> Abilities:
        for_goal = ExactAgent if self._player.goal == "score" else None
        return super()._abilities()._replace(for_goal=for_goal)

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        return self._player.play(rules, cells, seed, limit)


class _GridPlayer:
    """Perfect play on small grids. Each size, base and odds is solved when it is first met."""

    def __init__(self, goal: int | str) -> None:
        self.goal = as_goal(goal)
        self._rules = Rules(start="random")  # its size is not used
        self._solutions: dict[tuple[Any, ...], Solution] = {}

    def start_game(self, rules: Rules) -> None:
        self._rules = rules
        self.solution_for(rules)

    def solution_for(self, grid: Board | Rules) -> Solution:
        rules = grid.rows, grid.cols, grid.base, None, self._rules.big_spawn, self._rules.start
        with _solving:
            if rules not in self._solutions:
                self._solutions[rules] = solve(rules_to_solve(Rules(*rules)), self.goal)
        return self._solutions[rules]

    def values(self, board: Board) -> dict[Move, float]:
        return self.solution_for(board).values(board)

    def batch_values(self, boards: Array) -> Array:
        grid = Rules(boards.shape[1], boards.shape[2], self._rules.base)
        return self.solution_for(grid).batch_values(boards)

    def play(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        return self.solution_for(rules)._play(cells, seed, limit)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solutions": {}}  # a copy finds them in the cache


class _EndgamePlayer:
    """Perfect play in one formation, with the same methods as `_GridPlayer`."""

    def __init__(self, formation: Formation | str, goal: int | str) -> None:
        self._formation = as_formation(formation)
        self.goal = endgame_goal(self._formation, goal)
        self._fits = new_fits(self._formation)
        self._big_spawn = rng.BIG_SPAWN
        self._tables: dict[float, EndgameTable] = {}  # by the odds of new tiles
        self._finisher = ExpectimaxAgent(depth=3)

    def start_game(self, rules: Rules) -> None:
        self._big_spawn = rules.big_spawn

    def solution_for(self, board: Board) -> EndgameTable:
        if self._big_spawn not in self._tables:  # refuse a board before solving for it
            check_fit(self._fits, self._formation, board)
        return self._table()

    def values(self, board: Board) -> dict[Move, float]:
        table = self.solution_for(board)
        values = table.values(board)
        if table._has_goal(board):
            raise OutsideEndgameError(f"{one_line(board)} has its {self.goal}: the endgame is won")
        return values

    def batch_values(self, boards: Array) -> Array:
        check_grid("an endgame's table", FULL, (boards.shape[1], boards.shape[2]))  # before solving
        return self._table().batch_values(boards)

    def play(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        check_fit(self._fits, self._formation, from_cells(tuple(cells.tolist()), shape_of(rules)))
        moves = self._table()._play(rules, cells, seed, limit)
        self._finisher.start_game(rules, 0)
        later_seed = rng.skip_draws(seed, len(moves))
        return moves + self._finisher._play_compiled(rules, cells, later_seed, limit - len(moves))

    def _table(self) -> EndgameTable:
        odds = self._big_spawn
        with _solving:
            if odds not in self._tables:
                self._tables[odds] = solve(self._formation, self.goal, big_spawn=odds)
        return self._tables[odds]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tables": {}}  # a copy finds them in the cache
