import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.datasets.gest import gesttools_panel
from tests.saved.examples import FIXTURES
from validation.gmethods import coverage, curved
from validation.gmethods.coverage import feedback

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")
KEYS = {"id": "id", "time": "time"}
BOTH = pytest.mark.parametrize("estimator", [pbc.gest, pbc.ltmle])


def errors(estimates, truth):
    table = estimates.to_frame()
    return ((table["estimate"] - truth) / table["sd"]).abs().max()


@pytest.mark.parametrize("name", ["square", "product", "threshold", "square-dropout"])
def test_defaults_remove_confounding_that_linear_models_leave(name):
    data = curved.simulate(curved.DESIGNS[name], 0)
    assert errors(pbc.gest("Y ~ . | A", data, **KEYS).parameters, [1, 0.5, 0.25]) < 3.5
    assert errors(pbc.ltmle("Y ~ . | A", data, **KEYS).ate(), 1.75) < 3.5
    assert errors(pbc.gest("Y ~ . | A", data, nuisance="linear", **KEYS).ate(), 1) > 3.5


def test_each_level_of_a_factor_and_a_dose_get_curved_models():
    rng = np.random.default_rng(0)
    x, noise, error = rng.normal(size=(3, 3000))
    data = pd.DataFrame({"id": np.arange(3000) // 2, "time": np.arange(3000) % 2, "x": x})
    data["dose"] = abs(x) + noise
    data["arm"] = pd.cut(data["dose"], [-9, 0, 1.5, 9], labels=list("abc"))
    data["y"] = 2 * abs(x) + error
    for treatment in ("dose", "arm"):
        assert errors(pbc.gest(f"y ~ x | {treatment}", data, **KEYS).parameters, 0) < 3.5


@BOTH
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_the_default_needs_no_seed_and_ignores_order_and_units_of_measurement(estimator, seed):
    data = feedback(400, seed, curved=True)
    other = data.sample(frac=1, random_state=seed).assign(L=lambda d: 1000 * d["L"] + 50)
    first, second = (estimator("Y ~ U + L | A", d, **KEYS).confint() for d in (data, other))
    pd.testing.assert_frame_equal(first, second, rtol=1e-4)


@BOTH
def test_the_bootstrap_keeps_the_curved_terms(estimator):
    fit = estimator("Y ~ U + L | A", feedback(1000, 1, curved=True), bootstrap=25, seed=0, **KEYS)
    draws = fit.parameters.replicates[:, 0]
    assert abs(draws.mean() - fit.coef.iloc[0]) < 3.5 * draws.std() / np.sqrt(25)


def test_terms_that_the_user_wrote_are_not_added_to():
    data = feedback(1000, 2, curved=True)
    with pytest.warns(pbc.OverlapWarning, match="Poor overlap"):
        pbc.gest("Y ~ L | A", data.assign(A=data["A"] | (abs(data["L"]) > 1.5)), **KEYS)
    fit = pbc.gest(
        "Y ~ L | A", data.assign(A=data["A"] | (abs(data["L"]) > 1.5)), propensity_terms="L", **KEYS
    )
    assert "Poor overlap" not in str(fit)


@pytest.mark.parametrize("name", ["gest", "ltmle"])
def test_a_fit_of_the_first_format_is_refitted_with_its_linear_models(name):
    fit = pbc.load(FIXTURES / "format-1" / f"{name}.pbc")
    pd.testing.assert_frame_equal(pbc.refit(fit).confint(), fit.confint(), check_names=False)
    data = feedback(500, 3, curved=True)
    linear = pbc.refit(fit, data, nuisance="linear").coef
    pd.testing.assert_series_equal(pbc.refit(fit, data).coef, linear)
    assert not np.allclose(pbc.refit(fit, data, nuisance="flexible").coef, linear, atol=0.05)


def test_ltmle_covers_with_few_followers_where_the_influence_curve_does_not():
    corrected, plain = (
        pd.concat(
            coverage.replicate("dgp2-ltmle", seed, nuisance="linear", variance=variance)
            for seed in range(120)
        )["coverage"].mean()
        for variance in ("corrected", "ic")
    )
    assert plain < 0.95 - 3 * np.sqrt(0.95 * 0.05 / 120) < corrected


def test_sustained_says_when_a_lag_rests_on_a_few_units():
    data = feedback(500, 4)
    data.loc[(data["time"] == 1) & (data["id"] >= 8), "A"] = 0
    fit = pbc.gest("Y ~ U + L | A", data, **KEYS)
    with pytest.warns(pbc.OverlapWarning, match="at lag 2 rests on few units"):
        assert fit.sustained().df < 8
    assert fit.thin_support in fit.notes
    assert not pbc.gest("Y ~ U + L | A", gesttools_panel(500, 0), **KEYS).thin_support


@BOTH
@pytest.mark.parametrize("nuisance", ["flexible", "linear"])
@pytest.mark.filterwarnings("ignore:.*stands far")
def test_a_wild_outcome_is_named_with_the_estimate_without_it(estimator, nuisance):
    data = feedback(400, 5)
    unit = data.groupby("id")["A"].min().idxmax()
    options = {"formula": "Y ~ U + L | A", "nuisance": nuisance, **KEYS}
    assert "moves the effect" not in str(estimator(data=data, **options))
    data.loc[(data["id"] == unit) & (data["time"] == 3), "Y"] = 999
    note = estimator(data=data, **options).notes[0]
    without = estimator(data=data[data["id"] != unit], **options).ate().estimate.item()
    assert f"id {unit} in 3 rows" in note
    assert float(note.split("estimate is ")[1].split()[0]) == pytest.approx(without, rel=2e-3)


@pytest.mark.filterwarnings("ignore:.*stands far")
def test_a_wild_covariate_is_named_too():
    data = feedback(400, 6)
    data.loc[17, "L"] = 9999
    assert "id 17 in" in pbc.gest("Y ~ U + L | A", data, nuisance="linear", **KEYS).notes[0]
