"""The statistics of an evaluation. All intervals are 95%."""

import math

import numpy as np

from bitboard2048.jit.compiler import Array

Interval = tuple[float, float]

_Z = 1.959963984540054
_NORMAL_FROM = 5000  # degrees of freedom past which t is normal to three decimals


def t_tail(t: float, freedom: int) -> float:
    """P(|T| > t) for Student's t, by the finite series of Abramowitz and Stegun, 26.7.3-4."""
    if freedom > _NORMAL_FROM:
        return math.erfc(t / math.sqrt(2))
    angle = math.atan2(t, math.sqrt(freedom))
    odd, cosine = freedom % 2, math.cos(angle)
    term, series = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return max(0.0, 1 - ((angle + inside) * 2 / math.pi if odd else inside))


def _t_critical(freedom: int) -> float:
    low, high = _Z, 13.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, freedom) > 0.05 else (low, middle)
    return low


def _standard_error(values: Array) -> float:
    scale = float(np.abs(values).max()) or 1.0  # or the squares of huge scores would overflow
    return float((values / scale).std(ddof=1)) * scale / math.sqrt(len(values))


def mean_interval(values: Array) -> Interval | None:
    """Student's interval for the mean. It takes two values."""
    if len(values) < 2:
        return None
    mean, margin = float(values.mean()), _t_critical(len(values) - 1) * _standard_error(values)
    return mean - margin, mean + margin


def p_value(differences: Array) -> float | None:
    """The paired t-test: how often equal agents would differ this much by luck."""
    if len(differences) < 2:
        return None
    mean, error = abs(float(differences.mean())), _standard_error(differences)
    return t_tail(mean / error, len(differences) - 1) if error else float(mean == 0)


def median_interval(ordered: Array) -> Interval | None:
    """Two of the sorted values that hold the median, in any distribution. It takes six."""
    count = len(ordered)
    if count > 1000:
        rank = math.floor((count + 1 - _Z * math.sqrt(count)) / 2)
    else:
        rank = ways = 0
        while 40 * (ways := ways + math.comb(count, rank)) <= 2**count:
            rank += 1
    return (float(ordered[rank - 1]), float(ordered[-rank])) if rank else None


def rate_interval(hits: int, count: int) -> Interval:
    """Wilson's interval for a proportion, which holds up at 0% and 100%."""
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return centre - margin if hits else 0.0, centre + margin if hits < count else 1.0
