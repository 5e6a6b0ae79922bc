"""The chance of treatment, by probit BART."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.imputation import imputations, with_filled
from pybartcausal.design.units import Units
from pybartcausal.families.base import Outcome
from pybartcausal.models.group_terms import Level
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.models.regression import regress
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Sampler
from pybartcausal.treatments import Treatment

DEFAULT_PROPENSITY = BartPrior(k=3.0, k_df=2.0, k_scale=3.0, sparse=True, linear=True)
TREES = 25
GROUPS_FOR_TREES = 100
"""With fewer groups treated whole, the propensity is linear. What trees overfit is a part of the
treatment, and adjusting for it costs as much precision as the loss of several groups."""


def estimate_propensity(
    table: Table,
    names: Sequence[str],
    z: NDArray,
    sampler: Sampler,
    prior: BartPrior,
    levels: Sequence[Level] = (),
    twins: Iterable[tuple[str, str]] = (),
) -> PropensityModel:
    """Fit the rows whose `z` is known. Only the posterior mean is used, so short chains do.

    `twins` are one covariate at two waves. In the linear terms, each fills the other's gaps: what
    a missing value would have explained still confounds.
    """
    known = ~np.isnan(z)
    sampler = sampler.inner(0, chains=2, burn=300, draws=50, thin=8)
    inputs = table.select([*names, *(level.input for level in levels)])
    inputs, outcome = (
        inputs if known.all() else inputs.take(known),
        Outcome(z[known], Treatment.propensity_family),
    )
    fills = imputations(inputs, twins)
    inputs, lines = with_filled(inputs, fills), {fill.input: fill.name for fill in fills}
    fitted = regress(
        inputs, names, outcome, TREES, prior, sampler, "Propensity", levels=levels, lines=lines
    )
    return PropensityModel(fitted.arms[0]["outcome"], sampler.chains * sampler.draws, fills)


def ensure_propensity(
    reading: CrossSectionReading, sampler: Sampler, prior: BartPrior, multilevel: bool = True
) -> str:
    """Estimate the propensity unless it was given, and return its name among the inputs.

    Groups in which both arms occur get intercepts. For others, one would tell the treatment.
    """
    if "propensity" not in reading.row_options:
        table, used, grouping = reading.table, reading.used, reading.grouping
        names, z = [column.name for column in reading.recipe.columns], table[reading.treatment.name]
        levels = []
        for column, level in zip(grouping.levels, reading.levels(False), strict=True):
            codes = table[level.input]
            mixed = np.isin(codes[used & (z == 1)], codes[used & (z == 0)]).any()
            levels += [level] * bool(column not in grouping.whole if multilevel else mixed)
        for level in levels:  # a group with no outcome has no intercept
            z = np.where(np.isin(table[level.input], table[level.input][used]), z, np.nan)
        with sampler.explain_waits():
            if multilevel and grouping.assigned:
                model = group_propensity(table, names, z, sampler, prior, levels, grouping.assigned)
            else:
                model = estimate_propensity(table, names, z, sampler, prior, levels)
            reading.add("propensity", model, model.mean(table))
    return reading.row_options["propensity"].name


def group_propensity(
    table: Table,
    names: Sequence[str],
    z: NDArray,
    sampler: Sampler,
    prior: BartPrior,
    levels: Sequence[Level],
    groups: Units,
) -> PropensityModel:
    """For `groups` that are treated whole: one row for each, with the inputs that are its traits.

    Fitted to all rows, the trees would tell each group by those traits, and so its treatment.
    """
    known = np.flatnonzero(~np.isnan(z))
    _, first, group = np.unique(groups.of_row[known], return_index=True, return_inverse=True)

    def is_trait(name: str) -> bool:
        values = table[name][known]
        return np.array_equal(values, values[first][group], equal_nan=True)

    treated = (np.bincount(group, z[known]) / np.bincount(group)).round()
    traits, levels = [*filter(is_trait, names)], [own for own in levels if is_trait(own.input)]
    if not traits or np.ptp(treated) == 0:
        return PropensityModel(Surface.of([None], float(z[known].mean())), 1)
    if prior.linear and len(first) < GROUPS_FOR_TREES:
        prior = replace(prior, max_depth=0)
    return estimate_propensity(table.take(known[first]), traits, treated, sampler, prior, levels)
