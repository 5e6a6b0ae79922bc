from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.predictors.expansion import has_link
from pybartcausal.predictors.surface import Addend, Evaluation, Surface
from tests.analysis.fits import CROSS_SECTIONS, KINDS, SMALL, cross_section, fit_of

ROUNDING = 2e-5  # trees are stored and added in float32


def quantities(fit):
    return list(fit.members[0].surfaces if fit.layout else fit.surfaces)


def without_links(surface):
    inner = [
        Addend(without_links(a.source), a.weight, a.times, a.held, a.averaged)
        if isinstance(a.source, Surface)
        else a
        for a in surface.addends
    ]
    intercept, slope = surface.tangent
    return Surface((Addend(Surface(tuple(inner)), slope), Addend(None, intercept)))


def brute_force(surface, row, background, weights, groups, draws):
    """Shapley values (draws × groups) from predictions at every coalition's mixed rows."""
    count, values = len(groups), np.zeros((draws, len(groups)))
    for size in range(count + 1):
        for members in combinations(range(count), size):
            mixed = background
            for name in (name for member in members for name in groups[member]):
                mixed = mixed.with_values(name, row[name][0])
            worth = Evaluation(mixed, draws).of(surface) @ weights / weights.sum()
            for player in range(count):
                before = size - (player in members)
                share = factorial(before) * factorial(count - before - 1) / factorial(count)
                values[:, player] += worth * share * (1 if player in members else -1)
    return values


def check_against_brute_force(fit, of):
    explained = fit.shap(of=of)
    found = explained.posterior.draws.reshape(fit.chains.total, -1, len(explained.inputs))
    row_set = list(fit._row_sets(of)[1].values())[-1]
    used, draws = row_set.surfaces[0].inputs, fit.chains.total // len(row_set.surfaces)
    groups = [[name for name in used if fit._variable_of(name) == v] for v in explained.inputs]
    for position in (0, len(row_set.items) // 2):
        expected = np.concatenate(
            [
                brute_force(without_links(s), t.take([position]), t, row_set.weights, groups, draws)
                for s, t in zip(row_set.surfaces, row_set.tables, strict=True)
            ]
        )
        item = row_set.items[position]
        np.testing.assert_allclose(found[:, item], expected, atol=ROUNDING)
        np.testing.assert_allclose(explained.to_frame().iloc[item], expected.mean(0), atol=ROUNDING)


@pytest.mark.parametrize("kind", KINDS)
def test_every_draw_equals_brute_force_shapley_values(kind):
    for of in {"outcome", "effect", "growth"} & set(quantities(fit_of(kind))):
        check_against_brute_force(fit_of(kind), of)


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), rows=st.integers(40, 140), levels=st.integers(3, 40))
def test_deep_trees_on_factors_and_gaps_equal_brute_force(seed, rows, levels):
    data = cross_section(rows, seed)
    data["many"] = pd.Categorical(np.random.default_rng(seed).integers(levels, size=rows))
    prior = pbc.BartPrior(base=0.99, power=0.5, max_depth=7)
    fit = pbc.bart("y ~ a + b + g + many", data, trees=3, prior=prior, **SMALL)
    check_against_brute_force(fit, "outcome")


@pytest.mark.parametrize("kind", KINDS)
def test_values_add_up_to_the_prediction(kind):
    fit = fit_of(kind)
    for of in quantities(fit):
        explained = fit.shap(of=of)
        assert explained.latent == (of == "relative sd" or (fit.binary and of != "latent"))
        if not explained.latent:
            total = explained.base + explained.to_frame().sum(axis=1)
            expected = fit.posterior(of).mean()
            pd.testing.assert_series_equal(total, expected, check_names=False, atol=ROUNDING)


def test_a_probit_fit_is_explained_on_the_latent_scale():
    fit = fit_of("probit")
    assert has_link(fit.surface("outcome"))
    total = fit.shap().base + fit.shap().to_frame().sum(axis=1)
    np.testing.assert_allclose(total, fit.posterior("latent").mean(), atol=ROUNDING)
    assert "probit scale" in repr(fit.shap())


def test_the_effect_is_the_default_and_the_propensity_has_a_column():
    fit = fit_of("bcf paper")
    explained = fit.shap()
    assert list(explained.to_frame()) == ["a", "b", "g", "propensity"]
    assert explained.importance().index[0] == "a"
    np.testing.assert_allclose(explained.base, fit.ate().mean().iloc[0], atol=ROUNDING)
    assert "z" in fit.shap(of="outcome").inputs


@pytest.mark.parametrize("kind", [*CROSS_SECTIONS[::3], "lbcf"])
def test_new_rows_get_the_values_that_they_have_as_training_rows(kind):
    fit = fit_of(kind)
    new = fit.data[fit.data["id"] % 9 == 0] if fit.layout else fit.data.iloc[[7, 3, 200]]
    found = fit.shap(new).to_frame()
    assert len(found) >= 3
    pd.testing.assert_frame_equal(found, fit.shap().to_frame().loc[found.index], atol=ROUNDING)


def test_a_row_is_explained_by_nothing_against_itself():
    fit = fit_of("bart")
    row = fit.data.iloc[[5]]
    np.testing.assert_allclose(fit.shap(row, background=row).to_frame(), 0, atol=ROUNDING)


def test_a_panel_can_be_explained_by_wave():
    fit = fit_of("lbcf")
    wide = fit.shap(of="growth", by_wave=True)
    assert {"L[2]", "L[3]", "Y[2]"} <= set(wide.inputs)
    total = wide.base + wide.to_frame().sum(axis=1)
    np.testing.assert_allclose(total, fit.growth().mean(), atol=ROUNDING)
    first = fit.data.loc[wide.index, "time"] == 2
    assert (wide.to_frame().loc[first, "L[3]"] == 0).all()
    np.testing.assert_array_equal(fit.shap(of="growth").data["L"], fit.data.loc[wide.index, "L"])


@pytest.mark.parametrize("skipped", [0, 0.2])
def test_a_long_panel_is_explained_unless_it_has_too_many_patterns_of_gaps(skipped):
    rng, wave, unit = np.random.default_rng(0), *np.indices((12, 60)).reshape(2, -1)
    x, noise = rng.normal(size=(2, len(unit)))
    data = pd.DataFrame({"id": unit, "t": wave, "x": x, "z": rng.random(len(x)) < 0.5})
    data = data.assign(y=x + noise)[(wave >= unit % 4) & (rng.random(len(x)) >= skipped)]
    fit = pbc.lbcf("y ~ x | z", data, id="id", time="t", propensity=0.5, trees=(2, 2, 2), **SMALL)
    explained = fit.shap(of="effect" if skipped else "growth")
    total = explained.base + explained.to_frame().sum(axis=1, skipna=False)
    np.testing.assert_allclose(total, fit.posterior(explained.of).mean(), atol=ROUNDING)
    if skipped:
        with pytest.raises(ValueError, match="units skip many waves"):
            fit.shap(of="growth").to_frame()


def test_intervals_and_importance_summarise_the_draws():
    explained = fit_of("bart").shap()
    draws = explained.posterior.draws.reshape(30, 300, 4)
    upper = explained.intervals(0.8)["upper"].to_numpy().reshape(300, 4)
    np.testing.assert_allclose(upper, np.quantile(draws, 0.9, axis=0), atol=ROUNDING)
    importance = explained.importance().loc[explained.inputs]
    np.testing.assert_allclose(importance["estimate"], np.abs(draws).mean((0, 1)), atol=ROUNDING)


def test_it_converts_to_an_explanation():
    pytest.importorskip("shap")
    explained = fit_of("bart").shap()
    converted = explained.to_explanation()
    assert converted.feature_names == ["a", "b", "g", "noise"]
    np.testing.assert_array_equal(converted[:, "a"].data, fit_of("bart").data["a"])
    np.testing.assert_array_equal(converted.values, explained.to_frame())


def test_what_cannot_be_explained_is_refused():
    with pytest.raises(ValueError, match="no 'growth'"):
        fit_of("bcf").shap(of="growth")
    with pytest.raises(TypeError, match="backgruond"):
        fit_of("bcf").shap(backgruond=None)
    with pytest.raises(ValueError, match="needs a panel"):
        fit_of("bcf").shap(by_wave=True)
    with pytest.raises(ValueError, match="adds means to trees"):
        pbc.refit(fit_of("x_learner"), formula="event ~ a | z").shap()
