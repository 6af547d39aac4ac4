"""Hints during a person's game: an agent's, and a quick one for while the agent is compiling."""

from __future__ import annotations

from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.search.analysis import Analysis, behind, caption, ranked

if TYPE_CHECKING:
    from bitboard2048.agents import Agent
    from bitboard2048.agents.names import AgentSpec
    from bitboard2048.agents.verdicts import Verdict

QUICK_HINT_NOTE = "That is only a quick look: the search is on its way."

_MAX_SOLVED_CELLS = 12  # no larger grid has a solution
_MAX_LOOKAHEAD_CELLS = 25  # on a larger grid, a quick hint has no time to try each new tile


class Position(NamedTuple):
    """A board that has a legal move, in the game of these `rules` and this `seed`."""

    rules: Rules
    seed: int
    board: Board


class Hint(NamedTuple):
    """The move to advise, with the agent's analysis if it gives one.

    The lines are made with the hint, since whoever shows them may not have loaded the agent.
    """

    move: Move
    analysis: Analysis | None = None
    lines: tuple[str, ...] = ()

    @property
    def strongest(self) -> Move:
        """The move that the agent itself plays, which in a near tie may break a formation."""
        best = self.analysis.best if self.analysis else None
        return self.move if best is None else best

    def details(self) -> list[str]:
        """Return lines to show under the move: the outlook, each move's figure, and a note."""
        return list(self.lines)


def _hint_from(verdict: Verdict, analysis: Analysis) -> Hint:
    from bitboard2048.agents import verdicts

    if analysis.unit is None:
        return Hint(verdict.advised, analysis)
    if verdicts.tells_chances(verdict):
        moves, note = verdicts.describe_moves(verdict), ""
    else:
        note, losses = caption(analysis), behind(analysis)
        moves = ", ".join(
            f"{MOVE_NAMES[move]} {verdict.unit.brief(analysis.values[move], losses[move])}"
            for move in ranked(analysis)
        )
    headline = verdicts.describe_outlook(verdict, analysis)
    lines = (headline, moves, verdicts.describe_tie(verdict) or note)
    return Hint(verdict.advised, analysis, tuple(filter(None, lines)))


class Hinter:
    """Gives an agent's hints. The agent is loaded at the first one, since that loads Numba."""

    def __init__(
        self, name: str | None = None, depth: int | None = None, weights: Path | None = None
    ) -> None:
        self.name = name
        self._options = (name, depth, weights)
        self._agent: Agent | None = None
        self._perfect_players: dict[Rules, Agent] = {}
        self._game: tuple[Rules, int] | None = None

    @property
    def is_default(self) -> bool:
        """Whether the player chose neither an agent nor any of its options."""
        return self._options == (None, None, None)

    @property
    def makes_looks(self) -> bool:
        """Whether the agent may take seconds over a position, and reuses that work for the next."""
        if self.is_default:
            return False
        from bitboard2048.agents.abilities import abilities

        return abilities(self.load()).drafts is not None

    def chosen_agent(self) -> AgentSpec | None:
        """Return the agent that the player chose, or None if they left that to us."""
        from bitboard2048.agents.names import advising_agent

        return None if self.is_default else advising_agent(*self._options)

    def load(self) -> Agent:
        """Return the agent, which is built the first time."""
        from bitboard2048.agents.names import advising_agent

        if self._agent is None:
            self._agent = advising_agent(*self._options).build()
        return self._agent

    def solution_note(self, rules: Rules) -> str:
        """Return what the first hint will take, if the agent must make a large solution; or ""."""
        if self.is_default:
            return ""
        from bitboard2048.review.solutions import describe_solution, large_solution

        cost = large_solution(self.chosen_agent(), None, rules)
        return describe_solution(cost, rules) if cost else ""

    def begin(self, rules: Rules, seed: int) -> None:
        """Tell the agent of a game, unless it is in that one already: it would forget its look."""
        from bitboard2048.agents.calling import begin_game

        if self._game != (rules, seed):
            begin_game(self.load(), rules, seed)
            self._game = (rules, seed)

    def has_look_for(self, position: Position) -> bool:
        """Return whether the agent's latest look, in this same game, covers the position."""
        from bitboard2048.agents.abilities import abilities

        covers = abilities(self.load()).answers_at_once
        is_same_game = self._game == (position.rules, position.seed)
        return bool(covers and is_same_game and covers(position.board))

    def hint(self, position: Position, measured: bool = False) -> Hint:
        """Return the agent's hint. One that is `measured` has `at_least`, if it makes looks."""
        from bitboard2048.agents.abilities import abilities
        from bitboard2048.agents.advice import ask_analysis
        from bitboard2048.agents.calling import ask_move
        from bitboard2048.agents.looks import final_draft
        from bitboard2048.agents.verdicts import Verdict
        from bitboard2048.search.threads import using_cores

        rules, seed, board = position
        if self.is_default and (hint := self._perfect_hint(position)):
            return hint
        agent = self.load()
        self.begin(rules, seed)
        with using_cores():
            drafts = abilities(agent).drafts
            analysis = (
                final_draft(drafts, board, measured) if drafts else ask_analysis(agent, board)
            )
        if analysis and analysis.best is not None:
            return _hint_from(Verdict.of(agent, board, analysis), analysis)
        return Hint(ask_move(agent, board, board.legal_moves()))

    def _perfect_hint(self, position: Position) -> Hint | None:
        """Return the perfect player's hint, on a small grid where it would judge a review."""
        rules, seed, board = position
        if rules.rows * rules.cols > _MAX_SOLVED_CELLS:
            return None
        from bitboard2048.agents.advice import ask_advice
        from bitboard2048.review.choosing import default_judge

        if rules not in self._perfect_players:
            if not (spec := default_judge(rules)).is_exact:
                return None
            self._perfect_players[rules] = spec.build()
        try:
            advice = ask_advice(self._perfect_players[rules], board, rules, seed)
        except InvalidValueError:  # its solution does not cover the tiles of this board
            return None
        assert advice.verdict and advice.analysis
        return _hint_from(advice.verdict, advice.analysis)

    def __reduce__(self) -> tuple[object, ...]:
        return Hinter, self._options  # another process loads an agent of its own


def quick_hint(board: Board, big_spawn: float) -> Move:
    """Return a fair move, found in plain Python by looking two moves ahead.

    It has the least chance of ending the game at once, and of those the smoothest boards.
    """

    def cost(move: Move) -> tuple[float, float]:
        afterstate, _ = board.slide(move)
        if board.rows * board.cols > _MAX_LOOKAHEAD_CELLS:
            return 0, _roughness(afterstate)
        death_chance = roughness = 0.0
        for spawned, chance in afterstate.spawns(big_spawn):
            if replies := spawned.legal_moves():
                roughness += chance * min(_roughness(spawned.slide(reply)[0]) for reply in replies)
            else:
                death_chance += chance
        return death_chance, roughness

    return min(board.legal_moves(), key=cost)


def _roughness(board: Board) -> float:
    """Sum the differences between neighbours. A corner has the fewest, so large tiles go there."""
    tiles = [2.0 ** min(exponent, 900) for exponent in board.exponents]  # floats end at 2**1024
    rows = [tiles[start : start + board.cols] for start in range(0, len(tiles), board.cols)]
    columns = zip(*rows, strict=True)
    return sum(abs(a - b) for line in chain(rows, columns) for a, b in pairwise(line))
