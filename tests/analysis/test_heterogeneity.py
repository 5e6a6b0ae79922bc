from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.design.panel.history import by_wave
from tests.analysis.fits import CAUSAL_KINDS, SMALL, cross_section, fit_of

analysis = pbc.analysis


@cache
def held(kind):
    return analysis.held_out_scores(fit_of(kind), 3, n_jobs=1)


def with_scores(**columns):
    base = held("bcf")
    return replace(base, details=base.details | {"scores": base.scores.assign(**columns)})


@pytest.mark.parametrize("kind", CAUSAL_KINDS)
def test_scores_average_to_the_effect_and_groups_to_the_scores(kind):
    average = held(kind).average.iloc[0]
    truth = 1 if fit_of(kind).layout else fit_of(kind).data["truth"].mean()
    if not fit_of(kind).binary:
        assert abs(average["estimate"] - truth) < 4 * average["sd"]
    assert analysis.gate(held(kind)).groups["estimate"].mean() == pytest.approx(average["estimate"])
    curve = analysis.uplift(held(kind)).uplift
    assert curve.iloc[-1].tolist() == pytest.approx(average.tolist())


@pytest.mark.parametrize("kind", ["bcf", "bart_ite", "x_learner"])
def test_strong_heterogeneity_is_found(kind):
    assert analysis.heterogeneity_test(held(kind)).p_value < 0.01
    assert analysis.gate(held(kind), 2).gap["lower"].iloc[0] > 0
    assert analysis.uplift(held(kind)).areas.loc["Qini", "lower"] > 0


def test_a_fold_reaches_neither_its_own_propensity_nor_its_own_effects():
    data = cross_section()
    first = data["site"] == 0
    changed = data.assign(z=data["z"] ^ first, y=data["y"] + 9 * first)
    fits = (pbc.bcf("y ~ a | z", d, trees=(5, 5), **SMALL) for d in (data, changed))
    one, other = (analysis.held_out_scores(fit, "site", n_jobs=1).scores for fit in fits)
    same = one[["effect", "propensity"]] == other[["effect", "propensity"]]
    assert same[first].all(axis=None)
    assert not same[~first].any(axis=None)


def test_a_right_propensity_mends_a_wrong_outcome_model():
    data = cross_section(6000)
    data["y"] = 4 * data["a"] + data["z"] + data["noise"]
    fit = pbc.linear_interaction("y ~ shift | z", data, propensity="e", **SMALL)
    average = analysis.held_out_scores(fit, n_jobs=1).average.iloc[0]
    assert abs(average["estimate"] - 1) < 3 * average["sd"] < fit.ate().mean().iloc[0] - 2


def test_the_descriptive_anova_rejects_where_nothing_varies_and_says_so():
    data = cross_section()
    fit = pbc.refit(fit_of("bart_ite"), data.assign(y=data["a"] + data["z"] + data["noise"]))
    anova = analysis.effect_anova(fit)
    assert anova.anova["p_value"].iloc[0] < 1e-10
    assert analysis.heterogeneity_test(fit, n_jobs=1).p_value > 0.01
    assert "Descriptive only" in repr(anova)
    assert "Descriptive only" in repr(analysis.uplift(fit, descriptive=True))


@given(seed=st.integers(0, 1000), distinct=st.integers(1, 30))
def test_tied_predictions_are_ranked_alike_in_any_row_order(seed, distinct):
    rng = np.random.default_rng(seed)
    one = with_scores(effect=1.0 * rng.integers(distinct, size=300), weight=rng.uniform(1, 3, 300))
    other = replace(one, details=one.details | {"scores": one.scores.iloc[rng.permutation(300)]})
    pd.testing.assert_frame_equal(analysis.gate(one).groups, analysis.gate(other).groups)


def test_constant_predictions_gain_nothing():
    flat = with_scores(effect=1.0)
    np.testing.assert_allclose(analysis.uplift(flat).qini["estimate"], 0, atol=1e-12)
    assert analysis.heterogeneity_test(flat).p_value == 1


def test_the_uplift_curve_of_perfect_scores():
    rank = (np.arange(300) + 0.5) / 300
    result = analysis.uplift(with_scores(effect=rank, score=rank, fold=1))
    shares = result.uplift.index
    np.testing.assert_allclose(result.uplift["estimate"], shares - shares**2 / 2, atol=1e-12)
    assert result.areas["estimate"].tolist() == pytest.approx([1 / 3, 1 / 12], abs=1e-5)


def test_innovations_remove_a_units_persistent_level():
    fit = replace(fit_of("lbcf"), covariance=(np.eye(3) + 4)[None])
    left = by_wave(fit._innovations(np.ones(len(fit.data))), fit.layout)
    np.testing.assert_allclose(left[:, 50], [1, 1 / 5, 1 / 9])
    np.testing.assert_allclose(left[:, 0], [np.nan, 1, 1 / 5])


def test_what_makes_no_sense_is_refused():
    with pytest.raises(TypeError, match="with a treatment"):
        analysis.heterogeneity_test(fit_of("bart"))
    with pytest.raises(TypeError, match="computed already"):
        analysis.gate(held("bcf"), folds=4)
    with pytest.raises(pbc.DataError, match="too few"):
        analysis.uplift(fit_of("bcf"), folds="loo")


@pytest.mark.parametrize("slope", [0, 1])
def test_three_treated_rows_cannot_show_heterogeneity_however_well_they_line_up(slope):
    rng, z = np.random.default_rng(0), np.arange(300) < 3
    effect, fit = rng.normal(size=300), fit_of("bcf")
    residual = np.where(z, (slope - 1) * effect, rng.normal(size=300))
    lined_up = with_scores(effect=effect, residual=residual, propensity=0.01, fold=1)
    few = replace(fit, data=fit.data.assign(z=z.astype(fit.data["z"].dtype)))
    assert (
        analysis.heterogeneity_test(
            replace(lined_up, details=lined_up.details | {"fit": few})
        ).p_value
        > 0.1
    )
