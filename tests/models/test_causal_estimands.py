"""Each causal estimator finds the effect that is there."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pybartcausal as pbc
from tests.models.cases import CAUSAL, CROSS_SECTION, THOROUGH, fit, people, report

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
PRESETS = ["default", "paper"]


@pytest.mark.parametrize("name", CAUSAL)
def test_a_large_constant_effect_is_found_whole_under_every_seed(name):
    data = people(450, effect=lambda data: 1.5, noise=1.0).assign(y=lambda d: 1000 * d["y"])
    fits = [fit(name, data, seed=seed, **THOROUGH).ate().to_frame() for seed in range(7)]
    estimates, sds = np.array([found.iloc[0, :2] for found in fits]).T
    oracle = smf.ols("y ~ x1 + kind + z", data).fit()
    assert estimates.mean() == pytest.approx(oracle.params["z"], abs=oracle.bse["z"])
    assert sds.mean() == pytest.approx(oracle.bse["z"], rel=0.35)
    assert estimates.std(ddof=1) < 0.4 * sds.mean()


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("preset", PRESETS)
def test_opposite_effects_are_told_apart(name, preset):
    data = people(400, effect=lambda data: np.where(data["kind"] == "a", -2.0, 2.0))
    effects = fit(name, data, preset=preset, burn=300).effects().mean()
    assert np.array_equal(np.sign(effects), np.sign(data["effect"]))
    np.testing.assert_allclose(effects.groupby(data["effect"]).mean(), [-2, 2], atol=0.5)


@pytest.mark.parametrize("name", CAUSAL)
def test_a_two_valued_outcome_gives_a_risk_difference(name):
    data = people(2000).assign(y=lambda d: np.random.default_rng(1).random(2000) < 0.2 + d["z"] / 5)
    fitted = fit(name, data, burn=200)
    assert fitted.ate().mean().item() == pytest.approx(0.2, abs=3 * 0.022)
    assert "Risk difference" in report(fitted)


@pytest.mark.parametrize("name", CROSS_SECTION)
def test_calling_the_other_arm_treated_only_turns_the_sign(name):
    data = people(300, effect=lambda data: 1 + data["x2"])
    turned = data.assign(z=1 - data["z"], p=1 - data["p"])
    one, other = (fit(name, d, **THOROUGH).ate(by="x2").to_frame() for d in (data, turned))
    assert (np.abs(one["estimate"] + other["estimate"]) < one["sd"]).all()


@pytest.mark.parametrize("name", CAUSAL)
def test_no_overlap_is_warned_of_with_a_count(name):
    data = people(400).assign(z=lambda d: d["z"] | (d["x1"] > 0.5))
    with pytest.warns(pbc.OverlapWarning, match=r"\d+ of 400 rows") as caught:
        fitted = fit(name, data, propensity=None)
    poor = fitted.overlap()["poor"]
    assert f"{poor.sum()} of 400" in str(caught[0].message)
    assert f"{poor.sum()} of 400" in report(fitted)
    assert poor[data["x1"] > 0.5].mean() > 0.5 > 0.02 > poor[data["x1"] <= 0.5].mean()


def test_the_linear_model_is_least_squares_in_each_arm():
    data = people().assign(w=1.0 + np.arange(160) % 3)
    found = fit("linear_interaction", data, precision_weights="w", draws=5000).effects().to_frame()
    arms = [
        smf.wls("y ~ x1 + x2 + kind", arm, weights=arm["w"]).fit() for _, arm in data.groupby("z")
    ]
    control, treated = (arm.get_prediction(data) for arm in arms)
    expected = treated.predicted_mean - control.predicted_mean
    np.testing.assert_allclose(found["estimate"], expected, atol=1e-5)
    np.testing.assert_allclose(found["sd"], np.hypot(control.se_mean, treated.se_mean), rtol=0.05)


@pytest.mark.parametrize("column", ["kind", "flag"])
def test_the_linear_model_does_not_take_what_one_arm_lacks_for_an_effect(column):
    data = people(400).assign(flag=lambda d: (d["z"] == 0) & (d["x2"] == 0))
    data["y"] += 1000 + 20 * data["flag"]
    if column == "kind":
        data = data.assign(kind=data["kind"].mask(data["flag"], "rare"), flag=False)
    fitted = fit("linear_interaction", data, "x1 + kind + flag")
    np.testing.assert_allclose(fitted.effects().mean(), 2, atol=0.5)
    assert f"coefficients of {column!r}." in report(fitted)
    assert fit("linear_interaction", people()).notes == ()


@pytest.mark.parametrize("name", ["bart_ite", "s_learner", "x_learner", "linear_interaction"])
def test_moderators_are_refused_where_they_would_be_ignored(name):
    with pytest.raises(pbc.FormulaError, match="moderators"):
        getattr(pbc, name)("y ~ x1 + x2 | z | x1", people())


@pytest.mark.filterwarnings("ignore")
def test_the_x_learners_chances_stay_between_zero_and_one():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    data = pd.DataFrame({"x": x, "z": z > 0, "y": 4 * x + (z > 0) > rng.normal(size=300)})
    fit = pbc.x_learner("y ~ x | z", data, propensity=0.5, trees=10, chains=1, burn=100, seed=0)
    draws = fit.posterior("treated").draws
    assert 0 <= draws.min() < 0.01
    assert 0.99 < draws.max() <= 1


def classes(lean):
    """300 classes of four, whose level raises the outcome and, by `lean`, the odds of treatment."""
    rng, data = np.random.default_rng(0), people(1200)
    data["class"] = np.arange(1200) // 4
    level = rng.normal(size=300)[data["class"]]
    data["z"] = 1 * (rng.logistic(size=1200) < lean * level)
    return data.assign(y=level + data["x1"] + data["z"] + rng.normal(size=1200))


def test_groups_that_differ_in_treatment_and_outcome_do_not_confound():
    fitted = fit("bcf", classes(1.5), group="class", propensity=None, **THOROUGH)
    found = fitted.ate().to_frame().iloc[0]
    assert abs(found["estimate"] - 1) < 3 * found["sd"] < 0.3  # shrunken intercepts alone give 1.4
    again = fitted.predict(fitted.data[:9]).draws
    np.testing.assert_allclose(again, fitted.predict().draws[..., :9], atol=1e-5)


def test_groups_that_are_treated_whole_still_overlap():
    data = classes(0).assign(z=lambda rows: rows["class"] % 2)
    fitted = fit("bcf", data, group="class", propensity=None, **THOROUGH)
    assert fitted.propensity.between(0.3, 0.7).all()
