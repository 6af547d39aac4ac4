"""Counting the lapses of each flaw in a game. `core/habits` explains the words."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from bitboard2048.agents.verdicts import Verdict
from bitboard2048.core.board import Board
from bitboard2048.core.habits import KINDS, Habit, combined_cost, evidence
from bitboard2048.core.moves import Move
from bitboard2048.review.flaws import FLAWS, Mask, has_flaw, measure_flaws
from bitboard2048.review.grades import GradedTurn
from bitboard2048.search.units import Unit

_GRAVE_FLAWS = 2  # so many of the first `FLAWS` break the formation at once
_WORSE_RISK = 1.25  # a move is clearly worse if it has this many times the risk of the best
_WORSE_SHARE = 0.002  # or, where values are not chances, if it loses this share of the highest
_NOISE = 5e-5  # and this much more besides: a quick search cannot tell smaller risks apart


def tally_flaws(
    boards: Sequence[Board],
    turns: Sequence[GradedTurn],
    values: NDArray[np.float64],
    unit: Unit,
    hinted: Collection[int] = (),
) -> tuple[Habit, ...]:
    """Return the lapses of every flaw, be it a habit or not. No move counts for two flaws.

    The moves whose numbers are in `hinted` were not the player's choice, and count for none.
    """
    index, costs = np.arange(len(turns)), [turn.cost for turn in turns]
    played, best = np.array([(turn.played, turn.best) for turn in turns]).T
    amounts = measure_flaws(boards[: len(turns)])
    is_flawed = amounts > amounts[:, index, best, None]
    for flaw, name in enumerate(FLAWS):
        is_flawed[flaw] &= _is_worse(name, values[index], values[index, best, None], unit)
    is_flawed[:, np.isin(index + 1, list(hinted))] = False
    lapses = is_flawed[:, index, played]
    # Nobody is tempted to bury a tile by a move that would also break their formation.
    is_flawed[_GRAVE_FLAWS:] &= ~is_flawed[:_GRAVE_FLAWS].any(axis=0)
    occasions = is_flawed.any(axis=2) | lapses

    def evidence_for(flaw: int) -> float:
        return evidence(FLAWS[flaw], int(lapses[flaw].sum()), int(occasions[flaw].sum()))

    # One move may have several flaws. It counts for the one that the game shows most plainly.
    waiting, tallies = list(range(len(FLAWS))), {}
    while waiting:
        flaw = max(waiting, key=evidence_for)
        waiting.remove(flaw)
        name, numbers = FLAWS[flaw], (np.flatnonzero(lapses[flaw]) + 1).tolist()
        example = max(numbers, key=lambda n: (costs[n - 1], turns[n - 1].loss), default=0)
        cost = combined_cost(costs[number - 1] for number in numbers)
        arose = int(occasions[flaw].sum())
        tallies[name] = Habit(name, KINDS[name].text, tuple(numbers), arose, cost, example)
        unclaimed = ~lapses[flaw]
        lapses &= unclaimed
        occasions &= unclaimed
    return tuple(tallies[name] for name in FLAWS)


def is_lapse_of(name: str, move: Move, verdict: Verdict) -> bool:
    """Return whether `move` is a lapse of one flaw, on the board of a `verdict`."""
    value, best = (np.array([verdict.values[either]]) for either in (move, verdict.advised))
    is_worse = bool(_is_worse(name, value, best, verdict.unit)[0])
    return is_worse and has_flaw(name, verdict.board, move, verdict.advised)


def _is_worse(
    name: str, values: NDArray[np.float64], best: NDArray[np.float64], unit: Unit
) -> Mask:
    """Return which moves are clearly worse than the best. A blocked one, with NaN, is not."""
    if name == "open-row":  # which a judge, who mends it at once, hardly minds
        return values < best
    if unit in (Unit.SURVIVAL, Unit.CHANCE):
        # A ratio shows a lapse on a safe board too, where its cost is too small to be marked.
        return 1 - values > _WORSE_RISK * (1 - best) + _NOISE
    whole = np.abs(best).max() if unit is Unit.POINTS else np.abs(best)
    return np.asarray(values / 2 < best / 2 - whole / 2 * _WORSE_SHARE)  # halves cannot overflow
