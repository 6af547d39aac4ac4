"""Spawners: functions that choose each new tile, in place of chance."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bitboard2048._util.checks import short_repr
from bitboard2048._util.messages import Message
from bitboard2048.agents.base import name_of
from bitboard2048.agents.calling import call_agent
from bitboard2048.agents.expectimax import ExpectimaxAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board, is_packable, with_tile
from bitboard2048.core.game import Spawn, given_cell
from bitboard2048.errors import AgentError, Bitboard2048Error, InvalidTypeError, InvalidValueError

Spawner = Callable[[Board], tuple[int, int, int]]  # from an afterstate to a row, column and value


@cache
def _expectimax(depth: int) -> ExpectimaxAgent:
    return ExpectimaxAgent(depth)


def worst(after: Board) -> Spawn:
    """Return the new tile that leaves `expectimax` the lowest value: one that kills, if any can."""
    cells = after.exponents
    tiles = [(cell, exponent) for cell, tile in enumerate(cells) if not tile for exponent in (1, 2)]
    boards = [with_tile(after, *tile) for tile in tiles]
    agent = _expectimax(2 if len(cells) <= 16 else 1)
    if is_packable(after):
        move_values = agent.batch_values([board.bits for board in boards])
        values = np.fmax.reduce(move_values, axis=1, initial=-1)
    else:
        values = np.array([max(agent.values(board).values(), default=-1) for board in boards])
    cell, exponent = tiles[int(values.argmin())]
    return Spawn(*divmod(cell, after.cols), after.base**exponent)


class CheckedSpawner:
    """Wraps a spawner, or loads one by its name, and checks its answers.

    One that was loaded by name can be pickled: the other process loads it again from `source`.
    """

    def __init__(self, spawner: Spawner | str) -> None:
        self.name = spawner if isinstance(spawner, str) else name_of(spawner)
        self.source: Any = worst if spawner == "worst" else spawner
        if isinstance(self.source, str):
            if ":" not in self.name or self.name.startswith(("exec:", "rows:")):
                template = "{spawner} must be worst, file.py:callable or module:callable, not {_is}"
                raise InvalidValueError(Message(template, _is=short_repr(spawner)))
            self.source = AgentSpec.parse(self.name)
        elif not callable(self.source):
            raise InvalidTypeError(
                f"spawner must be a function or a name, not {short_repr(spawner)}"
            )
        self._function = self._load()

    def _load(self) -> Any:
        return self.source.build() if isinstance(self.source, AgentSpec) else self.source

    def __call__(self, after: Board) -> Spawn:
        """Return the tile to put on an afterstate, or raise `AgentError`."""
        if self._function is None:
            self._function = self._load()
        answer = call_agent(self._function, after, who="the spawner")
        spawn: Spawn = call_agent(_as_spawn, answer, after, who="the spawner")  # it may be lazy
        return spawn

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_function": None}


def _as_spawn(answer: Any, after: Board) -> Spawn:
    try:
        cell, exponent = given_cell(after, answer)
    except Bitboard2048Error as error:
        raise AgentError(f"the spawner returned {short_repr(answer)}: {error}") from None
    return Spawn(*divmod(cell, after.cols), after.base**exponent)
