"""Whoever chooses the new tiles, in place of chance."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bitboard2048._util.checks import describe_exception, shown
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import name_of
from bitboard2048.agents.expectimax import ExpectimaxAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board, packs, with_tile
from bitboard2048.core.game import Spawn, given_cell
from bitboard2048.errors import AgentError, Bitboard2048Error, InvalidTypeError, InvalidValueError

Spawner = Callable[[Board], tuple[int, int, int]]


@cache
def _player(depth: int) -> ExpectimaxAgent:
    return ExpectimaxAgent(depth)


def worst(after: Board) -> Spawn:
    """The tile that ends the game, or else the first that leaves `expectimax` the least hope."""
    cells = after.exponents
    tiles = [
        (cell, exponent) for cell in range(len(cells)) if not cells[cell] for exponent in (1, 2)
    ]
    boards, player = [with_tile(after, *tile) for tile in tiles], _player(1 + (len(cells) <= 16))
    if packs(after):
        hopes = np.fmax.reduce(player.batch_values([b.bits for b in boards]), axis=1, initial=-1)
    else:
        hopes = np.array([max(player.values(board).values(), default=-1) for board in boards])
    cell, exponent = tiles[int(hopes.argmin())]
    return Spawn(*divmod(cell, after.cols), after.base**exponent)


class NamedSpawner:
    """A spawner whose answers are checked. One that was given by name can go to other processes."""

    def __init__(self, spawner: Spawner | str) -> None:
        self._spawner: Any = worst if spawner == "worst" else spawner
        self.name = spawner if isinstance(spawner, str) else name_of(spawner)
        if isinstance(self._spawner, str):
            if ":" not in self.name or self.name.startswith(("exec:", "rows:")):
                template = "{spawner} must be worst, file.py:callable or module:callable, not {_is}"
                raise InvalidValueError(Message(template, _is=shown(spawner)))
            self._spawner = AgentSpec.parse(self.name)
        elif not callable(self._spawner):
            raise InvalidTypeError(f"spawner must be a function or a name, not {shown(spawner)}")
        self._ready = self._built()

    def _built(self) -> Any:
        return self._spawner.build() if isinstance(self._spawner, AgentSpec) else self._spawner

    def __call__(self, after: Board) -> Spawn:
        self._ready = self._ready or self._built()
        try:
            answer = self._ready(after)
        except Exception as error:
            raise AgentError(f"the spawner raised {describe_exception(error)}") from error
        try:
            cell, exponent = given_cell(after, answer)
        except Bitboard2048Error as error:
            raise AgentError(f"the spawner returned {shown(answer)}: {error}") from None
        return Spawn(*divmod(cell, after.cols), after.base**exponent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": None}
