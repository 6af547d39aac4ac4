"""The statistics of an evaluation. All intervals are 95%."""

import math
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array

Interval = tuple[float, float]

_CHUNK = 1 << 20
_Z = 1.959963984540054
_EFFECT = 0.15
_MOST_FREEDOM = 1e7  # past this, t is normal to seven figures, and the logarithms lose more


def t_tail(t: float, freedom: float) -> float:
    """P(|T| > t) for Student's t. It keeps its precision however small it is."""
    a, ratio = min(freedom, _MOST_FREEDOM) / 2, t * t / min(freedom, _MOST_FREEDOM)
    if not 0 < ratio < math.inf:
        return float(ratio == 0)
    x, rest = 1 / (1 + ratio), ratio / (1 + ratio)
    beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    front = math.exp(math.log(rest) / 2 - a * math.log1p(ratio) - beta)
    if x < (a + 1) / (a + 2.5):
        return front / a / _beta_fraction(a, 0.5, x)
    return 1 - front / 0.5 / _beta_fraction(0.5, a, rest)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 10_000):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m))
        term /= (a + step - 1) * (a + step)
        upper, lower = 1 + term / upper or 1e-300, 1 / (1 + term * lower or 1e-300)
        value *= upper * lower
        if step % 2 and abs(upper * lower - 1) < 1e-15:
            break
    return value


def _t_critical(freedom: float) -> float:
    low, high = _Z, 13.0
    for _ in range(36):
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


def _tested(games: int, mean: float, error: float, freedom: float) -> Difference:
    margin = _t_critical(freedom) * error
    p_value = t_tail(abs(mean) / error, freedom) if error else float(mean == 0)
    return Difference(games, mean, (mean - margin, mean + margin), p_value)


def paired(differences: Array) -> Difference:
    """Student's t-test."""
    games = len(differences)
    if games < 2:
        return Difference(games, float(differences[0]) if games else None)
    return _tested(games, float(differences.mean()), _standard_error(differences), games - 1)


def sequential(differences: Array) -> Difference:
    """A t-test that holds however often it is looked at as games are added.

    Its evidence is the likelihood ratio of t, averaged over real differences of about `_EFFECT`
    standard deviations. With none, that ever reaches 20 at most once in 20 runs (Lai, 1976).
    """
    games = len(differences)
    if games < 2:
        return paired(differences)
    mean, error = float(differences.mean()), _standard_error(differences)
    spread = 1 + games * _EFFECT**2
    square = min((mean / error) ** 2 / (games - 1), 1e30) if error else 1e30 * (mean != 0)
    evidence = games / 2 * (math.log1p(square) - math.log1p(square / spread)) - math.log(spread) / 2
    needed, interval = (400 * spread) ** (1 / games), None
    if needed < spread:
        margin = error * math.sqrt((games - 1) * (needed - 1) / (1 - needed / spread))
        interval = mean - margin, mean + margin
    return Difference(games, mean, interval, math.exp(-max(evidence, 0)))


def unpaired(first: Array, second: Array) -> Difference:
    """Welch's t-test of `second` less `first`."""
    games = min(len(first), len(second))
    mean = float(second.mean() - first.mean()) if games else None
    if games < 2 or mean is None:
        return Difference(games, mean)
    a, b = _standard_error(first), _standard_error(second)
    error = math.hypot(a, b)
    spread = (
        (a / error) ** 4 / (len(first) - 1) + (b / error) ** 4 / (len(second) - 1) if error else 1
    )
    return _tested(games, mean, error, 1 / spread)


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
