import dataclasses
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.datasets.gest import gesttools_panel
from pybartcausal.design import DataError
from pybartcausal.gmethods.gest import gest
from validation.gmethods import cases
from validation.gmethods.coverage import LAGS, feedback, replicate

pytestmark = pytest.mark.filterwarnings("error")
PANEL = feedback(300, 0, dropout=True)


def fit(data=PANEL, formula="Y ~ U + L | A", **options):
    return gest(formula, data, **{"id": "id", "time": "time"} | options)


def assert_near(estimates, truth):
    table = estimates.to_frame()
    assert (np.abs(table["estimate"] - truth) < 3.5 * table["sd"]).all(), table


def test_defaults_recover_effects_under_feedback_and_drop_out():
    result = fit(feedback(40_000, 1, dropout=True))
    assert list(result.coef.index) == ["lag 0: A", "lag 1: A", "lag 2: A"]
    assert_near(result.parameters, LAGS)
    assert_near(result.ate(), 1)
    assert_near(result.sustained(), sum(LAGS))
    assert result.confint()["sd"].max() < 0.03


@pytest.mark.parametrize("name", ["dropout", "dgp2-final"])
def test_analytic_intervals_have_the_right_width(name):
    scores = pd.concat([replicate(name, seed) for seed in range(150)]).groupby(level=1)
    # A normal error's mean size is 0.2036 of the 95% width, with a relative sd of 0.755.
    ratio = scores["error"].mean() / scores["width"].mean() / 0.2036
    assert (np.abs(ratio - 1) < 3 * 0.755 / np.sqrt(150)).all()
    assert (scores["coverage"].mean() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 150)).all()


def test_a_binary_outcome_gives_risk_ratios_and_a_risk_difference():
    panel = feedback(20_000, 2, binary=True)
    result = fit(panel.assign(Y=panel["Y"].map({1: "yes", 0: "no"})))
    assert_near(result.parameters, [0.4, 0.2, 0])
    np.testing.assert_allclose(result.risk_ratios()["estimate"], np.exp(result.coef))
    untreated = (panel["Y"] * np.exp(-0.4 * panel["A"])).mean()
    assert_near(result.ate(), untreated * np.expm1(0.4))
    assert "Y = yes" in str(result.summary())


def test_a_modifier_gets_its_own_parameter_and_is_averaged_over():
    panel = feedback(5000, 3).assign(U=lambda d: d["U"] + 2)
    panel["Y"] += 0.5 * panel["A"] * panel["U"]
    result = fit(panel, "Y ~ L + U * lag(A) | A | U", max_lag=0)
    assert list(result.coef.index) == ["lag 0: A", "lag 0: A:U"]
    assert_near(result.parameters, [1, 0.5])
    assert result.ate().estimate.item() == pytest.approx(result.coef @ [1, panel["U"].mean()])


def test_a_factor_and_a_final_outcome_are_recognised():
    panel = gesttools_panel(4000, 4, final=True, factor=True)
    result = fit(panel)
    assert list(result.coef.index[:2]) == ["time 1: A[b]", "time 1: A[c]"]
    assert_near(result.ate(by="time"), [1, 2] * 3)
    assert_near(result.sustained(), [3, 6])
    on_last_row = fit(panel.assign(Y=panel["Y"].where(panel["time"] == 3)))
    pd.testing.assert_series_equal(on_last_row.coef, result.coef)


@pytest.mark.parametrize(
    "case", [c for c in cases.recorded("gesttools") if c["type"] < 3 or c["cutoff"] == 2][::5]
)
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_options_reproduce_gesttools(case):
    call = cases.gest_arguments(case, cases.recorded_panel())
    result = fit(
        call["data"],
        "Y ~ L + U + Lag1A | A" + " | L" * ("EfmVar" in call),
        pooled=case["type"] < 3,
        max_lag=call["cutoff"] - 1 if "cutoff" in call else None,
        nuisance="linear",
        history=0,
        wave_effects=False,
        propensity_terms=call["propensitymodel"][2:],
        censored=call.get("Cn"),
        censoring_terms=call["censoringmodel"][2:] if "Cn" in call else None,
    )
    tolerance = 1e-4 if case["exposure"] == "factor" else 1e-6
    np.testing.assert_allclose(result.coef, list(case["psi"].values()), atol=tolerance, rtol=0)


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_row_order_ids_and_unused_columns_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    messy = PANEL.sample(frac=1, random_state=seed).rename(columns={"id": "who", "time": "year"})
    messy["who"] = "p" + pd.Series(rng.permutation(300)[messy["who"]], messy.index).astype(str)
    messy["year"] = 2000 + 2 * messy["year"]
    messy["unused"] = np.where(rng.random(len(messy)) < 0.5, np.nan, 1.0)
    before = messy.copy()
    ours = fit(messy, id="who", time="year", bootstrap=5, seed=0)
    pd.testing.assert_frame_equal(ours.confint(), fit(bootstrap=5, seed=0).confint())
    pd.testing.assert_frame_equal(messy, before)


def test_absent_rows_equal_rows_of_missing_values():
    padded = PANEL.set_index(["id", "time"]).unstack().stack(future_stack=True).reset_index()
    assert padded["Y"].isna().any()
    pd.testing.assert_frame_equal(fit(padded).confint(), fit().confint())
    assert "Weights make up for drop-out" in str(fit().summary())


def test_lags_do_not_jump_a_skipped_wave():
    skipped = PANEL[(PANEL["time"] != 2) | (PANEL["id"] % 5 > 0)]
    changed = skipped.copy()
    changed.loc[(changed["time"] == 3) & (changed["id"] % 5 == 0), "Y"] += 100
    pd.testing.assert_series_equal(fit(changed).coef, fit(skipped).coef)


@pytest.mark.parametrize("baseline", [0, np.nan])
def test_a_wave_before_any_treatment_is_history(baseline):
    panel = feedback(5000, 5)
    first = panel[panel["time"] == 1].assign(time=0, A=baseline, L=lambda d: d["U"] ** 2, Y=0.0)
    result = fit(pd.concat([first, panel], ignore_index=True))
    assert_near(result.parameters, LAGS)
    assert "history only" in str(result)


def test_units_of_measurement_and_collinear_terms_do_not_matter():
    rescaled = PANEL.assign(Y=PANEL["Y"] * 1e6 + 1e9, L=PANEL["L"] * 1e-6 + 1, twice=2 * PANEL["U"])
    result = fit(rescaled, "Y ~ . + time | A")
    pd.testing.assert_frame_equal(result.confint() / 1e6, fit().confint(), rtol=1e-6)


def test_an_interaction_in_the_formula_is_a_regressor():
    product = PANEL.assign(product=PANEL["U"] * PANEL["L"])
    expected = fit(product, "Y ~ U + L + product | A").coef
    pd.testing.assert_series_equal(fit(formula="Y ~ U * L | A").coef, expected)
    assert not np.allclose(fit().coef, expected)


def test_a_known_propensity_removes_confounding_that_the_covariates_leave():
    rng = np.random.default_rng(6)
    chance = rng.uniform(0.1, 0.9, 6000)
    treated = rng.binomial(1, chance)
    panel = pd.DataFrame({"id": np.arange(6000) // 2, "time": np.arange(6000) % 2, "A": treated})
    panel["Y"] = treated + 5 * chance**2 + rng.normal(size=6000)
    assert_near(fit(panel, "Y ~ 1 | A", propensity=chance).parameters, [1, 0])


def test_bootstrap_agrees_with_the_analytic_interval():
    result = fit(feedback(600, 7, dropout=True), bootstrap=300, seed=1)
    ratio = result.confint()["sd"] / result.confint(method="analytic")["sd"]
    assert (np.abs(ratio - 1) < 3.5 / np.sqrt(2 * 300)).all()


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_bootstrap_is_the_same_on_any_workers(backend):
    options = {"data": feedback(3000, 8), "max_lag": 0, "bootstrap": 40, "seed": 2}
    with joblib.parallel_config(backend=backend):
        parallel = fit(**options, n_jobs=2).parameters.replicates
    np.testing.assert_allclose(parallel, fit(**options).parameters.replicates, rtol=1e-10)
    assert len(np.unique(parallel)) == 40


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_failed_replicates_are_kept_counted_and_warned_of():
    panel = feedback(60, 9)
    rare = panel.assign(A=((panel["id"] < 2) | ((panel["id"] < 30) & (panel["time"] > 1))) * 1)
    with pytest.warns(UserWarning, match="of 60 bootstrap replicates failed"):
        result = fit(rare, history=0, bootstrap=60, seed=0)
    failed = np.isnan(result.parameters.replicates).any(axis=1)
    assert 0 < failed.sum() == sum(result.failures.values())
    assert "replicates failed" in str(result.summary())


def test_a_group_without_events_does_not_stop_a_risk_ratio():
    panel = feedback(3000, 13, binary=True).assign(immune=lambda d: d["id"] % 10 == 0)
    panel.loc[panel["immune"], "Y"] = 0
    assert_near(fit(panel, "Y ~ U + L + immune | A").parameters, [0.4, 0.2, 0])


def test_a_lag_without_a_solution_is_nan_and_reported():
    panel = feedback(400, 10, binary=True)
    panel.loc[panel["time"] == 3, "Y"] = (np.arange(400) < 3) * 1
    with pytest.warns(UserWarning, match="did not converge"):
        result = fit(panel, wave_effects=False, history=0, formula="Y ~ U + L + I(L^2) | A")
    assert not result.converged
    assert result.coef.isna().iloc[-1]
    assert np.isfinite(result.ate().to_frame()).all(axis=None)


def test_poor_overlap_is_warned_of():
    absorbing = PANEL.assign(A=PANEL.groupby("id")["A"].cummax())
    with pytest.warns(UserWarning, match="Poor overlap: in .* rows"):
        assert fit(absorbing).converged


def test_bart_removes_curved_confounding():
    panel = feedback(500, 11, curved=True)
    assert fit(panel, max_lag=0, nuisance="linear").confint()["lower"].item() > 1.2
    assert_near(fit(panel, max_lag=0, nuisance="bart", seed=0).parameters, 1)


def test_bart_serves_drop_out_and_binary_outcomes_too():
    panel = feedback(400, 12, binary=True, dropout=True)
    assert_near(fit(panel, max_lag=1, nuisance="bart", seed=0).parameters, [0.4, 0.2])


def test_a_fit_is_plain_data():
    def check(value):
        if dataclasses.is_dataclass(value):
            value = [getattr(value, field.name) for field in dataclasses.fields(value)]
        elif isinstance(value, dict):
            value = list(value.items())
        elif not isinstance(value, tuple):
            assert isinstance(
                value, None | int | float | str | np.ndarray | pd.Series | pd.Index | pd.DataFrame
            )
            return
        for item in value:
            check(item)

    result = fit(bootstrap=3, seed=0)
    check(result)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"A": PANEL["time"] % 2}, {}, "'A' is the same for all units"),
        ({"L": PANEL["A"]}, {}, "'A' cannot be estimated: the treatment does not vary"),
        ({"Y": PANEL["time"]}, {}, "'Y' does not vary between units"),
        ({"C": 2}, {"censored": "C"}, "'C' must be 0, or 1"),
        ({}, {"propensity": 1.5}, "between 0 and 1"),
        ({"id": 0}, {}, "duplicates"),
    ],
)
def test_bad_data_are_refused_by_name(changes, options, message):
    with pytest.raises(DataError, match=message):
        fit(PANEL.assign(**changes), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "last"}, "outcome must be one of"),
        ({"max_lag": -1}, "max_lag must be a whole number"),
        ({"outcome": "final", "max_lag": 1}, "max_lag is for repeated"),
        ({"propensity_terms": "L + Y"}, "'Y' gives the outcome"),
        ({"propensity_terms": "L", "propensity": 0.5}, "not both"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)


def test_a_saved_fit_can_be_run_again_from_its_call(tmp_path):
    data = pbc.datasets.dgp2(1000, 0).data.assign(unused=1.0)
    keys = {"id": "id", "time": "time"}
    fits = {
        pbc.gest: pbc.gest("Y ~ U * L | A", data, pooled=True, propensity=[0.7] * 3000, **keys),
        pbc.ltmle: pbc.ltmle("Y ~ U + L | A", data, reference=np.array([1, 1, 0]), **keys),
    }
    for estimator, fit in fits.items():
        fit.save(tmp_path / "fit")
        loaded = pbc.load(tmp_path / "fit")
        assert "unused" not in loaded.data
        again = estimator(loaded.call.formula, loaded.data, **loaded.call.options)
        pd.testing.assert_series_equal(again.coef, fit.coef)


@pytest.mark.parametrize("estimator", [pbc.gest, pbc.ltmle])
def test_refit_takes_other_data(estimator):
    data, panel = feedback(4000, 0, dropout=True), {"id": "id", "time": "time", "history": 1}
    half = data[data["id"] % 2 == 0]
    again = pbc.refit(estimator("Y ~ U + L | A", data, **panel), half)
    pd.testing.assert_series_equal(again.coef, estimator("Y ~ U + L | A", half, **panel).coef)
