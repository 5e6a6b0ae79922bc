"""The causal forest as terms of the sampler."""

from dataclasses import dataclass, field, replace
from typing import Literal

from pybartcausal.design import Recipe, Table
from pybartcausal.engine.binning import Cuts
from pybartcausal.families.noise_prior import ADAPTIVE_NOISE, NoisePrior
from pybartcausal.models.assembly import WIDE, Assembly, sparse_slopes, split_shares
from pybartcausal.models.bcf.propensity_slopes import add_propensity_slopes
from pybartcausal.models.priors import BartPrior, ForestPrior, check_preset
from pybartcausal.models.propensity import DEFAULT_PROPENSITY
from pybartcausal.sampling.model import LoadingCoefficient, Scale, Sparsity
from pybartcausal.treatments import Treatment

HALF_NORMAL_MEDIAN = 0.674
ARM_FACTOR = 0.3
"""The prior scale of a_z in a_z · g_z(x), where g_z is all that is arm z's own. One draw near zero
switches off its forest and its slopes together, which their separate scales seldom do."""
ARM_SLOPES = 0.03
"""The prior scale of an arm's own slopes. At the baseline's, they fit noise as heterogeneity.
Half the share of rows without overlap is added to it."""
PROPORTION = 0.05
"""The prior scale of the share of the baseline that treatment adds. The share of rows without
overlap is added to it: there, nothing shows that one arm has the other's slopes."""
PART_EFFECT = 0.1
"""The prior scale of the constant effect on the amounts of an outcome with zeros, which may also be
exactly nothing. It rests on few rows, and its error would multiply the whole mean."""
MOST_WITHOUT_OVERLAP = 0.05
"""Past this share that effect is not shrunk, since the baseline could then stand in for it."""


@dataclass(frozen=True, kw_only=True)
class BcfPrior:
    """The prior of `bcf`. Start from `BcfPrior.of(preset)` and change it by `dataclasses.replace`.

    Attributes:
        baseline: The forest that both arms share.
        effect: With `"arms"`, each arm's own forest; with `"scaled"`, the effect's forest.
        structure: `"arms"` makes the effect a constant plus the difference of two arm forests.
            `"scaled"` is Hahn, Murray and Carvalho's a·g(x) + b_z·h(x).
        propensity_in: The forests that may split on the propensity. With `"arms"` it also has a
            slope of its own in the baseline.
        two_propensity_slopes: Whether the part of the propensity that is linear in the covariates
            has one slope, and the rest another.
        noise_by_arm: Whether each arm has its own noise variance.
        widen_without_overlap: Whether the arms' slopes may differ more, the more rows lack overlap.
        baseline_first: Whether the arms' forests wait out the first sixth of the burn-in. It leaves
            the posterior as it is, but keeps them from each taking on the baseline's work.
        multilevel: Whether groups have effects of their own, and intercepts that may go with their
            share treated; and whether the propensity of groups treated whole is fitted to those.
        propensity: The prior of the probit BART that estimates the propensity if it is not given.
    """

    baseline: ForestPrior = ForestPrior(trees=70, learn_scale=True, sparse=True, linear=True)
    effect: ForestPrior = ForestPrior(trees=40, sd=1.0, learn_scale=True, sparse=True, linear=True)
    structure: Literal["arms", "scaled"] = "arms"
    propensity_in: Literal["baseline", "effect", "both", "none"] = "none"
    two_propensity_slopes: bool = True
    noise: NoisePrior = ADAPTIVE_NOISE
    noise_by_arm: bool = True
    widen_without_overlap: bool = True
    multilevel: bool = True
    baseline_first: bool = True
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
            propensity_in="baseline",
            two_propensity_slopes=False,
            noise=NoisePrior(),
            noise_by_arm=False,
            multilevel=False,
            propensity=BartPrior.of("paper"),
            cuts=Cuts("values"),
        )


def assemble(
    table: Table, prior: BcfPrior, recipe: Recipe, treatment: Treatment, score: str, amounts: bool
) -> Assembly:
    """The terms of a causal forest. `score` names the propensity.

    `amounts` says that they model the outcomes above zero, beside a model of the zeros.
    """
    confounders = [*recipe.confounders, *[score] * (prior.propensity_in in ("baseline", "both"))]
    moderators = [*recipe.moderators, *[score] * (prior.propensity_in in ("effect", "both"))]
    assembly = Assembly(table, confounders + moderators, prior.cuts)
    if prior.structure == "arms":
        _arm_terms(assembly, prior, confounders, moderators, treatment, score, amounts)
    else:
        _scaled_terms(assembly, prior, confounders, moderators, treatment)
    return assembly


def _arm_terms(
    assembly: Assembly,
    prior: BcfPrior,
    confounders: list[str],
    moderators: list[str],
    treatment: Treatment,
    score: str,
    amounts: bool,
) -> None:
    """A shared forest, one forest per arm and a constant effect, which treat both arms alike."""
    shared, own, z = prior.baseline, prior.effect, assembly.table[treatment.name]
    contrast = treatment.centred_loading(z)
    poor = (
        treatment.poor_overlap(assembly.table[score], z.mean()).mean() * prior.widen_without_overlap
    )
    free = set(confounders) <= set(moderators)  # else the effect must not follow the baseline
    links = (LoadingCoefficient(contrast, Scale(PROPORTION + poor, "half-cauchy")),) * free
    term = assembly.term("baseline", links=links)
    term.forest(split_shares(confounders, shared), shared.trees, shared, shared.leaf_scale())
    if shared.linear:
        term.linear(confounders, sparse_slopes())
    lines = confounders if shared.linear and prior.two_propensity_slopes else []
    level = assembly.term("level").intercept(Scale(WIDE))
    add_propensity_slopes(level, score, treatment.name, lines)
    shrunk = amounts and poor < MOST_WITHOUT_OVERLAP
    constant = Scale(PART_EFFECT, "half-cauchy", spike=True) if shrunk else Scale(WIDE)
    assembly.term("constant", loading=contrast).intercept(constant)
    factor_prior = Scale(ARM_FACTOR, "half-cauchy")
    for arm, name in enumerate(treatment.arms):
        loading = treatment.loading(arm)
        factor = LoadingCoefficient(loading, factor_prior, ARM_FACTOR)
        term = assembly.term(
            name, z == arm, loading=0 * loading, links=(factor,), delayed=prior.baseline_first
        )
        term.forest(split_shares(moderators, own), own.trees, own, own.leaf_scale(), Sparsity())
        if own.linear:
            term.linear(moderators, sparse_slopes(ARM_SLOPES + poor / 2))


def _scaled_terms(
    assembly: Assembly,
    prior: BcfPrior,
    confounders: list[str],
    moderators: list[str],
    treatment: Treatment,
) -> None:
    """a·g(x) + b_z·h(x), where a ~ N(0, 1) and each b ~ N(0, ½) if the scales are learnt."""
    control, treated = map(treatment.loading, range(2))
    both, half = control + treated, Scale(0.5**0.5)
    a, b = (
        (LoadingCoefficient(both, Scale(1.0), 1.0),),
        (LoadingCoefficient(control, half, -0.5), LoadingCoefficient(treated, half, 0.5)),
    )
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
