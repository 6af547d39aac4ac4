"""The chance that `expert` makes a tile on 4x4. `tools/fit_chance.py` finds the figures.

Hazards add up, and the chance is `exp(-hazard)`. That of the next moves follows from the risk and
from how the board looks. Each later step of the sum of the tiles has one that depends only on how
many large tiles then take up room, which is the number of ones in that sum. A step counts by as
much as it has faded from the risk.
"""

import math
from collections.abc import Sequence

_STEP = 128
_NEAR = 512  # about the part of the way that the risk speaks for, as a sum of new tiles
_FADING = 440  # the sum over which `head.DISCOUNT` fades a loss to 1/e
_LARGEST = 17
_BENDS = (-2, -1, 0, 0.4, 0.8)  # log hazards: a search escapes small risks more often than large

NEAR_WEIGHTS = (
    -0.653, 1.688, -0.311, 0.15, 0.373, 1.081, -1.7, 0.057, -0.024,
    0.357, -0.164, 0.039, 0.009, 0.015, -0.162, 0.04, 0.001,
)  # fmt: skip
LATER_HAZARDS = (1.55e-05, *[7.53e-05] * 6, 0.0101, 0.192, 2.69, 3.69)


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
    later, last = [0.0] * len(LATER_HAZARDS), total + wanted
    for step in range(total // _STEP, -(-last // _STEP) if wanted else 0):
        covered = min(last, (step + 1) * _STEP) - max(total, step * _STEP)
        faded = -math.expm1(-((step + 1) * _STEP - total) / _FADING)
        later[min(step.bit_count(), len(later) - 1)] += faded * covered / _STEP

    hazard = math.log(-math.log1p(-min(max(risk, 1e-5), 0.9999)))
    bends = [max(hazard - bend, 0) for bend in _BENDS]
    short = math.log(min(wanted + 8, _NEAR) / _NEAR)
    room, large = min(after.count(0), 4), (total // 512).bit_count()
    tightest = max(
        (ahead // _STEP).bit_count() for ahead in range(total, min(total + _NEAR, last) + 1, 64)
    )
    others = [short, room, large, tightest, _untidiness(after)]
    near = [1, hazard, *bends, *others, *(hazard * each for each in others)]
    return near, later


def _untidiness(cells: Sequence[int]) -> int:
    """How many of the four largest tiles are out of their place: a corner, then beside a larger."""
    order = sorted(range(16), key=lambda cell: -cells[cell])[:4]
    apart = sum(
        all(abs(cell // 4 - other // 4) + abs(cell % 4 - other % 4) > 1 for other in order[:rank])
        for rank, cell in enumerate(order[1:], 1)
    )
    return apart + (order[0] not in (0, 3, 12, 15))
