"""One BART regression: the whole of `bart`, and a building block of the learners."""

from collections.abc import Mapping, Sequence

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import WIDE, Assembly, sparse_slopes, split_shares
from pybartcausal.models.group_terms import GroupTerms, Level, total_in
from pybartcausal.models.likelihood import Fitted, Likelihood, fit_parts
from pybartcausal.models.plausible import sample
from pybartcausal.models.priors import BartPrior
from pybartcausal.sampling.model import Scale
from pybartcausal.sampling.run.sampler import Sampler
from pybartcausal.treatments import Treatment


def regress(
    table: Table,
    names: Sequence[str],
    outcome: Outcome,
    trees: int,
    prior: BartPrior,
    sampler: Sampler,
    label: str,
    treatment: Treatment | None = None,
    offset: str | None = None,
    levels: Sequence[Level] = (),
    lines: Mapping[str, str] | None = None,
    versions: Sequence[str] = (),
) -> Fitted:
    """Sample a sum of trees on the inputs `names`. The slope of a `treatment` is not shrunk.

    `lines` gives, for some inputs, the column that takes their place in the linear terms.
    `versions` are the inputs that hold any plausible values.
    """
    given = treatment.name if treatment else None

    def fit(table: Table, outcome: Outcome, sampler: Sampler) -> Fitted:
        outcome = outcome.scaled(by_range=True, centred=prior.centred)
        leaves = prior.leaf_scale(trees, outcome.family.half_range)
        assembly = Assembly(table, names, prior.cuts)
        term = assembly.term("forest").forest(split_shares(names, prior), trees, prior, leaves)
        if prior.linear:
            linear = [(lines or {}).get(name, name) for name in names if name != given]
            term.linear(linear, sparse_slopes())
            term.linear([given] if given else [], Scale(WIDE))
        contrast, fields = None, {}
        if treatment and any(level.has_effects for level in levels):
            z = table[treatment.name]
            contrast, fields = treatment.centred_loading(z), {"treatment": z[None]}
        groups = GroupTerms(assembly, outcome, levels, contrast, prior.group_scale, term)
        likelihood = Likelihood(assembly, outcome, prior.noise, names, False, **fields)
        sampled = sample(likelihood, table, versions, sampler, label)

        scalars = likelihood.scalars() | groups.finish(sampled)
        if prior.k_df is not None:
            scalars["k"] = prior.k * leaves.sd / sampled.sds[leaves]
        arms = []
        for arm in range(len(treatment.arms) if treatment else 1):
            if not arm or contrast is not None:
                own = likelihood.surfaces(outcome.latent(total_in(arm, sampled), offset))
            arms.append(own)
        return Fitted(arms, scalars, sampled.forests, sampled.notes)

    with sampler.explain_waits():
        return fit_parts(table, outcome, sampler, fit)
