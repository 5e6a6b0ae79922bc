"""The chance of treatment, by probit BART."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.models.outcome import Outcome
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import Reading
from pybartcausal.models.regression import regress
from pybartcausal.results.extras import Estimated
from pybartcausal.sampling.chains import Sampler

DEFAULT_PROPENSITY = BartPrior(k=3.0, k_df=2.0, k_scale=6.0, sparse=True, linear=True)
TREES = 25
PROPENSITY_SLOPE = 0.5
"""The prior sd of the outcome's slope on the standardised propensity. Leaving that one slope all
but unshrunk keeps the shrinkage of everything else from passing for an effect."""


def estimate_propensity(
    table: Table, names: Sequence[str], z: NDArray, sampler: Sampler, prior: BartPrior
) -> Estimated:
    """Fit the rows whose `z` is known. Only the posterior mean is used, so short chains do."""
    known = ~np.isnan(z)
    sampler = sampler.inner(0, chains=2, burn=300, draws=50, thin=8)
    inputs = table.select(names) if known.all() else table.select(names).take(known)
    fitted = regress(inputs, names, Outcome(z[known], True), TREES, prior, sampler, "Propensity")
    return Estimated(fitted.mean, sampler.chains * sampler.draws)


def ensure_propensity(
    reading: Reading, sampler: Sampler, prior: BartPrior = DEFAULT_PROPENSITY
) -> str:
    """Estimate the propensity unless it was given, and return its name among the inputs."""
    if "propensity" not in reading.extras:
        table, recipe = reading.table, reading.recipe
        names = [column.name for column in recipe.columns]
        with sampler.explain_waits():
            model = estimate_propensity(table, names, table[reading.treatment], sampler, prior)
            reading.add("propensity", model, model.mean(table))
    return reading.extras["propensity"].name
