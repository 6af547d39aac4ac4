"""The statistics, against SciPy's and against the coverage that they promise."""

import numpy as np
import pytest
from scipy import stats

from bitboard2048.evaluation import compare, evaluate, intervals
from bitboard2048.evaluation.displays import format_number


@pytest.mark.parametrize("freedom", [1, 1.37, 2, 9.5, 100, 4999, 1e5, 3e6])
def test_the_tail_of_t_is_precise_however_small(freedom):
    for t in (0, 1e-9, 0.3, 1, 1.7, 2, 5, 12, 30):
        expected = 2 * stats.t.sf(t, freedom)
        assert intervals.t_tail(t, freedom) == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("games", "more", "lead"), [(2, 2, 1), (2, 9, 3), (40, 25, 9), (900, 900, 0)]
)
def test_both_t_tests(games, more, lead):
    random = np.random.default_rng(games)
    first, second = random.normal(0, 1, games), random.normal(lead, 2, more)
    differences = second[:games] - first[:more]
    for ours, theirs in (
        (intervals.unpaired(first, second), stats.ttest_ind(second, first, equal_var=False)),
        (intervals.paired(first[:more], second[:games]), stats.ttest_1samp(differences, 0)),
    ):
        assert ours.p_value == pytest.approx(theirs.pvalue, rel=1e-8, abs=0)
        assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()), rel=1e-7)


def outcomes(losses, ties, wins):
    """Whether each of two agents made the goal, in pairs that the second lost, tied and won."""
    counts = [losses, ties, wins]
    return np.repeat([True, False, False], counts), np.repeat([False, False, True], counts)


@pytest.mark.parametrize(("loses", "wins"), [(0, 0.01), (0.02, 0.02), (0.3, 0.3), (0.1, 0.6)])
def test_the_evidence_against_the_true_goal_difference_averages_one(loses, wins):
    """That makes it a martingale, and the level follows by Ville's inequality."""
    counts = np.array([(a, 25 - a - b, b) for a in range(26) for b in range(26 - a)])
    chances = stats.multinomial.pmf(counts, 25, [loses, 1 - loses - wins, wins])
    wealths = np.exp([intervals._log_wealth(row, wins - loses) for row in counts])
    assert chances @ wealths == pytest.approx(1)


@pytest.mark.parametrize("counts", [(0, 200, 0), (0, 500, 12), (40, 20, 45), (9, 0, 0), (3, 9, 14)])
def test_the_sequential_goal_interval_ends_where_the_evidence_reaches_20(counts):
    test = intervals.sequential(*outcomes(*counts))
    low, high = test.interval
    assert -100 <= low <= test.mean < high and (test.p_value < 0.05) == (not low < 0 < high)
    for end in {low, high} - {-100}:
        assert np.exp(intervals._log_wealth(np.array(counts), end / 100)) == pytest.approx(20)


@pytest.mark.parametrize(("loses", "wins"), [(0, 0.01), (0.01, 0.04), (0.2, 0.3)])
def test_the_goal_interval_of_a_fixed_number_of_games_covers_the_truth(loses, wins):
    covered = 0
    for a in range(31):
        for b in range(31 - a):
            chance = stats.multinomial.pmf([a, 30 - a - b, b], 30, [loses, 1 - loses - wins, wins])
            if chance > 1e-4:
                low, high = intervals.paired(*outcomes(a, 30 - a - b, b)).interval
                covered += chance * (low <= 100 * (wins - loses) <= high)
    assert covered > 0.945


def test_agents_that_tie_every_time_get_no_interval_of_zero_width():
    for options in ({"until_decided": True}, {}):
        low, high = compare("random", "greedy", games=50, seed=1, goal=4096, **options).interval
        assert low < -3 < 3 < high
        assert compare("greedy", "greedy", games=50, seed=1, **options).interval is None
    low, high = compare(*(evaluate("random", games=50, seed=s, goal=4096) for s in (1, 2))).interval
    assert low < -3 < 3 < high


def test_the_sequential_test_of_scores_seldom_finds_a_difference_that_is_not_there():
    scores = evaluate("random", games=120_000, seed=1).scores.astype(float).reshape(2, 200, 300)
    alarms = [
        any(intervals.sequential(a[:n], b[:n]).p_value < 0.05 for n in range(10, 301, 10))
        for a, b in zip(*scores, strict=True)
    ]
    assert 0 < np.mean(alarms) < 0.05


def test_no_figure_is_minus_zero():
    assert format_number(-0.0) == format_number(-0.01) == "0.0"
