"""One BART regression: the whole of `bart`, and a building block of the learners."""

from collections.abc import Mapping, Sequence

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import WIDE, Assembly, sparse_slopes, split_shares
from pybartcausal.models.likelihood import Fitted, Likelihood, fit_parts
from pybartcausal.models.priors import BartPrior
from pybartcausal.sampling.model import Scale
from pybartcausal.sampling.run.sampler import Sampler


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
) -> Fitted:
    """Sample a sum of trees on the inputs `names`. The slope of a `treatment` is not shrunk.

    `lines` gives, for some inputs, the column that takes their place in the linear terms.
    """

    def fit(table: Table, outcome: Outcome, sampler: Sampler) -> Fitted:
        outcome = outcome.scaled(by_range=True, centred=prior.centred)
        leaves = prior.leaf_scale(trees, outcome.family.half_range)
        groups = group_scale(outcome, prior.group_scale)
        assembly = Assembly(table, names, prior.cuts)
        term = assembly.term("forest").forest(split_shares(names, prior), trees, prior, leaves)
        if prior.linear:
            linear = [(lines or {}).get(name, name) for name in names if name != treatment]
            term.linear(linear, sparse_slopes())
            term.linear([treatment] if treatment else [], Scale(WIDE))
        if group:
            term.groups(group, groups)
        likelihood = Likelihood(assembly, outcome, prior.noise, names)
        sampled = likelihood.collect(*sampler.run([likelihood.model], label))

        scalars = likelihood.scalars()
        if group:
            scalars["group sd"] = outcome.spread * sampled.sds[groups]
        if prior.k_df is not None:
            scalars["k"] = prior.k * leaves.sd / sampled.sds[leaves]
        surfaces = likelihood.surfaces(outcome.latent(sampled.pieces["forest"].at(), offset))
        return Fitted([surfaces], scalars, sampled.forests, sampled.notes)

    with sampler.explain_waits():
        return fit_parts(table, outcome, sampler, fit)
