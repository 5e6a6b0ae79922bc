"""Longitudinal Bayesian causal forests."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Panel, build
from pybartcausal.design.errors import listing, suggestion
from pybartcausal.design.panel.history import ENTRY, History, by_wave
from pybartcausal.design.panel_inputs import PanelInputs, later_rows
from pybartcausal.design.row_options import RowOption, checked_values
from pybartcausal.fits.base import Call
from pybartcausal.fits.panel import LongitudinalFit, outcome_variable, with_outcome
from pybartcausal.models.chain_states import remember
from pybartcausal.models.footprint import check_footprint
from pybartcausal.models.lbcf.outcome_model import OutcomeModel
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.priors import with_trees
from pybartcausal.models.reading import option_columns, own_frame, unused_name
from pybartcausal.posterior.convergence import Chains
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions, whole_number


def lbcf(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    history: int | None = None,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    plausible_values: Sequence[str] | None = None,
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
        history: How many earlier waves each wave's forests see. By default, all.
        propensity: Each row's chance of treatment. By default it is estimated for each wave.
        survey_weights: Weights for the averages. They may differ from wave to wave.
        precision_weights: A unit with weight w has its noise covariance divided by w.
        plausible_values: Columns that stand in turn for the outcome. Each gets `chains` chains,
            one by default, and the draws are pooled.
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
    weighting = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    frame, per_row = own_frame(data, {"propensity": propensity, **weighting})
    panel = Panel.of(frame, id, time)
    if len(panel.times) < 2:
        raise DataError(f"Column {time!r} has only one wave. For a cross-section, use bcf.")
    columns = _plausible_columns(frame, plausible_values)
    if outcome_variable(formula) not in columns:
        frame = with_outcome(frame, formula, columns[0])
    named = [*option_columns(per_row), *filter(None, columns)]
    design = build(formula, frame, causal=True, exclude=named, panel=panel)
    if survey_weights is not None:
        checked_values(frame, per_row["survey_weights"], "survey_weights", later_rows(panel))

    recipe = design.recipe
    taken = [
        column.name for column in (*recipe.columns, recipe.outcome, recipe.treatment) if column
    ]
    score = RowOption("propensity", unused_name("propensity", taken), per_row["propensity"])
    reader = PanelInputs(recipe, History.of(design.covariates, panel), score)
    look_back = len(panel.times) if history is None else whole_number("history", history, 0)
    weights = _unit_weights(frame, panel, per_row["precision_weights"])
    units, waves, inputs = len(panel.units), len(panel.times), len(recipe.columns) + 3
    # Each wave's forests hold a byte, against a number's thirty, for all that they look back on.
    cells = units * waves * inputs * (2 + min(look_back, waves // 2) // 15)
    count = chosen.baseline.trees + (waves - 1) * (chosen.growth.trees + chosen.effect.trees)
    values = waves * (3 * inputs + waves + 256)  # the last for one block of every wave's fit
    check_footprint(sampler, cells, units, count, values, len(columns))
    with sampler.explain_waits():
        versions = [
            OutcomeModel(
                reader, frame, panel, column, look_back, chosen, weights, sampler.inner(number)
            )
            for number, column in enumerate(columns)
        ]
        draws = sampler.run([version.model for version in versions], "Longitudinal BCF")
    sampled = [v.assembly.collect(v.model, own) for v, own in zip(versions, draws, strict=True)]

    notes = [*versions[0].waves.notes(), *dict.fromkeys(n for own in sampled for n in own.notes)]
    if recipe.outcome.levels:
        notes.append("The outcome is two-valued, and its probability is modelled on its own scale.")
    members, covariances = zip(*map(OutcomeModel.finish, versions, sampled), strict=True)
    covariance = np.concatenate(covariances)
    settings: dict[str, Any] = {
        "id": id,
        "time": time,
        "history": history,
        "trees": trees,
        "prior": prior,
    }
    settings |= {"preset": preset, "plausible_values": columns if columns[0] else None}
    fit = LongitudinalFit(
        title="Longitudinal Bayesian causal forest",
        call=Call.of("lbcf", formula, per_row | settings | sampler.options, {"prior": standard}),
        recipe=recipe,
        data=frame,
        used=~np.isnan(design.outcome),
        chains=Chains(sampler.chains * len(columns), sampler.draws, len(columns)),
        scalars=_noise_sds(covariance, reader.history, chosen.covariance),
        forests={},
        notes=tuple(notes),
        reader=reader,
        members=members,
        covariance=covariance,
        variables=_variables(reader),
        imputed=pd.concat(map(OutcomeModel.imputed, versions, draws), axis=1).mean(axis=1),
    )
    fit.warn_of_poor_overlap()
    return remember(fit, sampler)


def _plausible_columns(frame: pd.DataFrame, names: Sequence[str] | None) -> tuple[str | None, ...]:
    if names is None:
        return (None,)
    if isinstance(names, str) or not len(names):
        raise ValueError("plausible_values must be a list of column names.")
    for name in names:
        if name not in frame:
            near = suggestion(str(name), map(str, frame.columns))
            raise DataError(f"plausible_values names {name!r}, which is not a column.{near}")
        if (frame[name].isna() != frame[next(iter(names))].isna()).any():
            raise DataError(f"Column {name!r} is not missing in the same rows as the first value.")
    return tuple(names)


def _unit_weights(frame: pd.DataFrame, panel: Panel, column: str | None) -> NDArray | None:
    if column is None:
        return None
    wide = by_wave(checked_values(frame, column, "precision_weights"), panel)
    weights = np.nanmin(wide, axis=0)
    if (bad := (weights < np.nanmax(wide, axis=0)) | (weights == 0)).any():
        raise DataError(
            f"precision_weights ({column!r}) must be positive and the same in a unit's rows, "
            f"and is not for {panel.id} {listing(panel.units[bad].tolist())}."
        )
    return weights


def _noise_sds(covariance: NDArray, history: History, free: bool) -> dict[str, NDArray]:
    sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)).T
    if not free:
        return {"sigma": sds[0]}
    return {history.name("sigma", wave): draws for wave, draws in enumerate(sds)}


def _variables(reader: PanelInputs) -> dict[str, str]:
    """The variable behind each column of the wide table."""
    recipe, history = reader.recipe, reader.history
    names = [column.name for column in recipe.columns]
    names += [recipe.outcome.name, reader.treatment, reader.propensity.name, history.time]
    waves = [ENTRY, *range(len(history.times))]
    doses = {reader.dose(wave): reader.treatment for wave in waves}
    return {history.name(name, wave): name for name in names for wave in waves} | doses
