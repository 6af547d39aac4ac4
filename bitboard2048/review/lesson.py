"""What a game has to teach: its turning point, and the player's habits."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitboard2048.core.board import Board
from bitboard2048.core.habits import Habit, habits_among
from bitboard2048.review.grades import GradedTurn
from bitboard2048.review.habits import tally_flaws
from bitboard2048.review.turning_point import TurningPoint, find_turning_point
from bitboard2048.search.units import Unit


class Lesson(NamedTuple):
    """`tallies` has every flaw, so that the history can show one that has ceased to be a habit."""

    turning_point: TurningPoint | None = None
    habits: tuple[Habit, ...] = ()
    tallies: tuple[Habit, ...] = ()


def find_lesson(
    boards: Sequence[Board],
    turns: Sequence[GradedTurn],
    values: NDArray[np.float64],
    unit: Unit,
    fatal: int | None,
    hinted: Collection[int] = (),
) -> Lesson:
    """Return the lesson of the `turns` that were played on `boards`.

    `values` has a row with each turn's four values in `unit`. `fatal` is the number of the move
    that the judge blames for the end, if any, and `hinted` has those that followed a hint.
    """
    if not turns:
        return Lesson()
    tallies = tally_flaws(boards, turns, values, unit, hinted)
    turning_point = find_turning_point(boards, turns, fatal)
    return Lesson(turning_point, habits_among(tallies, len(turns)), tallies)
