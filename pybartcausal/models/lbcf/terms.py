"""The longitudinal causal forest as terms of the sampler."""

from dataclasses import dataclass, field, replace

import numpy as np

from pybartcausal.design import Table
from pybartcausal.engine.binning import Cuts
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import ADAPTIVE_NOISE, NoisePrior, residual_sd
from pybartcausal.models.assembly import (
    WIDE,
    Assembly,
    TermBuilder,
    sparse_slopes,
    split_shares,
)
from pybartcausal.models.lbcf.waves import Seen, Waves
from pybartcausal.models.priors import BartPrior, ForestPrior, check_preset
from pybartcausal.models.propensity import DEFAULT_PROPENSITY
from pybartcausal.sampling.model import LoadingCoefficient, Scale, Sparsity

FADING_LAGS = 3
"""k waves on, an effect τ has become (1 + φ₁ + … + φ_k) · τ. The φ after these many are zero."""
PROPENSITY_SLOPE = 0.5
"""The prior sd of growth's slope on the standardised propensity. Leaving that one slope all but
unshrunk keeps the shrinkage of everything else from passing for an effect."""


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
    growth: ForestPrior = ForestPrior(trees=40, sd=0.7, learn_scale=True, sparse=True, linear=True)
    effect: ForestPrior = ForestPrior(trees=20, sd=0.5, learn_scale=True, sparse=True, linear=True)
    covariance: bool = True
    intercepts: bool = True
    links: bool = True
    recency: float = 2.0
    propensity: BartPrior = DEFAULT_PROPENSITY
    noise: NoisePrior = replace(ADAPTIVE_NOISE, scale=0.1)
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
            noise=NoisePrior(scale=0.1),
            propensity=BartPrior(k=3.0, centred=False),
            cuts=Cuts("quantile"),
        )


class _ForestKind:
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
    """The prior of one number per wave: they scatter about a learnt mean, by a learnt amount.

    That amount is `sd` / |N(0, 1)|: it may be huge, but is seldom under half of `sd`. Were it to
    reach zero, the waves would hold each other still and their mean would hardly mix.
    """
    return Scale(sd, "inverse-gamma", shape=0.5, rate=sd**2 / 2, mean_sd=mean_sd)


class _Terms:
    """Adds the baseline, and each later wave's growth and effect, which last from there on."""

    def __init__(self, waves: Waves, table: Table, prior: LbcfPrior, outcome: Outcome) -> None:
        self.waves, self.prior, reader, recipe = waves, prior, waves.reader, waves.reader.recipe
        self.later = [wave for wave in range(1, waves.count) if waves.active[wave].any()]
        self.onward = np.repeat(np.triu(np.ones((waves.count,) * 2))[:, None], 2, axis=1)
        """`onward[w]` is the loading of a term that starts at wave w."""
        self.outcome = outcome
        named = recipe.moderators != recipe.confounders
        self.first = waves.baseline_inputs()
        self.seen = {wave: waves.inputs(wave, recipe.confounders) for wave in self.later}
        self.scores = {w: Seen(reader.score(w), reader.propensity.name, 0) for w in self.later}
        self.moderators = {w: waves.inputs(w, recipe.moderators, not named) for w in self.later}
        groups = [self.first, *self.seen.values(), *self.moderators.values(), self.scores.values()]
        self.assembly = Assembly(
            table, (each.name for group in groups for each in group), prior.cuts
        )

        error = self._standard_error(table)
        self.growth = _ForestKind(prior.growth, prior, Scale(WIDE), waves)
        self.effect = _ForestKind(prior.effect, prior, _shared(error / 2, WIDE), waves)
        self.lasting, self.standing_in = _shared(0.1, 1.0), Scale(0.1, "half-cauchy")
        self.fading = [_shared(0.1, 1.0 / lag) for lag in range(1, FADING_LAGS + 1)]
        self.remembered = [_shared(0.1, 1.0 / lag) for lag in range(1, FADING_LAGS + 1)]
        self.carried = [_shared(error / 4, 1.0 / lag) for lag in range(1, FADING_LAGS + 1)]

    def _standard_error(self, table: Table) -> float:
        """Roughly that of one wave's average effect, in sds of the outcome."""
        wave = int(np.argmax(self.waves.estimable))
        y = self.outcome.tamed(self.waves.y)
        y = y / np.nanstd(y)
        units = self.waves.active[wave] & ~np.isnan(y[wave])
        names = [each.name for each in self.seen[wave] if each.lag <= 1]
        sd = residual_sd(y[wave, units], table.select(names).take(units), names, None)
        return 2 * sd / np.sqrt(units.sum())

    def _covariates(self, inputs: list[Seen], lags: int) -> list[Seen]:
        # Earlier outcomes stay out of the linear terms: a straight-line link to an earlier
        # residual belongs to the noise covariance, and the data cannot tell the two apart.
        own = (self.waves.outcome, self.waves.reader.treatment)
        return [each for each in inputs if each.lag <= lags and each.variable not in own]

    def add_baseline(self) -> None:
        spreading = _shared(0.03, 0.5)
        links = tuple(
            LoadingCoefficient(self.onward[w], spreading) for w in self.later if self.prior.links
        )
        term = self.assembly.term("baseline", loading=self.onward[0], links=links)
        kind = _ForestKind(self.prior.baseline, self.prior, Scale(WIDE), self.waves)
        kind.add(term, self.first, self.first)

    def add_growth(self, wave: int) -> None:
        waves, seen, score = self.waves, self.seen[wave], self.scores[wave]
        steps = self.onward[wave + 1 : wave + 2]
        links = tuple(LoadingCoefficient(step, self.lasting) for step in steps if self.prior.links)
        basis = {"loading": self.onward[wave], "links": links}
        term = self.assembly.term(f"growth {wave}", waves.active[wave], **basis)
        self.growth.add(term, [*seen, score], self._covariates(seen, 1))
        if not self.prior.growth.linear:
            return
        term.linear([score.name], Scale(PROPENSITY_SLOPE))
        for each in seen:
            if each.variable == waves.reader.treatment:
                near = each.lag <= FADING_LAGS
                term.linear([each.name], self.carried[each.lag - 1] if near else self.growth.slopes)
            elif each.variable == waves.outcome and each.lag <= FADING_LAGS:
                self._add_earlier_outcome(term, each)
        # Where a covariate is missing at one wave, what it would have explained still confounds
        # the step. Its value at the other wave stands in.
        for each in self._covariates(seen, 1):
            if each.lag == 1:
                now = waves.history.name(each.variable, wave)
                term.linear([now], self.standing_in, unless=each.name)
                term.linear([each.name], self.standing_in, unless=now)

    def _add_earlier_outcome(self, term: TermBuilder, seen: Seen) -> None:
        """Under a link the noise is independent, so slopes on earlier outcomes stand in."""
        if self.outcome.family.link != "identity":
            y = self.waves.y
            shift = (y == 0).any() * float(np.quantile(y[y > 0], 0.1))
            term.linear([seen.name], self.remembered[seen.lag - 1], log_shift=shift)

    def add_effect(self, wave: int) -> None:
        waves, if_treated = self.waves, self.onward * [[0], [1]]
        links = tuple(
            LoadingCoefficient(if_treated[step], scale)
            for step, scale in zip(range(wave + 1, waves.count), self.fading, strict=False)
            if self.prior.links and not waves.repeats(step, wave)
        )
        rows = waves.active[wave] & (waves.treatment[wave] != 0)
        basis = {"loading": if_treated[wave], "wave": wave, "links": links}
        term = self.assembly.term(f"effect {wave}", rows, **basis)
        self.effect.add(term, self.moderators[wave], self._covariates(self.moderators[wave], 0))


def assemble(waves: Waves, table: Table, prior: LbcfPrior, outcome: Outcome) -> Assembly:
    """The terms of a longitudinal causal forest."""
    terms = _Terms(waves, table, prior, outcome)
    terms.add_baseline()
    for wave in terms.later:
        terms.add_growth(wave)
        if waves.estimable[wave]:
            terms.add_effect(wave)
    return terms.assembly
