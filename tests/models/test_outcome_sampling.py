"""Survey weights enter the model if, and only if, they depend on the outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pybartcausal as pbc
from tests.models.cases import FORESTS, THOROUGH, fit, people, report, same

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
NOTE = "survey weights depend on the outcome"


def sampled(population, chance):
    kept = np.random.default_rng(1).random(len(population)) < chance
    return population.assign(w=1 / chance)[kept]


def cases_and_controls():
    """Controls are sampled three times as often where x1 is high, as under matching."""
    data = people(40_000)
    risk = -4 + data["x1"] / 2
    data["y"] = np.random.default_rng(2).logistic(size=len(data)) < risk + data["z"]
    data = data.assign(risk=expit(risk), effect=expit(risk + 1) - expit(risk))
    return sampled(data, np.where(data["y"], 0.6, 0.015 + 0.03 * (data["x1"] > 0)))


@pytest.mark.parametrize("name", FORESTS)
def test_a_case_control_study_gives_the_populations_risks(name):
    data = cases_and_controls()
    fitted = fit(name, data, "x1", survey_weights="w", **THOROUGH)
    truth = np.average(data["effect"], weights=data["w"])
    for method in ("corrected", "model"):
        estimate, sd = fitted.ate(method=method).to_frame().iloc[0, :2]
        assert abs(estimate - truth) < 4 * sd < truth / 2
    halves = pd.DataFrame({"found": fitted.baseline().mean(), "true": data["risk"]})
    found, true = halves.groupby(data["x1"] > 0).mean().T.to_numpy()
    np.testing.assert_allclose(found, true, rtol=4 / 80**0.5)  # the fewest cases in either half
    assert NOTE in report(fitted)


def test_a_sample_of_high_outcomes_gives_the_populations_regression():
    data = people(6000, noise=1.0)
    data = sampled(data, np.where(data["y"] > 2, 0.6, 0.1))
    prior = pbc.BcfPrior()
    ignoring = replace(prior, noise=replace(prior.noise, survey=False))
    right, wrong = (
        fit("bcf", data, survey_weights="w", prior=own, **THOROUGH) for own in (prior, ignoring)
    )
    truth = data["x1"] + (data["kind"] == "b") + 2 * data["z"]
    errors = [(own.predict().mean() - truth).mean() for own in (right, wrong)]
    assert abs(errors[0]) < 4 * 1.4 / len(data) ** 0.5 < errors[1]
    assert (NOTE in report(right), NOTE in report(wrong)) == (True, False)


def test_the_population_model_is_saved_and_takes_new_rows(tmp_path):
    data = cases_and_controls()
    fitted = fit("bcf", data, "x1", survey_weights="w")
    fitted.save(tmp_path / "fit.pbc")
    new = pbc.load(tmp_path / "fit.pbc").effects(data[["x1", "p"]].iloc[:9])
    np.testing.assert_allclose(new.draws, fitted.effects().draws[..., :9], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_weights_that_follow_the_inputs_or_nothing_leave_the_model_alone(seed):
    data = people(500, seed)
    data["y"] += data["x1"] ** 2
    noise = np.random.default_rng(seed + 9).lognormal(0, seed / 4, 500)
    weights = (1 + 2 * data["x1"] ** 2 + data["z"]) * noise
    assert same(fit("bcf", data, survey_weights=weights).effects(), fit("bcf", data).effects())


def test_a_family_without_row_weights_says_what_it_describes():
    data = people(3000, noise=1.0).assign(y=lambda d: np.exp(d["y"] / 2))
    data = sampled(data, np.where(data["y"] > 2, 0.6, 0.1))
    assert fit("bcf", data, survey_weights="w").family.name == "normal"
    assert "describe the sample" in report(fit("bcf", data, survey_weights="w", family="positive"))
