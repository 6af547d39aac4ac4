"""Measure how often the interval of `compare --until-decided` misses the true difference.

    python tools/check_intervals.py [CONTESTS]

Each simulated contest stops as a real one would: when the test decides, or after 2,000 games.
Scores are drawn from 200,000 games of `random`.
"""

import sys

import numpy as np

from bitboard2048 import Rules
from bitboard2048.evaluation import evaluate, intervals
from bitboard2048.evaluation.comparison import StoppingRule
from bitboard2048.evaluation.options import Options

MAX_GAMES = 2000
GOAL_RATES = [(0.002, 0.002), (0.001, 0.005), (0.01, 0.03), (0.5, 0.5), (0.5, 0.55), (0.95, 0.99)]
CHECKPOINTS = list(StoppingRule(Options(Rules(), 0), MAX_GAMES)._checkpoints)


def is_decided(first, second):
    if first.dtype != bool:
        return intervals.sequential(first, second).p_value < intervals.LEVEL
    counts = np.bincount(1 + second.astype(int) - first, minlength=3)  # no interval is needed yet
    return intervals._log_wealth(counts, 0) > -np.log(intervals.LEVEL)


def report(name, draw, truth, contests):
    tests = []
    for _ in range(contests):
        first, second = draw()
        games = next((n for n in CHECKPOINTS if is_decided(first[:n], second[:n])), MAX_GAMES)
        tests.append(intervals.sequential(first[:games], second[:games]))
    missed = np.mean(
        [bool(t.interval) and not t.interval[0] <= truth <= t.interval[1] for t in tests]
    )
    decided = np.mean([test.p_value < intervals.LEVEL for test in tests])
    games = np.median([test.games for test in tests])
    print(f"{name:<44} missed {missed:5.1%}  decided {decided:6.1%}  median games {games:,.0f}")


def main(contests):
    random = np.random.default_rng(1)
    scores = evaluate("random", games=200_000, seed=1).scores.astype(float)
    for rates in GOAL_RATES:

        def goals(rates=rates):
            return [random.random(MAX_GAMES) < rate for rate in rates]

        name = "goal, {:.1%} against {:.1%}".format(*rates)
        report(name, goals, 100 * (rates[1] - rates[0]), contests)
    for gain, share in [(0, 1), (0.1, 1), (0.5, 1), (0, 0.02), (0.5, 0.02), (2, 0.005)]:

        def points(gain=gain, share=share):
            first, second = random.choice(scores, (2, MAX_GAMES))
            return first, np.where(random.random(MAX_GAMES) < share, second * (1 + gain), first)

        name = f"scores, {gain:.0%} apart in {share:.1%} of games"
        report(name, points, share * gain * scores.mean(), contests)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
