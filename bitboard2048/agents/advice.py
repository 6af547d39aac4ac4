"""Any agent's verdict on one position: what `analyze` shows."""

from dataclasses import replace
from typing import Any, NamedTuple

from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent, ask_move, ask_values, begin_game, call_agent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board, locked_cells, one_line, written_rows
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, InvalidValueError
from bitboard2048.search.analysis import Analysis
from bitboard2048.solver.endgames.formation import Formation, placement, usual_goal

_SHOWN = ("unit", "depth", "nodes", "goal", "chance")


class Verdict(NamedTuple):
    board: Board
    best: Move | None  # None if there is no move to make
    values: dict[Move, float]  # as many as the agent gives
    analysis: Analysis | None = None

    def to_dict(self, agent: str) -> dict[str, Any]:
        """What `analyze --json` prints, for the agent of that name."""
        return {
            "board": written_rows(self.board),
            "best": None if self.best is None else MOVE_NAMES[self.best],
            "values": {MOVE_NAMES[move]: self.values.get(move) for move in MOVES},
            "agent": agent,
            **{name: getattr(self.analysis, name, None) for name in _SHOWN},
        }


def ask_analysis(agent: Agent, board: Board) -> Analysis | None:
    """An agent's analysis, if it has one to give."""
    analyze = abilities(agent).analyze
    found: Analysis | None = call_agent(analyze, board) if analyze else None
    return found


def judge(agent: Agent, board: Board, rules: Rules, seed: int) -> Verdict:
    """Ask about a position as if a game began there. An agent's error names the board."""
    try:
        if legal := board.legal_moves():
            begin_game(agent, rules, seed)
        if found := ask_analysis(agent, board):
            return Verdict(board, found.best, dict(found.values), found)
        if not legal:
            return Verdict(board, None, {})
        values = ask_values(agent, board)
        return Verdict(board, ask_move(agent, board, legal), values)
    except AgentError as error:
        raise AgentError(f"{error}\n  board: {one_line(board)}") from error


def in_endgame(spec: AgentSpec, board: Board) -> AgentSpec:
    """The agent with what a position leaves unsaid: its formation, and its goal.

    Locked tiles are their own formation. The goal is the smallest real tile that is locked, which
    it would merge with; or else the formation's usual one.
    """
    locked = locked_cells(board)
    if not spec.plays_locked_tiles:
        if locked:
            raise InvalidValueError(f"only the agent exact takes locked tiles, and not {spec}")
        return spec
    own = {"formation": str(placement(locked))} if locked else {}
    options = own | spec.options
    if "formation" in options and options.get("goal", "score") == "score":
        formation = Formation.parse(options["formation"])
        least = sorted([1, *board.exponents])[-max(16 - formation.free_cells, 1) :][0]
        options["goal"] = 2**least if 2 <= least <= 14 else usual_goal(formation)
    return replace(spec, options=options)
