"""The goal of perfect play: the score, or a tile."""

import numpy as np

from bitboard2048._util.checks import as_int, short_repr
from bitboard2048._util.messages import Message
from bitboard2048.core.nibbles import LOW_BITS
from bitboard2048.core.position.cells import cell_value
from bitboard2048.errors import InvalidValueError
from bitboard2048.tables import CAP

Goal = int | str  # a tile, or "score"


def as_goal(goal: object) -> Goal:
    """Return a goal as `"score"` or a tile. A tile may be given as text, such as `"2k"`."""
    if isinstance(goal, str):
        if goal.strip().lower() == "score":
            return "score"
        if (tile := cell_value(goal.strip().lstrip("0"))) is None:
            template = "{goal} must be score, or a tile such as 512, not {_given}"
            raise InvalidValueError(Message(template, _given=short_repr(goal)))
        goal = tile
    return as_int(goal, "goal", 2)


def goal_bits(exponent: int) -> np.uint64:
    """Return a board with this exponent in every cell, to compare other boards with.

    No solved board has a 32768, so that stands for any larger goal.
    """
    return np.uint64(min(exponent, CAP) * LOW_BITS)
