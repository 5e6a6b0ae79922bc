import numpy as np
import pytest

import pybartcausal as pbc
from tests.analysis.fits import KINDS, fit_of

analysis = pbc.analysis


def rows_of(fit):
    """In a panel, the units without gaps in their history, which no frame could overwrite."""
    return fit.data[fit.data["id"] > 8] if fit.layout else None


def mean_with(fit, of, **values):
    """Draws of the mean, from the ordinary prediction with columns overwritten."""
    data = (rows_of(fit) if fit.layout else fit.data).assign(**values)
    draws = fit.posterior(of, data).draws.reshape(fit.chains.total, -1)
    return np.average(draws, 1, fit.column("survey_weights"))


@pytest.mark.parametrize("kind", KINDS)
def test_each_draw_equals_the_mean_prediction_with_the_column_overwritten(kind):
    fit = fit_of(kind)
    name = "L" if fit.layout else "a"
    for of in ["outcome", "effect"][: 1 + bool(fit.recipe.treatment)]:
        result = analysis.partial_dependence(fit, name, of, grid=[-1, 0.3, 9], newdata=rows_of(fit))
        expected = np.transpose([mean_with(fit, of, **{name: x}) for x in (-1, 0.3, 9)])
        found = result.posteriors[name].draws.reshape(expected.shape)
        np.testing.assert_allclose(found, expected, atol=1e-4 if fit.layout else 2e-5)


@pytest.mark.parametrize("kind", ["bart", "probit"])
def test_two_inputs_move_together_and_a_factor_by_its_labels(kind):
    fit = fit_of(kind)
    curves = analysis.partial_dependence(fit, ("g", "b"), grid={"b": [-1, 1]}).curves
    assert len(curves) == 8
    for (g, b), value in curves["estimate"].items():
        assert value == pytest.approx(mean_with(fit, "outcome", g=g, b=b).mean(), abs=2e-5)


@pytest.mark.parametrize("kind", ["bcf", "s_learner", "bcf probit"])
def test_moving_the_treatment_gives_the_average_effect(kind):
    fit = fit_of(kind)
    means = analysis.partial_dependence(fit, "z", "outcome").curves["estimate"].to_numpy()
    assert means[1] - means[0] == pytest.approx(fit.effects().mean().mean(), abs=2e-5)


def test_moving_a_panels_outcome_moves_its_history_even_where_it_was_missing():
    fit = fit_of("lbcf")
    found = analysis.partial_dependence(fit, "Y", "growth", grid=[4], newdata=rows_of(fit)).curves
    assert found["estimate"].iloc[0] == pytest.approx(
        mean_with(fit, "growth", Y=4).mean(), abs=1e-4
    )


def test_by_default_every_covariate_moves_over_its_quantiles():
    fit = fit_of("bart")
    result = analysis.partial_dependence(fit)
    assert list(result.posteriors) == ["a", "b", "g", "noise"]
    assert result.posteriors["b"].index[5] == pytest.approx(fit.data["b"].median())


@pytest.mark.parametrize("kind", ["grouped", "bcf probit", "x_learner", "plausible"])
def test_individual_curves_are_the_rows_own_predictions(kind):
    fit = fit_of(kind)
    name = "L" if fit.layout else "a"
    curves = analysis.ice(fit, name, "outcome", rows=7, grid=[0.5, 2], newdata=rows_of(fit)).curves
    expected = fit.predict(fit.data.assign(**{name: 2})).mean()[curves.index]
    np.testing.assert_allclose(curves[2], expected, atol=1e-4)
    assert curves.shape == (7, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": "nois"}, "Did you mean 'noise'"),
        ({"variables": "g", "grid": ["zz"]}, "'zz', which is not one of"),
        ({"variables": "a", "grid": ["low"]}, "not a finite number"),
        ({"variables": ["a", "b"], "grid": [1]}, "dictionary"),
        ({"variables": "a", "grid": {"b": [1]}}, "not among the variables"),
        ({"variables": ("a", "b", "g")}, "tuple of two"),
        ({"variables": "a", "grid": np.arange(20_000)}, "limit"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        analysis.partial_dependence(fit_of("bart"), **arguments)
