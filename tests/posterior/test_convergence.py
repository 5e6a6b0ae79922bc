import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from pybartcausal.posterior.convergence import Chains, diagnose


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=150)
@given(
    seed=st.integers(0, 1000),
    count=st.integers(2, 4),
    draws=st.integers(8, 70),
    sets=st.integers(1, 2),
    memory=st.sampled_from([-0.9, -0.3, 0.0, 0.5, 0.99]),
    digits=st.sampled_from([0, 8]),
)
def test_r_hat_and_effective_size_equal_arviz(seed, count, draws, sets, memory, digits):
    noise = np.random.default_rng(seed).normal(size=(3, sets, count, draws))
    values = lfilter([1], [1, -memory], noise).round(digits)
    found = diagnose(values.reshape(3, -1).T, Chains(sets * count, draws, sets))
    axes = {"chain_axis": -2, "draw_axis": -1}
    np.testing.assert_allclose(found[:, 0], array_stats.rhat(values, **axes).max(axis=1))
    np.testing.assert_allclose(found[:, 1], array_stats.ess(values, **axes).sum(axis=1))


def test_an_item_is_diagnosed_alike_among_any_others():
    draws, chains = np.random.default_rng(0).normal(size=(40, 300)), Chains(2, 20)
    draws[:, 7], draws[3, 200] = 1.0, np.nan
    together = diagnose(draws, chains)
    alone = np.vstack([diagnose(column[:, None], chains) for column in draws.T])
    np.testing.assert_allclose(together, alone)
    assert np.flatnonzero(np.isnan(together[:, 0])).tolist() == [7, 200]
