"""How a risk fades with distance.

A risk that never faded would be the chance of ever losing, in which the near future is lost. One
that all faded would not see that a broken formation costs the game a thousand moves later. So the
part that is typical for the sum of the tiles fades in some 200 moves, and any more lasts.
"""

import numpy as np

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.networks.survival.head import DISCOUNT

SPAN = 16  # sums of tiles that share a typical risk

_LASTING = 0.9997
_QUANTILE, _STEP = 0.6, 0.01
_MOVES_A_SPAN = SPAN / 2.2


def new_typical(largest_sum: int) -> Array:
    return np.full(largest_sum // SPAN + 1, 0.03)


@helper
def note(typical: Array, total: int, risk: Word) -> None:
    """Keep a running quantile of the risks at a sum."""
    typical[total // SPAN] *= 1 + _STEP * (_QUANTILE - (risk < typical[total // SPAN]))


@helper
def faded(risk: Word, typical: float) -> Word:
    """A reply's risk, seen from one move earlier."""
    return DISCOUNT * min(risk, typical) + _LASTING * max(risk - typical, 0)


def gains(typical: Array) -> Array:
    """What fading multiplies a chance by, from each of some `typical` risks to the last."""
    gains: Array = np.exp(np.cumsum((_MOVES_A_SPAN * (1 - DISCOUNT) * typical)[::-1])[::-1])
    return gains


@helper
def risk_of(chance: float, typical: float, gain: float) -> float:
    """The risk that goes with a true chance. It has `faded`'s bend at the typical risk."""
    return max(1 - chance * gain, (1 - chance) * typical / (1 - (1 - typical) / gain))
