"""Held-out, doubly robust scores: a noisy but unbiased stand-in for each row's effect."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.folds import Split, held_out, splits
from pybartcausal.analysis.repeats import RepeatOptions, Repeats
from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import waves_of, weights_of
from pybartcausal.design import DataError
from pybartcausal.design.units import Units
from pybartcausal.fits.balance import arm_means, balancer, precisions
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import EffectFit, causal, quantity
from pybartcausal.posterior.correction import EFFECT, Target
from pybartcausal.posterior.intervals import normal_table

LEAST_PER_FOLD = 10


def held_out_scores(fit: Fit, folds: Any = 5, **options: Unpack[RepeatOptions]) -> Result:
    """Refit the model, and its propensity unless that was given, without each fold in turn.

    A row's score is its predicted effect plus its residual, under the balancing weight that `ate`
    would give it. They come from the model that did not see it. `folds` is as for `cross_validate`.
    The result has `average` and `scores`, and can stand in for the fit in `heterogeneity_test`,
    `gate`, `uplift` and `sensitivity`, which then refit nothing.
    """
    fit = causal(fit)
    model, rows = Repeats(fit, options), fit.effect_rows
    parts = splits(model, folds)
    if len(parts) * LEAST_PER_FOLD > len(rows):
        raise DataError(f"{len(rows):,} rows are too few to be ranked within {len(parts):,} folds.")
    columns = np.full((4, len(fit.data)), np.nan)
    jobs = [(split,) for split in parts]
    for split, (own, values) in zip(parts, model.run(_fold, jobs, "Cross-fitting"), strict=True):
        columns[0, split.rows] = split.number + 1
        columns[1:, split.rows[own]] = values
    names = ["fold", "effect", "propensity", "residual"]
    table = pd.DataFrame(columns.T[rows], fit.data.index[rows], names).astype({"fold": int})
    weight = weights_of(fit) * fit.used[rows] * table.notna().all(axis=1).to_numpy()
    weight[np.isnan(fit.z[rows])] = 0.0
    if (count := np.count_nonzero(weight)) < 2 * LEAST_PER_FOLD:
        raise DataError(f"Only {count} rows have an outcome, a treatment and an effect.")
    effect, propensity, residual = np.nan_to_num(columns[1:, rows])
    score = _scores(fit, effect, propensity, residual, weight)
    chance = fit.treatment.bounded(table["propensity"])
    table = table.assign(propensity=chance, score=score, weight=weight)
    table = table.assign(unit=fit.units.of_row[rows], wave=waves_of(fit))
    table = table.iloc[kept := np.flatnonzero(weight)]
    mean, influence = weighted_mean(table["score"].to_numpy(), table["weight"].to_numpy())
    guess = table["effect"].rename(f"{quantity(fit)}, held out")
    return Result(
        title=f"Held-out doubly robust scores for {fit.heading}",
        lines=(f"{len(table):,} of {len(rows):,} rows have a score, from {len(parts)} folds",),
        tables={"average": normal_intervals({"ATE": (mean, influence)}, table, 0.95)},
        captions={"average": f"{quantity(fit)}, with a 95% interval"},
        details={"scores": table, "fit": fit, "rows": kept},
        drawings={"scores": partial(charts.scatter, guess, table["score"], "Doubly robust score")},
    )


def _scores(
    fit: EffectFit, effect: NDArray, propensity: NDArray, residual: NDArray, weight: NDArray
) -> NDArray:
    """Scores whose mean under `weight` is the corrected average of `ate`, from these inputs."""
    baseline = arm_means(fit, fit.y[fit.effect_rows] - residual, effect, propensity)[0]
    weigher = balancer(fit, baseline, propensity, residual, precisions(weight, fit._arms()))
    target, scores = Target.of(np.flatnonzero(weight), weight), effect.copy()
    balancing = weigher.balance(target.rows, target, EFFECT).weights
    scores[target.rows] += balancing / target.weights * residual[target.rows]
    return scores


def _fold(model: Repeats, split: Split) -> tuple[NDArray, list[NDArray]]:
    fit = held_out(model, split)
    residual, rows = fit._innovations(fit.y - fit.predict().mean().to_numpy()), fit.effect_rows
    return rows, [fit.effects().mean().to_numpy(), fit.propensity.to_numpy(), residual[rows]]


def scored(source: Fit | Result, options: dict[str, Any]) -> Result:
    """The held-out scores of a fit, unless they are at hand."""
    if not isinstance(source, Result):
        return held_out_scores(source, **options)
    if "fit" not in source.details:
        raise TypeError("This needs a fit, or the result of held_out_scores().")
    for name in options:
        raise TypeError(f"Unexpected keyword {name!r}: these scores have been computed already.")
    return source


def weighted_mean(values: NDArray, weights: NDArray) -> tuple[float, NDArray]:
    """The mean, and each row's influence on it."""
    mean = float(weights @ values / weights.sum())
    return mean, weights * (values - mean) / weights.sum()


def normal_intervals(
    estimates: dict[Any, tuple[float, NDArray]], scores: pd.DataFrame, level: float
) -> pd.DataFrame:
    """A table from estimates with their rows' influences, which are added up within units."""
    units = Units(scores["unit"].to_numpy())
    values = pd.Series([value for value, _ in estimates.values()], list(estimates))
    errors = [units.standard_error(own) for _, own in estimates.values()]
    count = len(np.unique(units.of_row))
    # Among few groups: the sd of a t whose scale is the unbiased estimate.
    factor = np.sqrt(count / max(count - 3, 1)) if count < len(scores) else 1.0
    return normal_table(values, factor * np.array(errors), level)
