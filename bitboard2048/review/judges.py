"""Judges, which give each move of a position a value.

A judge is an agent that has `values`, or the table of a formation's endgame.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Analyzer, abilities
from bitboard2048.agents.advice import ask_analysis
from bitboard2048.agents.calling import Agent, ask_values, begin_game
from bitboard2048.agents.looks import final_draft
from bitboard2048.agents.names import advising_agent
from bitboard2048.agents.verdicts import (
    CHANCE_CAPTION,
    ChanceEstimator,
    Verdict,
    chance_estimator,
)
from bitboard2048.core import nibbles
from bitboard2048.core.board import Board, from_cells, is_packable, next_goal, one_line
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.core.tiles import floor_exponent, makes_tile
from bitboard2048.errors import AgentError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.review.solutions import SMALL_GRID_CELLS, is_solution_at_hand
from bitboard2048.search.analysis import Analysis, by_move
from bitboard2048.search.units import Unit
from bitboard2048.solver import Formation, solve
from bitboard2048.solver.endgames.fitting import check_fit, new_fits
from bitboard2048.solver.endgames.formation import short_name
from bitboard2048.solver.small_grids.problem import Problem
from bitboard2048.tables import CAP


class Judge:
    """Values moves. Higher is better, in the judge's `unit`."""

    name: str
    unit: Unit
    caption: str  # a sentence on what its values mean, or ""
    goal: int | None = None  # the tile that its values are the chance of, if they are
    formation: Formation | None = None
    uses_depth = False  # whether the `depth` argument changes its values
    is_rough = False  # whether it is known to mark some good moves
    makes_looks = False  # whether a position may take it seconds
    _estimator: ChanceEstimator | None = None  # if its values are risks that tell chances

    def values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        """Return the `(n, 4)` values of the moves on `boards`, with NaN for a blocked move.

        Moves are graded by its own search, which a `depth` replaces with a quicker one.
        """
        raise NotImplementedError

    def verdict(self, board: Board) -> Verdict:
        """Return the verdict on a board. A dead one has no values."""
        if board in self._overruled:
            return self._overruled[board]
        return self.verdict_from(board, self.values([board])[0].tolist())

    def verdict_from(self, board: Board, row: Sequence[float], goal: int | None = None) -> Verdict:
        """Return the verdict that follows from a row of `values`, by default for `goal_at`."""
        goal = goal or self.goal_at(board)
        return Verdict(board, by_move(row), self.unit, goal, self._estimator)

    def overrule(self, verdict: Verdict) -> None:
        """From now on, give this verdict on its board, so that practice agrees with a review."""
        self._overruled[verdict.board] = verdict

    @cached_property
    def _overruled(self) -> dict[Board, Verdict]:
        return {}

    def for_goal(self, goal: int) -> "Judge | None":
        """Return this judge, or one like it, if that knows the chance of `goal`."""
        is_its_own = self.unit is Unit.CHANCE and self.goal in (None, goal)
        return self if is_its_own or self._estimator else None

    def chance(self, board: Board, goal: int) -> float | None:
        """Return the chance that the judge's own play makes the tile `goal`, or None if unknown."""
        judge = self.for_goal(goal)
        return replace(judge.verdict(board), goal=goal).best_chance if judge else None

    def chances_from(self, boards: Sequence[Board], rows: Array, goal: int) -> list[float]:
        """Return the chance of `goal` on each board, from its `values`. The judge must know it."""
        pairs = zip(boards, rows.tolist(), strict=True)
        return [self.verdict_from(board, row, goal).best_chance for board, row in pairs]

    def best_values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        """Return the value of the best move on each board, or 0 for a dead board."""
        best: Array = np.fmax.reduce(self.values(boards, depth), axis=1)
        return np.nan_to_num(best)

    def peak(self, rules: Rules, board: Board) -> float:
        """Estimate the highest value in a game through `board`. Only points are weighed by it."""
        if self.unit is not Unit.POINTS:
            return 1
        return float(self.best_values([board, Game(rules, 0).board]).max())

    def goal_at(self, board: Board) -> int | None:
        """Return the tile whose chance the values on this board tell, if they tell any."""
        return (self.goal or next_goal(board)) if self.unit is Unit.CHANCE else None

    def makes_goal(self, goal: int, before: Board, after: Board) -> bool:
        """Return whether the move from `before` to `after` made the tile `goal`."""
        return makes_tile(floor_exponent(goal, before.base), before.exponents, after.exponents)

    def allows(self, board: Board, move: int) -> bool:
        """Return whether a legal move is within the rules of the judge's endgame."""
        return True

    def without_wait(self, boards: Sequence[Board]) -> "Judge":
        """Return this judge if it values `boards` with no new look, or else a quick stand-in."""
        return self

    def go_back_to(self, board: Board) -> None:
        """Prepare for another try, which starts from `board`."""


class AgentJudge(Judge):
    """An agent as the judge of the game with these `rules`, `seed` and `start`."""

    def __init__(self, agent: Agent, name: str, rules: Rules, seed: int, start: Board) -> None:
        if not hasattr(agent, "values"):
            raise InvalidValueError(
                "grading needs an agent that has values(board), and this has none"
            )
        self.name = name
        self._agent, self._rules, self._seed, self._start = agent, rules, seed, start
        self._abilities = abilities(agent)
        self._agents_by_depth: dict[int, Analyzer] = {}
        begin_game(agent, rules, seed)
        analysis = self._first_analysis(start)
        self.unit = Unit.of(analysis.unit if analysis else None)
        self.goal = analysis.goal if analysis and self.unit is Unit.CHANCE else None
        self.caption = ""
        self._chosen_goal: int | None = None  # whose chance its risks tell, if not the next tile's
        if analysis:
            self._estimator = chance_estimator(agent, analysis)
            self._chosen_goal = None if analysis.goal == next_goal(start) else analysis.goal
            self.caption = self.unit.caption(analysis.depth == 0, analysis.other_odds)
        if self._estimator:
            self.caption = CHANCE_CAPTION
        self.uses_depth = self.unit.is_risk and self._abilities.at_depth is not None
        self.is_rough = bool(self._abilities.is_rough and self._abilities.is_rough(rules))

    def values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        if not self.uses_depth:
            return np.array([self._ask(self._agent, board) for board in boards]).reshape(-1, 4)
        agent = self._agent_at(depth) if depth else cast(Analyzer, self._agent)
        values = np.empty((len(boards), 4))
        packed = {}  # by index: the boards that can be searched in one call
        for index, board in enumerate(boards):
            if board.base != 2:  # a risk is the same in any base
                board = from_cells(board.exponents, (board.rows, board.cols, 2))
            if is_packable(board):
                packed[index] = board.bits
            else:
                values[index] = self._ask(agent, board)
        if packed:
            values[list(packed)] = agent.batch_values(list(packed.values()))
        return values

    def goal_at(self, board: Board) -> int | None:
        if self._estimator:
            return self._chosen_goal or next_goal(board)
        return super().goal_at(board)

    def for_goal(self, goal: int) -> Judge | None:
        if not self._abilities.for_goal:
            return super().for_goal(goal)
        # A perfect player for the score knows no chance, but a tiny grid is soon solved for a tile.
        problem = Problem.of(self._rules, goal)
        if problem.exponent > problem.largest:
            return None
        if problem.cells >= SMALL_GRID_CELLS and not is_solution_at_hand(self._rules, goal):
            return None
        agent = self._abilities.for_goal(goal)
        return AgentJudge(agent, self.name, self._rules, self._seed, self._start)

    def _first_analysis(self, start: Board) -> Analysis | None:
        return ask_analysis(self._agent, start)

    def _agent_at(self, depth: int) -> Analyzer:
        if depth not in self._agents_by_depth:
            assert self._abilities.at_depth
            agent = self._abilities.at_depth(depth)
            begin_game(agent, self._rules, self._seed)
            self._agents_by_depth[depth] = agent
        return self._agents_by_depth[depth]

    def _ask(self, agent: Agent, board: Board) -> list[float]:
        """Return the four values of one board. An agent's error names the board."""
        legal = board.legal_moves()
        try:
            values = ask_values(agent, board) if legal else {}
            if self.unit is Unit.CHANCE:  # a move that is not allowed loses the endgame
                values = dict.fromkeys(legal, 0.0) | values
            if len(values) < len(legal):
                raise AgentError("the agent's values() left a legal move without a finite value")
        except AgentError as error:
            raise AgentError(f"{error}\n  board: {one_line(board)}") from error
        return [values.get(move, np.nan) for move in MOVES]


class LookingJudge(AgentJudge):
    """An agent that makes long looks, as a judge. It never works out the same board twice.

    Unless it was given a `goal`, its values are the chance of each board's own next large tile.
    """

    makes_looks = True

    def __init__(
        self, agent: Agent, name: str, rules: Rules, seed: int, start: Board, goal: object = None
    ) -> None:
        drafts, covers = abilities(agent).drafts, abilities(agent).answers_at_once
        assert drafts and covers
        self._drafts, self._covers = drafts, covers
        self._analyses: dict[Board, Analysis] = {}
        self._in_looks: set[Board] = set()
        super().__init__(agent, name, rules, seed, start)
        if goal is None and self.goal == next_goal(start):
            self.goal = None

    def values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        values = [self._analysis(board).values for board in boards]
        return np.array([[row.get(move, np.nan) for move in MOVES] for row in values])

    def chance(self, board: Board, goal: int) -> float | None:
        analysis = self._analysis(board)
        return analysis.chance if analysis.goal == goal else None

    def has_look_for(self, board: Board) -> bool:
        """Return whether its latest look covers a board."""
        return self._covers(board)

    def was_in_look(self, board: Board) -> bool:
        """Return whether it has valued a board, and by a look rather than by a short search."""
        return board in self._in_looks

    def without_wait(self, boards: Sequence[Board]) -> Judge:
        new_boards = [board for board in boards if board not in self._analyses]
        is_covered = all(self._covers(board) for board in new_boards if board.legal_moves())
        return self if is_covered else self._stand_in

    def go_back_to(self, board: Board) -> None:
        # The last try may have needed a later look. A new game gets its first look back for free.
        if not self._covers(board):
            begin_game(self._agent, self._rules, self._seed)
            self._analyses[board] = final_draft(self._drafts, board)

    @cached_property
    def _stand_in(self) -> Judge:
        spec = advising_agent()
        return AgentJudge(spec.build(), str(spec), self._rules, self._seed, self._start)

    def _first_analysis(self, start: Board) -> Analysis:
        _, draft = next(self._drafts(start))  # which has the unit and the goal, before any look
        return draft

    def _analysis(self, board: Board) -> Analysis:
        if board not in self._analyses:
            analysis = self._analyses[board] = final_draft(self._drafts, board)
            # A move that makes the goal needs no look, and then the others get none.
            if board.legal_moves() and analysis.chance != 1 and self._covers(board):
                self._in_looks.add(board)
        return self._analyses[board]


class TableJudge(Judge):
    """A formation's table as the judge. Its values are exact chances of making `goal`.

    A move that is not allowed has no chance, nor has any move on a board that does not fit.
    """

    unit = Unit.CHANCE
    caption = unit.caption(exact=True)
    goal: int
    formation: Formation

    def __init__(
        self, formation: Formation, goal: int | None, rules: Rules, start: Board | None = None
    ) -> None:
        """Open or make the table. A `start` from which the endgame cannot be played is refused."""
        if shape_of(rules) != PACKED_SHAPE:
            raise InvalidValueError(Message("{formation} is for 4x4 in base 2"))
        if start:
            check_fit(new_fits(formation), formation, start)
        self._table = solve(formation, goal or "score", big_spawn=rules.big_spawn)
        self.formation, self.goal = formation, self._table.goal
        self.endgame_name = f"{short_name(formation)} to {self.goal}"
        self.name = f"the table of {self.endgame_name}"
        if start and self._table._has_goal(start):
            raise InvalidValueError(f"{one_line(start)} has its {self.goal}: the endgame is won")

    def values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        values = np.nan_to_num(self._allowed_values(boards))
        for row, board in zip(values, boards, strict=True):
            row[[move for move in MOVES if move not in board.legal_moves()]] = np.nan
        return values

    def makes_goal(self, goal: int, before: Board, after: Board) -> bool:
        return self._table._has_goal(after)

    def allows(self, board: Board, move: int) -> bool:
        return not np.isnan(self._allowed_values([board])[0, move])

    def may_begin(self, board: Board) -> bool:
        """Return whether the largest tiles are as good as locked, with the goal still to make."""
        tiles, goal = sorted(board.exponents), floor_exponent(self.goal, 2)
        free, locked = tiles[: self.formation.free_cells], tiles[self.formation.free_cells :]
        return free[-1] < goal <= min(locked, default=goal) and len(set(locked)) == len(locked)

    def _allowed_values(self, boards: Sequence[Board]) -> Array:
        """Return the table's own values, which have NaN for any move that is not allowed."""
        bits = [nibbles.pack([min(tile, CAP) for tile in board.exponents]) for board in boards]
        return self._table.batch_values(np.array(bits, np.uint64))
