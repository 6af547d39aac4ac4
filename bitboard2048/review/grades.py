"""The grade of one move, from "best" to "blunder".

A move's loss is the best move's value less its own, in the judge's unit. Its cost is that loss as a
share from 0 to 1 (`Unit.cost`), and the cost decides the grade.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.search.units import Unit

GRADES = ("best", "good", "inaccuracy", "mistake", "blunder")
MARKED = ("inaccuracy", "mistake", "blunder")  # the grades that a review points out
SERIOUS = ("mistake", "blunder")

# The least cost of each marked grade. tools/check_coach.py measures how often such marks are true.
INACCURACY_COST, MISTAKE_COST, BLUNDER_COST = THRESHOLDS = (0.005, 0.02, 0.10)
CERTAIN = 1 - 1e-8  # a chance over this is a sure one, less a little that only breaks ties


class GradedTurn(NamedTuple):
    """A move beside the best one. `value` is the best move's, and `loss` what playing this cost."""

    number: int
    played: Move
    best: Move
    loss: float
    grade: str
    value: float


def grade_turn(
    number: int, played: Move, values: Sequence[float], unit: Unit, peak: float
) -> GradedTurn:
    """Grade a move from the values of all four, with NaN for a blocked one.

    `peak` is the highest value in the whole game, against which a loss of points is weighed.
    """
    best_value = max(value for value in values if not math.isnan(value))
    loss = finite(best_value - values[played])
    best = MOVES[values.index(best_value)] if loss else played
    grade = grade_of(unit.cost(loss, best_value, peak))
    return GradedTurn(number, played, best, loss, grade, best_value)


def grade_of(cost: float) -> str:
    """Return the grade for a cost, which is first rounded as it is printed."""
    if cost <= 0:
        return "best"
    printed = round(cost, 3 if cost >= 0.01 else 4)
    return GRADES[1 + sum(printed >= threshold for threshold in THRESHOLDS)]


def finite(loss: float) -> float:
    """Cap a loss at the largest float, since a user's agent may give any values."""
    return min(loss, sys.float_info.max)


def describe_move(turn: GradedTurn, unit: Unit) -> str:
    """Return a sentence such as "left was a mistake: 3.1% more risk than up."."""
    played = MOVE_NAMES[turn.played]
    if turn.grade == "best":
        return f"{played} was best."
    grade = {"good": "good", "inaccuracy": "an inaccuracy"}.get(turn.grade, f"a {turn.grade}")
    return f"{played} was {grade}: {unit.shortfall(turn.loss)} than {MOVE_NAMES[turn.best]}."
