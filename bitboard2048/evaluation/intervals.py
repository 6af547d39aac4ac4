"""The statistics of an evaluation. All intervals are 95%."""

import math
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array

Interval = tuple[float, float]

_CHUNK = 1 << 20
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
    scale = max(float(values.max()), -float(values.min())) or 1.0  # or squares could overflow
    mean, parts = values.mean(), np.split(values, range(_CHUNK, len(values), _CHUNK))
    squares = sum(float(np.square((part - mean) / scale).sum()) for part in parts)
    return math.sqrt(squares / (len(values) - 1) / len(values)) * scale


class Difference(NamedTuple):
    """The figures are None if there are too few games."""

    games: int
    mean: float | None
    interval: Interval | None = None
    p_value: float | None = None  # how often equal agents would differ this much by luck


def _tested(games: int, mean: float, error: float, freedom: int) -> Difference:
    margin = _t_critical(freedom) * error
    p_value = t_tail(abs(mean) / error, freedom) if error else float(mean == 0)
    return Difference(games, mean, (mean - margin, mean + margin), p_value)


def paired(differences: Array) -> Difference:
    """Student's t-test."""
    games = len(differences)
    if games < 2:
        return Difference(games, float(differences[0]) if games else None)
    return _tested(games, float(differences.mean()), _standard_error(differences), games - 1)


def unpaired(first: Array, second: Array) -> Difference:
    """Welch's t-test of `second` less `first`, with its degrees of freedom rounded down."""
    games = min(len(first), len(second))
    mean = float(second.mean() - first.mean()) if games else None
    if games < 2 or mean is None:
        return Difference(games, mean)
    a, b = _standard_error(first), _standard_error(second)
    error = math.hypot(a, b)
    spread = (
        (a / error) ** 4 / (len(first) - 1) + (b / error) ** 4 / (len(second) - 1) if error else 1
    )
    return _tested(games, mean, error, int(1 / spread + 1e-9))


def mean_interval(values: Array) -> Interval | None:
    """Student's interval for the mean. It takes two values."""
    return paired(values).interval


def holm(p_values: list[float | None]) -> list[float | None]:
    """The p-values, raised so that the level bounds the chance of any false find (Holm, 1979)."""
    known = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted, least = list(p_values), 0.0
    for rank, (p, at) in enumerate(known):
        adjusted[at] = least = min(1.0, max(least, p * (len(known) - rank)))
    return adjusted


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
