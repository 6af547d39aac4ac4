"""The four moves, and the symmetries of the grid that permute them."""

from enum import IntEnum
from typing import Any

from bitboard2048._util.checks import as_int, short_repr
from bitboard2048._util.lazy import top_level
from bitboard2048.errors import InvalidValueError


@top_level
class Move(IntEnum):
    """The direction in which the tiles slide."""

    LEFT = 0
    RIGHT = 1
    UP = 2
    DOWN = 3

    @staticmethod
    def parse(text: str | int) -> "Move":
        """Return the move of a name, in any case, or of a number from 0 to 3.

        >>> Move.parse(" Left"), Move.parse("3")
        (<Move.LEFT: 0>, <Move.DOWN: 3>)
        """
        return as_move(text)


MOVES = tuple(Move)
MOVE_NAMES = tuple(move.name.lower() for move in Move)
MOVES_BY_NAME = dict(zip(MOVE_NAMES, MOVES, strict=True))
MOVES_BY_MASK = tuple(tuple(move for move in Move if mask >> move & 1) for mask in range(16))
_MOVES_BY_TEXT = MOVES_BY_NAME | {str(move.value): move for move in Move}


def as_move(value: Any, name: str = "a move") -> Move:
    """Return a move, its number or its name as a `Move`. `name` is what an error calls it."""
    if type(value) is Move:
        return value
    if type(value) is int and 0 <= value <= 3:
        return MOVES[value]
    if isinstance(value, str):
        move = _MOVES_BY_TEXT.get(value.strip().lower())
        if move is None:
            raise InvalidValueError(
                f"{name} must be left, right, up, down or 0 to 3, not {short_repr(value)}"
            )
        return move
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

    def map_move(self, move: int | str) -> Move:
        """Return the move on the transformed board that does what `move` does on the original."""
        number = int(as_move(move))
        if self & (Symmetry.MIRROR if number < Move.UP else Symmetry.FLIP):
            number ^= 1  # left and right, or up and down, trade places
        return MOVES[number ^ 2 if self & Symmetry.TRANSPOSE else number]
