"""Intervals and tests. All intervals are 95%.

The three tests compare two agents' outcomes: their scores, as floats, or whether each game made
the goal, as bools. A difference is the second less the first: in points, or in per cent.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bitboard2048.jit.compiler import Array

Interval = tuple[float, float]

LEVEL = 0.05
MIN_SEQUENTIAL_GAMES = 10

_CHUNK = 1 << 20
_Z = 1.959963984540054
_MAX_FREEDOM = 1e7  # past this, t is normal to seven figures, and the logarithms lose more
_EFFECT = 0.15  # in standard deviations: the difference that the sequential t-test finds soonest
_STAKES = ((np.arange(100) + 0.5) / 100) ** 2  # shares of a bettor's wealth; see `_log_wealth`


class Difference(NamedTuple):
    """What a test found. A figure is None if the games so far cannot give it."""

    games: int
    mean: float | None
    interval: Interval | None = None
    p_value: float | None = None  # how often equal agents would differ this much by luck


def paired(first: Array, second: Array) -> Difference:
    """Return Student's t-test of the differences between games of the same seeds.

    With a goal, a win for each side is added first, which keeps the interval honest when few pairs
    differ (Bonett and Price, 2012).
    """
    differences = _as_numbers(second) - _as_numbers(first)
    games, mean = len(differences), float(differences.mean()) if len(differences) else None
    if games < 2:
        return Difference(games, mean)
    if first.dtype == np.bool_:
        differences = np.append(differences, [-100, 100])
    if not differences.any():  # ties say nothing of how large a difference is when one comes
        return Difference(games, mean, None, 1.0)
    error, freedom = _standard_error(differences), len(differences) - 1
    return Difference(games, mean, *_t_test(float(differences.mean()), error, freedom, first))


def unpaired(first: Array, second: Array) -> Difference:
    """Return Welch's t-test of games of different seeds.

    With a goal, a success and a failure are added to each side first (Agresti and Caffo, 2000).
    """
    games, ours, theirs = min(len(first), len(second)), _as_numbers(first), _as_numbers(second)
    mean = float(theirs.mean() - ours.mean()) if games else None
    if games < 2:
        return Difference(games, mean)
    if first.dtype == np.bool_:
        ours, theirs = np.append(ours, [0, 100]), np.append(theirs, [0, 100])
    error, freedom = math.hypot(_standard_error(ours), _standard_error(theirs)), 1.0
    if error:
        freedom /= sum((_standard_error(x) / error) ** 4 / (len(x) - 1) for x in (ours, theirs))
    lead = float(theirs.mean() - ours.mean())
    return Difference(games, mean, *_t_test(lead, error, freedom, first))


def sequential(first: Array, second: Array) -> Difference:
    """Return a paired test whose p and interval hold however often it is made as games are added.

    Its evidence is a martingale, which for equal agents ever reaches 20 in at most 1 run of 20. The
    interval has the differences against which the evidence is less than that.
    """
    differences = _as_numbers(second) - _as_numbers(first)
    games, mean = len(differences), float(differences.mean()) if len(differences) else None
    if games < 2 or mean is None:
        return Difference(games, mean)
    if first.dtype == np.bool_:
        counts = np.bincount(1 + second.astype(int) - first, minlength=3)
        log_evidence = _log_wealth(counts, 0)

        def is_excluded(per_cent: float) -> bool:
            return _log_wealth(counts, per_cent / 100) > -math.log(LEVEL)

        interval = _boundary(is_excluded, mean, -100), _boundary(is_excluded, mean, 100)
        return Difference(games, mean, interval, math.exp(-max(log_evidence, 0)))
    if np.count_nonzero(differences) < MIN_SEQUENTIAL_GAMES:  # too few to show their spread
        return Difference(games, mean, None, 1.0)
    return _sequential_t_test(games, mean, _standard_error(differences))


def _log_wealth(counts: Array, difference: float) -> float:
    """Return the evidence against a true `difference` in goal rate, from -1 to 1, as a logarithm.

    `counts` has the pairs whose difference d is -1, 0 and 1. A bettor who stakes the share s of
    their wealth on the second agent multiplies it by 1 - s + s (1 + d) / (1 + difference), which
    averages 1 if `difference` is true. The evidence is the mean wealth over all `_STAKES`, on
    either agent. It is exact for any rates (Waudby-Smith and Ramdas, 2024).
    """
    payoffs = np.array([[0, 1, 2], [2, 1, 0]]) / [[1 + difference], [1 - difference]]
    stakes = _STAKES[:, None, None]
    log_wealths = np.log1p(stakes * (payoffs - 1)) @ counts
    return float(np.logaddexp.reduce(log_wealths, axis=None)) - math.log(log_wealths.size)


def _sequential_t_test(games: int, mean: float, error: float) -> Difference:
    """The evidence is the likelihood ratio of t, averaged over a normal prior on the effect.

    With r = t² / (n - 1) and g = 1 + n _EFFECT², that is ((1 + r) / (1 + r / g))^(n/2) / √g
    (Lai, 1976). It is exact for normal differences.
    """
    g = 1 + games * _EFFECT**2
    r = min((mean / error) ** 2 / (games - 1), 1e30) if error else 1e30
    log_evidence = games / 2 * (math.log1p(r) - math.log1p(r / g)) - math.log(g) / 2
    ratio_needed, interval = (g / LEVEL**2) ** (1 / games), None
    if ratio_needed < g:
        margin = error * math.sqrt((games - 1) * (ratio_needed - 1) / (1 - ratio_needed / g))
        interval = mean - margin, mean + margin
    return Difference(games, mean, interval, math.exp(-max(log_evidence, 0)))


def _as_numbers(outcomes: Array) -> Array:
    return 100.0 * outcomes if outcomes.dtype == np.bool_ else outcomes


def _t_test(mean: float, error: float, freedom: float, outcomes: Array) -> tuple[Interval, float]:
    """Return the interval and p. For `outcomes` of a goal, the interval stays within ±100."""
    margin = error * _boundary(lambda t: t_tail(t, freedom) < LEVEL, _Z, 13.0)
    p_value = t_tail(abs(mean) / error, freedom) if error else float(mean == 0)
    limit = 100.0 if outcomes.dtype == np.bool_ else math.inf
    return (max(mean - margin, -limit), min(mean + margin, limit)), p_value


def _boundary(is_outside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Return, by bisection, where `is_outside` turns true on the way from `inside`."""
    while abs(outside - inside) > 1e-9:
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if is_outside(middle) else (middle, outside)
    return float(outside)


def _standard_error(values: Array) -> float:
    scale = max(float(values.max()), -float(values.min())) or 1.0  # or squares could overflow
    mean, parts = values.mean(), np.split(values, range(_CHUNK, len(values), _CHUNK))
    squares = sum(float(np.square((part - mean) / scale).sum()) for part in parts)
    return math.sqrt(squares / (len(values) - 1) / len(values)) * scale


def t_tail(t: float, freedom: float) -> float:
    """Return P(|T| > t) for Student's t. It keeps its precision however small it is."""
    a, ratio = min(freedom, _MAX_FREEDOM) / 2, t * t / min(freedom, _MAX_FREEDOM)
    if not 0 < ratio < math.inf:
        return float(ratio == 0)
    x, rest = 1 / (1 + ratio), ratio / (1 + ratio)  # the tail is the incomplete beta I_x(a, 1/2)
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


def mean_interval(values: Array) -> Interval | None:
    """Return Student's interval for the mean, or None for fewer than two values."""
    if len(values) < 2:
        return None
    return _t_test(float(values.mean()), _standard_error(values), len(values) - 1, values)[0]


def median_interval(ordered: Array) -> Interval | None:
    """Return two sorted values that hold the median, in any distribution. It takes six values."""
    count = len(ordered)
    if count > 1000:
        rank = math.floor((count + 1 - _Z * math.sqrt(count)) / 2)
    else:  # the largest rank that the median is below with a binomial chance of at most 2.5%
        rank = ways = 0
        while 40 * (ways := ways + math.comb(count, rank)) <= 2**count:
            rank += 1
    return (float(ordered[rank - 1]), float(ordered[-rank])) if rank else None


def rate_interval(hits: int, count: int) -> Interval:
    """Return Wilson's interval for a proportion, which holds up at 0% and 100%."""
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return centre - margin if hits else 0.0, centre + margin if hits < count else 1.0


def holm(p_values: list[float | None]) -> list[float | None]:
    """Return the p-values raised so that the level bounds the chance of any false finding."""
    ranked = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted, least = list(p_values), 0.0
    for rank, (p, at) in enumerate(ranked):
        adjusted[at] = least = min(1.0, max(least, p * (len(ranked) - rank)))
    return adjusted
