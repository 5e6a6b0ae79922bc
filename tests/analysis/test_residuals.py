import numpy as np
import pytest

import pybartcausal as pbc
from tests.analysis.fits import SMALL, cross_section, fit_of

analysis = pbc.analysis


def test_intervals_cover_new_outcomes_with_each_arms_own_noise_and_weight():
    def sample(seed):
        data = cross_section(3000, seed)
        sd = np.where(data["z"], 3, 0.5) / np.sqrt(data["w"])
        return data.assign(y=data["a"] + sd * np.random.default_rng([seed, 1]).normal(size=3000))

    options = SMALL | {"propensity": "e", "precision_weights": "w", "draws": 200}
    fit, new = pbc.linear_interaction("y ~ a | z", sample(1), **options), sample(2)
    table = analysis.prediction_intervals(fit, new, 0.8).intervals
    inside = table["observed"].between(table["lower"], table["upper"])
    cells = inside.groupby([new["z"], new["w"] > 1.25]).mean()
    assert (cells - 0.8).abs().max() < 4 * np.sqrt(0.16 / 750)
    with pytest.raises(pbc.DataError, match="column 'w' or precision_weights="):
        analysis.prediction_intervals(fit, new.drop(columns="w"))


@pytest.mark.parametrize("kind", ["bart", "bcf", "bcf paper", "s_learner", "x_learner", "lbcf"])
def test_intervals_are_wider_than_those_of_the_mean_and_repeatable(kind):
    fit = fit_of(kind)
    result, mean = analysis.prediction_intervals(fit), fit.predict().to_frame()
    assert (result.intervals["sd"] / mean["sd"]).median() > 1.3
    np.testing.assert_allclose(result.intervals["estimate"], mean["estimate"])
    np.testing.assert_array_equal(result.posterior.draws, analysis.predictive(fit).draws)


def test_a_two_valued_outcome_has_draws_but_no_interval():
    assert set(np.unique(analysis.predictive(fit_of("probit")).draws)) == {0, 1}
    with pytest.raises(TypeError, match="two-valued"):
        analysis.prediction_intervals(fit_of("probit"))


def test_checks_notice_skewed_noise_that_grows_with_the_mean():
    data, rng = cross_section(1000), np.random.default_rng(5)
    noises = rng.normal(size=1000), np.exp(data["a"] / 2) * (rng.exponential(size=1000) - 1)
    even = {"trees": 20, "prior": pbc.BartPrior(), **SMALL}
    fits = (pbc.bart("y ~ a", data.assign(y=3 * data["a"] + e), **even) for e in noises)
    good, bad = (analysis.residual_checks(fit).checks["p_value"] for fit in fits)
    assert good.min() > 1e-3
    assert bad.iloc[1:].max() < 1e-6
