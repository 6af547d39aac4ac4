"""An agent that gives hints during a person's game, loaded only when first asked."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules

if TYPE_CHECKING:
    from bitboard2048.agents import Agent, Analysis
    from bitboard2048.agents.names import AgentSpec


class Hint(NamedTuple):
    """A legal move, and the search behind it if the agent is a built-in one that searches."""

    move: Move
    analysis: Analysis | None = None


class Hinter:
    """Holds an agent's name until it is needed, since loading one means loading Numba."""

    def __init__(
        self, name: str | None = None, depth: int | None = None, weights: Path | None = None
    ) -> None:
        self.name, self._depth, self._weights = name, depth, weights
        self._agent: Agent | None = None
        self._game: tuple[Rules, int] | None = None

    def asked_for(self) -> AgentSpec | None:
        """The agent, if the player chose one or any of its options."""
        from bitboard2048.agents.names import advising_agent

        given = self.name, self._depth, self._weights
        return None if given == (None, None, None) else advising_agent(*given)

    def load(self) -> Agent:
        if self._agent is None:
            from bitboard2048.agents.names import AgentSpec

            self._agent = (self.asked_for() or AgentSpec("expert", {})).build()
        return self._agent

    def hint(self, rules: Rules, seed: int, board: Board) -> Hint:
        """A hint for `board`, which is not dead, in the game of `rules` and `seed`."""
        from bitboard2048.agents.advice import ask_analysis
        from bitboard2048.agents.calling import ask_move, begin_game
        from bitboard2048.search.threads import using_cores

        agent = self.load()
        if self._game != (rules, seed):
            begin_game(agent, rules, seed)
            self._game = (rules, seed)
        with using_cores():
            found = ask_analysis(agent, board)
        if found and found.best is not None:
            return Hint(found.best, found)
        return Hint(ask_move(agent, board, board.legal_moves()))

    def __reduce__(self) -> tuple[object, ...]:
        return Hinter, (self.name, self._depth, self._weights)  # another process loads its own
