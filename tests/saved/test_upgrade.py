"""A fit of format 1 keeps the model that it was fitted with, whatever today's defaults are."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pytest

import pybartcausal as pbc
from pybartcausal.models import learners
from pybartcausal.saved import upgrade
from pybartcausal.saved.format1_priors import PRIORS
from pybartcausal.storage.registry import Entry
from tests.saved.examples import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")

OLD = FIXTURES / "format-1"
SHORT_CHAINS = [
    "bart",
    "probit",
    "bcf-paper",
    "bart_ite",
    "s_learner",
    "x_learner",
    "lbcf-plausible",
]
WITH_PROPENSITY = ["bcf", "lbcf", "lbcf-gaps"]


def old(kind):
    return pbc.load(OLD / f"{kind}.pbc")


def extended(fit):
    return pbc.extend(fit, 3, n_jobs=1)


def first_draws(fit, count):
    """A panel's levels move with the posterior mean, and its effects do not."""
    draws = (fit.effects() if hasattr(fit, "effects") else fit.predict()).draws
    return draws.reshape(fit.chains.count, fit.chains.draws, -1)[:, :count]


def plain(prior):
    if isinstance(prior, Entry):
        return {name: plain(value) for name, value in prior.fields.items()}
    return prior


def test_the_presets_priors_are_those_of_the_release():
    """`priors.json` has the fields of each, as version 0.1.0 printed them."""
    released = json.loads((OLD / "priors.json").read_text())
    assert len(PRIORS) == 6 * 2 + 1  # linear_interaction records no preset
    for (estimator, preset), priors in PRIORS.items():
        kind = estimator if estimator in ("bart", "bcf", "lbcf") else "learner"
        for option, prior in priors.items():
            assert plain(prior) == released[f"{kind} {preset}" if option == "prior" else option]


@pytest.mark.filterwarnings("error:The chains started again")
@pytest.mark.parametrize("kind", SHORT_CHAINS)
def test_extending_begins_with_the_saved_draws(kind):
    """Processors round differently, but not enough to part ways within 28 sweeps."""
    fit = old(kind)
    longer = extended(fit)
    assert longer.chains.draws == 11
    if kind != "x_learner":  # whose every draw moves with the posterior mean
        np.testing.assert_allclose(first_draws(longer, 8), first_draws(fit, 8), atol=1e-3)


@pytest.mark.filterwarnings("ignore:The chains started again")
@pytest.mark.parametrize("kind", [*WITH_PROPENSITY, "linear_interaction"])
def test_extending_is_a_longer_fit_with_the_saved_priors(kind):
    """A propensity's chains are too long to be the same on every processor."""
    fit = old(kind)
    longer, options = extended(fit), fit.call.options | {"draws": 11}
    fresh = getattr(pbc, fit.call.estimator)(fit.call.formula, fit.data, n_jobs=1, **options)
    assert longer.call.options == options
    np.testing.assert_array_equal(longer.predict().draws, fresh.predict().draws)


def test_a_new_default_reaches_an_old_fit_only_if_a_preset_is_named(monkeypatch):
    new = pbc.BartPrior(k=9.0)
    monkeypatch.setattr(learners, "DEFAULT", new)
    fit = old("s_learner")
    assert fit.call.from_preset == ("prior", "propensity_prior")
    longer = extended(fit)
    assert longer.call.options["prior"] == fit.call.options["prior"] != new
    assert pbc.refit(longer, preset="default", n_jobs=1).call.options["prior"] == new
    assert old("probit").call.from_preset == ()


def test_new_fields_reach_the_users_priors_and_the_presets(monkeypatch):
    monkeypatch.setitem(upgrade.NEW_FIELDS["NoisePrior"], "df", lambda noise: noise["df"] + 4)
    for kind in ("bcf", "bcf-paper", "bcf-paper"):  # twice, as loading must not change the presets
        assert old(kind).call.options["prior"].propensity.noise.df == 7


def test_a_new_option_may_depend_on_the_fit(monkeypatch):
    def levels(fit):
        return fit["recipe"].fields["outcome"].fields["levels"]

    monkeypatch.setitem(upgrade.NEW_OPTIONS, "bart", {"levels": levels})
    assert old("probit").call.options["levels"] == ("no", "yes")
    assert old("bart").call.options["levels"] is None


def without_prior(fit):
    return replace(fit, call=replace(fit.call, options=fit.call.given))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (without_prior, "does not record its 'prior'"),
        (lambda fit: replace(fit, used=np.arange(60) > 0), "its rows would differ"),
        (lambda fit: replace(fit, scalars={}), "its parameters would differ"),
        (lambda fit: replace(fit, forests={}), "its forests would differ"),
        (lambda fit: replace(fit, data=fit.data.assign(region=1.0 * fit.data.index)), "covariates"),
    ],
)
def test_another_model_is_not_passed_off_as_an_extension(change, words):
    with pytest.raises(ValueError, match=words):
        extended(change(old("bart")))


@pytest.mark.parametrize("kind", ["bart", "probit", "lbcf-plausible"])
def test_draws_that_are_not_repeated_are_told_of(kind):
    fit = pbc.refit(old(kind), n_jobs=1)
    with warnings.catch_warnings(action="error"):
        extended(replace(fit))
    other = replace(fit.call, options=fit.call.options | {"seed": 2})
    with pytest.warns(UserWarning, match="did not repeat the fit's draws"):
        extended(replace(fit, call=other))
