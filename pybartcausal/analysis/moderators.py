"""Descriptions of how the estimated effects vary, each computed draw by draw."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import cell_effects, labels_of, weights_of
from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError, Table, matrix
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import causal, quantity
from pybartcausal.posterior.draws import Posterior

MAX_CELLS = 5000
MAX_COEFFICIENTS = 2000


def effect_curve(
    fit: Fit,
    x: Any,
    by: Any = None,
    *,
    bins: int = 12,
    level: float = 0.95,
    method: str | None = None,
) -> Result:
    """The average effect along `x`, within each level of `by`.

    Each is a column's name or a value per row, and `by` may be a tuple of them. A number with over
    `bins` values is cut at its quantiles, and each bin stands at its mean. Other covariates differ
    along the curve as they do in the data; `partial_dependence` holds them still.
    `method` is as for `ate`. The result has `curves` and their `posterior`.
    """
    fit = causal(fit)
    along = labels_of(fit, x, "x").reset_index(drop=True)
    if charts.is_numeric(along) and along.nunique() > whole_number("bins", bins, 1):
        known = along.dropna().astype(float)
        along = (
            known.groupby(charts.bins_of(known.to_numpy(), bins))
            .transform("mean")
            .reindex(along.index)
        )
    named = isinstance(by, list) and len(by) != len(fit.data)
    specs = () if by is None else by if isinstance(by, tuple) or named else (by,)
    keys = [*(labels_of(fit, spec, "by").reset_index(drop=True) for spec in specs), along]
    cells = along.groupby(keys, observed=True)
    sizes = cells.size()
    if not 1 <= len(sizes) <= MAX_CELLS:
        raise DataError(f"x and by make {len(sizes):,} groups; there must be 1 to {MAX_CELLS:,}.")
    posterior = cell_effects(fit, cells.ngroup().fillna(-1).to_numpy(int), sizes.index, method)
    table = posterior.to_frame(level).assign(rows=sizes.to_numpy())
    lines, outer = {"": table}, list(range(len(specs)))
    if specs:
        lines = {
            name: own.droplevel(outer) for name, own in table.groupby(level=outer, observed=True)
        }
    heading = tuple(key.name for key in keys[:-1])
    return Result(
        title=f"Effects along {along.name} in {fit.heading}",
        lines=(f"{sizes.sum():,} of {len(along):,} rows have these columns",),
        tables={"curves": table},
        captions={"curves": f"{quantity(fit)}, with {100 * level:g}% intervals"},
        details={"posterior": posterior},
        drawings={"curves": partial(charts.curves, lines, str(along.name), quantity(fit), heading)},
    )


def effect_regression(fit: Fit, terms: str | None = None, *, level: float = 0.95) -> Result:
    """Least squares of the rows' effects on `terms`, such as `"age * gender + school"`.

    It is run on each draw, so the intervals carry the uncertainty of the effects. By default the
    terms are the covariates. The result has `coefficients`, `r2` and the `posterior`.
    """
    fit = causal(fit)
    if terms is None:
        design = fit._effect_covariates().dummies()
    else:
        design = matrix(terms, fit._filled_data(), fit.layout).take(fit.effect_rows)
    weights = weights_of(fit) * ~np.isnan(design.values).any(axis=0)
    draws, explained = _least_squares(fit.effects(), design, weights)
    posterior = Posterior.of(draws, ["(Intercept)", *design.names], fit.chains, "coefficients")
    r2 = Posterior.of(explained[:, None], ["R²"], fit.chains, "").to_frame(level)
    table = posterior.to_frame(level).assign(positive=(draws > 0).mean(axis=0))
    clearest = (table["estimate"] / table["sd"]).iloc[1:].abs().sort_values(ascending=False)
    words = f"Coefficient, with {100 * level:g}% interval", "Term", 0.0, quantity(fit)
    return Result(
        title=f"Regression of the effects of {fit.heading}, draw by draw",
        lines=(f"{np.count_nonzero(weights):,} of {len(weights):,} rows have every term",),
        tables={"coefficients": table, "r2": r2},
        captions={"r2": "Share of the effects' variance that the terms explain"},
        details={"posterior": posterior},
        drawings={"terms": partial(charts.intervals, table.loc[clearest.index], *words, top=20)},
    )


def _least_squares(effects: Posterior, design: Table, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Each draw's intercept and slopes, and its R²."""
    count, complete = len(design.names) + 1, int(np.count_nonzero(weights))
    if count > min(complete - 1, MAX_COEFFICIENTS):
        raise DataError(
            f"{count:,} coefficients are too many for {complete:,} complete rows, or over the "
            f"limit of {MAX_COEFFICIENTS:,}. Name fewer terms."
        )
    root = np.sqrt(weights / weights.sum())
    columns = np.vstack([root, np.nan_to_num(design.values) * root]).T
    basis, triangle = np.linalg.qr(columns)
    idle = np.abs(np.diag(triangle)) <= 1e-10 * np.linalg.norm(columns, axis=0)
    if idle.any():
        names = [name for name, own in zip(design.names, idle[1:], strict=True) if own]
        raise DataError(f"{listing(names)} adds nothing to the terms before it.")
    along, squares = np.zeros((effects.chains.total, count)), np.zeros(effects.chains.total)
    for rows, block in effects.blocks():
        scaled = np.nan_to_num(block) * root[rows]
        along += scaled @ basis[rows]
        squares += np.vecdot(scaled, scaled)
    variance = squares - along[:, 0] ** 2
    varies = variance > 1e-12 * squares  # a constant effect leaves nothing unexplained
    explained = np.divide((along[:, 1:] ** 2).sum(1), variance, np.ones(len(along)), where=varies)
    return np.linalg.solve(triangle, along.T).T, explained


def interval_width(fit: Fit, level: float = 0.95) -> Result:
    """The width of each row's interval against its effect. The result has `widths` and `rows`."""
    rows = causal(fit).effects().to_frame(level)
    rows["width"] = rows["upper"] - rows["lower"]
    table = rows[["estimate", "width"]].agg(["mean", "min", "median", "max"]).T
    above, below = (rows["lower"] > 0).sum(), (rows["upper"] < 0).sum()
    ylabel = f"Width of the {100 * level:g}% interval"
    return Result(
        title=f"Interval widths of the effects of {fit.heading}",
        lines=(
            f"Of {rows['width'].count():,} intervals, {above:,} lie above zero and {below:,} below",
        ),
        tables={"widths": table},
        details={"rows": rows},
        drawings={
            "widths": partial(
                charts.scatter, rows["estimate"].rename(quantity(fit)), rows["width"], ylabel
            )
        },
    )
