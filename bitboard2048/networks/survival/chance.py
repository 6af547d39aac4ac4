"""The chance that `expert` makes a tile on 4x4. `tools/fit_chance.py` finds the figures.

Hazards add up, and the chance is `exp(-hazard)`. That of the next moves follows from the risk and
from how the board looks. Each later step of the sum of the tiles has one that depends only on how
many large tiles then take up room, which is the number of ones in that sum.
"""

import math
from collections import Counter
from collections.abc import Sequence

_STEP = 128
_NEAR = 400  # the part of the way that the risk speaks for, as a sum of new tiles
_LARGEST = 17

NEAR_WEIGHTS = (
    2.157, 3.227, -1.268, 0.517, 0.068, -0.612, -0.152, -0.049,
    -0.121, -0.092, 0.285, 0.093, -0.465, -0.027,
)  # fmt: skip
LATER_HAZARDS = (
    6.1e-06, 6.1e-06, 6.1e-06, 6.1e-06, 6.1e-06, 6.1e-06, 6.1e-06, 0.00791, 0.202, 3.51, 3.51,
)  # fmt: skip


def chance_of(goal: int, after: Sequence[int], risk: float) -> float:
    """That a later merge makes the exponent `goal`, from an afterstate's exponents and its risk."""
    if goal > _LARGEST or risk >= 1 - 1e-6:
        return 0.0
    near, later = features(goal, after, risk)
    hazard = math.exp(sum(w * x for w, x in zip(NEAR_WEIGHTS, near, strict=True)))
    return math.exp(-hazard - sum(h * n for h, n in zip(LATER_HAZARDS, later, strict=True)))


def features(goal: int, after: Sequence[int], risk: float) -> tuple[list[float], list[int]]:
    """What `NEAR_WEIGHTS` and `LATER_HAZARDS` multiply."""
    tiles = [1 << min(exponent, _LARGEST + 1) for exponent in after if exponent]
    total, wanted = sum(tiles), max(2**goal - sum(t for t in tiles if t < 2**goal), 0)
    steps = range((total + _NEAR) // _STEP, (total + wanted) // _STEP)
    later = Counter(min(step.bit_count(), len(LATER_HAZARDS) - 1) for step in steps)

    hazard = math.log(-math.log1p(-min(max(risk, 1e-5), 0.9999)))
    high = max(hazard + 2.5, 0)  # the search escapes small risks more often than large ones
    short = math.log(min(wanted + 8, _NEAR) / _NEAR)
    room, large = min(after.count(0), 4), (total // 512).bit_count()
    untidy = _untidiness(after)
    near = [1, hazard, high, short, room, large, untidy, total % 512 / 512]
    near += [high * each for each in (short, room, large, untidy)] + [hazard * large, short * large]
    return near, [later[ones] for ones in range(len(LATER_HAZARDS))]


def _untidiness(cells: Sequence[int]) -> int:
    """How many of the four largest tiles are out of their place: a corner, then beside a larger."""
    order = sorted(range(16), key=lambda cell: -cells[cell])[:4]
    apart = sum(
        all(abs(cell // 4 - other // 4) + abs(cell % 4 - other % 4) > 1 for other in order[:rank])
        for rank, cell in enumerate(order[1:], 1)
    )
    return apart + (order[0] not in (0, 3, 12, 15))
