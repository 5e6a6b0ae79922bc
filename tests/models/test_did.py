"""Difference in differences: truths, exact identities, awkward panels and every interface."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import pybartcausal as pbc
from pybartcausal import analysis, plots
from pybartcausal.cli.commands import main
from pybartcausal.design.units import Units
from pybartcausal.parallel_trends.errors import Errors
from pybartcausal.parallel_trends.imputation import Imputation
from validation.staggered import FORMULA, Design, simulate

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
SHORT = {"chains": 1, "burn": 150, "draws": 200, "thin": 1, "seed": 1, "n_jobs": 1}


def fit_to(data, formula=FORMULA, **options):
    return pbc.did(formula, data, id="id", time="wave", **SHORT | options)


def assert_near(posterior, truth):
    table = posterior.to_frame()
    assert (np.abs(table["estimate"] - np.asarray(truth)) < 3.5 * table["sd"]).all(), table


def truth_of(fit, by=None):
    rows = fit.data.iloc[fit.effect_rows[fit.estimable]]
    return rows["effect"].mean() if by is None else rows.groupby(by)["effect"].mean()


@pytest.fixture(scope="module")
def fit():
    return fit_to(simulate(Design(curved=1, persistence=0.5), 0))


def test_it_finds_the_effects_under_a_curved_trend(fit):
    study = fit.event_study()
    assert study.index.tolist() == [-6, -5, -4, -3, -2, 0, 1, 2, 3, 4]
    assert_near(study, [0] * 5 + truth_of(fit, "event").tolist())
    assert_near(fit.ate(), truth_of(fit))
    assert_near(fit.ate(by="wave"), truth_of(fit, "wave"))
    assert_near(fit.ate(by="d"), truth_of(fit, "d"))
    assert fit.ate(by="cohort").index.tolist() == [2, 3, 5, 6]
    effects = fit.effects().mean()
    truth = fit.data["effect"][effects.index]
    assert np.std(effects - truth) < 0.7 * truth.std()


def test_groups_average_to_the_whole(fit):
    sizes = fit.data[fit.data["z"] == 1].groupby("event").size()
    assert np.average(fit.ate(by="since").mean(), weights=sizes) == pytest.approx(
        fit.ate().mean().item(), abs=1e-5
    )


def test_two_waves_without_covariates_give_the_classic_estimate():
    data = simulate(Design(units=200), 1).query("wave in (1, 2)")
    change = data.pivot(index="id", columns="wave", values="y").diff(axis=1)[2]
    means = change.groupby(data.groupby("id")["z"].max()).mean()
    fit = fit_to(data, "y ~ 1 | z")
    assert fit.ate().mean().item() == pytest.approx(means[1] - means[0], abs=1e-4)
    assert np.isnan(fit.placebo_test())


def test_levels_shocks_of_a_wave_and_row_order_do_not_matter(fit):
    data = fit.data.assign(y=fit.data["y"] + 50 * fit.data["id"] + 9 * fit.data["wave"] ** 2)
    other = fit_to(data.sample(frac=1, random_state=0)).ate().to_frame().iloc[0]
    assert other["estimate"] == pytest.approx(fit.ate().mean().item(), abs=0.5 * other["sd"])


def test_treated_outcomes_move_no_placebo(fit):
    other = fit_to(fit.data.assign(y=fit.data["y"] + 7 * fit.data["z"]))
    change = other.event_study().mean() - fit.event_study().mean()
    np.testing.assert_allclose(change, 7 * (change.index >= 0), atol=1e-6)


def test_placebos_detect_a_trend():
    fit = fit_to(simulate(Design(pre_trend=0.4), 0))
    assert fit.placebo_test() < 0.01
    assert "not parallel" in fit.summary().notes[0]


def test_awkward_panels_leave_out_what_has_no_comparison():
    data = simulate(Design(never=False, missing=0.15), 0)
    data.loc[data["id"] < 10, "z"] = 1
    data.loc[data.index[::31], "y"] = np.nan
    data["z"] = data["z"].mask(np.arange(len(data)) % 37 == 0)
    fit = fit_to(data)
    effects = fit.effects().mean()
    lost = (data["id"] < 10) | (data["wave"] == 6)
    assert effects[lost[effects.index]].isna().all()
    assert_near(fit.ate(), truth_of(fit))
    assert "no untreated unit to compare" in " ".join(fit.summary().notes)


def test_clusters_widen_the_interval():
    data = simulate(Design(clusters=12), 0)
    plain, clustered = (
        fit_to(data, group=g).ate().to_frame()["sd"].item() for g in (None, "cluster")
    )
    assert clustered > 1.5 * plain


def test_weights_may_differ_by_wave():
    data, rng = simulate(Design(), 2), np.random.default_rng(0)
    data["n"] = rng.choice([0.02, 1.0], len(data))
    data["y"] += rng.standard_normal(len(data)) * np.sqrt(1 / data["n"] - 1)
    plain = fit_to(data, survey_weights="n")
    fit = fit_to(data, survey_weights="n", precision_weights="n")
    treated = data[data["z"] == 1]
    assert_near(fit.ate(), np.average(treated["effect"], weights=treated["n"]))
    assert fit.ate().to_frame()["sd"].item() < 0.7 * plain.ate().to_frame()["sd"].item()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(3, 6))
def test_comparisons_cancel_every_level_and_wave(seed, waves):
    rng, time = np.random.default_rng(seed), np.arange(waves)[:, None]
    cohort = np.append([waves, waves, waves - 1], rng.integers(1, waves + 1, 27))
    known = (time < cohort) & ((rng.random((waves, 30)) < 0.8) | (time == 0) | (np.arange(30) < 3))
    errors = Errors(rng.uniform(0.5, 2, known.shape), Units.rows(30), rng.random(4), np.zeros(4))
    imputation = Imputation(known, cohort, rng.standard_normal((2, 30)), errors)
    target = (time >= cohort) / (time >= cohort).sum()
    placebos = [sums for *_, sums in imputation.placebos(np.ones(30), 9)]
    np.testing.assert_allclose(imputation.compare(target)[~known], target[~known], atol=1e-12)
    for sums in [imputation.compare(target), *placebos]:
        assert max(np.abs(sums.sum(axis=0)).max(), np.abs(sums.sum(axis=1)).max()) < 1e-5
    assert placebos
    assert not np.any([sums[~known] for sums in placebos])


@pytest.mark.parametrize(
    ("z", "message"),
    [
        (lambda d: d["z"] * (d["wave"] < 6), "switches off again for id"),
        (lambda d: d.groupby("id")["z"].transform("max"), "not the units that ever adopt"),
        (lambda d: 1 * (d["wave"] > 3), "cannot be told from the trend"),
    ],
)
def test_a_panel_with_no_comparison_is_refused(fit, z, message):
    with pytest.raises(pbc.DataError, match=message):
        fit_to(fit.data.assign(z=z))


def test_control_chooses_the_arm_and_survives_saving_and_refitting(fit, tmp_path):
    named = fit_to(fit.data.assign(z=np.where(fit.data["z"], "law", "none")), control="none")
    named.save(tmp_path / "fit.pbc")
    again = pbc.refit(pbc.load(tmp_path / "fit.pbc"), n_jobs=1)
    np.testing.assert_array_equal(again.ate().draws, fit.ate().draws)
    assert "z = law against none" in str(again.summary())


def test_an_earlier_outcome_is_no_covariate(fit):
    with pytest.raises(pbc.DataError, match="reads the outcome 'y'"):
        fit_to(fit.data, "y ~ a + lag(y) | z")


def test_what_does_not_apply_is_refused_by_name(fit):
    for ask in (lambda: fit.ate("ate"), lambda: fit_to(fit.data, family="count")):
        with pytest.raises(ValueError, match="did"):
            ask()
    for tool in (analysis.overlap, analysis.residual_checks, analysis.holdout, plots.fitted):
        with pytest.raises(TypeError, match="did"):
            tool(fit)


def test_the_toolkit_explains_the_effects(fit):
    slopes = analysis.effect_regression(fit).tables["coefficients"]
    assert abs(slopes.loc["b", "estimate"] - 0.5) < 3.5 * slopes.loc["b", "sd"]
    new = fit.data[fit.data["id"] < 20]
    pd.testing.assert_series_equal(
        fit.effects(new).mean(), fit.effects().mean()[new.index[new["z"] == 1]]
    )
    ax = plots.event_study(fit, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[3].get_ydata(), fit.event_study().mean().loc[0:])


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(Design(units=80, waves=5), 0).to_csv("panel.csv", index=False)
    options = [
        "--model",
        "did",
        "--id",
        "id",
        "--time",
        "wave",
        "--chains",
        "1",
        "--burn",
        "30",
        "--draws",
        "40",
        "--seed",
        "1",
    ]
    commands = [
        ["fit", FORMULA, "panel.csv", *options],
        ["predict", "panel.pbc", "panel.csv", "-o", "rows.csv"],
        ["report", "panel.pbc"],
    ]
    results = [CliRunner().invoke(main, words, catch_exceptions=False) for words in commands]
    assert [result.exit_code for result in results] == [0, 0, 0], results[-1].output
    rows, fit = pd.read_csv("rows.csv"), pbc.load("panel.pbc")
    np.testing.assert_allclose(rows["effect"].dropna(), fit.effects().mean(), rtol=1e-4)
    assert "The event study" in (tmp_path / "panel.html").read_text("utf-8")
