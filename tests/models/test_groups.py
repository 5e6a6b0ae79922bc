"""Rows in groups: the model, the averages' errors, and the independent unit."""

import warnings

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal import analysis, plots
from pybartcausal.analysis.folds import splits
from pybartcausal.analysis.repeats import Repeats
from validation.groups.designs import cluster_trial, multisite_trial, school_panel, three_levels

QUICK = {"chains": 2, "burn": 200, "draws": 150, "thin": 2, "seed": 1, "n_jobs": 1}
TINY = QUICK | {"burn": 40, "draws": 20, "thin": 1}
FORMULA = "y ~ trait + x1 + x2 | z"
CAUSAL = [pbc.bcf, pbc.bart_ite, pbc.s_learner, pbc.x_learner, pbc.linear_interaction]
pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


def few_trees(estimator):
    return {pbc.bcf: {"trees": (10, 5)}, pbc.linear_interaction: {}}.get(estimator, {"trees": 10})


def between_groups(data):
    """Least squares on the means of equal groups: the exact analysis of a cluster trial."""
    means = data.assign(y=data["y"] - data["x1"]).groupby("school").mean()
    design = np.column_stack([means["z"], means["trait"], np.ones(len(means))])
    slopes, squares, *_ = np.linalg.lstsq(design, means["y"])
    return slopes[0], np.sqrt(
        squares[0] / (len(means) - 3) * np.linalg.inv(design.T @ design)[0, 0]
    )


@pytest.mark.parametrize("estimator", CAUSAL)
def test_a_cluster_trial_has_the_error_of_its_groups(estimator):
    data = cluster_trial(np.random.default_rng(0))
    fit = estimator(FORMULA, data, group="school", **few_trees(estimator), **QUICK)
    estimate, error = between_groups(data)
    for found in (fit.ate().to_frame().iloc[0], fit.doubly_robust().iloc[0]):
        assert found["estimate"] == pytest.approx(estimate, abs=error)
        assert found["sd"] == pytest.approx(error, rel=0.25)  # by rows it would be under half
    assert not fit.overlap()["poor"].any()
    assert fit.propensity.groupby(data["school"]).nunique().max() == 1
    assert "school (40, treated whole); the independent unit is each school" in str(fit.summary())


def test_large_groups_do_not_hold_the_effect_still():
    data = cluster_trial(np.random.default_rng(0), schools=16, size=300)
    fit = pbc.bcf("y ~ x1 | z", data, group="school", trees=(5, 3), propensity=0.5, **QUICK)
    plain = fit.ate(method="model").table().iloc[0]
    assert plain["ess"] > 100
    means = data.assign(y=data["y"] - data["x1"]).groupby(["z", "school"])["y"].mean()
    assert plain["sd"] == pytest.approx(np.sqrt(means.groupby("z").var().sum() / 8), rel=0.3)


@pytest.fixture(scope="module")
def sites():
    data = multisite_trial(np.random.default_rng(0), schools=30)
    return data, pbc.bcf(FORMULA, data, group="school", propensity=0.5, trees=(10, 5), **QUICK)


def test_each_site_gets_its_own_effect(sites):
    data, fit = sites
    table, truth = fit.groups(), data.groupby("school")["effect"].mean()
    assert table["effect"].corr(truth) > 0.8
    assert truth.between(table["effect_lower"], table["effect_upper"]).sum() >= 25
    assert table["effect"].to_numpy() == pytest.approx(fit.ate(by="school").mean().to_numpy())
    controls = data[data["z"] == 0].eval("level = y - x1 - trait / 2").groupby("school")["level"]
    assert table["intercept"].corr(controls.mean()) > 0.8
    assert fit.parameters().mean()["group effect sd"] == pytest.approx(truth.std(), rel=0.3)


def test_the_population_has_other_sites(sites):
    data, fit = sites
    arms = data.assign(y=data["y"] - data["x1"]).groupby(["school", "z"])["y"].mean().unstack()
    population = fit.ate(target="population").to_frame()["sd"].item()
    assert population == pytest.approx((arms[1] - arms[0]).sem(), rel=0.2)
    assert fit.ate().to_frame()["sd"].item() == pytest.approx(2 / np.sqrt(len(data)), rel=0.2)


def test_a_new_site_has_the_average_effect_and_the_sites_spread(sites):
    data, fit = sites
    rows, spread = data.head(3), fit.parameters().mean()["group effect sd"]
    for new in (rows.assign(school="new"), rows.drop(columns="school")):
        effects = fit.effects(new).to_frame()
        assert effects["estimate"].to_numpy() == pytest.approx(fit.ate().mean().item(), abs=0.3)
        assert effects["sd"].to_numpy() == pytest.approx(spread, rel=0.25)
    new = rows.assign(school="new")
    level = (fit.posterior("control", new) + fit.posterior("treated", new)).draws
    assert (
        abs(np.corrcoef(level[..., 0].ravel(), fit.effects(new).draws[..., 0].ravel())[0, 1]) < 0.3
    )


def test_equal_effects_are_pooled():
    data = multisite_trial(np.random.default_rng(0), spread=0.0)
    fit = pbc.bcf(FORMULA, data, group="school", propensity=0.5, trees=(10, 5), **QUICK)
    assert fit.groups()["effect"].std() < 0.1  # each site's own difference has an sd of 0.32


@pytest.mark.parametrize("estimator", CAUSAL)
def test_levels_that_go_with_treatment_do_not_confound(estimator):
    rng, school = np.random.default_rng(0), np.arange(300).repeat(4)
    level = rng.normal(size=300)[school]
    z = 1 * (1.5 * level + rng.normal(size=1200) > 0)
    data = pd.DataFrame({"school": school, "z": z, "x": rng.normal(size=1200)})
    data["y"] = level + rng.normal(size=1200)
    options = {"propensity": np.full(1200, 0.5), **few_trees(estimator), **QUICK}
    found = estimator("y ~ x | z", data, group="school", **options).ate().to_frame().iloc[0]
    assert abs(found["estimate"]) < 3 * found["sd"] < 0.4  # plain random intercepts give 0.6


@pytest.fixture(scope="module")
def classes():
    data = three_levels(np.random.default_rng(0))
    return data, pbc.bcf(FORMULA, data, group=["school", "classroom"], trees=(10, 5), **QUICK)


def test_nested_levels_each_have_their_sd(classes):
    _, fit = classes
    sds = fit.parameters().to_frame(0.999).filter(like="group", axis=0)
    truth = {"group sd (school)": 0.6, "group effect sd (school)": 0.4, "group sd (classroom)": 0.4}
    assert list(sds.index) == list(truth)
    assert pd.Series(truth).between(sds["lower"], sds["upper"]).all()
    assert "classroom (160, within school, treated whole)" in str(fit.summary())
    assert (len(fit.groups()), len(fit.groups("classroom")), fit.units.count) == (40, 160, 40)
    with pytest.raises(ValueError, match="no part for 'x1'"):
        fit.groups("x1")


def test_classes_numbered_within_schools(classes, tmp_path):
    data = classes[0].assign(room=classes[0]["classroom"] % 4)
    options = {"trees": (3, 2), **TINY}
    with pytest.warns(UserWarning, match="name that level 'school:room'"):
        pbc.bcf(FORMULA, data, group=["school", "room"], **options)
    same = pbc.bcf(FORMULA, data, group=["school", "classroom"], **options)
    fit = pbc.bcf(FORMULA, data, group=["school", "school:room"], **options)
    fit.save(tmp_path / "fit.pbc")
    loaded = pbc.load(tmp_path / "fit.pbc")
    assert np.array_equal(loaded.predict(data).draws, same.predict().draws)
    assert np.array_equal(loaded.ate().draws, same.ate().draws)
    with pytest.raises(pbc.DataError, match="new rows need column 'school:room'"):
        fit.predict(data.drop(columns="room"))


def test_a_row_without_a_label_does_not_cross_the_levels(classes):
    data = classes[0].copy()
    data.loc[0, ["y", "school"]] = np.nan
    fit = pbc.bcf(FORMULA, data, group=["school", "classroom"], trees=(3, 2), **TINY)
    assert "school (40), classroom (160, within school" in str(fit.summary())
    assert fit.groups()["rows"].sum() == len(data) - 1


def test_crossed_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"pupil": np.arange(60).repeat(15), "rater": np.tile(np.arange(15), 60)})
    pupils, raters, data["x"] = rng.normal(size=60), rng.normal(0, 2, 15), rng.normal(size=900)
    data["y"] = pupils[data["pupil"]] + raters[data["rater"]] + rng.normal(size=900)
    fit = pbc.bart("y ~ .", data, group=["pupil", "rater"], trees=5, **QUICK)
    assert fit.recipe.confounders == ("x",)
    for level, truth in (("pupil", pupils), ("rater", raters)):
        assert np.corrcoef(fit.groups(level)["intercept"], truth)[0, 1] > 0.93
    assert "pupil (60, crossed with rater)" in str(fit.summary())


@pytest.mark.parametrize("estimator", [pbc.bcf, pbc.bart_ite, pbc.s_learner])
@pytest.mark.parametrize("family", ["binary", "count", "positive"])
def test_every_family_takes_levels(estimator, family):
    rng = np.random.default_rng(0)
    data = three_levels(rng, schools=12, size=6)
    mean = np.exp(data["y"] / 2)
    y = {"binary": mean > 1, "count": rng.poisson(mean), "positive": mean * (data["x2"] > -1)}
    options = {"group": ["school", "classroom"], "family": family, **few_trees(estimator), **TINY}
    fit = estimator(FORMULA, data.assign(y=y[family]), **options)
    assert fit.groups().notna().all(axis=None)
    assert fit.doubly_robust().notna().all(axis=None)
    assert fit.groups()["effect"].std() > 0


def test_folds_shuffles_and_resamples_keep_to_groups(classes):
    data, fit = classes
    model = Repeats(fit, {})
    for split in splits(model, 5):
        assert (data["school"].iloc[split.rows].value_counts() == len(data) / 40).all()
    shuffled = model.shuffled(["y"], np.random.default_rng(0))
    assert (shuffled["y"] != data["y"]).mean() > 0.8
    means = [own.groupby("classroom")["y"].mean().to_numpy() for own in (shuffled, data)]
    assert means[0] == pytest.approx(means[1])
    assert shuffled.groupby("school")["trait"].nunique().max() == 1
    assert (shuffled["trait"] != data["trait"]).mean() > 0.8
    assert shuffled["x1"].equals(data["x1"])


def test_the_bootstrap_resamples_schools():
    data = cluster_trial(np.random.default_rng(0), size=15)
    fit = pbc.linear_interaction("y ~ x1 | z", data, group="school", propensity=0.5, **QUICK)
    spread = analysis.bootstrap(fit, 100, n_jobs=1)["stability"].loc["ate", "sd"]
    assert spread == pytest.approx(fit.ate().to_frame()["sd"].item(), rel=0.3)


def test_a_few_sites_are_fixed_and_one_cluster_to_an_arm_is_noted():
    rng, options = np.random.default_rng(0), {"group": "school", "trees": (3, 2), **TINY}
    assert pbc.bcf(FORMULA, multisite_trial(rng, schools=4), **options).units.count == 160
    with warnings.catch_warnings(action="ignore", category=pbc.OverlapWarning):
        fit = pbc.bcf("y ~ x1 | z", cluster_trial(rng, schools=2), **options)
    assert "one arm has only 1" in str(fit.summary())


def test_the_plot_is_sorted(classes):
    _, fit = classes
    effects = plots.groups(fit).lines[-1].get_xdata()
    assert np.array_equal(effects, np.sort(fit.groups()["effect"])[::-1])
    assert "classroom" in plots.groups(fit, "classroom", "intercept").get_xlabel()


PANEL = {"id": "id", "time": "wave", "group": "school", "trees": (5, 5, 3), **QUICK}


def test_a_panel_treated_by_school_has_the_error_of_its_schools():
    data = school_panel(np.random.default_rng(0))
    fit = pbc.lbcf("y ~ trait + x1 | z", data, **PANEL)
    alone = pbc.lbcf("y ~ x1 | z", data, **PANEL | {"group": None, "propensity": 0.5})
    steps = data.assign(y=data.groupby("id")["y"].diff()).dropna()
    means = steps.groupby(["wave", "school"])[["y", "z"]].mean()
    error = 2 * means.groupby(["wave", "z"])["y"].std().mean() / np.sqrt(len(means))
    assert fit.ate().to_frame()["sd"].item() == pytest.approx(error, rel=0.3)
    assert alone.ate().to_frame()["sd"].item() < 0.7 * error
    assert not fit.overlap()["poor"].any()
    assert "group growth sd" in str(fit.summary())


def test_a_panel_finds_its_schools_effects(tmp_path):
    data = school_panel(np.random.default_rng(0), whole=False, size=30)
    pbc.lbcf("y ~ x1 | z", data, **PANEL).save(tmp_path / "fit.pbc")
    fit = pbc.load(tmp_path / "fit.pbc")
    assert fit.groups()["effect"].corr(data.groupby("school")["effect"].mean()) > 0.8
    with pytest.raises(pbc.DataError, match="changes between waves"):
        pbc.lbcf("y ~ x1 | z", data.assign(school=data["school"] + data["wave"]), **PANEL)
