"""Plausible values, replicate weights, strata and sampling units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.design.survey import survey_design
from tests.models.test_groups import CAUSAL, QUICK, TINY, few_trees
from validation.groups.designs import multisite_trial, school_panel, survey, with_replicates

KINDS = {"JK1": 79 / 80, "JK2": 1.0, "JKn": 0.5, "BRR": 1 / 64, "Fay": 4 / 64}
DATA = survey(np.random.default_rng(0))
SHORT = {"survey_weights": "weight", "propensity": 0.5, "trees": (10, 5), **QUICK}
pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


def regression_error(data, scale):
    """That of weighted least squares, refitted under every replicate weight."""
    design = np.column_stack([data[["z", "x1", "trait"]], np.ones(len(data))])
    weights = data.filter(regex="^(weight|rep)").to_numpy().T
    effects = [np.linalg.solve(design.T * w @ design, design.T * w @ data["y"])[0] for w in weights]
    return np.sqrt(scale * np.sum((effects[1:] - effects[0]) ** 2))


@pytest.mark.parametrize("kind", KINDS)
def test_replicate_weights_give_the_error_of_refitting(kind):
    data = with_replicates(DATA, kind)
    options = {name: value for name, value in SHORT.items() if name != "trees"}
    fit = pbc.linear_interaction("y ~ trait + x1 | z", data, replicate_weights="rep*", **options)
    assert fit.survey_design.scales == pytest.approx(KINDS[kind], rel=1e-5)
    error = regression_error(data, KINDS[kind])
    assert fit.ate().to_frame()["sd"].item() == pytest.approx(error, rel=0.1)
    assert fit.doubly_robust()["sd"].iloc[0] == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("group", [None, "school"])
def test_strata_give_the_error_of_their_jackknife(group, tmp_path):
    design = {"strata": "stratum", "psu": "unit", "group": group}
    pbc.bcf("y ~ trait + x1 | z", DATA, **design, **SHORT).save(tmp_path / "fit.pbc")
    fit, error = pbc.load(tmp_path / "fit.pbc"), regression_error(with_replicates(DATA, "JKn"), 0.5)
    assert fit.ate().to_frame()["sd"].item() == pytest.approx(error, rel=0.1)
    assert fit.units.count == 80
    assert "80 sampling units in 40 strata" in str(fit.summary())


@given(st.sampled_from(["JK2", "JKn", "BRR", "Fay"]), st.integers(2, 9), st.integers(0, 99))
def test_every_design_of_pairs_gives_a_sum_one_variance(kind, strata, seed):
    rng = np.random.default_rng(seed)
    data = with_replicates(survey(rng, strata, 3), kind)
    replicates = {"replicate_weights": list(data.filter(like="rep")), "survey_weights": "weight"}
    influence, rows = rng.normal(size=len(data)), np.arange(len(data))
    pairs = np.bincount(data["school"], influence).reshape(-1, 2)
    for options in (replicates, {"strata": "stratum", "psu": "unit"}):
        parts = survey_design(data, options).parts(rows, influence)
        assert parts @ parts == pytest.approx(np.sum(np.diff(pairs) ** 2), rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicate_weights": "nothing*"}, "matches 0"),
        ({"replicate_weights": ["rep0", "rep0"]}, "two or more different"),
        ({"replicate_weights": ["rep0", "absent"]}, "absent"),
        ({"replicate_weights": ["rep0", "x1"]}, "'x1'.* is negative"),
        ({"replicate_weights": "rep*", "survey_weights": None}, "survey_weights="),
        ({"replicate_weights": "rep*", "survey_weights": "grossed"}, "do not scatter about"),
        ({"replicate_weights": "rep*", "psu": "school"}, "not both"),
        ({"replicate_scale": 0.05}, "needs replicate_weights"),
        ({"strata": "school", "psu": "unit"}, "No stratum has two"),
        ({"plausible_values": ["y", "x2"], "family": "count"}, "must be 'normal'"),
        ({"plausible_values": ["y", "why"]}, "'why', which is not a column"),
    ],
)
def test_a_design_that_makes_no_sense_is_refused(options, message):
    data = with_replicates(DATA, "Fay").assign(grossed=100 * DATA["weight"])
    with pytest.raises(ValueError, match=message):
        pbc.bcf("y ~ x1 | z", data, **SHORT | options)


def test_the_dot_leaves_out_the_design():
    data = with_replicates(DATA, "JK2").drop(columns=["effect", "stratum", "unit"])
    data = data.assign(pv1=data["y"], pv2=data.pop("y") + data["x2"])
    options = {"group": "school", "replicate_weights": "rep*", "plausible_values": ["pv1", "pv2"]}
    fit = pbc.bcf("score ~ . | z", data, **SHORT | TINY | options)
    assert fit.recipe.confounders == ("x1", "x2", "trait")


def test_a_panel_takes_strata():
    data = school_panel(np.random.default_rng(0))
    options = {"id": "id", "time": "wave", "propensity": 0.5, "trees": (3, 3, 2), **QUICK}
    plain, sampled = (
        pbc.lbcf("y ~ x1 | z", data, psu=psu, **options).ate().to_frame()["sd"].item()
        for psu in (None, "school")
    )
    assert sampled > 1.5 * plain


def versions(data, effects):
    return data.assign(**{f"pv{k}": data["y"] + e * data["z"] for k, e in enumerate(effects)})


@pytest.mark.parametrize("estimator", CAUSAL)
def test_each_plausible_value_has_its_own_chain(estimator, tmp_path):
    data = versions(multisite_trial(np.random.default_rng(0), spread=0.0), [0, 1, 2])
    options = {"propensity": 0.5, **few_trees(estimator), **QUICK, "chains": None}
    fit = estimator("score ~ x1 | z", data, plausible_values=["pv0", "pv1", "pv2"], **options)
    fit.save(tmp_path / "fit.pbc")
    for method in ("model", "corrected"):
        draws = pbc.load(tmp_path / "fit.pbc").ate(method=method).draws.reshape(3, -1)
        assert np.diff(draws.mean(axis=1)) == pytest.approx(1, abs=0.15)
    assert fit.ate().table()["r_hat"].item() < 1.1
    assert pbc.extend(fit, 5, n_jobs=1).chains.total == 3 * 155


def test_plausible_values_above_a_mark():
    data = versions(multisite_trial(np.random.default_rng(0), spread=0.0), [0, 3])
    fit = pbc.bart("I(score > 0) ~ z", data, plausible_values=["pv0", "pv1"], trees=5, **QUICK)
    chances = fit.predict(pd.DataFrame({"z": [1]})).draws.reshape(2, -1).mean(axis=1)
    treated = data[data["z"] == 1]
    assert chances == pytest.approx((treated[["pv0", "pv1"]] > 0).mean().to_numpy(), abs=0.03)
