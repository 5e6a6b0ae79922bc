"""A fit keeps the priors that it used, and remembers whether they were the user's."""

import pytest

import pybartcausal as pbc
from pybartcausal.analysis.priors import prior_of
from pybartcausal.analysis.repeats import Repeats
from pybartcausal.models import learners
from pybartcausal.models.propensity import DEFAULT_PROPENSITY
from tests.saved.examples import fitted

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")

PRESETS = {
    "bart": pbc.BartPrior.of,
    "bcf-paper": pbc.BcfPrior.of,
    "lbcf-plausible": pbc.LbcfPrior.of,
    "s_learner": {"default": learners.DEFAULT, "paper": learners.PAPER}.get,
}


@pytest.mark.parametrize("kind", PRESETS)
def test_a_presets_prior_is_recorded_and_gives_way_to_another_preset(kind):
    fit = fitted(kind)
    preset = fit.call.options["preset"]
    other = "default" if preset == "paper" else "paper"
    assert fit.call.options["prior"] == PRESETS[kind](preset)
    assert fit.call.given["prior"] is None
    twice = pbc.refit(pbc.refit(fit, thin=2, n_jobs=1), preset=other, n_jobs=1)
    assert twice.call.options["prior"] == PRESETS[kind](other)
    assert prior_of(Repeats(fit, {"preset": other})) == PRESETS[kind](other)


def test_the_users_prior_outlasts_a_change_of_preset():
    own = pbc.BartPrior(k=3)
    fit = pbc.refit(fitted("bart"), prior=own, n_jobs=1)
    assert pbc.refit(fit, preset="paper", n_jobs=1).call.options["prior"] == own
    assert prior_of(Repeats(fit, {"preset": "paper"})) == own


@pytest.mark.parametrize("kind", ["s_learner", "linear_interaction"])
def test_the_propensitys_prior_is_recorded_and_used(kind):
    assert fitted(kind).call.options["propensity_prior"] == DEFAULT_PROPENSITY
    stumps = pbc.BartPrior(max_depth=0)
    fit = pbc.refit(fitted(kind), propensity=None, propensity_prior=stumps, n_jobs=1)
    assert fit.call.options["propensity_prior"] == stumps
    assert fit.propensity.min() == pytest.approx(fit.propensity.max())
