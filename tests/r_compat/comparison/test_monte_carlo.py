import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pybartcausal import Posterior
from pybartcausal.posterior.convergence import Chains
from r_compat.comparison.monte_carlo import Moments, gap, gaps


@given(st.integers(0, 1000), st.integers(4, 12), st.integers(4, 12))
def test_one_item_is_students_test(seed, first, second):
    rng = np.random.default_rng(seed)
    one, other = rng.normal(size=(first, 1)), 3 * rng.normal(size=(second, 1)) + 1
    expected = stats.ttest_ind(one[:, 0], other[:, 0]).pvalue
    assert gap(one, other).p_value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sds", [[1], [1] * 5, [1] * 60, [3] + [1] * 24], ids=len)
@pytest.mark.parametrize("ratio", [1, 2])
def test_false_alarms_are_as_rare_as_stated(sds, ratio):
    trials, level = 4000, 0.005
    draws = np.random.default_rng(0).normal(size=(trials, 2, 8, len(sds))) * sds
    alarms = sum(gap(one, ratio * other).p_value < level for one, other in draws)
    side = "two-sided" if ratio == 1 else "greater"
    assert stats.binomtest(alarms, trials, level, side).pvalue > 0.001


def test_a_shift_shows_in_the_means_and_a_stretch_in_the_sds():
    def moments(seed, shift=0.0, stretch=1.0):
        draws = shift + stretch * np.random.default_rng(seed).normal(size=(1600, 30))
        return Moments.of(Posterior.of(draws, range(30), Chains(8, 200), ""))

    means, sds = gaps(moments(0), moments(1, shift=0.2))
    assert means.p_value < 0.001 < sds.p_value
    assert means.size == pytest.approx(0.2, abs=0.03)
    means, sds = gaps(moments(0), moments(1, stretch=1.2))
    assert sds.p_value < 0.001 < means.p_value


def test_too_few_chains_are_refused():
    with pytest.raises(ValueError, match="at least 4 chains"):
        gap(np.eye(3), np.eye(3))
