"""The noise around a fit: intervals for new outcomes, and checks of the residuals."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.design import DataError, as_frame, row_values
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.row_options import array_column, checked_values
from pybartcausal.explain.row_sets import TreeFit
from pybartcausal.fits.base import Fit
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import quantity, tree_fit
from pybartcausal.posterior.draws import Posterior
from pybartcausal.sampling.run.sampler import whole_number


def _noise(fit: TreeFit, frame: pd.DataFrame, weights: Any) -> tuple[NDArray, NDArray, NDArray]:
    """Draws of the noise sd (draws × kinds), each row's kind, and the factor on its sd."""
    if isinstance(fit, LongitudinalFit):
        sds = np.sqrt(np.diagonal(fit.covariance, axis1=1, axis2=2))
        kind = fit.reader.panel(frame).wave
    elif "sigma" in fit.scalars:
        sds, kind = fit.scalars["sigma"][:, None], np.zeros(len(frame), int)
    else:
        arms = np.column_stack([fit.scalars[f"sigma ({arm})"] for arm in ("control", "treated")])
        sds = np.column_stack([arms, np.full(len(arms), np.nan)])
        kind = np.nan_to_num(fit.recipe.read_treatment(frame), nan=2).astype(int)
    own = fit.call.options.get("precision_weights")
    if weights is None and own is not None and own not in frame:
        column = "" if own == array_column("precision_weights") else f"column {own!r} or "
        raise DataError(
            f"The noise of new rows rests on their weights: give {column}precision_weights=."
        )
    if (spec := own if weights is None else weights) is None:
        return sds, kind, np.ones(len(frame))
    values = row_values(frame, spec, "precision_weights")
    checked_values(frame, spec, "precision_weights", ~np.isnan(values))
    return sds, kind, np.where(values > 0, values, np.nan) ** -0.5


def predictive(
    fit: Fit,
    newdata: Any = None,
    *,
    precision_weights: Any = None,
    seed: int | None = None,
    **given: Any,
) -> Posterior:
    """Draws of each row's outcome itself: its mean plus noise, or 0 and 1 if two-valued.

    `given` is as for `predict`. In a panel each row's noise is drawn alone, with its wave's sd.
    """
    fit = tree_fit(fit)
    seed = whole_number("seed", fit.call.options["seed"] if seed is None else seed, 0)
    mean, noise = fit.predict(newdata, **given), None
    if not fit.binary:
        read = as_frame if isinstance(fit, LongitudinalFit) else fit.recipe.frame
        noise = _noise(fit, fit.data if newdata is None else read(newdata), precision_weights)
    return Posterior(
        partial(_with_noise, mean, noise, seed), mean.index, fit.chains, "new outcomes"
    )


def _with_noise(mean: Posterior, noise: tuple | None, seed: int) -> Iterator[tuple[Any, NDArray]]:
    rng = np.random.default_rng(seed)
    for rows, block in mean.blocks():
        if noise is None:
            yield rows, 1.0 * (rng.random(block.shape) < block)
        else:
            sds, kind, factor = noise
            yield rows, block + rng.standard_normal(block.shape) * sds[:, kind[rows]] * factor[rows]


def prediction_intervals(
    fit: Fit, newdata: Any = None, level: float = 0.95, **options: Any
) -> Result:
    """Intervals for each row's outcome, noise included. `options` are those of `predictive`.

    The result has `intervals` and the draws, `posterior`. If the rows' outcomes are there, it also
    has `coverage`, the share inside their intervals.
    """
    fit = tree_fit(fit)
    if fit.binary:
        raise TypeError(
            "A two-valued outcome has no prediction interval; predict() has its chance."
        )
    posterior = predictive(fit, newdata, **options)
    given = {k: v for k, v in options.items() if k not in ("precision_weights", "seed")}
    table = posterior.to_frame(level).assign(
        estimate=fit.predict(newdata, **given).mean().to_numpy()
    )
    y, lines, details = _outcomes(fit, newdata), [], {"posterior": posterior}
    if y is not None and (known := ~np.isnan(y + table["lower"].to_numpy())).any():
        table["observed"] = y
        inside = table["observed"].between(table["lower"], table["upper"])[known]
        details["coverage"] = inside.mean()
        lines.append(f"{inside.mean():.1%} of {known.sum():,} outcomes lie inside")
    return Result(
        title=f"{100 * level:g}% prediction intervals for {fit.recipe.outcome.name}",
        lines=tuple(lines),
        tables={"intervals": table},
        details=details,
        drawings={"intervals": partial(charts.ranked, table, fit.recipe.outcome.name, level)},
    )


def _outcomes(fit: TreeFit, newdata: Any) -> NDArray | None:
    if newdata is None:
        return fit.y
    frame = as_frame(newdata) if isinstance(fit, LongitudinalFit) else fit.recipe.frame(newdata)
    if not set(parse(fit.recipe.outcome_source).names()) <= set(map(str, frame.columns)):
        return None
    panel = fit.reader.panel(frame) if isinstance(fit, LongitudinalFit) else None
    return fit.recipe.read_outcome(frame, panel)


def residual_checks(fit: Fit) -> Result:
    """Whether in-sample residuals, each over its noise sd, look centred, normal and equally spread.

    The result has `checks` and `residuals`. In a panel the tests take one row of each unit, since a
    unit's residuals are correlated.
    """
    from scipy import stats

    fit = tree_fit(fit)
    if fit.binary:
        raise TypeError("A two-valued outcome has no noise to check; see cross_validate().")
    sds, kind, factor = _noise(fit, fit.data, None)
    table = fit.predict().mean().to_frame("fitted")
    table["residual"] = np.where(fit.used, fit.y - table["fitted"], np.nan)
    table["standardised"] = table["residual"] / (sds.mean(axis=0)[kind] * factor)
    rows = np.flatnonzero(table["standardised"].notna())
    if fit.layout is not None:
        rows = np.random.default_rng(fit.call.options["seed"]).permutation(rows)
        rows = rows[np.unique(fit.layout.unit[rows], return_index=True)[1]]
    errors, means = table["standardised"].to_numpy()[rows], table["fitted"].to_numpy()[rows]
    tests = {
        "mean zero (t)": stats.ttest_1samp(errors, 0.0),
        "normal (Jarque-Bera)": stats.jarque_bera(errors),
        "size unrelated to fitted value (Spearman)": stats.spearmanr(means, np.abs(errors)),
    }
    checks = pd.DataFrame(map(tuple, tests.values()), list(tests), ["statistic", "p_value"])
    name, fitted = fit.recipe.outcome.name, table["fitted"].rename(quantity(fit, "outcome"))
    return Result(
        title=f"Residuals of {fit.call.formula}",
        lines=(f"Skewness {stats.skew(errors):.2f}, excess kurtosis {stats.kurtosis(errors):.2f}",),
        tables={"checks": checks},
        notes=("In-sample residuals are smaller than held-out ones; see cross_validate().",),
        details={"residuals": table},
        drawings={
            "fitted": partial(charts.scatter, fitted, table["residual"], f"Residual of {name}"),
            "normal": partial(charts.normal_quantiles, errors, f"Standardised residual of {name}"),
            "histogram": partial(charts.histogram, table["residual"], f"Residual of {name}"),
        },
    )
