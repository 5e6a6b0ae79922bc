import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pybartcausal as pbc
from pybartcausal.design import DataError, FormulaError
from validation.gmethods.coverage import feedback

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"id": "id", "time": "time"}
BOTH = pytest.mark.parametrize("estimator", [pbc.gest, pbc.ltmle])


def cohort(n, seed, rule=None):
    """Rows end at death, or at drop-out unless a `rule` sets the treatment."""
    rng = np.random.default_rng(seed)
    x, z, here, waves = np.zeros(n), np.zeros(n), np.ones(n, bool), []
    for time in (1, 2, 3):
        x = 0.5 * x - 0.4 * z + rng.normal(size=n)
        z = rng.binomial(1, expit(0.7 * x + 0.5 * z)) if rule is None else rule(x) * np.ones(n)
        dead = rng.binomial(1, expit(-1.5 + 0.6 * x - 0.7 * z))
        waves.append(
            pd.DataFrame({"id": range(n), "time": time, "x": x, "z": z, "dead": dead})[here]
        )
        here = here & (dead == 0) & (rng.random(n) > (expit(x - 2.5) if rule is None else 0))
    return pd.concat(waves, ignore_index=True)


DEATHS, PANEL = cohort(1500, 0), feedback(800, 0, dropout=True)


def fit(data=DEATHS, **options):
    return pbc.ltmle("dead ~ x | z", data, **KEYS, **options)


@pytest.mark.parametrize(("regime", "rule"), [(1, lambda x: 1), ("x > 0", lambda x: x > 0)])
def test_rows_that_end_at_an_event_give_its_risk(regime, rule):
    truth = [cohort(200_000, 1, own)["dead"].sum() / 200_000 for own in (rule, lambda x: 0)]
    result = fit(cohort(8000, 2), regime=regime)
    table = result.means.to_frame()
    assert (abs(table["estimate"] - truth) < 3.5 * table["sd"]).all()
    assert table["sd"].max() < 0.02
    assert "dead = 1 is an event that ends" in str(result)


def test_every_way_of_recording_an_event_gives_one_answer():
    expected = fit().confint()
    full = DEATHS.set_index(["id", "time"]).unstack().stack(future_stack=True).reset_index()
    full["dead"] = full["dead"].mask(full["dead"].eq(1).groupby(full["id"]).cummax(), 1)
    pd.testing.assert_frame_equal(fit(full).confint(), expected)
    ever = DEATHS.assign(dead=DEATHS.groupby("id")["dead"].transform("max"))
    pd.testing.assert_frame_equal(fit(ever, survival=True).confint(), expected)
    with pytest.raises(DataError, match=r"'dead' is constant within units.*survival=True"):
        fit(ever)
    alive = fit(DEATHS.assign(dead=1 - DEATHS["dead"])).confint()
    np.testing.assert_allclose(alive[["estimate", "sd"]] * [-1, 1], expected[["estimate", "sd"]])


def test_no_events_at_the_last_wave_leave_the_risk_as_it_was():
    quiet = fit(DEATHS.assign(dead=DEATHS["dead"] * (DEATHS["time"] < 3)))
    assert "by time 3" in str(quiet)
    np.testing.assert_allclose(quiet.coef, fit(DEATHS[DEATHS["time"] < 3]).coef, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "options"), [(pbc.ltmle, {}), (pbc.gest, {"outcome": "final"})]
)
def test_a_last_outcome_that_does_not_vary_is_refused(estimator, options):
    data = feedback(300, 1, binary=True)
    with pytest.raises(DataError, match="'Y' is the same for all units after time 2"):
        estimator("Y ~ L | A", data.assign(Y=data["Y"] * (data["time"] < 3)), **KEYS, **options)


def test_a_return_from_the_event_is_named():
    data = DEATHS.copy()
    unit = data.loc[(data["time"] == 2) & (data["dead"] == 0), "id"].iloc[0]
    data.loc[(data["id"] == unit) & (data["time"] == 1), "dead"] = 1
    with pytest.raises(DataError, match=f"id {unit} went back to 0"):
        fit(data)


def test_gest_takes_events_for_the_hazard_only():
    with pytest.raises(DataError, match="rows end once dead = 1"):
        pbc.gest("dead ~ x | z", DEATHS, **KEYS)
    assert pbc.gest("dead ~ x | z", DEATHS, max_lag=0, **KEYS).confint()["upper"].item() < 0


def test_a_rule_may_be_a_column_or_differ_by_wave_and_is_saved_with_its_columns(tmp_path):
    data = DEATHS.assign(plan=(DEATHS.groupby("id")["x"].shift() > 0) * 1)
    result = fit(data, regime="plan")
    by_wave = fit(regime=[0, "lag(x) > 0", "lag(x) > 0"])
    pd.testing.assert_series_equal(by_wave.coef, result.coef)
    for own in (result, by_wave):
        own.save(tmp_path / "fit")
        pd.testing.assert_series_equal(pbc.refit(pbc.load(tmp_path / "fit")).coef, own.coef)


@pytest.mark.parametrize(
    ("regime", "error", "message"),
    [
        ("lag(x) > 0", DataError, "has no value for 1,500 units at time 1"),
        ("dead == 0", FormulaError, "'dead' gives the outcome"),
        ("x", DataError, "must give true or false"),
        ("always", FormulaError, "regime must be '0' or '1' or a rule"),
        (lambda d: d["x"] > 0, ValueError, "or a rule as text"),
    ],
)
def test_bad_rules_are_refused(regime, error, message):
    with pytest.raises(error, match=message):
        fit(regime=regime)


@BOTH
@pytest.mark.parametrize("rows", ["kept", "dropped"])
def test_a_censoring_column_that_marks_the_observed_is_named(estimator, rows):
    data = pbc.datasets.gesttools_panel(300, 0, censoring=True).assign(seen=lambda d: 1 - d["C"])
    data = data if rows == "kept" else data.dropna()
    with pytest.raises(DataError, match=r"'seen' is 1 from the start.*1 - seen"):
        estimator("Y ~ U + L | A", data, censored="seen", **KEYS)


@pytest.mark.parametrize("formula", ["Y ~ L + site | A", "Y ~ L | site", "Y ~ L | A | site"])
def test_thousands_of_levels_are_refused(formula):
    data = feedback(6000, 0).assign(site=lambda d: pd.Categorical(d["id"] // 2))
    with pytest.raises(DataError, match="'site' has 3,000 levels"):
        pbc.gest(formula, data, **KEYS)


@BOTH
def test_control_chooses_the_contrast_and_each_table_says_which(estimator):
    data = PANEL.assign(A=PANEL["A"].map({1: "new", 0: "old"}))
    expected = estimator("Y ~ U + L | A", PANEL, **KEYS).ate().estimate.item()
    result = estimator("Y ~ U + L | A", data, control="old", **KEYS)
    assert result.ate().estimate.item() == pytest.approx(expected)
    for table in (result.ate().to_frame(), result.confint()):
        assert table.columns.name == "A = new against old"
    assert pbc.refit(result, control="new").ate().estimate.item() == pytest.approx(-expected)
