"""An agent that gives advice during a person's game, loaded only when first asked."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bitboard2048.board import Board
from bitboard2048.moves import Move
from bitboard2048.rules import Rules

if TYPE_CHECKING:
    from bitboard2048.agents import Agent


class Adviser:
    """Holds an agent's name until it is needed, since loading one means loading Numba."""

    def __init__(
        self, name: str | None = None, depth: int | None = None, weights: Path | None = None
    ) -> None:
        self._name = "expectimax" if name is None else name
        self._depth, self._weights = depth, weights
        self._agent: Agent | None = None
        self._game: tuple[Rules, int] | None = None

    def load(self) -> Agent:
        if self._agent is None:
            from bitboard2048.agents.names import parse_agents

            [spec] = parse_agents([self._name], depth=self._depth, weights=self._weights)
            self._agent = spec.build()
        return self._agent

    def advise(self, rules: Rules, seed: int, board: Board) -> Move:
        """A legal move on `board`, which is not dead, in the game of `rules` and `seed`."""
        from bitboard2048.agents.base import ask_move, begin_game

        agent = self.load()
        if self._game != (rules, seed):
            begin_game(agent, rules, seed)
            self._game = (rules, seed)
        return ask_move(agent, board, board.legal_moves())

    def __reduce__(self) -> tuple[object, ...]:
        return Adviser, (self._name, self._depth, self._weights)  # another process loads its own
