"""The chance of treatment, by probit BART."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.imputation import imputations, with_filled
from pybartcausal.families.base import Outcome
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.models.regression import regress
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.sampling.run.sampler import Sampler
from pybartcausal.treatments import Treatment

DEFAULT_PROPENSITY = BartPrior(k=3.0, k_df=2.0, k_scale=3.0, sparse=True, linear=True)
TREES = 25


def estimate_propensity(
    table: Table,
    names: Sequence[str],
    z: NDArray,
    sampler: Sampler,
    prior: BartPrior,
    group: str | None = None,
    twins: Iterable[tuple[str, str]] = (),
) -> PropensityModel:
    """Fit the rows whose `z` is known. Only the posterior mean is used, so short chains do.

    `twins` are one covariate at two waves. In the linear terms, each fills the other's gaps: what
    a missing value would have explained still confounds.
    """
    known = ~np.isnan(z)
    sampler = sampler.inner(0, chains=2, burn=300, draws=50, thin=8)
    inputs = table.select([*names, *filter(None, [group])])
    inputs, outcome = (
        inputs if known.all() else inputs.take(known),
        Outcome(z[known], Treatment.propensity_family),
    )
    fills = imputations(inputs, twins)
    inputs, lines = with_filled(inputs, fills), {fill.input: fill.name for fill in fills}
    fitted = regress(
        inputs, names, outcome, TREES, prior, sampler, "Propensity", group=group, lines=lines
    )
    return PropensityModel(fitted.arms[0]["outcome"], sampler.chains * sampler.draws, fills)


def ensure_propensity(reading: CrossSectionReading, sampler: Sampler, prior: BartPrior) -> str:
    """Estimate the propensity unless it was given, and return its name among the inputs."""
    if "propensity" not in reading.row_options:
        table, recipe = reading.table, reading.recipe
        names = [column.name for column in recipe.columns]
        z, group = table[reading.treatment.name], _confounding_group(reading)
        if group:  # a group with no outcome has no intercept
            z = np.where(np.isin(table[group], table[group][reading.used]), z, np.nan)
        with sampler.explain_waits():
            model = estimate_propensity(table, names, z, sampler, prior, group)
            reading.add("propensity", model, model.mean(table))
    return reading.row_options["propensity"].name


def _confounding_group(reading: CrossSectionReading) -> str | None:
    """The groups, unless they are treated whole: an intercept would then tell the treatment."""
    if (group := reading.name_of("group")) is None:
        return None
    groups, z = (reading.table[name][reading.used] for name in (group, reading.treatment.name))
    return group if np.isin(groups[z == 1], groups[z == 0]).any() else None
