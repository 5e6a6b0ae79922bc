"""Balancing weights, their noise and the pooling of small groups, against the sums written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.design.units import Units
from pybartcausal.posterior.averages import linear_sums
from pybartcausal.posterior.balancing import FLAT, Balancer
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.correction import CONTROL, EFFECT, Target
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.multipliers import DISTINCT, Multipliers
from pybartcausal.posterior.pooling import pooled_gaps

SEEDS = st.integers(0, 10_000)


def rows_to_balance(seed, n=40, features=3, variance=0.3):
    rng = np.random.default_rng(seed)
    priors = variance * rng.uniform(0.5, 2, (features, 2))
    precision = rng.uniform(0.2, 3, n) * (np.arange(n) % 7 > 0)
    own = Balancer(
        rng.normal(size=(features, n)), priors, np.arange(n) % 2, precision, rng.normal(size=n)
    )
    return own, Target.of(np.arange(n), rng.random(n))


@given(SEEDS, st.sampled_from([EFFECT, CONTROL]))
def test_the_weights_are_those_of_the_gaussian_process(seed, loading):
    own, target = rows_to_balance(seed)
    seen, arm = own.precision > 0, own.arm
    x = own.features - (own.features @ target.weights)[:, None]
    shared, separate = ((x.T * prior) @ x for prior in own.priors.T)
    kernel = (shared + (separate + FLAT) * (arm[:, None] == arm))[np.ix_(seen, seen)]
    expected = np.linalg.solve(kernel + np.diag(1 / own.precision[seen]), FLAT * loading[arm[seen]])
    weights = own.balance(target.rows, target, loading).weights
    np.testing.assert_allclose(weights[seen], expected, atol=1e-6)
    np.testing.assert_allclose(np.bincount(arm, weights), loading, atol=1e-5)
    assert not weights[~seen].any()


@given(SEEDS)
def test_under_a_wide_prior_each_arm_matches_the_target(seed):
    own, target = rows_to_balance(seed, variance=1e4)
    weights, _, imbalance = own.balance(target.rows, target, EFFECT)
    for arm, sign in enumerate(EFFECT):
        means = own.features @ (sign * weights * (own.arm == arm))
        np.testing.assert_allclose(means, own.features @ target.weights, atol=1e-3)
    assert imbalance < 1e-4


def test_more_features_than_rows_leave_an_imbalance():
    own, target = rows_to_balance(0, features=500)
    weights, residuals, imbalance = own.balance(target.rows, target, EFFECT)
    np.testing.assert_allclose(np.bincount(own.arm, weights), EFFECT, atol=1e-4)
    assert np.isfinite(residuals).all()
    assert imbalance > 0.01


@given(SEEDS)
def test_sums_may_share_items_and_pass_over_missing_ones(seed):
    rng = np.random.default_rng(seed)
    draws, order = rng.normal(size=(6, 20)), rng.permutation(20)
    draws[:, 19] = np.nan
    blocks = [(own, draws[:, own]) for own in np.split(order, [7])]
    posterior = Posterior(blocks.__iter__, np.arange(20), Chains(2, 3), "")
    sums = [(rng.permutation(19)[:size], rng.normal(size=size)) for size in (19, 5, 0)]
    expected = np.column_stack([draws[:, items] @ weights for items, weights in sums])
    np.testing.assert_allclose(linear_sums(posterior, sums), expected, atol=1e-12)


@pytest.mark.parametrize("count", [300, 5 * DISTINCT])
def test_sums_are_correlated_through_their_units(count):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(count, 1)) + rng.normal(size=(count, 2))
    multipliers = Multipliers(Units(np.arange(count).repeat(2)), 4000)
    one, other = (multipliers.noise(2 * np.arange(count) + k, errors[:, k], 4.0) for k in (0, 1))
    assert (one.mean(), one.std()) == pytest.approx((0, 2), abs=0.01)
    error = 0.75 * np.hypot(4000**-0.5, DISTINCT**-0.5)
    assert np.corrcoef(one, other)[0, 1] == pytest.approx(
        np.corrcoef(errors.T)[0, 1], abs=4 * error
    )


@pytest.mark.parametrize("spread", [0.3, 3.0])
def test_pooled_groups_cover_their_gaps_and_beat_their_own_estimates(spread):
    rng, groups = np.random.default_rng(0), 1000
    truth, variances = rng.normal(0, spread, groups), rng.uniform(0.1, 1, groups) * spread**2
    own = rng.normal(truth, np.sqrt(variances))
    variances[:100] = np.inf
    draws = pooled_gaps(np.tile(own, (500, 1)), variances, np.ones(groups))
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.03)
    assert np.std((draws.mean(axis=0) - truth)[100:]) < np.std((own - truth)[100:])
    np.testing.assert_allclose(draws[:, :100].mean(axis=0), 0, atol=1e-12)
