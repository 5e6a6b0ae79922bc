"""Every analysis, on fits to data as users really bring them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.analysis.fits import SMALL, cross_section, panel

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
analysis, ONE = pbc.analysis, {"n_jobs": 1}
FEW = SMALL | {"burn": 20, "draws": 8}


def from_arrays():
    data = cross_section()
    x, y, z = (data[names].to_numpy() for names in (["a", "b"], "y", "z"))
    weights = {"survey_weights": data["w"].to_numpy(), "precision_weights": 1.0 * (x[:, 0] < 2)}
    return pbc.bcf(x, y, z, propensity=data["e"].to_numpy(), trees=(5, 5), **weights, **FEW)


def with_gaps_and_transforms():
    data = cross_section().set_index(["site", "g"], drop=False).rename_axis(["one", "two"])
    data = data.assign(y=data["y"].mask(data["noise"] > 1.5), a=data["a"].astype("Float32"))
    data["z"] = pd.Categorical(np.where(data["z"], "drug", "none"), ["none", "drug"])
    data["z"] = data["z"].mask(data["noise"] < -1.5)
    formula = "log(y + 9) ~ scale(a) + factor(site) | z"
    return pbc.s_learner(formula, data, propensity=0.5, trees=5, **FEW)


def with_a_true_or_false_outcome():
    data = cross_section()
    data = data.assign(y=data["y"] > 2).set_axis([0] * 300)
    return pbc.bcf("y ~ a + b | z", data, group="site", trees=(5, 5), propensity="e", **FEW)


def with_a_wave_of_one_arm():
    data = panel()
    data = data.assign(A=data["A"].mask(data["time"] == 3, 1), id="unit " + data["id"].astype(str))
    data["time"] = pd.to_datetime((data["time"] + 2000).astype(str), format="%Y")
    return pbc.lbcf("Y ~ lag(L) + U | A", data, id="id", time="time", trees=(5, 5, 5), **FEW)


@cache
def fit_of(make):
    return make()


def first(fit):
    return fit.recipe.variables[0]


ANALYSES = {
    "cross_validate": lambda fit: analysis.cross_validate(fit, 2, **ONE),
    "importance_test": lambda fit: analysis.importance_test(fit, None, 2, **ONE),
    "interactions": lambda fit: analysis.interactions(fit, 2, **ONE),
    "sensitivity": lambda fit: analysis.sensitivity(fit, folds=2, **ONE),
    "gate": lambda fit: analysis.gate(fit, folds=2, **ONE),
    "bootstrap": lambda fit: analysis.bootstrap(fit, 2, **ONE),
    "ice": lambda fit: analysis.ice(fit, fit.recipe.confounders[0], rows=3),
    "effect_curve": lambda fit: analysis.effect_curve(fit, first(fit)),
    "compare": lambda fit: analysis.compare([fit]),
    "partial_dependence": analysis.partial_dependence,
    "effect_regression": analysis.effect_regression,
    "who_benefits": analysis.who_benefits,
    "matched": analysis.matched,
    "balance": analysis.balance,
    "overlap": analysis.overlap,
    "shap": lambda fit: analysis.shap(fit, of="outcome"),
}
FITS = from_arrays, with_gaps_and_transforms, with_a_true_or_false_outcome, with_a_wave_of_one_arm


@pytest.mark.parametrize("make", FITS)
@pytest.mark.parametrize("name", ANALYSES)
def test_the_result_is_complete_and_the_data_untouched(name, make):
    fit = fit_of(make)
    before = fit.data.copy()
    result = ANALYSES[name](fit)
    assert result.to_frame().notna().all(axis=None)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    pd.testing.assert_frame_equal(fit.data, before)


def test_a_wave_that_is_not_estimable_has_no_shap_values():
    fit = fit_of(with_a_wave_of_one_arm)
    unknown = fit.effects().mean().isna()
    assert 0 < unknown.mean() < 1
    assert fit.shap().to_frame().isna().all(axis=1).equals(unknown)
    assert fit.shap().intervals()["upper"].isna().mean() == pytest.approx(unknown.mean())
