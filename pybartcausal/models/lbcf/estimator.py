"""Longitudinal Bayesian causal forests."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pybartcausal.arguments import whole_number
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.models.chain_states import remember
from pybartcausal.models.family_choice import set_family
from pybartcausal.models.lbcf.outcome_model import OutcomeModel
from pybartcausal.models.lbcf.reading import PanelReading
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.priors import with_trees
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions


def lbcf(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    control: Any = None,
    history: int | None = None,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    group: Any = None,
    plausible_values: Sequence[str] | None = None,
    replicate_weights: Sequence[str] | str | None = None,
    replicate_scale: float | None = None,
    strata: Any = None,
    psu: Any = None,
    family: str = "auto",
    trees: tuple[int, int, int] | None = None,
    prior: LbcfPrior | None = None,
    preset: str = "default",
    checkpoint: Checkpoint = None,
    **options: Unpack[SamplerOptions],
) -> LongitudinalFit:
    """Estimate growth, and the effect of treatment on it, for each unit and wave of a panel.

    The row of wave t holds the outcome at t, covariates measured by t, and the treatment between
    t − 1 and t. That treatment must not affect the row's covariates; `lag(x)` uses the earlier
    value instead. A missing treatment is drawn along with the model.

    Args:
        formula: `"y ~ x1 + x2 | z"`, with `| m1 + m2` after it if only those may change the effect.
        data: A long data frame, in any row order.
        id: The column of units.
        time: The column of waves.
        control: The value of the treatment that marks the controls, if it is not plain.
        history: How many earlier waves each wave's forests see. By default, all.
        propensity: Each row's chance of treatment. By default it is estimated for each wave.
        survey_weights: Weights for the averages. They may differ from wave to wave.
        precision_weights: A row with weight w has its noise variance divided by w. They may differ
            from wave to wave.
        group: Labels of the units' groups, or a list of columns for several levels. The groups of
            the first level each get a baseline, growth and effects of their own.
        replicate_weights, replicate_scale, strata, psu: A survey's design, as for `bcf`.
        plausible_values: Columns that stand in turn for the outcome. Each gets `chains` chains,
            one by default, and the draws are pooled.
        family: `"normal"`, `"binary"`, `"count"`, or `"positive"` for a skewed outcome that may
            have zeros. `"auto"` chooses among them.
        trees: The number of trees in the baseline, growth and effect forests.
        prior: A prior, in place of the preset's.
        preset: `"paper"` for the model as published.
        checkpoint: A folder in which the chains save their state. The same call resumes from it.
        **options: `chains`, `burn`, `draws`, `thin`, `seed`, `n_jobs` and `progress`.

    The per-row options take a column's name or an array; the propensity may be one number.
    """
    sampler = Sampler.of(options, checkpoint, chains=4 if plausible_values is None else 1, thin=12)
    standard = LbcfPrior.of(preset)
    chosen = with_trees(prior or standard, trees, "baseline", "growth", "effect")
    reading = PanelReading(
        formula,
        data,
        id,
        time,
        plausible_values,
        control=control,
        propensity=propensity,
        survey_weights=survey_weights,
        precision_weights=precision_weights,
        group=group,
        replicate_weights=replicate_weights,
        replicate_scale=replicate_scale,
        strata=strata,
        psu=psu,
    )
    waves, columns = len(reading.panel.times), reading.outcome_columns
    look_back = waves if history is None else whole_number("history", history, 0)
    count = chosen.baseline.trees + (waves - 1) * (chosen.growth.trees + chosen.effect.trees)
    reading.check_footprint(sampler, count, look_back)
    set_family(reading, family, preset, chosen.noise)
    with sampler.explain_waits():
        models = [
            OutcomeModel(reading, column, look_back, chosen, sampler.inner(number))
            for number, column in enumerate(columns)
        ]
        parts = [part.model for own in models for part in own.parts.values()]
        draws = iter(sampler.run(parts, "Longitudinal BCF"))
    fitted = [own.finish([next(draws) for _ in own.parts]) for own in models]

    notes = [*models[0].waves.notes(), *dict.fromkeys(n for own in fitted for n in own.notes)]
    shared = [name for name in fitted[0].scalars if all(name in own.scalars for own in fitted)]
    settings = {"id": id, "time": time, "history": history, "trees": trees, "prior": prior}
    fit = LongitudinalFit(
        title="Longitudinal Bayesian causal forest",
        scalars={name: np.concatenate([own.scalars[name] for own in fitted]) for name in shared},
        forests={},
        notes=tuple(notes),
        members=tuple(own.member for own in fitted),
        covariance=np.concatenate([own.covariance for own in fitted]),
        imputed=pd.concat([own.imputed for own in fitted], axis=1).mean(axis=1),
        **reading.fields("lbcf", sampler, {"prior": standard}, preset=preset, **settings),
    )
    fit.warn_of_poor_overlap()
    return remember(fit, sampler)
