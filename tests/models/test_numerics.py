"""Scales, tails and weights, through every estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import pybartcausal as pbc
from tests.models.cases import CROSS_SECTION, EVERY, QUICK, THOROUGH, fit, main, people, report

PROBITS = ["bart", "bcf", "bart_ite", "s_learner"]


@pytest.mark.parametrize("name", PROBITS)
def test_rare_events_and_perfect_separation_give_probabilities(name):
    data = people(5000)
    rare = data.assign(y=np.random.default_rng(1).random(5000) < 0.01)
    chances = fit(name, rare, burn=200).predict().draws
    assert 0 <= chances.min() <= chances.max() <= 1
    assert chances.mean() == pytest.approx(rare["y"].mean(), abs=0.004)
    separated = people(400).assign(y=lambda d: d["x1"] > 0)
    chances = fit(name, separated, **THOROUGH).predict().draws
    assert 0 <= chances.min() <= chances.max() <= 1
    assert np.array_equal(chances.mean(axis=(0, 1)) > 0.5, separated["y"])


@pytest.mark.parametrize("name", ["bart", "bcf"])
def test_a_probit_offset_counts_once(name):
    data, rng = people(1500), np.random.default_rng(1)
    data["shift"] = rng.choice([-8.0, -1.0, 1.0], 1500)
    data["y"] = rng.random(1500) < ndtr(data["shift"])
    fitted = fit(name, data, offset="shift", **THOROUGH)
    for chances in (fitted.predict(), fitted.predict(data)):
        means = chances.mean().groupby(data["shift"]).mean()
        np.testing.assert_allclose(means, ndtr(means.index), atol=0.05)
        assert means[-8] < 1e-6


@pytest.mark.parametrize("name", ["bart", "bcf"])
def test_an_offset_is_taken_off_the_outcome_and_put_back(name):
    data = people().assign(y=lambda d: (8 * d["y"]).round(), shift=np.arange(160.0))
    shifted = fit(name, data.assign(y=data["y"] + data["shift"]), offset="shift")
    expected = fit(name, data).predict().draws
    np.testing.assert_allclose(shifted.predict().draws - np.arange(160), expected, atol=1e-6)
    np.testing.assert_allclose(shifted.predict(data, offset=0).draws, expected, atol=1e-6)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("size", [1e-12, 1.0, 1e40])
def test_weights_of_any_size_are_precisions(name, size):
    rng, data = np.random.default_rng(1), people(600, noise=0.0)
    data["w"] = size * rng.choice([0.1, 1.0, 10.0], 600)
    data["y"] += rng.normal(0, 2 / np.sqrt(data["w"] / size))
    sigmas = fit(name, data, precision_weights="w", burn=200).parameters().mean()
    sigmas = sigmas.filter(like="sigma[2]" if name == "lbcf" else "sigma")
    assert len(sigmas)
    np.testing.assert_allclose(sigmas / size**0.5, 2, rtol=4.5 / 600**0.5)


@pytest.mark.parametrize("name", PROBITS)
def test_weights_on_a_probit_are_refused_unless_they_only_drop_rows(name):
    data = people().assign(y=lambda d: d["y"] > 1, w=100.0, keep=1.0 * (np.arange(160) > 9))
    with pytest.raises(pbc.DataError, match=r"precision_weights.*two-valued"):
        fit(name, data, precision_weights="w")
    assert fit(name, data, precision_weights="keep").used.sum() == 150


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(("times", "plus"), [(1e6, 0.0), (1.0, 1e9), (1e-30, 0.0)])
def test_the_outcome_may_have_any_unit_and_origin(name, times, plus):
    """Rounding can send a chain another way, so the fits agree only within Monte Carlo error."""
    data = people()
    expected = main(fit(name, data, **THOROUGH)).to_frame()
    found = main(fit(name, data.assign(y=data["y"] * times + plus), **THOROUGH)).to_frame()
    gaps = (found["estimate"] - plus * (name == "bart")) / times - expected["estimate"]
    assert np.abs(gaps).mean() < 0.6 * expected["sd"].mean()
    assert found["sd"].mean() / times == pytest.approx(expected["sd"].mean(), rel=0.35)


@pytest.mark.parametrize("name", EVERY)
def test_a_covariate_may_have_any_unit_and_origin(name):
    data = people()
    moved = data.assign(x1=data["x1"] * 2.0**-80, x2=data["x2"] + 2.0**40)
    expected, found = (main(fit(name, d, **THOROUGH)).to_frame() for d in (data, moved))
    assert np.abs(found["estimate"] - expected["estimate"]).mean() < 0.6 * expected["sd"].mean()


@pytest.mark.parametrize("name", EVERY)
def test_a_constant_outcome_is_refused(name):
    with pytest.raises(pbc.DataError, match="'y' is constant"):
        fit(name, people().assign(y=3.5))


@pytest.mark.parametrize("name", CROSS_SECTION)
def test_an_outcome_without_noise_gives_its_effect(name):
    effects = fit(name, people(noise=0.0), **THOROUGH).effects().draws
    assert effects.mean() == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("n", [*range(101, 109), 127, 128, 129, 4096, 4097])
def test_the_last_row_enters_the_leaves_and_the_noise(n):
    y = np.append(np.random.default_rng(0).normal(size=n - 1), 3.0 * n)
    data = pd.DataFrame({"y": y, "same": 1.0, "last": np.arange(n) == n - 1})
    plain = {"trees": 5, "prior": pbc.BartPrior(), **QUICK}  # in which no value is wild
    lumped = pbc.bart("y ~ same", data, **plain)
    assert lumped.parameters().mean()["sigma"] == pytest.approx(y.std(), rel=0.1)
    assert pbc.bart("y ~ last", data, **plain).predict().mean().iloc[-1] > 2.9 * n


@pytest.mark.parametrize("name", ["bcf", "lbcf"])
def test_poor_mixing_of_the_effect_is_reported(name):
    data = people(20_000, noise=0.01, effect=lambda d: 5 * (d["x2"] % 2) * np.sin(5 * d["x1"]))
    fitted = fit(name, data, chains=4, burn=5)
    with pytest.warns(pbc.ConvergenceWarning, match="R-hat is .* for "):
        fitted.summary()
    with pytest.warns(pbc.ConvergenceWarning, match="R-hat is .* for ATE"):
        effects = fitted.ate(method="model").diagnostics()
    assert effects["r_hat"].max() > 1.1
    assert effects["ess"].min() < 40


def test_a_tree_at_its_limit_is_reported():
    x = np.arange(1000.0) % 250
    data = pd.DataFrame({"x": x, "y": np.sin(x**2)})
    prior = pbc.BartPrior(base=0.9, power=0.0, noise=pbc.NoisePrior(guess=0.03, fixed=True))
    fitted = pbc.bart("y ~ x", data, trees=1, prior=prior, **QUICK | {"burn": 4000})
    assert "reached the limit" in report(fitted)


def test_an_arm_with_one_outcome_follows_the_outcomes_unit():
    data = people().assign(y=lambda rows: rows["y"] * rows["z"])
    usual, tiny = (fit("bart_ite", data.assign(y=data["y"] * unit)) for unit in (1, 2.0**-30))
    np.testing.assert_allclose(tiny.effects().draws * 2.0**30, usual.effects().draws, atol=1e-6)
