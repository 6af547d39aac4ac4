"""Reviewing from the command line: a progress bar, and asking before a large solution is made."""

import sys
from contextlib import suppress

from bitboard2048.agents.names import AgentSpec, perfect_player
from bitboard2048.cli import inputs
from bitboard2048.cli.output import notice, progress, stdout_reserved
from bitboard2048.cli.plain import read_line
from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.formats.record import Record
from bitboard2048.review.choosing import move_chooser
from bitboard2048.review.grading import GradedGame, agent_and_goal
from bitboard2048.review.solutions import describe_solution, large_solution
from bitboard2048.solver import solve
from bitboard2048.solver.small_grids.store import rules_to_solve


class Reviewer:
    """Reads and reviews games, with the judge that the options name."""

    def __init__(
        self, agent: AgentSpec | None, formation: str | None = None, goal: int | None = None
    ) -> None:
        self._options = (agent, formation, goal)
        self._agent, self._goal = agent_and_goal(agent, formation, goal)
        self._choose_move = move_chooser(self._agent, self._goal)
        self._offered: set[Rules] = set()

    def read(self, name: str) -> Record:
        """Return the game in a GAME argument. Where two moves fit a log, the judge picks."""

        def choose_move(rules: Rules, board: Board, moves: list[Move]) -> Move:
            self.offer_solution(rules)
            return self._choose_move(rules, board, moves)

        with stdout_reserved():
            return inputs.read_game(name, choose_move)

    def review(self, record: Record) -> GradedGame:
        """Return the review of a game, which after Ctrl-C is a partial one."""
        self.offer_solution(record.rules)
        with stdout_reserved(), progress(len(record.steps), "moves") as advance:
            advance(0, "reviewing")
            game = GradedGame(record, *self._options, lambda done, _: advance(done, "reviewing"))
        for warning in game.warnings:
            notice(f"Warning: {warning}")
        return game

    def offer_solution(self, rules: Rules) -> None:
        """Say what a large solution takes, if it is wanted. Unless it was asked for, ask first.

        Once it is made, it is the default judge. Each set of rules is offered only once.
        """
        solved_rules = rules_to_solve(rules)
        if solved_rules in self._offered:
            return
        self._offered.add(solved_rules)
        if not (cost := large_solution(self._agent, self._goal, rules)):
            return
        notice(describe_solution(cost, rules))
        if self._agent is not None:
            return  # it was named, and will make its own solution
        if not cost.obstacle and _agrees("Make it now? It is the best judge, and is made once."):
            solve(solved_rules, self._goal or "score")
        else:
            advice = "" if cost.obstacle else f" To make it, give --agent {perfect_player()}."
            notice(f"Going on without it.{advice}")


def _agrees(question: str) -> bool:
    """Ask a person at a terminal. Where there is none, the answer is no."""
    if all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        with suppress(EOFError):
            return read_line(f"{question} [y/N] ") in ("y", "yes")
    return False
