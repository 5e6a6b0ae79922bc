"""Whole courses of treatment, against simulated truths and identities that must hold exactly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.families import BINARY
from pybartcausal.predictors.paired import PairedEvaluation
from pybartcausal.predictors.surface import Evaluation
from validation.sustained import Design, run

pytestmark = pytest.mark.filterwarnings(
    "ignore::pybartcausal.ConvergenceWarning", "ignore::pybartcausal.OverlapWarning"
)
SHORT = {"chains": 1, "burn": 200, "draws": 100, "thin": 2, "seed": 1, "n_jobs": 1}


def fit_to(data, formula="y ~ a + b + x + w | z", **options):
    return pbc.lbcf(formula, data, id="id", time="wave", **SHORT | options)


def assert_near(posterior, truth):
    table = posterior.to_frame()
    assert (np.abs(table["estimate"] - truth) < 3.5 * table["sd"]).all(), table


@pytest.fixture(scope="module")
def fit():
    return fit_to(run(Design(units=600), 0)[0])


def trial(units=400, seed=0):
    """Randomised before the first visit, with an effect of 1 at every visit."""
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(units), 3)
    z, x, level = rng.integers(2, size=units)[unit], *rng.standard_normal((2, units))[:, unit]
    y = z + 0.5 * x + level + 0.7 * rng.standard_normal(len(unit))
    return pd.DataFrame({"id": unit, "wave": np.tile([1, 2, 3], units), "x": x, "z": z, "y": y})


@pytest.mark.parametrize(
    "design", [Design(600), Design(600, 3, two_valued_x=True), Design(900, 3, binary=True)]
)
def test_the_effect_runs_through_covariates_and_outcomes(design):
    truth = (run(design, 0, 1)[1] - run(design, 0, 0)[1]).reshape(design.waves, -1).mean(axis=1)
    fit = fit_to(run(design, 0)[0])
    by_wave = fit.sustained(by="wave")
    assert_near(by_wave, truth[1:])
    assert by_wave.mean().iloc[-1] > 1.3 * fit.ate().mean().item()


def test_one_step_is_the_models_own_effect(fit):
    first = fit.data.index[fit.data["wave"] == 1]
    np.testing.assert_allclose(
        fit.sustained_effects().mean()[first], fit.effects().mean()[first], atol=1e-5
    )


def test_a_unit_that_was_never_treated_has_no_effect_of_its_course(fit):
    effects = fit.sustained_effects("att").to_frame()
    ever = fit.data.groupby("id")["z"].cummax()[effects.index] == 1
    assert effects[~ever].abs().max().max() < 1e-5 < effects.loc[ever, "estimate"].abs().min()


def test_regimes_add_up_and_rules_match_their_arms(fit):
    def mean(**regimes):
        return fit.sustained(**regimes).mean().item()

    assert mean(regime=[1, 0, 0]) + mean(reference=[1, 0, 0]) == pytest.approx(mean(), abs=1e-5)
    assert mean(regime="x > -100") == pytest.approx(mean(), abs=1e-5)
    assert mean(regime=[1, "lag(z) == 0", "lag(z) == 0"]) == pytest.approx(mean(regime=[1, 0, 1]))
    assert 0 < mean(regime="lag(y) < 0") < mean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regime": [1, 0]}, "each of 3 waves"),
        ({"regime": 2}, "must be '0' or '1'"),
        ({"regime": "id > 3"}, "no variable of the model"),
        ({"regime": "x + 1"}, "true or false"),
        ({"regime": "y > 0"}, "has no value"),
        ({"estimand": "att", "regime": 1}, "no regime"),
        ({"estimand": "atc"}, "estimand"),
    ],
)
def test_a_bad_regime_is_refused(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit.sustained(**options)


def test_each_draw_sees_its_own_inputs(fit):
    table, surface = fit.training_inputs[0].take(slice(70)), fit.members[0].surfaces["outcome"][2]
    paired = PairedEvaluation(Evaluation(table, 100))
    values = table["x[2]"] + np.random.default_rng(0).standard_normal((100, 70))
    paired.table.moved["x[2]"] = values
    for draw in (0, 57, 99):
        plain = Evaluation(table.with_values("x[2]", values[draw]), 100).of(surface)
        np.testing.assert_allclose(paired.of(surface)[draw], plain[draw], atol=1e-4)


def test_a_trial_with_no_visit_before_treatment_leads_with_the_whole_effect(tmp_path):
    data = trial()
    fit = fit_to(data[(data["id"] % 7 > 0) | (data["wave"] > 1)], "y ~ x | z")
    assert_near(fit.sustained(by="wave"), 1.0)
    summary = fit.summary()
    assert next(iter(summary.tables)) == "sustained"
    assert summary["sustained"].loc["ATE", "lower"] > 0.5
    with pytest.raises(pbc.DataError, match="which no unit did"):
        fit.sustained(regime=[1, 0, 0])
    fit.save(tmp_path / "fit.pbc")
    np.testing.assert_array_equal(
        pbc.load(tmp_path / "fit.pbc").sustained().draws, fit.sustained().draws
    )


def test_waves_before_anyone_is_treated_are_history():
    data = trial()
    data = data.assign(
        y=data["y"] - data["z"] * (data["wave"] < 3), z=data["z"] * (data["wave"] == 3)
    )
    average = fit_to(data, "y ~ x | z").sustained(by="wave")
    assert average.index.tolist() == [3]
    assert_near(average, 1.0)


@pytest.mark.parametrize("family", ["count", "positive"])
def test_an_effect_is_in_the_outcomes_units_under_a_link(family):
    data, rng = trial(600), np.random.default_rng(1)
    mean = np.exp(1 + 0.5 * data["z"] + 0.3 * data["x"])
    y = rng.poisson(mean) if family == "count" else rng.gamma(4, mean / 4)
    truth = np.mean(np.exp(1 + 0.3 * data["x"]) * np.expm1(0.5))
    assert_near(fit_to(data.assign(y=y), "y ~ x | z", family=family).sustained(), truth)


def test_gaps_factors_and_plausible_values():
    data, rng = run(Design(units=400, waves=3), 3)[0], np.random.default_rng(0)
    data = data.assign(
        kind=pd.cut(data["w"], [-9, -0.5, 0.5, 9], labels=list("abc")).astype(str),
        x=data["x"].mask(rng.random(len(data)) < 0.05),
        z=data["z"].mask(rng.random(len(data)) < 0.05),
        other=data["y"] + 0.1 * rng.standard_normal(len(data)),
    ).sample(frac=0.93, random_state=0)
    fit = fit_to(data, "y ~ a + b + x + kind | z", plausible_values=["y", "other"])
    assert np.isfinite(fit.sustained_effects().draws).all()
    assert_near(fit.sustained(by="wave"), [0.5, 1.06])
    assert 0 < fit.sustained(regime="kind == 'a'").mean().item() < fit.sustained().mean().item()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.05, 0.95), st.floats(0.05, 0.95))
def test_a_counterfactual_event_has_the_other_chance_and_changes_one_way(mean, other):
    rng, size = np.random.default_rng(0), 20_000
    y = 1.0 * (rng.random(size) < mean)
    moved = BINARY.counterfactual(y, np.full(size, mean), np.full(size, other), rng)
    assert abs(moved.mean() - other) < 4 * 0.5 / np.sqrt(size)
    assert ((moved - y) * (other - mean) >= 0).all()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_precision_weights_may_differ_by_wave(preset):
    rng, units = np.random.default_rng(0), 400
    data = pd.DataFrame({"id": np.arange(units).repeat(3), "wave": np.tile([1, 2, 3], units)})
    data["x"], data["n"] = rng.standard_normal(len(data)), rng.choice([0.05, 1.0], len(data))
    data["z"] = rng.integers(2, size=len(data)) * (data["wave"] > 1)
    noise = rng.standard_normal(len(data)) / np.sqrt(data["n"])
    data["y"] = data.groupby("id")["z"].cumsum() + noise
    weights = ("n", None)
    fit, plain = (fit_to(data, "y ~ x | z", precision_weights=w, preset=preset) for w in weights)
    np.testing.assert_allclose(fit.noise()["sd"], 1, atol=4 / np.sqrt(2 * units))
    assert_near(fit.ate(), 1)
    assert_near(fit.sustained(by="wave"), [1, 2])
    assert fit.ate().to_frame()["sd"].item() < 0.7 * plain.ate().to_frame()["sd"].item()
