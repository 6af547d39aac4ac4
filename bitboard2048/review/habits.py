"""A player's habits: the flaws that their moves have again and again.

An *occasion* for a flaw is a board on which some move has more of it than the judge's best move,
and is clearly worse. Playing such a move is a *lapse*. Even strong players lapse now and then, so a
flaw is a habit only if its lapses are too frequent for that.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitboard2048.core.board import Board
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.review.flaws import FLAWS, Mask, measure_flaws
from bitboard2048.review.grades import GradedTurn
from bitboard2048.search.units import Unit


class Kind(NamedTuple):
    """How to speak of a flaw, and the share of its occasions on which a lapse is no habit."""

    text: str
    lapse: str  # what one such move does, to follow its name
    usual_rate: float


# The rates are a little above those of `expert` at depth 1. tools/check_lesson.py checks them.
KINDS = {
    "corner": Kind(
        "You let your largest tile out of the corner.",
        "leaves the largest tile out of the corner",
        0.01,
    ),
    "wrong-way": Kind(
        "You move away from your anchor row, the edge with your large tiles.",
        "pulls tiles out of the anchor row",
        0.03,
    ),
    "forced": Kind(
        "You let a new tile force the one bad direction.",
        "lets a new tile force the bad direction",
        0.10,
    ),
    "open-row": Kind(
        "You leave your anchor row, the edge with your large tiles, open to slide.",
        "leaves the anchor row open",
        0.12,
    ),
    "buried": Kind("You bury a small tile among large ones.", "buries a small tile", 0.10),
    "late-merge": Kind("You put off a merge that is ready.", "puts off a merge", 0.12),
}

_MOST_HABITS = 3
_GRAVE_FLAWS = 2  # so many of the first `FLAWS` break the formation at once
_LEAST_LAPSES = 4
_MOST_MOVES_PER_LAPSE = 1500
_LEAST_EVIDENCE = 2  # a log-likelihood ratio, which is that of two standard errors
_WORSE_RISK = 1.25  # a move is clearly worse if it has this many times the risk of the best
_WORSE_SHARE = 0.002  # or, where values are not chances, if it loses this share of the highest
_NO_RISK = 1e-7  # less than this only breaks ties


class Habit(NamedTuple):
    """Something that a player does again and again.

    They did it at the `moves` with these numbers, out of so many `occasions` on which the choice
    arose. `cost` is the sum of those moves' costs, and `example` is the number of the costliest.
    """

    name: str
    text: str
    moves: tuple[int, ...]
    occasions: int
    cost: float
    example: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Return the habit in plain types."""
        return self._asdict() | {"moves": list(self.moves)}


def tally_flaws(
    boards: Sequence[Board],
    turns: Sequence[GradedTurn],
    costs: Sequence[float],
    values: NDArray[np.float64],
    unit: Unit,
) -> tuple[Habit, ...]:
    """Return the lapses of every flaw, be it a habit or not. No move counts for two flaws."""
    index = np.arange(len(turns))
    played, best = np.array([(turn.played, turn.best) for turn in turns]).T
    amounts = measure_flaws(boards[: len(turns)])
    is_flawed = amounts > amounts[:, index, best, None]
    is_flawed &= _clearly_worse(values[index], values[index, best, None], unit)
    lapses = is_flawed[:, index, played]
    # Nobody is tempted to bury a tile by a move that would also break their formation.
    is_flawed[_GRAVE_FLAWS:] &= ~is_flawed[:_GRAVE_FLAWS].any(axis=0)
    occasions = is_flawed.any(axis=2) | lapses

    def evidence(flaw: int) -> float:
        return _evidence(FLAWS[flaw], int(lapses[flaw].sum()), int(occasions[flaw].sum()))

    # One move may have several flaws. It counts for the one that the game shows most plainly.
    waiting, tallies = list(range(len(FLAWS))), {}
    while waiting:
        flaw = max(waiting, key=evidence)
        waiting.remove(flaw)
        name, numbers = FLAWS[flaw], (np.flatnonzero(lapses[flaw]) + 1).tolist()
        example = max(numbers, key=lambda n: (costs[n - 1], turns[n - 1].loss), default=0)
        cost = math.fsum(costs[number - 1] for number in numbers)
        arose = int(occasions[flaw].sum())
        tallies[name] = Habit(name, KINDS[name].text, tuple(numbers), arose, cost, example)
        unclaimed = ~lapses[flaw]
        lapses &= unclaimed
        occasions &= unclaimed
    return tuple(tallies[name] for name in FLAWS)


def _clearly_worse(values: NDArray[np.float64], best: NDArray[np.float64], unit: Unit) -> Mask:
    """Return which moves are clearly worse than the best. A blocked one, with NaN, is not."""
    if unit in (Unit.SURVIVAL, Unit.CHANCE):
        # A ratio shows a lapse on a safe board too, where its cost is too small to be marked.
        return 1 - values > _WORSE_RISK * (1 - best) + _NO_RISK
    whole = np.abs(best).max() if unit is Unit.POINTS else np.abs(best)
    return np.asarray(values / 2 < best / 2 - whole / 2 * _WORSE_SHARE)  # halves cannot overflow


def _evidence(name: str, lapses: int, occasions: int) -> float:
    """Return the log of how much likelier the lapses are at their own rate than at the usual."""
    usual = KINDS[name].usual_rate
    if lapses <= usual * occasions:
        return 0
    rate, others = lapses / occasions, occasions - lapses
    against = others * math.log((1 - rate) / (1 - usual)) if others else 0
    return lapses * math.log(rate / usual) + against


def habits_among(tallies: Iterable[Habit], moves: int) -> tuple[Habit, ...]:
    """Return up to three tallies that are habits in so many `moves`, the costliest first."""
    least = max(_LEAST_LAPSES, moves / _MOST_MOVES_PER_LAPSE)
    habits = [
        tally
        for tally in tallies
        if len(tally.moves) >= least
        and _evidence(tally.name, len(tally.moves), tally.occasions) >= _LEAST_EVIDENCE
    ]
    habits.sort(key=lambda habit: (habit.cost, len(habit.moves) / habit.occasions), reverse=True)
    return tuple(habits[:_MOST_HABITS])


def has_flaw(name: str, board: Board, move: Move, best: Move) -> bool:
    """Return whether a legal `move` has more of a flaw than the `best` one."""
    [amounts] = measure_flaws([board])[FLAWS.index(name)]
    return bool(amounts[move] > amounts[best])


def describe_lapse(name: str, move: Move) -> str:
    """Return a sentence such as "Left buries a small tile."."""
    return f"{MOVE_NAMES[move].title()} {KINDS[name].lapse}."


def describe_cost(cost: float) -> str:
    """Return what some lapses cost, which is a sum over moves and so may pass 100%."""
    return "under 0.1%" if cost < 0.001 else f"{cost:,.1%}"


def describe_figures(habit: Habit) -> str:
    """Return a sentence on how often the choice arose, and what the habit cost."""
    times = f"{len(habit.moves):,} of the {habit.occasions:,} times that the choice arose"
    return f"You did so {times}, which cost {describe_cost(habit.cost)} in all."


def describe_habit(habit: Habit) -> str:
    """Return the habit and its figures."""
    return f"{habit.text} {describe_figures(habit)}"
