"""The estimated effects against other estimates: resampled, matched, or from other models."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.repeats import RepeatOptions, Repeats, applied
from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import waves_of, weights_of
from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError, row_values
from pybartcausal.design.columns.labels import label_of
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import EffectFit, causal, quantity

MOST_CANDIDATES = 100


def _agreement(estimate: NDArray, other: NDArray) -> dict[str, float]:
    error = pd.Series(estimate - other)
    varying = min(np.nanstd(estimate), np.nanstd(other)) > 0
    correlation = pd.Series(estimate).corr(pd.Series(other)) if varying else np.nan
    return {"rmse": (error**2).mean() ** 0.5, "bias": error.mean(), "correlation": correlation}


def bootstrap(fit: Fit, replicates: int = 50, **options: Unpack[RepeatOptions]) -> Result:
    """Refit to resampled units, and compare each refit's effects on the data with the fit's.

    The result has `stability`, a row of `replicates` for each refit, and for each row of the data
    its `estimate` with the `mean` and `sd` over refits, in `rows`.
    """
    fit = causal(fit)
    model, original, weights = Repeats(fit, options), fit.effects().mean(), weights_of(fit)
    jobs = [(number,) for number in range(whole_number("replicates", replicates, 2))]
    effects = np.array(model.run(_resampled, jobs, "Bootstrap"))
    each = pd.DataFrame([_agreement(own, original.to_numpy()) for own in effects])
    each.insert(0, "ate", np.nan_to_num(effects) @ weights / (~np.isnan(effects) @ weights))
    rows = original.to_frame("estimate").assign(mean=effects.mean(0), sd=effects.std(0, ddof=1))
    mark = "This fit", np.nan_to_num(original) @ weights / weights.sum()
    own, name = rows["estimate"].rename(quantity(fit)), fit._main_estimand.upper()
    return Result(
        title=f"Bootstrap of {fit.heading}, with {replicates} refits",
        tables={"stability": each.agg(["mean", "std"]).T.rename(columns={"std": "sd"})},
        captions={"stability": f"Each refit's {name}, and its row effects against this fit's"},
        details={"replicates": each, "rows": rows},
        drawings={
            "ate": partial(
                charts.histogram, each["ate"], f"{quantity(fit)} ({name})", "Refits", mark
            ),
            "rows": partial(charts.scatter, own, rows["mean"], "Mean over refits", True),
        },
    )


def _resampled(model: Repeats, number: int) -> NDArray:
    rng, units = model.rng(3, number), model.units
    times = units.resample(rng)
    rows = np.repeat(np.arange(len(times)), np.maximum(times, 1))
    data = model.blanked(times == 0).iloc[rows].reset_index(drop=True)
    copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
    if (persons := model.individuals).column:  # each copy of a unit is a unit of its own
        data[model.columns([persons.column])[0]] = persons.of_row[rows] + persons.count * copy
    for column in model.grouping.levels:  # and so is each copy of a group in it
        if column in data and units.column in (column, *model.grouping.around(column)):
            labels = data[column].astype(object).map(label_of, "ignore").astype(object)
            data[column] = labels.where(
                copy == 0, labels + " (" + copy.astype(str).astype(object) + ")"
            )
    try:
        fitted = model.refit(rng, data)
    except DataError as error:
        raise DataError(f"The model cannot be fitted to a resample: {error}") from error
    return applied(fitted, model.data).effects().mean().to_numpy()


def _pseudo_effects(fit: EffectFit) -> tuple[NDArray, NDArray]:
    """Each row's outcome against its match's, treated less control, and the match's position."""
    y, z, wave = fit.y[fit.effect_rows], fit.z[fit.effect_rows], waves_of(fit)
    values = pd.DataFrame(fit._effect_covariates().dummies().values.T)
    points = ((values - values.mean()) / values.std()).fillna(0).to_numpy(np.float32)
    usable = np.flatnonzero(~np.isnan(y + z) & fit.estimable)
    # Equal propensities, as in an experiment, are ordered by the covariates' sum.
    order = usable[np.lexsort((points.sum(axis=1)[usable], fit.propensity.to_numpy()[usable]))]
    match = np.full(len(y), -1)
    for number in np.unique(wave[usable]):
        ranked = order[wave[order] == number]
        for arm in (0, 1):
            mine = z[ranked] == arm
            if not mine.all():
                own, below = ranked[mine], np.cumsum(~mine)[mine]
                match[own] = _nearest(points, own, ranked[~mine], below)
    return np.where(match >= 0, (2 * z - 1) * (y - y[match]), np.nan), match


def _nearest(points: NDArray, own: NDArray, others: NDArray, below: NDArray) -> NDArray:
    """Among the `others` next in rank to each of `own`, the one with the nearest covariates."""
    reach = int(np.clip(len(others) // 40, 1, MOST_CANDIDATES // 2))
    best, least, here = np.zeros(len(own), int), np.full(len(own), np.inf), points[own]
    for offset in sorted(range(-reach, reach), key=abs):
        candidate = others[np.clip(below + offset, 0, len(others) - 1)]
        gap = points[candidate] - here
        distance = np.vecdot(gap, gap)
        best, least = np.where(distance < least, candidate, best), np.minimum(distance, least)
    return best


def matched(fit: Fit) -> Result:
    """Compare the effects with pseudo-effects: each row's outcome against its match's.

    A match is in the other arm and the same wave. Of the 5% of those nearest in propensity (at most
    100), it has the nearest standardised covariates. The result has `agreement` and `rows`.
    """
    fit = causal(fit)
    (pseudo, match), rows = _pseudo_effects(fit), fit.effects().mean().to_frame("estimate")
    partner = pd.Series(rows.index.to_flat_index()[match]).where(match >= 0).to_numpy()
    rows = rows.assign(pseudo=pseudo, match=partner)
    table = pd.DataFrame([_agreement(rows["estimate"].to_numpy(), pseudo)], ["effects"])
    own = rows["estimate"].rename(quantity(fit))
    return Result(
        title=f"Matched pseudo-effects for {fit.heading}",
        lines=(
            f"{(match >= 0).sum():,} of {len(rows):,} rows matched; mean {np.nanmean(pseudo):.4g}",
        ),
        tables={"agreement": table},
        notes=(
            "A pseudo-effect has the noise of two outcomes: even true effects get a large RMSE.",
        ),
        details={"rows": rows},
        drawings={"rows": partial(charts.scatter, own, pseudo, "Matched pseudo-effect", True)},
    )


def compare(
    fits: Mapping[str, Fit] | Sequence[Fit], truth: Any = None, *, level: float = 0.95
) -> Result:
    """One table for several causal fits to the same rows.

    A row of `estimators` has the ATE, the `rmse` and `bias` of the row effects against the first
    fit's matched pseudo-effects, and their intervals' mean `width`. With `truth`, a column's name
    or the true effect of each row, it has `pehe`, `ate_error` and `coverage` too.
    """
    if isinstance(fits, Fit) or not len(fits):
        raise TypeError("Give a list of fits, or a dictionary of them by name.")
    named = dict(fits) if isinstance(fits, Mapping) else {causal(fit).title: fit for fit in fits}
    if len(named) < len(fits):
        raise ValueError("Two fits have the same title: give a dictionary of them by name.")
    first = causal(next(iter(named.values())))
    pseudo, rows, means = _pseudo_effects(first)[0], {}, {}
    true = None if truth is None else row_values(first.data, truth, "truth")[first.effect_rows]
    for name, fit in named.items():
        effects = causal(fit).effects().to_frame(level)
        if not (
            effects.index.equals(first.propensity.index)
            and np.allclose(fit.y, first.y, equal_nan=True)
        ):
            raise DataError(
                f"{name!r} was not fitted to the same rows and outcome as the first fit."
            )
        means[name] = effects["estimate"].to_numpy()
        row = dict(causal(fit).ate().to_frame(level).iloc[0]) | _agreement(means[name], pseudo)
        row["width"] = (effects["upper"] - effects["lower"]).mean()
        if true is not None:
            errors, known = _agreement(means[name], true), ~np.isnan(means[name] + true)
            row |= {"pehe": errors["rmse"], "ate_error": errors["bias"]}
            row["coverage"] = ((effects["lower"] <= true) & (true <= effects["upper"]))[
                known
            ].mean()
        rows[name] = row
    table = pd.DataFrame(rows).T.drop(columns="correlation").rename_axis("estimator")
    errors = table.filter(["pehe", "rmse", "bias", "width"])
    spread = pd.DataFrame(means).melt(var_name="Estimator")
    spread["Estimator"] = pd.Categorical(spread["Estimator"], list(means))
    return Result(
        title=f"Estimators of the e{quantity(first)[1:]}",
        tables={"estimators": table},
        captions={"estimators": "The ATE, then scores of the row effects"},
        notes=("rmse and bias are against matched pseudo-effects, which are noisy.",),
        details={"effects": pd.DataFrame(means, first.propensity.index)},
        drawings={
            "ate": partial(charts.intervals, table, f"{quantity(first)} (ATE)", "Estimator", None),
            "errors": partial(
                charts.dots, errors, f"In units of {first.recipe.outcome.name}", "Estimator"
            ),
            "effects": partial(
                charts.scatter, spread["Estimator"], spread["value"], quantity(first)
            ),
        },
    )
