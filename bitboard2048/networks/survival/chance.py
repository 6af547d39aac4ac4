"""The chance that `expert` makes a tile on 4x4. `tools/fit_chance.py` finds the figures.

Hazards add up, and the chance is `exp(-hazard)`. That of the next moves follows from the risk and
from how the board looks. Each later step of the sum of the tiles has one that depends only on how
many large tiles then take up room, which is the number of ones in that sum.
"""

import math
from collections.abc import Sequence

_STEP = 128
_NEAR = 512  # the part of the way that the risk speaks for, as a sum of new tiles
_LARGEST = 17

NEAR_WEIGHTS = (
    -0.139, 2.411, -1.006, 0.235, 0.16, 0.001, 0.468, -0.175, 0.011,
    -0.001, 0.065, -0.009, -0.144, 0.033,
)  # fmt: skip
LATER_HAZARDS = (*[6.1e-06] * 7, 0.0086, 0.196, 3.89, 3.89)


def chance_of(goal: int, after: Sequence[int], risk: float) -> float:
    """That a later merge makes the exponent `goal`, from an afterstate's exponents and its risk."""
    if goal > _LARGEST or risk >= 1 - 1e-6:
        return 0.0
    near, later = features(goal, after, risk)
    hazard = math.exp(sum(w * x for w, x in zip(NEAR_WEIGHTS, near, strict=True)))
    return math.exp(-hazard - sum(h * n for h, n in zip(LATER_HAZARDS, later, strict=True)))


def features(goal: int, after: Sequence[int], risk: float) -> tuple[list[float], list[float]]:
    """What `NEAR_WEIGHTS` and `LATER_HAZARDS` multiply."""
    tiles = [1 << min(exponent, _LARGEST + 1) for exponent in after if exponent]
    total, wanted = sum(tiles), max(2**goal - sum(t for t in tiles if t < 2**goal), 0)
    later, first, last = [0.0] * len(LATER_HAZARDS), total + _NEAR, total + wanted
    for step in range(first // _STEP, -(-last // _STEP) if last > first else 0):
        covered = min(last, (step + 1) * _STEP) - max(first, step * _STEP)
        later[min(step.bit_count(), len(later) - 1)] += covered / _STEP

    hazard = math.log(-math.log1p(-min(max(risk, 1e-5), 0.9999)))
    high = max(hazard + 2, 0)  # the search escapes small risks more often than large ones
    short = math.log(min(wanted + 8, _NEAR) / _NEAR)
    room, large = min(after.count(0), 4), (total // 512).bit_count()
    tightest = max((ahead // _STEP).bit_count() for ahead in range(total, min(first, last) + 1, 64))
    others = [short, room, large, tightest, _untidiness(after)]
    near = [1, hazard, high, high**2, *others, *(hazard * each for each in others)]
    return near, later


def _untidiness(cells: Sequence[int]) -> int:
    """How many of the four largest tiles are out of their place: a corner, then beside a larger."""
    order = sorted(range(16), key=lambda cell: -cells[cell])[:4]
    apart = sum(
        all(abs(cell // 4 - other // 4) + abs(cell % 4 - other % 4) > 1 for other in order[:rank])
        for rank, cell in enumerate(order[1:], 1)
    )
    return apart + (order[0] not in (0, 3, 12, 15))
