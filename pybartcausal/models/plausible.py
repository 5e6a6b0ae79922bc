"""Sampling one model under each of an outcome's plausible values."""

from collections.abc import Sequence
from dataclasses import replace

from pybartcausal.design import Table
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.models.assembly import Sampled
from pybartcausal.models.likelihood import Likelihood
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.run.sampler import Sampler


def sample(
    likelihood: Likelihood, table: Table, versions: Sequence[str], sampler: Sampler, label: str
) -> Sampled:
    """Run the chains; or, with the inputs `versions` as the outcome, a set of chains for each.

    The sets share their scaling and priors, so their draws pool as one model's do.
    """
    outcome, model, none = likelihood.outcome, likelihood.model, table.select([])
    each = (replace(outcome, y=table[name]) for name in versions)
    scaled = (own.family.model(own, (), NoisePrior(guess=1.0), none).outcome for own in each)
    draws = sampler.run([replace(model, outcome=y) for y in scaled] or [model], label)
    return likelihood.collect(Draws.pool(draws) if versions else draws[0])
