"""The grade of one move, from "best" to "blunder".

A move's loss is the advised move's value less its own, in the judge's unit. Its cost is the chance
of the goal that it gave away, or where no chance is known, its loss as a share from 0 to 1
(`Unit.cost`). The cost decides the grade.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from bitboard2048.agents.verdicts import Verdict
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.texts import tile_text
from bitboard2048.search.units import Unit, percent

GRADES = ("best", "good", "inaccuracy", "mistake", "blunder")
MARKED = ("inaccuracy", "mistake", "blunder")  # the grades that a review points out
SERIOUS = ("mistake", "blunder")

# The least cost of each marked grade. tools/check_coach.py measures how often such marks are true.
INACCURACY_COST, MISTAKE_COST, BLUNDER_COST = THRESHOLDS = (0.005, 0.02, 0.10)
CERTAIN = 1 - 1e-8  # a chance over this is a sure one, less a little that only breaks ties

_LEAST_SHOWN_COST = 0.0001
_STAKE_OF_ANY_MOVE = 0.001  # so that trifles do not count for much in a game with no danger yet
_FIRST_LOSS_WEIGHT = 9
_SAFE_RISK = 0.001


class GradedTurn(NamedTuple):
    """A move beside the best one. `value` is the best move's, and `loss` how much less this had.

    `chance` is that of the tile `goal` after the best move, and `cost` how much less this left.
    Where no chance is known, those two are None and the cost is the loss as a share from 0 to 1.
    """

    number: int
    played: Move
    best: Move
    loss: float
    grade: str
    value: float
    cost: float = 0.0
    chance: float | None = None
    goal: int | None = None


def grade_turn(number: int, played: Move, verdict: Verdict, peak: float) -> GradedTurn:
    """Grade a move by the verdict on its position.

    `peak` is the highest value in the whole game, against which a loss of points is weighed.
    """
    values, advised = verdict.values, verdict.advised
    best = advised if values[played] < values[advised] else played
    loss = finite(values[best] - values[played])
    verdict = verdict.for_move(played)
    if (cost := verdict.cost(played)) is None:
        cost = verdict.unit.cost(loss, values[best], peak)
    grade = grade_of(cost)
    if loss and (grade == "best" or played in verdict.hinted):  # following a hint is never marked
        grade = "good"
    chance = verdict.chance(best)
    return GradedTurn(number, played, best, loss, grade, values[best], cost, chance, verdict.goal)


def accuracy_of(
    turns: Sequence[GradedTurn], verdicts: Sequence[Verdict], peak: float, over: bool
) -> float:
    """Return how much of what was at stake the moves kept, from 0 to 100.

        100 * (kept / (kept + lost + 9 * min(lost, 1))) ** 2

    A move loses what it is worth less than the best, and keeps what it is worth more than the
    worst. So hard boards count against nobody: they raise both sums. The first 1 that is lost
    counts tenfold, since it is enough to end a game, so a game that outlives its errors gets more.
    That 1 is counted in full if the game began with no risk and is `over`, however unluckily.
    """
    kept = lost = 0.0
    for turn, verdict in zip(turns, verdicts, strict=True):
        saved = finite(verdict.values[turn.played] - min(verdict.values.values()))
        kept += verdict.unit.cost(saved, turn.value, peak) + _STAKE_OF_ANY_MOVE
        lost += verdict.unit.cost(turn.loss, turn.value, peak)
    if not lost:
        return 100.0
    began_safe = verdicts[0].unit.risk(turns[0].value) < _SAFE_RISK
    first_loss = 1 if over and began_safe else min(lost, 1)
    return 100 * (kept / (kept + lost + _FIRST_LOSS_WEIGHT * first_loss)) ** 2


def grade_of(cost: float) -> str:
    """Return the grade for a cost, which is first rounded as it is printed."""
    if cost <= 0:
        return "best"
    printed = round(cost, 3 if cost >= 0.01 else 4)
    return GRADES[1 + sum(printed >= threshold for threshold in THRESHOLDS)]


def finite(loss: float) -> float:
    """Cap a loss at the largest float, since a user's agent may give any values."""
    return min(loss, sys.float_info.max)


def describe_move(turn: GradedTurn, unit: Unit, lapse: str = "") -> str:
    """Return a sentence such as "left was a mistake: 3.1% less chance of 4096 than up.".

    A `lapse`, such as "buries a small tile", is said in place of "was good".
    """
    played, best = MOVE_NAMES[turn.played], MOVE_NAMES[turn.best]
    if turn.grade == "best":
        return f"{played} was best."
    grade = {"good": "good", "inaccuracy": "an inaccuracy"}.get(turn.grade, f"a {turn.grade}")
    judgement = lapse if lapse and turn.grade == "good" else f"was {grade}"
    if turn.cost < _LEAST_SHOWN_COST:
        return f"{played} {judgement}: only just behind {best}."
    if turn.goal:
        shortfall = f"{percent(turn.cost)} less chance of {tile_text(turn.goal)}"
    elif unit is Unit.POINTS and turn.loss < 1:
        shortfall = f"{turn.loss:.2g} points less"
    else:
        shortfall = unit.shortfall(turn.loss)
    if turn.grade != grade_of(turn.cost):
        return f"{played} was a hint's move, so it is not marked: {shortfall} than {best}."
    return f"{played} {judgement}: {shortfall} than {best}."


def outcome_text(turn: GradedTurn, unit: Unit, played: bool) -> str:
    """Return how the game stands after the move that was `played`, or else after the best one."""
    if turn.chance is None:
        return unit.outcome(turn.value - turn.loss if played else turn.value)
    chance = turn.chance - turn.cost if played else turn.chance
    return f"chance {'over 99.9%' if 0.999 < chance < 1 else f'{chance:.1%}'}"
