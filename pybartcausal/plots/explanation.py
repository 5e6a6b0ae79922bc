"""Pictures of SHAP values and of partial dependence."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from pybartcausal.design import DataError
from pybartcausal.design.errors import suggestion
from pybartcausal.explain.shapley import Shap
from pybartcausal.fits.base import Fit
from pybartcausal.plots import canvas, charts
from pybartcausal.plots.labels import quantity, tree_fit

MOST_DOTS = 1500
"""Rows in a swarm."""
MOST_AVERAGED = 3000
MOST_CURVES = 200


def _shap(source: Fit | Shap) -> tuple[Shap, str]:
    values = source if isinstance(source, Shap) else Shap(tree_fit(source))
    scale = f", {values.fit.family.link} scale" if values.latent else ""
    return values, quantity(values.fit, values.of) + scale


def shap_importance(
    source: Fit | Shap, *, top: int | None = 20, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Each input's mean absolute SHAP value, with its interval. Takes a fit or its `shap()`.

    Of more than 3,000 rows, a random 3,000 are averaged.
    """
    values, what = _shap(source)
    if (count := len(values.index)) > MOST_AVERAGED:
        values = values.take(np.sort(np.random.default_rng(0).permutation(count)[:MOST_AVERAGED]))
        what += f"\n{MOST_AVERAGED:,} of {count:,} rows"
    table = values.importance(level).sort_values("estimate", ascending=False, kind="stable")
    xlabel = f"Mean absolute SHAP value, with {100 * level:g}% interval"
    return charts.intervals(table, xlabel, "Input", title=what, top=top, ax=ax)


def shap_summary(source: Fit | Shap, *, top: int | None = 20, ax: Axes | None = None) -> Axes:
    """A swarm of SHAP values for each input, coloured by the input's own rank.

    Factors and missing values are hollow. Of more than 1,500 rows, a random 1,500 are drawn.
    """
    values, what = _shap(source)
    order, ylabel = canvas.leading(values.importance(None), top, "Input")
    rng, frame = np.random.default_rng(0), values.to_frame()
    known = np.flatnonzero(values.base.notna())
    rows = rng.permutation(known)[:MOST_DOTS]
    ax = canvas.axes(ax, order.index, 1.4)
    ax.axvline(0, color=canvas.GREY, linestyle=":", linewidth=1)
    key = "The input's value"
    for place, name in enumerate(order.index):
        x, own = frame[name].to_numpy()[rows], values.data[name].iloc[rows]
        y = place + 0.4 * _crowding(x) * rng.uniform(-1, 1, len(x))
        rank = own.rank(pct=True).to_numpy() if charts.is_numeric(own) else np.full(len(x), np.nan)
        if (blank := np.isnan(rank)).any():
            key = "The input's value\n(hollow: a factor, or missing)"
        ax.scatter(x[blank], y[blank], 7, facecolors="none", edgecolors=canvas.GREY, linewidths=0.4)
        style: dict[str, Any] = {"cmap": canvas.RAMP, "vmin": 0, "vmax": 1, "linewidths": 0}
        dots = ax.scatter(x[~blank], y[~blank], 8, rank[~blank], **style)
    bar = ax.figure.colorbar(dots, ax=ax, label=key, aspect=30)
    bar.set_ticks([0, 1], labels=["Low", "High"])
    canvas.name_ticks(ax, "y", order.index)
    part = f" ({len(rows):,} of {len(known):,} rows)" if len(rows) < len(known) else ""
    return canvas.label(ax, f"SHAP value{part}", ylabel, what)


def _crowding(x: NDArray) -> NDArray:
    """For each value, the count in its bin as a share of the fullest bin's."""
    bins = ((x - x.min()) / (np.ptp(x) or 1.0) * 30).astype(int)
    counts = np.bincount(bins)
    return counts[bins] / counts.max()


def shap_row(
    source: Fit | Shap, row: Any, *, top: int = 20, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The SHAP values of the row with the index label `row`, with their intervals."""
    values, what = _shap(source)
    positions = np.flatnonzero(values.index.isin([row]))
    if len(positions) != 1:
        raise DataError(f"{len(positions)} of the rows explained have the label {row!r}, not one.")
    one = values.take(positions)
    table = one.intervals(level).droplevel(0)
    total = one.base.iloc[0] + table["estimate"].sum(skipna=False)
    table.index = pd.Index(map(_with_value, one.data.iloc[0].items()))
    table = table.sort_values("estimate", key=abs, ascending=False, kind="stable")
    title = f"{what}\nRow {row}: {total:.4g}, against a mean of {one.base.iloc[0]:.4g}"
    xlabel = f"SHAP value, with {100 * level:g}% interval"
    return charts.intervals(table, xlabel, "Input", title=title, top=top, ax=ax)


def _with_value(item: tuple[Any, Any]) -> str:
    name, value = item
    if pd.isna(value):
        return str(name)
    return f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"


def shap_against(source: Fit | Shap, name: str, *, ax: Axes | None = None) -> Axes:
    """One input's SHAP values against its own values."""
    values, what = _shap(source)
    if name not in values.inputs:
        raise DataError(f"There is no input {name!r}.{suggestion(str(name), values.inputs)}")
    x, y = values.data[name], values.to_frame()[name]
    return charts.scatter(x, y, f"SHAP value of {name}", title=what, ax=ax)


def dependence(table: pd.DataFrame, what: str, ax: Axes | None = None) -> Axes:
    """Partial dependence on one input as a curve in its band, or on two as a map."""
    if table.index.nlevels > 1:
        return charts.heatmap(table["estimate"].unstack(0, sort=False).iloc[::-1], what, ax=ax)
    if charts.is_numeric(table.index):
        return charts.curves({"": table}, str(table.index.name), what, ax=ax)
    return charts.intervals(table, what, str(table.index.name), None, ax=ax)


def pairs(counts: pd.DataFrame, what: str, top: int = 20, ax: Axes | None = None) -> Axes:
    """A map of the counts of pairs, among the inputs that are in most of them."""
    counts = counts.mask(np.eye(len(counts), dtype=bool))
    busiest, name = canvas.leading(counts.sum().sort_values(ascending=False), top, "Input")
    shown = counts.loc[busiest.index, busiest.index]
    return charts.heatmap(shown.rename_axis(index=name, columns=name), what, ax=ax)


def individual(
    curves: pd.DataFrame, average: pd.DataFrame, what: str, ax: Axes | None = None
) -> Axes:
    """Rows' own curves in grey, under the partial dependence."""
    ax, shown = canvas.axes(ax), curves.iloc[:: -(-len(curves) // MOST_CURVES)]
    x = curves.columns if charts.is_numeric(curves.columns) else np.arange(curves.shape[1])
    thin = ax.plot(x, shown.to_numpy().T, color=canvas.GREY, alpha=0.3, linewidth=0.6)
    charts.curves({"": average}, str(average.index.name), what, ax=ax)
    canvas.legend(ax, [thin[0], ax.lines[-1]], [f"Each of {len(shown)} rows", "Mean of all rows"])
    return ax
