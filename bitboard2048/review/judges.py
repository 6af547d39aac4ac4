"""Who says what each move is worth: an agent, or the table of a formation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.advice import ask_analysis
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import Agent, ask_values, begin_game
from bitboard2048.agents.exact import ExactAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.agents.searching import AnalyzingAgent
from bitboard2048.core import nibbles
from bitboard2048.core.board import Board, from_cells, one_line, packs
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.core.tiles import floor_exponent, makes
from bitboard2048.errors import AgentError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.search.units import Unit
from bitboard2048.solver import Formation, solve
from bitboard2048.solver.endgames.fitting import check_fit, new_fits
from bitboard2048.solver.endgames.formation import short_name
from bitboard2048.solver.small_grids.store import covering, known_optimum
from bitboard2048.tables import CAP

_QUICK_CELLS = 9  # a grid of no more is solved in seconds


class Judge:
    name: str
    unit: Unit
    goal: int | None = None  # the tile that its values are the chance of
    formation: Formation | None = None
    deepens = False  # whether a `depth` changes them

    def values(self, boards: Sequence[Board], depth: int) -> Array:
        """`(n, 4)`, with NaN for a blocked move."""
        raise NotImplementedError

    def quick_depth(self, board: Board) -> int:
        """The deepest that a player need not wait for."""
        cells = board.rows * board.cols
        return 4 if cells <= 16 else 2 if cells <= 100 else 1

    def best_values(self, boards: Sequence[Board], depth: int) -> Array:
        best: Array = np.fmax.reduce(self.values(boards, depth), axis=1)
        return np.nan_to_num(best)

    def chance(self, board: Board, goal: int) -> float | None:
        """Of making a tile with the judge's own play, if it knows."""
        raise NotImplementedError

    def peak(self, rules: Rules, board: Board) -> float:
        """The most points that a game through `board` had to come. Other units need none."""
        boards = [board, Game(rules, 0).board] if self.unit is Unit.POINTS else []
        return float(self.best_values(boards, 0).max()) if boards else 1

    def wins(self, goal: int, before: Board, after: Board) -> bool:
        """Whether a slide made the goal."""
        return makes(floor_exponent(goal, before.base), before.exponents, after.exponents)

    def allows(self, board: Board, move: int) -> bool:
        return True


class AgentJudge(Judge):
    def __init__(self, agent: Agent, name: str, rules: Rules, seed: int, start: Board) -> None:
        if not hasattr(agent, "values"):
            raise InvalidValueError(
                "grading needs an agent that has values(board), and this has none"
            )
        self._agent, self.name, self._game = agent, name, (rules, seed)
        begin_game(agent, rules, seed)
        found = ask_analysis(agent, start)
        self.unit = Unit.of(found.unit if found else None)
        self.goal = found.goal if found and self.unit is Unit.CHANCE else None
        self.deepens = self.unit.is_risk and abilities(agent).at_depth is not None
        self._at_depth = cache(self._new_at_depth)

    def _new_at_depth(self, depth: int) -> AnalyzingAgent:
        at_depth = abilities(self._agent).at_depth
        assert at_depth
        begin_game(agent := at_depth(depth), *self._game)
        return agent

    def values(self, boards: Sequence[Board], depth: int) -> Array:
        out, packed = np.empty((len(boards), 4)), {}
        agent = self._at_depth(depth) if self.deepens else None
        for at, board in enumerate(boards):
            if agent and board.base != 2:  # a risk is the same in any base
                board = from_cells(board.exponents, (board.rows, board.cols, 2))
            if agent and packs(board):
                packed[at] = board.bits
            else:
                out[at] = self._ask(agent or self._agent, board)
        if agent and packed:
            out[list(packed)] = agent.batch_values(list(packed.values()))
        return out

    def _ask(self, agent: Agent, board: Board) -> list[float]:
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

    def chance(self, board: Board, goal: int) -> float | None:
        agent, (rules, seed) = self._agent, self._game
        in_reach = floor_exponent(goal, rules.base) <= rules.rows * rules.cols + (
            rules.big_spawn > 0
        )
        if self.name == "exact" and rules.rows * rules.cols < _QUICK_CELLS and in_reach:
            begin_game(agent := ExactAgent(goal), rules, seed)  # it is for the score itself
        found = ask_analysis(agent, board)
        return found.chance if found and found.goal == goal else None


class TableJudge(Judge):
    """A move that is not allowed has no chance, nor has any on a board that does not fit."""

    unit = Unit.CHANCE
    goal: int
    formation: Formation

    def __init__(
        self, formation: Formation, goal: int | None, rules: Rules, start: Board | None = None
    ) -> None:
        """A `start` from which the endgame cannot be played is refused."""
        if shape_of(rules) != PACKED_SHAPE:
            raise InvalidValueError(Message("{formation} is for 4x4 in base 2"))
        if start:
            check_fit(new_fits(formation), formation, start)
        self._table = solve(formation, goal or "score", big_spawn=rules.big_spawn)
        self.formation, self.goal = formation, self._table.goal
        self.name = f"the table of {short_name(formation)} to {self.goal}"
        if start and self._table._is_made(start):
            raise InvalidValueError(f"{one_line(start)} has its {self.goal}: the endgame is won")

    def _allowed_values(self, boards: Sequence[Board]) -> Array:
        bits = [nibbles.pack([min(tile, CAP) for tile in board.exponents]) for board in boards]
        return self._table.batch_values(np.array(bits, np.uint64))

    def values(self, boards: Sequence[Board], depth: int) -> Array:
        out = np.nan_to_num(self._allowed_values(boards))
        for row, board in zip(out, boards, strict=True):
            row[[move for move in MOVES if move not in board.legal_moves()]] = np.nan
        return out

    def chance(self, board: Board, goal: int) -> float:
        return float(self.best_values([board], 0)[0])

    def wins(self, goal: int, before: Board, after: Board) -> bool:
        return self._table._is_made(after)

    def allows(self, board: Board, move: int) -> bool:
        return not np.isnan(self._allowed_values([board])[0, move])

    def may_begin(self, board: Board) -> bool:
        """Whether its largest tiles are as good as locked, with the goal still to make."""
        tiles, goal = sorted(board.exponents), floor_exponent(self.goal, 2)
        free, locked = tiles[: self.formation.free_cells], tiles[self.formation.free_cells :]
        return free[-1] < goal <= min(locked, default=goal) and len(set(locked)) == len(locked)


def choose_judge(
    agent: Agent | AgentSpec | None, goal: int | None, rules: Rules, seed: int, start: Board
) -> AgentJudge:
    """With no agent: the exact solution if that is quick to make or already there, or `expert`."""
    if agent is None:
        if rules.rows * rules.cols <= _QUICK_CELLS or (goal is None and _is_solved(rules)):
            with suppress(InvalidValueError):  # for want of memory, or for tiles that are too large
                return choose_judge(AgentSpec("exact", {}), goal, rules, seed, start)
        agent = AgentSpec("expert", {})
    if not isinstance(agent, AgentSpec):
        return AgentJudge(agent, name_of(agent), rules, seed, start)
    if goal and (agent.target == "exact" or (agent.target, rules.base) == ("expert", 2)):
        agent = replace(agent, options={"goal": goal} | agent.options)
    return AgentJudge(agent.build(), str(agent), rules, seed, start)


def _is_solved(rules: Rules) -> bool:
    return known_optimum(covering(rules)) is not None
