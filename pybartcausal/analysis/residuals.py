"""The noise around a fit: intervals for new outcomes, and checks of the residuals."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.arguments import whole_number
from pybartcausal.design.formula.syntax import parse
from pybartcausal.fits.base import Fit
from pybartcausal.fits.predictive import Predictive
from pybartcausal.plots import charts
from pybartcausal.plots.labels import TreeFit, quantity, tree_fit
from pybartcausal.posterior.draws import Posterior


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
    rows = Predictive(fit, newdata, precision_weights, **given)
    return Posterior(partial(rows.simulate, seed), rows.mean.index, fit.chains, "new outcomes")


def prediction_intervals(
    fit: Fit, newdata: Any = None, level: float = 0.95, **options: Any
) -> Result:
    """Intervals for each row's outcome, noise included. `options` are those of `predictive`.

    The result has `intervals` and the draws, `posterior`. If the rows' outcomes are there, it also
    has `coverage`, the share inside their intervals.
    """
    fit = tree_fit(fit)
    fit.family.check_noise("prediction interval; predict() has its chance")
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
    frame = fit._frame(newdata)
    if not set(parse(fit.recipe.outcome_source).names()) <= set(map(str, frame.columns)):
        return None
    return fit._read_outcome(frame)


def residual_checks(fit: Fit) -> Result:
    """Whether in-sample residuals, each over its noise sd, look centred, normal and equally spread.

    The result has `checks` and `residuals`. In a panel the tests take one row of each unit, since a
    unit's residuals are correlated.
    """
    from scipy import stats

    fit = tree_fit(fit)
    fit.family.check_noise("noise to check; see cross_validate()")
    table = fit.predict().mean().to_frame("fitted")
    table["residual"] = np.where(fit.used, fit.y - table["fitted"], np.nan)
    table["standardised"] = np.where(fit.used, Predictive(fit).standardised(fit.y), np.nan)
    rows = np.flatnonzero(table["standardised"].notna())
    rows = fit._individuals.one_row_each(rows, np.random.default_rng(fit.call.options["seed"]))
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
