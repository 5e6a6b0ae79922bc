"""The simulated panels hold what their truth says."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pybartcausal import datasets

N = 8000


def assert_coefficients(formula, data, **expected):
    fitted = smf.ols(formula, data).fit()
    for name, value in expected.items():
        assert fitted.params[name] == pytest.approx(value, abs=4.5 * fitted.bse[name])


@pytest.mark.parametrize("make", [datasets.dgp1, datasets.dgp2, datasets.hsls_like])
def test_a_seed_fixes_the_data_and_the_truth_shares_its_index(make):
    one, again, other = (make(50, seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one.data, again.data)
    assert not one.data.equals(other.data)
    assert one.truth.index.equals(one.data.index)
    assert one.truth["effect"].notna().equals(one.data["id"].duplicated().rename("effect"))


@pytest.mark.parametrize(("noise", "unit_sd"), [(3.0, 0.0), (2.0, 4.0)])
def test_dgp1_s_outcomes_are_its_truth_plus_the_stated_noise(noise, unit_sd):
    made = datasets.dgp1(N, 0, noise=noise, unit_sd=unit_sd)
    data = made.data.join(made.truth)
    mean = data["baseline"] + (data["growth"] + data["z"] * data["effect"]).fillna(0)
    errors, variance = (data["y"] - mean).to_numpy().reshape(N, 2), noise**2 + unit_sd**2
    np.testing.assert_allclose(errors.mean(axis=0), 0, atol=4.5 * (variance / N) ** 0.5)
    expected = noise**2 * np.eye(2) + unit_sd**2
    np.testing.assert_allclose(np.cov(errors.T), expected, atol=4.5 * variance * (2 / N) ** 0.5)


@pytest.mark.parametrize("select", [False, True])
def test_dgp1_s_treatment_follows_its_propensity(select):
    made = datasets.dgp1(N, 0, select_on_outcome=select)
    data = made.data.join(made.truth).assign(luck=lambda d: (d["y"] - d["baseline"]).shift())
    assert_coefficients("z ~ propensity + luck", data, Intercept=0, propensity=1, luck=0)
    assert (data["propensity"].corr(data["luck"]) > 0.3) == select


def test_dgp2_s_steps_are_its_growth_plus_its_effect():
    made = datasets.dgp2(N, 0)
    data = made.data.join(made.truth).assign(step=lambda d: d.groupby("id")["Y"].diff())
    assert_coefficients("step ~ growth + A", data, Intercept=0, growth=1, A=1)


def test_the_students_have_their_stated_shape_and_steps():
    made = datasets.hsls_like(N, 0, covariates=12)
    data = made.data.join(made.truth)
    assert made.data.shape[1] == 2 + 5 + 2 + 12
    assert data["effect"].mean() == pytest.approx(-0.08, abs=0.01)
    assert 0.8 < (data["wave"] == 2).sum() / N < 0.95
    data["gap"] = (
        data.groupby("id")["math1"].diff() - data["growth"] - data["work"] * data["effect"]
    )
    assert_coefficients("gap ~ growth + work", data, growth=0, work=0)
