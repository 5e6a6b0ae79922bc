"""Difference in differences, with forests for the trend and for the effect."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.arguments import check_choice
from pybartcausal.design.units import Units
from pybartcausal.fits.did import DidFit, trend_steps
from pybartcausal.models.chain_states import remember
from pybartcausal.models.did.reading import DidReading
from pybartcausal.models.did.terms import DidPrior, Regression, regress
from pybartcausal.models.footprint import check_footprint
from pybartcausal.models.priors import with_trees
from pybartcausal.models.propensity import estimate_propensity
from pybartcausal.parallel_trends.comparison import Comparison
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions


def did(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    control: Any = None,
    group: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    family: str = "auto",
    trees: tuple[int, int] | None = None,
    prior: DidPrior | None = None,
    preset: str = "default",
    checkpoint: Checkpoint = None,
    **options: Unpack[SamplerOptions],
) -> DidFit:
    """Estimate the effect of a treatment that units adopt at different times, and then keep.

    Without it, units with the same covariates would have had parallel trends. Their levels are
    free, and may drive adoption. Each covariate counts at its first value in the unit.

    Args:
        formula: `"y ~ x1 + x2 | z"`, where z is 1 from adoption on, with `| m1 + m2` after it if
            only those may change the effect. `"y ~ 1 | z"` has no covariates.
        data: A long data frame, in any row order.
        id: The column of units.
        time: The column of waves.
        control: The value of the treatment that marks untreated rows, if it is not plain.
        group: Clusters of units whose errors go together, such as the states of counties.
        survey_weights: Weights for the averages. They may differ from wave to wave.
        precision_weights: A row with weight w has its noise variance divided by w.
        family: `"auto"` or `"normal"`: any outcome is modelled in its own units.
        trees: The number of trees in the forests of the trend and of the effect.
        prior: A prior, in place of the default.
        preset: Only `"default"`.
        checkpoint: A folder in which the chains save their state. The same call resumes from it.
        **options: `chains`, `burn`, `draws`, `thin`, `seed`, `n_jobs` and `progress`.

    The per-row options take a column's name or an array.
    """
    check_choice("preset", preset, ("default",))
    sampler = Sampler.of(options, checkpoint, burn=500)
    chosen = with_trees(prior or DidPrior(), trees, "trend", "effect")
    per_row = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    reading = DidReading(formula, data, id, time, family, control, group=group, **per_row)
    adoption, outcomes, sampled = reading.adoption, reading.outcomes, reading.grouping.sampled
    cells, inputs = outcomes.y.size, len(reading.recipe.columns) + 4
    count = chosen.trend.trees + chosen.effect.trees
    check_footprint(sampler, cells * inputs, cells, count, 6 * inputs + len(adoption.cohort))
    settings = {"id": id, "time": time, "trees": trees, "prior": prior, "preset": preset}
    fields = reading.fields("did", sampler, {"prior": DidPrior()}, **settings)
    with sampler.explain_waits():
        score = _score(reading, chosen, sampler.inner(0))
        trend = _trend(reading, score, chosen, sampler.inner(1))
        steps = trend_steps(trend.surface, adoption, score, fields["chains"])
        clusters = sampled[0] if sampled else Units(adoption.panel.unit)
        comparison = Comparison(adoption, outcomes, clusters, steps, score)
        effect = _effect(reading, comparison, chosen, sampler.inner(2))
    fit = DidFit(
        title="Difference in differences",
        scalars={"sigma (step)": trend.sigma},
        forests={"trend": trend.forest, "effect": effect.forest},
        notes=tuple(dict.fromkeys(trend.notes + effect.notes)),
        times=adoption.panel.times,
        surfaces={"effect": effect.surface, "trend": trend.surface},
        score=score,
        **fields,
    )
    return remember(fit, sampler)


def _score(reading: DidReading, prior: DidPrior, sampler: Sampler) -> NDArray:
    """Each unit's chance of being on the early side of the most even cut among the cohorts."""
    table, cohort = reading.adoption.covariates, reading.adoption.cohort
    counted = reading.outcomes.known.any(axis=0)
    cuts = np.unique(cohort[counted])[:-1]
    if not (len(cuts) and reading.recipe.confounders):
        return np.zeros(table.rows)
    cut = cuts[np.argmin([abs(np.mean(cohort[counted] <= own) - 0.5) for own in cuts])]
    early = np.where(counted, cohort <= cut, np.nan)
    names = reading.recipe.confounders
    return estimate_propensity(table, names, early, sampler, prior.propensity).mean(table)


def _trend(reading: DidReading, score: NDArray, prior: DidPrior, sampler: Sampler) -> Regression:
    """The untreated steps, less each wave's mean: the comparison leaves those means free."""
    adoption, outcomes = reading.adoption, reading.outcomes
    known = outcomes.known[1:] & outcomes.known[:-1]
    weights = known / (1 / outcomes.weights[1:] + 1 / outcomes.weights[:-1])
    steps = np.where(known, np.diff(outcomes.y, axis=0), 0.0)
    steps -= (np.sum(weights * steps, axis=1) / weights.sum(axis=1).clip(1e-300))[:, None]
    wave, *_, chance = adoption.names
    names = [*reading.recipe.confounders, wave, chance]
    table = adoption.trend_inputs(score).select([*names, *adoption.squares.names])
    given = steps[known], weights[known], prior.trend, prior.cuts
    return regress(table.take(known.ravel()), names, *given, sampler, "Trend")


def _effect(
    reading: DidReading, comparison: Comparison, prior: DidPrior, sampler: Sampler
) -> Regression:
    """The treated outcomes, less what they would have been. None of them informs the trend."""
    adoption = reading.adoption
    rows = reading.outcomes.estimable[adoption.cells]
    cells = tuple(own[rows] for own in adoption.cells)
    table = adoption.effect_inputs().select([*reading.recipe.moderators, *adoption.names[:3]])
    gaps, weights = comparison.gaps()[cells], 1 / comparison.imputation.variances()[cells]
    given = table.take(rows), table.names, gaps, weights, prior.effect, prior.cuts
    return regress(*given, sampler, "Effect", cells[1])
