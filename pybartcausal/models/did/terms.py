"""The two regressions of a difference in differences, as terms of the sampler."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.binning import Cuts
from pybartcausal.families import NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.models.assembly import WIDE, Assembly, sparse_slopes, split_shares
from pybartcausal.models.likelihood import Likelihood
from pybartcausal.models.priors import BartPrior, ForestPrior
from pybartcausal.models.propensity import DEFAULT_PROPENSITY
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import Scale
from pybartcausal.sampling.run.sampler import Sampler


@dataclass(frozen=True, kw_only=True)
class DidPrior:
    """The prior of `did`. Change it by `dataclasses.replace`.

    Attributes:
        trend: The forest of a step without treatment, δ. Its `sd` is in sds of those steps.
        effect: The forest of the effect, τ. Its `sd` is in sds of the treated rows' gaps.
        propensity: The prior of the probit BART for the chance of adopting early.
    """

    trend: ForestPrior = ForestPrior(trees=50, sd=0.5, learn_scale=True, sparse=True, linear=True)
    effect: ForestPrior = ForestPrior(trees=30, sd=0.5, learn_scale=True, sparse=True, linear=True)
    propensity: BartPrior = DEFAULT_PROPENSITY
    cuts: Cuts = field(default_factory=Cuts)


@dataclass(frozen=True)
class Regression:
    surface: Surface
    forest: TreePart
    sigma: NDArray
    notes: tuple[str, ...]


def regress(
    table: Table,
    names: Sequence[str],
    y: NDArray,
    weights: NDArray,
    forest: ForestPrior,
    cuts: Cuts,
    sampler: Sampler,
    label: str,
    unit: NDArray | None = None,
) -> Regression:
    """A forest on `names`, beside lines in all of `table`. Rows of one `unit` share an error."""
    lines, uneven = table.names, np.ptp(weights) > 1e-9 * weights.max()
    outcome = Outcome(y, NORMAL, weights=weights / weights.mean() if uneven else None).scaled()
    shared = unit is not None and 1 < len(np.unique(unit)) < len(unit)
    column = "unit" + "_" * max(map(len, lines))
    if unit is not None and shared:
        table = table.with_values(column, np.unique(unit, return_inverse=True)[1])
    assembly = Assembly(table, names, cuts)
    term = assembly.term(label).intercept(Scale(WIDE))
    term.forest(split_shares(names, forest), forest.trees, forest, forest.leaf_scale())
    if forest.linear:
        term.linear(lines, sparse_slopes())
    if shared:
        term.groups(column, Scale(0.5, "half-cauchy"))
    likelihood = Likelihood(assembly, outcome, NoisePrior(), names)
    sampled = likelihood.collect(*sampler.run([likelihood.model], label))
    parts = (part for part in sampled.pieces[label].parts if not isinstance(part, GroupPart))
    surface = outcome.latent(Surface.of(parts))
    return Regression(surface, sampled.forests[label], likelihood.scalars()["sigma"], sampled.notes)
