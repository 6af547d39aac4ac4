"""What a habit is, and how to speak of one. `review/habits` finds them, and the history keeps them.

An *occasion* for a flaw is a board on which some move has more of it than the judge's best move,
and is clearly worse. Playing such a move is a *lapse*. Even strong players lapse now and then, so a
flaw is a *habit* only if its lapses are too frequent for that.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from bitboard2048.core.moves import MOVE_NAMES, Move


class Kind(NamedTuple):
    """How to speak of a flaw, and the share of its occasions on which a lapse is no habit."""

    text: str
    lapse: str  # what one such move does, to follow its name
    task: str  # what to do instead
    usual_rate: float


# The rates are a little above those of `expert` at depths 1 to 3. See tools/check_lesson.py.
KINDS = {
    "corner": Kind(
        "You let your largest tile out of the corner.",
        "leaves the largest tile out of the corner",
        "Keep the corner.",
        0.01,
    ),
    "wrong-way": Kind(
        "You move away from your anchor row, the edge with your large tiles.",
        "pulls tiles out of the anchor row",
        "Keep to the anchor row.",
        0.03,
    ),
    "forced": Kind(
        "You let a new tile force the one bad direction.",
        "lets a new tile force the bad direction",
        "Leave yourself a safe move.",
        0.10,
    ),
    "open-row": Kind(
        "You leave your anchor row, the edge with your large tiles, open.",
        "leaves the anchor row open",
        "Close the anchor row.",
        0.30,
    ),
    "buried": Kind(
        "You bury a small tile among large ones.",
        "buries a small tile",
        "Bury no small tile.",
        0.10,
    ),
    "late-merge": Kind(
        "You put off a merge that is ready.", "puts off a merge", "Merge in time.", 0.12
    ),
}

MOST_HABITS = 3

_LEAST_LAPSES = 4
_MOST_MOVES_PER_LAPSE = 1500
_LEAST_EVIDENCE = 2  # a log-likelihood ratio, which is that of two standard errors


class Habit(NamedTuple):
    """Something that a player does again and again.

    They did it at the `moves` with these numbers, out of so many `occasions` on which the choice
    arose. `cost` is their `combined_cost`, and `example` is the number of the costliest.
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


def evidence(name: str, lapses: int, occasions: int) -> float:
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
        and evidence(tally.name, len(tally.moves), tally.occasions) >= _LEAST_EVIDENCE
    ]
    habits.sort(key=lambda habit: (habit.cost, len(habit.moves) / habit.occasions), reverse=True)
    return tuple(habits[:MOST_HABITS])


def describe_lapse(name: str, move: Move) -> str:
    """Return a sentence such as "Left buries a small tile."."""
    return f"{MOVE_NAMES[move].title()} {KINDS[name].lapse}."


def combined_cost(costs: Iterable[float]) -> float:
    """Return the cost of several moves, each of which takes its share of what the others leave.

    So two that cost 60% each cost 84% together, and no number of them costs over 100%.
    """
    return 1 - math.prod((1 - min(cost, 1) for cost in costs), start=1.0)


def describe_cost(cost: float) -> str:
    """Return what some lapses cost."""
    return "under 0.1%" if cost < 0.001 else f"{cost:.1%}"


def describe_figures(habit: Habit, games: int = 1) -> str:
    """Return a sentence on how often the choice arose, and what the habit cost in a game."""
    times = f"{len(habit.moves):,} of the {habit.occasions:,} times that the choice arose"
    cost = f"{describe_cost(habit.cost)} {'in all' if games == 1 else 'a game'}"
    return f"You did so {times}, which cost {cost}."


def describe_habit(habit: Habit) -> str:
    """Return the habit and its figures."""
    return f"{habit.text} {describe_figures(habit)}"
