"""The discount that carries a risk back by one move.

With no discount, a risk would be the chance of ever losing, which is near 1 and says little about
the next moves. With a plain discount, it would miss that a broken formation costs the game a
thousand moves later. So only the part of a risk that is typical for the sum of the tiles gets the
full discount, and any excess is hardly discounted:

    risk one move earlier = 0.995 * min(risk, typical) + 0.9997 * max(risk - typical, 0)

On 3x4, where games are shorter, 0.985 stands for 0.995.
The typical risk is a running 60th percentile of the risks that self-play meets at that sum.
"""

import numpy as np

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.networks.survival.head import DISCOUNT, SUM_PER_MOVE

BUCKET = 16  # so many sums of tiles share a typical risk

_EXCESS_DISCOUNT = 0.9997
_QUANTILE = 0.6


def new_typical_risks(largest_sum: int) -> Array:
    """Return a first guess at the typical risk of each bucket of sums."""
    return np.full(largest_sum // BUCKET + 1, 0.03)


@helper
def update_typical_risk(typical_risks: Array, bucket: int, safer: float, rate: float) -> None:
    """Move a bucket's typical risk a little, given the share of some boards that are `safer`."""
    typical_risks[bucket] *= 1 + rate * (_QUANTILE - safer)


@helper
def discounted(risk: Word, typical: float, discount: float) -> Word:
    """Return a risk as it is seen from one move earlier."""
    return discount * min(risk, typical) + _EXCESS_DISCOUNT * max(risk - typical, 0)


def survival_factors(typical_risks: Array) -> Array:
    """Return, for each bucket, the factor that turns a true chance into a discounted one.

    The chance is that of surviving from that bucket to the end of the last. Each move's discount
    forgives (1 - DISCOUNT) * typical of hazard, and the factor is exp of all that is forgiven.
    """
    forgiven = BUCKET / SUM_PER_MOVE * (1 - DISCOUNT) * typical_risks
    factors: Array = np.exp(np.cumsum(forgiven[::-1])[::-1])
    return factors


@helper
def risk_of_chance(chance: float, typical: float, factor: float) -> float:
    """Return the risk that goes with a true chance, where `factor` is from `survival_factors`.

    Like `discounted`, it is two lines that meet at the typical risk. The lower part is scaled so
    that a chance of 1 has no risk.
    """
    typical_chance = (1 - typical) / factor
    return max(1 - chance * factor, (1 - chance) * typical / (1 - typical_chance))
