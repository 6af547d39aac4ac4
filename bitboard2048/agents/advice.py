"""Advice on one position, as `analyze` gives it: which agent is asked, and what it answers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from bitboard2048._util.files import StrPath
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent, ask_move, ask_values, begin_game, call_agent
from bitboard2048.agents.names import AgentSpec, advising_agent
from bitboard2048.agents.registry import PERFECT_PLAYER
from bitboard2048.agents.verdicts import Verdict
from bitboard2048.core.board import Board, locked_cells, one_line, rows_with_locks
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, InvalidValueError
from bitboard2048.search.analysis import Analysis
from bitboard2048.solver.endgames.formation import Formation, placement, usual_goal
from bitboard2048.solver.goals import as_goal

_SOLVED_AT_ONCE = 6  # the most cells of a grid that is solved with no wait
_SOLVABLE = 9  # the most cells of a grid whose solution may be in the cache
_JSON_FIELDS = ("unit", "depth", "nodes", "goal", "chance", "at_least", "other_odds", "note")


class Advice(NamedTuple):
    """An agent's answer about one position."""

    board: Board
    rules: Rules
    best: Move | None  # None if there is no move to make
    values: dict[Move, float]  # of the moves that the agent values, which may be none
    analysis: Analysis | None = None
    verdict: Verdict | None = None  # if there is an analysis with values

    @property
    def advised(self) -> Move | None:
        """The move for a person to play. It differs from `best` only to keep a formation."""
        return self.verdict.advised if self.verdict else self.best

    def to_dict(self, agent: AgentSpec) -> dict[str, Any]:
        """Return what `analyze --json` prints, given the agent that was asked."""
        plan = self.analysis.plan if self.analysis else ()
        verdict = self.verdict
        chances = {move: verdict.chance(move) for move in self.values} if verdict else {}
        return {
            "board": rows_with_locks(self.board),
            "big_spawn": self.rules.big_spawn,
            "best": None if self.best is None else MOVE_NAMES[self.best],
            "advised": None if self.advised is None else MOVE_NAMES[self.advised],
            "chances": {MOVE_NAMES[move]: chances.get(move) for move in MOVES},
            "values": {MOVE_NAMES[move]: self.values.get(move) for move in MOVES},
            "agent": str(agent),
            **{name: getattr(self.analysis, name, None) for name in _JSON_FIELDS},
            "plan": [{"board": rows_with_locks(board), "share": share} for board, share in plan],
        }


class Adviser:
    """Advises on positions with the user's agent and options, any of which may be None.

    With no agent named, the perfect player answers for locked tiles, for a formation, and for a
    grid whose solution is at hand. The default adviser answers for all else. An agent that takes
    seconds calls `on_draft` as it goes, with the share of its work that is done and its advice.
    """

    def __init__(
        self,
        name: str | None = None,
        depth: int | None = None,
        weights: StrPath | None = None,
        goal: int | str | None = None,
        formation: str | None = None,
        on_draft: Callable[[float, AgentSpec, Advice], None] | None = None,
    ) -> None:
        self._on_draft = on_draft
        self._name = PERFECT_PLAYER if name is None and formation else name
        self._goal = None if goal is None else as_goal(goal)
        self._is_default = self._name is None and depth is None and weights is None
        self._spec_named = cache(
            partial(
                advising_agent, depth=depth, weights=weights, goal=self._goal, formation=formation
            )
        )
        self._has_solution = cache(partial(_has_solution, goal=self._goal or "score"))
        self._agents: dict[str, Agent] = {}

    def advise(self, board: Board, rules: Rules, seed: int = 0) -> tuple[AgentSpec, Advice]:
        """Return the agent that was asked about a position, and its advice."""
        if self._name is None and locked_cells(board):
            return self._ask(PERFECT_PLAYER, board, rules, seed)
        if self._is_default and self._has_solution(rules):
            with suppress(InvalidValueError):  # the board's tiles are too large for the solver
                return self._ask(PERFECT_PLAYER, board, rules, seed)
        return self._ask(self._name, board, rules, seed)

    def _ask(
        self, name: str | None, board: Board, rules: Rules, seed: int
    ) -> tuple[AgentSpec, Advice]:
        spec = with_implied_endgame(self._spec_named(name), board)
        if str(spec) not in self._agents:
            self._agents[str(spec)] = spec.build()
        agent = self._agents[str(spec)]
        if self._on_draft and (drafts := abilities(agent).drafts):
            begin_game(agent, rules, seed)
            for share, draft in drafts(board):
                advice = _from_analysis(agent, board, rules, draft)
                self._on_draft(share, spec, advice)
        else:
            advice = ask_advice(agent, board, rules, seed)
        lacks_chance = advice.values and advice.analysis and advice.analysis.chance is None
        if isinstance(self._goal, int) and spec.built_in_class and lacks_chance:
            template = (
                "{_name} knows the chance of a tile only on 4x4 and 3x4 in base 2, with the usual "
                "odds and its own weights: on a small grid, give {goal} with {agent:exact}"
            )
            raise InvalidValueError(Message(template, _name=spec.target))
        return spec, advice


def _has_solution(rules: Rules, goal: int | str) -> bool:
    """Return whether a grid is solved in no time, or is in the cache already."""
    cells = rules.rows * rules.cols
    if cells <= _SOLVED_AT_ONCE or cells > _SOLVABLE:
        return cells <= _SOLVED_AT_ONCE
    from bitboard2048.solver.small_grids.store import rules_to_solve, solution_cost

    return solution_cost(rules_to_solve(rules), goal).cached


def ask_analysis(agent: Agent, board: Board) -> Analysis | None:
    """Return an agent's analysis of a board, or None if it is not an agent that gives one."""
    analyze = abilities(agent).analyze
    analysis: Analysis | None = call_agent(analyze, board) if analyze else None
    return analysis


def ask_advice(agent: Agent, board: Board, rules: Rules, seed: int) -> Advice:
    """Ask an agent about a position, as if a game began there. Its errors name the board."""
    try:
        if legal := board.legal_moves():
            begin_game(agent, rules, seed)
        if analysis := ask_analysis(agent, board):
            return _from_analysis(agent, board, rules, analysis)
        if not legal:
            return Advice(board, rules, None, {})
        values = ask_values(agent, board)
        return Advice(board, rules, ask_move(agent, board, legal), values)
    except AgentError as error:
        raise AgentError(f"{error}\n  board: {one_line(board)}") from error


def _from_analysis(agent: Agent, board: Board, rules: Rules, analysis: Analysis) -> Advice:
    verdict = Verdict.of(agent, board, analysis) if analysis.values else None
    return Advice(board, rules, analysis.best, dict(analysis.values), analysis, verdict)


def with_implied_endgame(spec: AgentSpec, board: Board) -> AgentSpec:
    """Return the spec with the formation and the goal that a position implies, if it lacks them.

    A board's locked tiles are its formation. The goal is the smallest real tile on the locked
    cells, since the new tile would merge with it, or else the formation's usual goal.
    """
    locked = locked_cells(board)
    if not spec.plays_locked_tiles:
        if locked:
            raise InvalidValueError(
                f"only the agent {PERFECT_PLAYER} takes locked tiles, and not {spec}"
            )
        return spec
    implied = {"formation": str(placement(locked))} if locked else {}
    options = implied | spec.options
    if "formation" in options and options.get("goal", "score") == "score":
        formation = Formation.parse(options["formation"])
        locked_count = max(16 - formation.free_cells, 1)
        smallest_locked = min(sorted(board.exponents, reverse=True)[:locked_count])
        is_a_goal = 2 <= smallest_locked <= 14
        options["goal"] = 2**smallest_locked if is_a_goal else usual_goal(formation)
    return replace(spec, options=options)
