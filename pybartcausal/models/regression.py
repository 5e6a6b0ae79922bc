"""One BART regression: the whole of `bart`, and a building block of the learners."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import WIDE, Assembly, Sampled, sparse_slopes, split_shares
from pybartcausal.models.priors import BartPrior
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import Scale
from pybartcausal.sampling.run.sampler import Sampler


@dataclass(frozen=True)
class Regression:
    latent: Surface
    mean: Surface
    scalars: dict[str, NDArray]
    sampled: Sampled


def group_scale(outcome: Outcome, share: float = 0.5) -> Scale:
    """The prior of group intercepts: a half-Cauchy sd, of a `share` of the outcome's own."""
    return Scale(share * outcome.family.typical_sd(outcome), "half-cauchy")


def regress(
    table: Table,
    names: Sequence[str],
    outcome: Outcome,
    trees: int,
    prior: BartPrior,
    sampler: Sampler,
    label: str,
    treatment: str | None = None,
    offset: str | None = None,
    group: str | None = None,
    lines: Mapping[str, str] | None = None,
) -> Regression:
    """Sample a sum of trees on the inputs `names`. The slope of a `treatment` is not shrunk.

    `lines` gives, for some inputs, the column that takes their place in the linear terms.
    """
    outcome = outcome.scaled(by_range=True, centred=prior.centred)
    half_range = outcome.family.half_range
    leaves, groups = prior.leaf_scale(trees, half_range), group_scale(outcome, prior.group_scale)
    with sampler.explain_waits():
        assembly = Assembly(table, names, prior.cuts)
        term = assembly.term("forest").forest(split_shares(names, prior), trees, prior, leaves)
        if prior.linear:
            linear = [(lines or {}).get(name, name) for name in names if name != treatment]
            term.linear(linear, sparse_slopes())
            term.linear([treatment] if treatment else [], Scale(WIDE))
        if group:
            term.groups(group, groups)
        model = outcome.family.model(outcome, assembly.terms(), prior.noise, table.select(names))
        sampled = assembly.collect(model, *sampler.run([model], label))

    scalars = outcome.family.scalars(outcome, model, sampled.draws)
    if group:
        scalars["group sd"] = outcome.spread * sampled.sds[groups]
    if prior.k_df is not None:
        scalars["k"] = prior.k * leaves.sd / sampled.sds[leaves]
    latent = outcome.latent(sampled.pieces["forest"].at(), offset)
    return Regression(latent, outcome.mean(latent), scalars, sampled)
