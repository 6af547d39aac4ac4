"""The statistics, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from bitboard2048.evaluation import intervals
from bitboard2048.evaluation.displays import number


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
        (intervals.paired(differences), stats.ttest_1samp(differences, 0)),
    ):
        assert ours.p_value == pytest.approx(theirs.pvalue, rel=1e-8, abs=0)
        assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()), rel=1e-7)


def test_no_figure_is_minus_zero():
    assert number(-0.0) == number(-0.01) == "0.0"
