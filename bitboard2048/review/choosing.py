"""Choosing the judge of a game: the agent that was named, or else the best one at hand."""

from collections.abc import Sequence
from contextlib import suppress

from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, advising_agent, perfect_player
from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError, OutsideEndgameError
from bitboard2048.formats.games import ChooseMove
from bitboard2048.review.judges import AgentJudge, Judge, LookingJudge
from bitboard2048.review.solutions import is_solution_at_hand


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


def default_judge(rules: Rules, goal: int | None = None) -> AgentSpec:
    """Return the perfect player if its solution is at hand, or else the usual adviser."""
    return perfect_player() if is_solution_at_hand(rules, goal) else advising_agent()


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
