import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.gmethods import regression


def columns(seed, rows=300):
    rng = np.random.default_rng(seed)
    return rng, np.vstack([np.ones(rows), rng.normal(size=(3, rows))])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (regression.linear, sm.families.Gaussian()),
        (regression.logistic, sm.families.Binomial()),
        (regression.log_ratio, sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_weighted_fits_with_an_offset_equal_statsmodels(ours, theirs):
    rng, x = columns(0)
    y, weight, offset = rng.beta(np.exp(0.5 * x[1]), 2), rng.exponential(size=300), rng.random(300)
    expected = sm.GLM(y, x.T, theirs, var_weights=weight, offset=offset).fit(tol=1e-14).params
    fit = regression.fit(ours, x, y[None], weight, offset)
    assert fit.converged
    assert not fit.separated
    np.testing.assert_allclose(fit.coef[0], expected, atol=1e-7)


def test_multinomial_fit_equals_statsmodels():
    rng, x = columns(1)
    level = np.digitize(x[1] + rng.logistic(size=300), [-1, 0, 1])
    fit = regression.fit(regression.logistic, x, np.eye(4)[1:, level], np.ones(300))
    np.testing.assert_allclose(fit.coef.T, sm.MNLogit(level, x.T).fit(disp=0).params, atol=1e-8)


@given(st.integers(0, 10**6), st.integers(2, 4), st.floats(-8, 8))
def test_an_aliased_column_is_left_out_at_any_scale(seed, place, power):
    rng, x = columns(seed)
    y, weight = rng.random((1, 300)), np.ones(300)
    padded = np.insert(x, place, 10**power * (x[1] - 2), axis=0)
    fit = regression.fit(regression.logistic, padded, y, weight)
    assert np.flatnonzero(~fit.kept).tolist() == [place]
    expected = regression.fit(regression.logistic, x, y, weight).coef
    np.testing.assert_allclose(fit.coef[:, fit.kept], expected, atol=1e-9)


def test_separation_is_flagged_and_the_other_rows_are_still_fitted():
    rng, x = columns(2)
    x[3] = x[3] > 1
    y = np.maximum(rng.integers(2, size=(1, 300)), x[3])
    fit = regression.fit(regression.logistic, x, y, np.ones(300))
    assert fit.converged
    assert fit.separated
    rest = regression.fit(regression.logistic, x[:3], y, 1 - x[3])
    np.testing.assert_allclose(fit.coef[:, :3], rest.coef, atol=1e-7)


def test_a_risk_ratio_without_a_solution_is_not_called_converged():
    rng, x = columns(3)
    y = rng.integers(2, size=(1, 300)) * (x[1] > 0.5)
    assert not regression.fit(regression.log_ratio, x, y, np.ones(300)).converged
