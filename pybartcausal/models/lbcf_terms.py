"""The longitudinal causal forest as terms of the sampler, and those terms as quantities."""

from dataclasses import dataclass, field

import numpy as np

from pybartcausal.design import Table
from pybartcausal.engine.binning import Cuts
from pybartcausal.models.assembly import (
    WIDE,
    Assembly,
    Piece,
    TermBuilder,
    sparse_slopes,
    split_shares,
)
from pybartcausal.models.priors import BartPrior, ForestPrior, NoisePrior, check_preset
from pybartcausal.models.propensity import DEFAULT_PROPENSITY
from pybartcausal.models.waves import Seen, Waves
from pybartcausal.results.surface import Surface
from pybartcausal.sampling.model import Link, Scale, Sparsity

FADING_LAGS = 3
"""For how many waves an effect's size is followed; after that it stays as it is."""


@dataclass(frozen=True, kw_only=True)
class LbcfPrior:
    """The prior of `lbcf`. Start from `LbcfPrior.of(preset)`; change it by `dataclasses.replace`.

    Attributes:
        baseline: The forest of the first wave's mean, μ.
        growth: Each later wave's forest of growth without treatment, δ.
        effect: Each later wave's forest of the effect, τ.
        covariance: Whether the noise has a free covariance across waves. If not, it is independent
            with one variance, whose prior is `noise`.
        intercepts: Whether each forest has an intercept; those of the effects share a prior.
        links: Whether growth may be proportional to the baseline, and whether earlier growth and
            effects may fade or build.
        recency: A variable from `lag` waves back gets the split weight lag^−`recency`.
        propensity: The prior of the probit BARTs that estimate the propensity if it is not given.
    """

    baseline: ForestPrior = ForestPrior(trees=70, learn_scale=True, sparse=True, linear=True)
    growth: ForestPrior = ForestPrior(trees=40, sd=0.25, learn_scale=True, sparse=True, linear=True)
    effect: ForestPrior = ForestPrior(trees=20, sd=0.15, learn_scale=True, sparse=True, linear=True)
    covariance: bool = True
    intercepts: bool = True
    links: bool = True
    recency: float = 2.0
    propensity: BartPrior = DEFAULT_PROPENSITY
    noise: NoisePrior = NoisePrior(scale=0.1)
    cuts: Cuts = field(default_factory=Cuts)

    @classmethod
    def of(cls, preset: str) -> "LbcfPrior":
        """The prior of a preset. `"paper"` is the model as published."""
        check_preset(preset)
        if preset == "default":
            return cls()
        return cls(
            baseline=ForestPrior(trees=100),
            growth=ForestPrior(trees=70),
            effect=ForestPrior(trees=30, sd=0.5, base=0.25, power=3.0),
            covariance=False,
            intercepts=False,
            links=False,
            recency=0.0,
            propensity=BartPrior(k=3.0, centred=False),
            cuts=Cuts("quantile"),
        )


class _Family:
    """The forests of one kind, which share their scales and their split weights across waves."""

    def __init__(
        self, forest: ForestPrior, prior: LbcfPrior, intercept: Scale, waves: Waves
    ) -> None:
        self.forest, self.prior, self.intercept, self.waves = forest, prior, intercept, waves
        self.leaves, self.slopes, self.pool = forest.leaf_scale(), sparse_slopes(), Sparsity()
        self.keys: dict[tuple[str, int], int] = {}
        reader = waves.reader
        variables = [column.name for column in reader.recipe.columns]
        others = [waves.outcome, reader.treatment, reader.propensity.name, waves.history.time]
        self.weights = split_shares(variables + others, forest)

    def add(self, term: TermBuilder, inputs: list[Seen], linear: list[Seen]) -> TermBuilder:
        shares = {
            seen.name: self.weights[seen.variable] * max(seen.lag, 1) ** -self.prior.recency
            for seen in inputs
        }
        keys = {s.name: self.keys.setdefault((s.variable, s.lag), len(self.keys)) for s in inputs}
        term.forest(shares, self.forest.trees, self.forest, self.leaves, self.pool, keys)
        if self.prior.intercepts:
            term.intercept(self.intercept)
        if self.forest.linear:
            term.linear([seen.name for seen in linear], self.slopes)
        return term


def _shared(sd: float, mean_sd: float) -> Scale:
    """The prior of one number per wave: they scatter, by a learnt amount, about a learnt mean."""
    return Scale(sd, "half-cauchy", mean_sd=mean_sd)


def assemble(waves: Waves, table: Table, prior: LbcfPrior) -> Assembly:
    """The baseline, and for each later wave its growth and effect, which persist from there on."""
    reader, recipe, count = waves.reader, waves.reader.recipe, waves.count
    later = [wave for wave in range(1, count) if waves.active[wave].any()]
    onward = np.repeat(np.triu(np.ones((count, count)))[:, None], 2, axis=1)  # [w][arm, t]: t ≥ w
    if_treated = onward * [[0], [1]]
    first = waves.baseline_inputs()
    seen = {wave: waves.inputs(wave, recipe.confounders) for wave in later}
    scores = {wave: Seen(reader.score(wave), reader.propensity.name, 0) for wave in later}
    named = recipe.moderators != recipe.confounders
    moderators = {wave: waves.inputs(wave, recipe.moderators, past=not named) for wave in later}
    everything = [first, *seen.values(), *moderators.values(), scores.values()]
    assembly = Assembly(table, (each.name for group in everything for each in group), prior.cuts)

    def covariates(inputs: list[Seen], lags: int) -> list[Seen]:
        # Earlier outcomes stay out of the linear terms: a straight-line link to an earlier
        # residual belongs to the noise covariance, and the data cannot tell the two apart.
        own = (waves.outcome, reader.treatment)
        return [each for each in inputs if each.lag <= lags and each.variable not in own]

    spreading, lasting = _shared(0.1, 0.5), _shared(0.2, 1.0)
    links = [Link(onward[wave], spreading) for wave in later if prior.links]
    term = assembly.term("baseline", loading=onward[0], links=tuple(links))
    _Family(prior.baseline, prior, Scale(WIDE), waves).add(term, first, first)

    growth = _Family(prior.growth, prior, Scale(WIDE), waves)
    effect = _Family(prior.effect, prior, _shared(0.1, WIDE), waves)
    fading = [_shared(0.2, 1.0 / lag) for lag in range(1, FADING_LAGS + 1)]
    carried = [_shared(0.1, 1.0 / lag) for lag in range(1, FADING_LAGS + 1)]
    for wave in later:
        links = [Link(onward[wave + 1], lasting)] if prior.links and wave + 1 < count else []
        term = assembly.term(
            f"growth {wave}", waves.active[wave], loading=onward[wave], links=tuple(links)
        )
        growth.add(term, [*seen[wave], scores[wave]], covariates(seen[wave], 1))
        for each in seen[wave]:
            if prior.growth.linear and each.variable == reader.treatment:
                near = each.lag <= FADING_LAGS
                term.linear([each.name], carried[each.lag - 1] if near else growth.slopes)
        if not waves.estimable[wave]:
            continue
        links = [
            Link(if_treated[step], scale)
            for step, scale in zip(range(wave + 1, count), fading, strict=False)
            if prior.links and not waves.repeats(step, wave)
        ]
        rows = waves.active[wave] & (waves.treatment[wave] != 0)
        term = assembly.term(
            f"effect {wave}", rows, loading=if_treated[wave], wave=wave, links=tuple(links)
        )
        effect.add(term, moderators[wave], covariates(moderators[wave], 0))
    return assembly


def quantities(
    waves: Waves, pieces: dict[str, Piece], centre: float, spread: float
) -> dict[str, tuple[Surface | None, ...]]:
    """Each of the fit's quantities at each wave, in the outcome's units."""
    reader = waves.reader
    levels, effects = [], []
    for now in range(waves.count):
        steps = [pieces["baseline"].at(0, now)]
        for wave in range(1, now + 1):
            if piece := pieces.get(f"growth {wave}"):
                step = piece.at(0, now)
                late = waves.history.late_entry
                steps.append(step.times(reader.following(wave)) if late else step)
            if piece := pieces.get(f"effect {wave}"):
                steps.append(piece.at(1, now).times(reader.dose(wave)))
        level = Surface(tuple(addend for step in steps for addend in step.addends))
        levels.append(level.scaled(spread) + Surface.of([None], centre))
        piece = pieces.get(f"effect {now}")
        effects.append(piece.at(1, now).scaled(spread) if piece else None)

    controls: list[Surface | None] = [None]
    treated: list[Surface | None] = [None]
    growth: list[Surface | None] = [None]
    for now in range(1, waves.count):
        effect, control = effects[now], levels[now]
        if effect is not None:
            control -= effect.times(reader.dose(now))
        controls.append(control if waves.has_control[now] else None)
        treated.append(control + (effect or Surface()) if waves.has_treated[now] else None)
        growth.append(control - levels[now - 1] if waves.has_control[now] else None)
    return {
        "outcome": tuple(levels),
        "baseline": tuple(levels if waves.history.late_entry else levels[:1] * waves.count),
        "effect": tuple(effects),
        "growth": tuple(growth),
        "control": tuple(controls),
        "treated": tuple(treated),
    }
