"""The four moves, and the symmetries of the grid that permute them."""

from enum import IntEnum
from typing import Any

from bitboard2048._util.checks import as_int
from bitboard2048._util.lazy import top_level


@top_level
class Move(IntEnum):
    """The direction in which the tiles slide."""

    LEFT = 0
    RIGHT = 1
    UP = 2
    DOWN = 3


MOVES = tuple(Move)
MOVE_NAMES = tuple(move.name.lower() for move in Move)
MOVES_BY_NAME = dict(zip(MOVE_NAMES, MOVES, strict=True))
MOVES_BY_MASK = tuple(tuple(move for move in Move if mask >> move & 1) for mask in range(16))


def as_move(value: Any, name: str = "a move") -> Move:
    """Return `value` as a `Move`. `name` is what an error calls it."""
    if type(value) is Move:
        return value
    if type(value) is int and 0 <= value <= 3:
        return MOVES[value]
    return MOVES[as_int(value, f"{name} (0 left, 1 right, 2 up, 3 down)", 0, 3)]


@top_level
class Symmetry(IntEnum):
    """A way to turn or reflect a board. Only the first four keep a rectangle's shape.

    Each is up to three steps, in this order: bit 0 mirrors left and right, bit 1 flips top and
    bottom, bit 2 transposes.
    """

    IDENTITY = 0
    MIRROR = 1
    FLIP = 2
    HALF_TURN = 3
    TRANSPOSE = 4
    TURN_LEFT = 5
    TURN_RIGHT = 6
    ANTITRANSPOSE = 7

    @property
    def inverse(self) -> "Symmetry":
        """The symmetry that undoes this one."""
        turns = {Symmetry.TURN_LEFT: Symmetry.TURN_RIGHT, Symmetry.TURN_RIGHT: Symmetry.TURN_LEFT}
        return turns.get(self, self)

    def map_move(self, move: int) -> Move:
        """Return the move on the transformed board that does what `move` does on the original."""
        number = int(as_move(move))
        if self & (Symmetry.MIRROR if number < Move.UP else Symmetry.FLIP):
            number ^= 1  # left and right, or up and down, trade places
        return MOVES[number ^ 2 if self & Symmetry.TRANSPOSE else number]
