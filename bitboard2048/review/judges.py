"""Judges, which give each move of a position a value, and the choice of one for a game.

A judge is an agent that has `values`, or the table of a formation's endgame.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import cast

import numpy as np

from bitboard2048._util.machine import size_text
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import Analyzer, abilities
from bitboard2048.agents.advice import ask_analysis
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import Agent, ask_values, begin_game
from bitboard2048.agents.looks import final_draft
from bitboard2048.agents.names import AgentSpec, advising_agent, perfect_player
from bitboard2048.agents.verdicts import CHANCE_CAPTION, ChanceAfter, Verdict, chance_estimator
from bitboard2048.core import nibbles
from bitboard2048.core.board import Board, from_cells, is_packable, next_goal, one_line
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.core.tiles import floor_exponent, makes_tile
from bitboard2048.errors import AgentError, InvalidValueError, OutsideEndgameError
from bitboard2048.formats.games import ChooseMove
from bitboard2048.jit.compiler import Array
from bitboard2048.search.analysis import Analysis
from bitboard2048.search.units import Unit
from bitboard2048.solver import Formation, solve
from bitboard2048.solver.cache import cache_folder
from bitboard2048.solver.endgames.fitting import check_fit, new_fits
from bitboard2048.solver.endgames.formation import short_name
from bitboard2048.solver.goals import as_goal
from bitboard2048.solver.small_grids.problem import Problem
from bitboard2048.solver.small_grids.store import SolutionCost, rules_to_solve, solution_cost
from bitboard2048.tables import CAP

_SMALL_GRID_CELLS = 9  # a grid of up to this many cells is solved in seconds
_MAX_UNASKED_BYTES = 100_000_000  # a larger solution is written only if the user agrees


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
    _chance_after: ChanceAfter | None = None  # if its values are risks that tell chances

    def values(self, boards: Sequence[Board], depth: int = 0) -> Array:
        """Return the `(n, 4)` values of the moves on `boards`, with NaN for a blocked move.

        Moves are graded by its own search, which a `depth` replaces with a quicker one.
        """
        raise NotImplementedError

    def verdict(self, board: Board) -> Verdict:
        """Return the verdict on a board. A dead one has no values."""
        return self.verdict_from(board, self.values([board])[0].tolist())

    def verdict_from(self, board: Board, row: Sequence[float], goal: int | None = None) -> Verdict:
        """Return the verdict that follows from a row of `values`, by default for `goal_at`."""
        values = {move: row[move] for move in MOVES if not math.isnan(row[move])}
        return Verdict(board, values, self.unit, goal or self.goal_at(board), self._chance_after)

    def for_goal(self, goal: int) -> "Judge | None":
        """Return this judge, or one like it, if that knows the chance of `goal`."""
        is_its_own = self.unit is Unit.CHANCE and self.goal in (None, goal)
        return self if is_its_own or self._chance_after else None

    def chance(self, board: Board, goal: int) -> float | None:
        """Return the chance that the judge's own play makes the tile `goal`, or None if unknown."""
        judge = self.for_goal(goal)
        return judge.chances_from([board], judge.values([board]), goal)[0] if judge else None

    def chances_from(self, boards: Sequence[Board], rows: Array, goal: int) -> list[float]:
        """Return the chance of `goal` on each board, from its `values`. The judge must know it."""
        pairs = zip(boards, rows.tolist(), strict=True)
        verdicts = (self.verdict_from(board, row, goal) for board, row in pairs)
        return [(v.chance(v.strongest) or 0.0) if v.values else 0.0 for v in verdicts]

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
        self._overruled: dict[Board, Verdict] = {}
        if analysis:
            self._chance_after = chance_estimator(agent, analysis)
            self._chosen_goal = None if analysis.goal == next_goal(start) else analysis.goal
            self.caption = self.unit.caption(analysis.depth == 0, analysis.other_odds)
        if self._chance_after:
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

    def verdict(self, board: Board) -> Verdict:
        return self._overruled.get(board) or super().verdict(board)

    def overrule(self, verdict: Verdict) -> None:
        """From now on, give a better judge's verdict on its board."""
        self._overruled[verdict.board] = verdict

    def goal_at(self, board: Board) -> int | None:
        if self._chance_after:
            return self._chosen_goal or next_goal(board)
        return super().goal_at(board)

    def for_goal(self, goal: int) -> Judge | None:
        if not self._abilities.for_goal:
            return super().for_goal(goal)
        # A perfect player for the score knows no chance, but a tiny grid is soon solved for a tile.
        problem = Problem.of(self._rules, goal)
        if problem.exponent > problem.largest:
            return None
        if (
            problem.cells >= _SMALL_GRID_CELLS
            and default_judge(self._rules, goal) != perfect_player()
        ):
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
        self._looks_made = 0
        self._look_numbers: dict[Board, int] = {}  # for the boards that a look has valued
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
        return board in self._look_numbers

    def luck(self, before: Board, move: Move, after: Board) -> float | None:
        """Return the chance that a move's new tile gave, if one look has valued both boards."""
        look = self._look_numbers.get(before)
        if look is None or (after.legal_moves() and self._look_numbers.get(after) != look):
            return None
        chance_after = max(self._analysis(after).values.values(), default=0.0)
        return chance_after - self._analyses[before].values[move]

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
        return usual_judge(self._rules, self._start)

    def _first_analysis(self, start: Board) -> Analysis:
        _, draft = next(self._drafts(start))  # which has the unit and the goal, before any look
        return draft

    def _analysis(self, board: Board) -> Analysis:
        if board not in self._analyses:
            is_live = bool(board.legal_moves())
            self._looks_made += is_live and not self._covers(board)
            analysis = self._analyses[board] = final_draft(self._drafts, board)
            # A move that makes the goal needs no look, and then the others get none.
            if is_live and analysis.chance != 1 and self._covers(board):
                self._look_numbers[board] = self._looks_made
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


def choose_judge(
    agent: Agent | AgentSpec | None, goal: int | None, rules: Rules, seed: int, start: Board
) -> AgentJudge:
    """Return `agent` as the judge of a game, or for None the `default_judge`."""
    if agent is None:
        with suppress(InvalidValueError):  # a solution may not cover the tiles of this start
            return choose_judge(default_judge(rules, goal), goal, rules, seed, start)
        agent = advising_agent()
    if isinstance(agent, AgentSpec):
        spec = agent.with_goal(goal, rules)
        agent, name, goal = spec.build(), str(spec), spec.options.get("goal")
    else:
        name = name_of(agent)
    if abilities(agent).drafts:
        return LookingJudge(agent, name, rules, seed, start, goal)
    return AgentJudge(agent, name, rules, seed, start)


def usual_judge(rules: Rules, start: Board) -> AgentJudge:
    """Return the usual adviser as a judge, for work that needs many quick values."""
    return choose_judge(advising_agent(), None, rules, 0, start)


def default_judge(rules: Rules, goal: int | None = None) -> AgentSpec:
    """Return the perfect player if its solution is at hand or small, or else the usual adviser."""
    is_small = rules.rows * rules.cols <= _SMALL_GRID_CELLS
    if is_small or goal is None:
        cost = solution_cost(rules_to_solve(rules), goal or "score")
        if cost.cached or (is_small and not cost.obstacle and cost.disk <= _MAX_UNASKED_BYTES):
            return perfect_player()
    return advising_agent()


def large_solution(agent: object, goal: int | None, rules: Rules) -> SolutionCost | None:
    """Return the cost of a large solution that the user should hear of before a game is judged.

    That is one which `agent` is about to write; or with no agent, one for want of which the
    `default_judge` is not the perfect player. Returns None if there is no such solution.
    """
    wanted: object = goal or "score"
    if isinstance(agent, AgentSpec) and agent.is_exact and "formation" not in agent.options:
        wanted = agent.options.get("goal", wanted)
    elif agent is not None or rules.rows * rules.cols > _SMALL_GRID_CELLS:
        return None
    cost = solution_cost(rules_to_solve(rules), as_goal(wanted))
    if agent is not None and cost.obstacle:
        return None  # the agent will say so itself, if it does need this solution
    return None if cost.cached or cost.disk <= _MAX_UNASKED_BYTES else cost


def describe_solution(cost: SolutionCost, rules: Rules) -> str:
    """Return a sentence on what a solution takes, or on why it cannot be made here."""
    if cost.obstacle:
        return f"There can be no exact solution here: {cost.obstacle}."
    return (
        f"The exact solution of {rules.rows}x{rules.cols} takes about {size_text(cost.disk)} of "
        f"disk in {cache_folder()}, and {size_text(cost.memory)} of memory while it is made."
    )


def move_chooser(agent: Agent | AgentSpec | None, goal: int | None) -> ChooseMove:
    """Return a function that picks the judge's best move, of those that fit two boards of a log."""
    judges: dict[Rules, Judge] = {}

    def choose(rules: Rules, board: Board, moves: Sequence[Move]) -> Move:
        with suppress(OutsideEndgameError):  # such a move is not graded, so any will do
            if rules not in judges:
                judges[rules] = choose_judge(agent, goal, rules, 0, board)
            [values] = judges[rules].without_wait([board]).values([board])
            return max(moves, key=lambda move: values[move])
        return moves[0]

    return choose
