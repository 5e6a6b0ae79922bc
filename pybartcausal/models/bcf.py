"""Bayesian causal forests."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import numpy as np

from pybartcausal.engine.binning import Cuts
from pybartcausal.models.assembly import WIDE, Assembly, sparse_slopes, split_shares
from pybartcausal.models.priors import BartPrior, ForestPrior, NoisePrior, check_preset, with_trees
from pybartcausal.models.propensity import DEFAULT_PROPENSITY, ensure_propensity
from pybartcausal.models.reading import Reading
from pybartcausal.models.regression import group_scale
from pybartcausal.results.causal import CausalFit, causal_surfaces
from pybartcausal.results.surface import Surface
from pybartcausal.sampling.chains import Sampler, SamplerOptions
from pybartcausal.sampling.model import Link, Scale, Sparsity

CONTROL, TREATED = np.eye(2)[:, :, None]
"""Loadings that pick out one arm."""
HALF_NORMAL_MEDIAN = 0.674


@dataclass(frozen=True, kw_only=True)
class BcfPrior:
    """The prior of `bcf`. Start from `BcfPrior.of(preset)` and change it by `dataclasses.replace`.

    Attributes:
        baseline: The forest that both arms share.
        effect: With `"arms"`, each arm's own forest; with `"scaled"`, the effect's forest.
        structure: `"arms"` makes the effect a constant plus the difference of two arm forests.
            `"scaled"` is Hahn, Murray and Carvalho's a·g(x) + b_z·h(x).
        propensity_in: The forests that may split on the propensity.
        noise_by_arm: Whether each arm has its own noise variance.
        propensity: The prior of the probit BART that estimates the propensity if it is not given.
    """

    baseline: ForestPrior = ForestPrior(trees=70, learn_scale=True, sparse=True, linear=True)
    effect: ForestPrior = ForestPrior(trees=40, sd=0.25, learn_scale=True, sparse=True, linear=True)
    structure: Literal["arms", "scaled"] = "arms"
    propensity_in: Literal["baseline", "effect", "both", "none"] = "baseline"
    noise: NoisePrior = field(default_factory=NoisePrior)
    noise_by_arm: bool = True
    propensity: BartPrior = DEFAULT_PROPENSITY
    cuts: Cuts = field(default_factory=Cuts)

    def __post_init__(self) -> None:
        if self.structure not in ("arms", "scaled"):
            raise ValueError(f"structure must be 'arms' or 'scaled', not {self.structure!r}")
        if self.propensity_in not in ("baseline", "effect", "both", "none"):
            raise ValueError(f"propensity_in cannot be {self.propensity_in!r}")

    @classmethod
    def of(cls, preset: str) -> "BcfPrior":
        """The prior of a preset. `"paper"` is the posterior that R's bcf samples."""
        check_preset(preset)
        if preset == "default":
            return cls()
        return cls(
            baseline=ForestPrior(trees=200, sd=2.0, learn_scale=True, min_leaf=5),
            effect=ForestPrior(trees=50, base=0.25, power=3.0, learn_scale=True, min_leaf=5),
            structure="scaled",
            noise_by_arm=False,
            propensity=BartPrior.of("paper"),
            cuts=Cuts("values"),
        )


def bcf(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    group: Any = None,
    offset: Any = None,
    trees: tuple[int, int] | None = None,
    prior: BcfPrior | None = None,
    preset: str = "default",
    **options: Unpack[SamplerOptions],
) -> CausalFit:
    """Estimate the effect of a two-valued treatment on each row, by a Bayesian causal forest.

    Args:
        formula: `"y ~ x1 + x2 | z"`, with `| m1 + m2` after it if only those may change the
            effect; or a matrix of covariates.
        data: A data frame; or, after a matrix, the outcome.
        z: After a matrix and the outcome, the treatment.
        propensity: The chance of treatment. By default it is estimated by probit BART.
        survey_weights: Weights for the average effects. Their scale does not matter.
        precision_weights: A row with weight w has the noise variance σ² / w.
        group: Labels of groups that each get a random intercept.
        offset: A known part of the mean (of the probit, for a two-valued outcome).
        trees: The number of trees in the baseline and effect forests, in place of the prior's.
        prior: A prior, in place of the preset's.
        preset: `"paper"` for the model of R's bcf.
        **options: `chains`, `burn`, `draws`, `thin`, `seed`, `n_jobs` and `progress`.

    The per-row options take a column's name or an array; the propensity may be one number.
    """
    sampler, standard = Sampler.of(options), BcfPrior.of(preset)
    chosen = with_trees(prior or standard, trees, "baseline", "effect")
    reading = Reading(
        formula,
        data,
        z,
        True,
        propensity=propensity,
        survey_weights=survey_weights,
        precision_weights=precision_weights,
        group=group,
        offset=offset,
    )
    score = ensure_propensity(reading, sampler, chosen.propensity)
    confounders = [
        *reading.recipe.confounders,
        *[score] * (chosen.propensity_in in ("baseline", "both")),
    ]
    moderators = [
        *reading.recipe.moderators,
        *[score] * (chosen.propensity_in in ("effect", "both")),
    ]
    table, outcome = reading.rows()
    outcome, treated = outcome.scaled(), table[reading.treatment]

    with sampler.explain_waits():
        assembly = Assembly(table, confounders + moderators, chosen.cuts)
        add_terms = _arm_terms if chosen.structure == "arms" else _scaled_terms
        add_terms(assembly, chosen, confounders, moderators, treated)
        groups = group_scale(outcome)
        if name := reading.name_of("group"):
            assembly.term("groups").groups(name, groups)
        regressors = table.select([*confounders, reading.treatment])
        by_arm = chosen.noise_by_arm and not chosen.noise.fixed
        model = outcome.model(assembly.terms(), chosen.noise, regressors, treated, by_arm)
        sampled = assembly.collect(model, *sampler.run([model], "BCF"))

    sigma = outcome.sigma(sampled.draws.precision[:, 0] * sampled.draws.arms).T
    scalars = (
        {"sigma (control)": sigma[0], "sigma (treated)": sigma[1]}
        if by_arm
        else {"sigma": sigma[0]}
    )
    scalars = {} if outcome.binary else scalars
    if group is not None:
        scalars["group sd"] = outcome.spread * sampled.sds[groups]
    if chosen.structure == "scaled":
        scalars["baseline scale"] = sampled.pieces["baseline"].loading[:, 0, 0]
        scalars["control scale"], scalars["treated scale"] = sampled.pieces["effect"].loading.T[0]
    sums = [sum((piece.at(arm) for piece in sampled.pieces.values()), Surface()) for arm in (0, 1)]
    means = [outcome.mean(outcome.latent(total, reading.name_of("offset"))) for total in sums]
    fit = CausalFit(
        title="Bayesian causal forest",
        surfaces=causal_surfaces(means[0], means[1], reading.treatment),
        scalars=scalars,
        forests=sampled.forests,
        notes=sampled.notes,
        **reading.fields("bcf", sampler, trees=trees, prior=prior, preset=preset),
    )
    fit.warn_of_poor_overlap()
    return fit


def _arm_terms(
    assembly: Assembly, prior: BcfPrior, confounders: list[str], moderators: list[str], z: Any
) -> None:
    """A shared forest, one forest per arm and a constant effect, which treat both arms alike."""
    shared, own = prior.baseline, prior.effect
    term = assembly.term("baseline").intercept(Scale(WIDE))
    term.forest(split_shares(confounders, shared), shared.trees, shared, shared.leaf_scale())
    if shared.linear:
        term.linear(confounders, sparse_slopes())
    contrast = (TREATED - CONTROL) / 2 + (0.5 - z.mean())  # centred, so as to mix with the baseline
    assembly.term("constant", loading=contrast).intercept(Scale(WIDE))
    for arm, (name, loading) in enumerate({"control": CONTROL, "treated": TREATED}.items()):
        term = assembly.term(name, z == arm, loading=loading)
        term.forest(split_shares(moderators, own), own.trees, own, own.leaf_scale(), Sparsity())
        if own.linear:
            term.linear(moderators, sparse_slopes())


def _scaled_terms(
    assembly: Assembly, prior: BcfPrior, confounders: list[str], moderators: list[str], z: Any
) -> None:
    """a·g(x) + b_z·h(x), where a ~ N(0, 1) and each b ~ N(0, ½) if the scales are learnt."""
    both, half = CONTROL + TREATED, Scale(0.5**0.5)
    a, b = (Link(both, Scale(1.0), 1.0),), (Link(CONTROL, half, -0.5), Link(TREATED, half, 0.5))
    for name, forest, inputs, links, median in (
        ("baseline", prior.baseline, confounders, a, 1.0),
        ("effect", prior.effect, moderators, b, HALF_NORMAL_MEDIAN),
    ):
        if forest.learn_scale:
            term = assembly.term(name, loading=0 * both, links=links)
            forest = replace(forest, sd=forest.sd / median, learn_scale=False)
        else:
            term = assembly.term(name, loading=sum(link.start * link.direction for link in links))
        term.forest(split_shares(inputs, forest), forest.trees, forest, forest.leaf_scale())
        if forest.linear:
            term.linear(inputs, sparse_slopes())
