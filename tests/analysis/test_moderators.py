import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.analysis.fits import CAUSAL_KINDS, SMALL, cross_section, fit_of

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
analysis = pbc.analysis


def test_each_draw_gets_its_own_weighted_regression():
    import statsmodels.formula.api as smf

    fit = fit_of("bcf paper")
    result = analysis.effect_regression(fit, "a * b + site")
    models = [
        smf.wls("t ~ a + b + site + a:b", fit.data.assign(t=draw), weights=fit.data["w"]).fit()
        for draw in fit.effects().draws.reshape(30, -1)
    ]
    expected = [model.params for model in models]
    np.testing.assert_allclose(result.posterior.draws.reshape(30, -1), expected, atol=1e-9)
    assert result.r2["estimate"].iloc[0] == pytest.approx(np.mean([m.rsquared for m in models]))
    with pytest.raises(pbc.DataError, match="adds nothing"):
        analysis.effect_regression(fit, "a + I(2 * a)")


@pytest.mark.parametrize("kind", CAUSAL_KINDS)
def test_groups_recombine_to_the_average_effect(kind):
    fit = fit_of(kind)
    average, groups = fit.ate(method="model").mean().iloc[0], analysis.who_benefits(fit).groups
    assert groups["share"] @ groups["estimate"] == pytest.approx(average)
    assert groups["share"].min() >= 0.1 - 1e-9
    if kind != "bcf paper":
        curves = analysis.effect_curve(
            fit, *(("U", "time") if fit.layout else ("a", ("g", "z"))), method="model"
        ).curves
        assert np.average(curves["estimate"], weights=curves["rows"]) == pytest.approx(average)


def test_a_curve_at_few_values_is_the_subgroup_effects():
    fit = fit_of("bcf")
    found = analysis.effect_curve(fit, "site").posterior.draws
    np.testing.assert_allclose(found, fit.ate(by="site").draws)
    assert analysis.effect_curve(fit, "b").curves["rows"].sum() == fit.data["b"].count()


def test_the_trees_words_are_true_of_its_rows():
    fit = fit_of("bcf")
    result = analysis.who_benefits(fit, 1)
    name, sign, cut = result.groups.index[0].split()
    assert (name, sign) == ("a", ">")
    assert abs(float(cut)) < 0.15
    pd.testing.assert_series_equal(
        result.labels == result.groups.index[0], fit.data["a"] > float(cut), check_names=False
    )


def test_the_tree_splits_on_levels_and_on_gaps():
    data = cross_section(1000).iloc[1:]
    data = data.assign(b=data["b"].mask(data["noise"] > 0.5))
    data["y"] = data["z"] * (4 * (data["g"] == "q") + 2 * data["b"].isna()) + data["shift"]
    fit = pbc.linear_interaction("y ~ b + g | z", data, propensity="e", **SMALL)
    groups = analysis.who_benefits(fit, min_share=0.05).groups
    assert groups.index[[0, -1]].tolist() == ["g = q and b is missing", "g = p/r and b is known"]


def test_interval_widths():
    effects = fit_of("lbcf").effects().to_frame(0.5)
    found = analysis.interval_width(fit_of("lbcf"), 0.5).widths.loc["width", "mean"]
    assert found == pytest.approx((effects["upper"] - effects["lower"]).mean())
