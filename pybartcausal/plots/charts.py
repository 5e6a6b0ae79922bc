"""Kinds of chart, drawn from frames and arrays. They know nothing of fits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from pybartcausal.plots import canvas, fonts
from pybartcausal.plots.canvas import BLUE, COLOURS, GREY, MARKERS, RED, SKY
from pybartcausal.posterior.intervals import check_level

MOST_POINTS = 5000
"""A scatter of more points becomes a map of counts."""
MOST_SERIES = 12
_COUNTS = LinearSegmentedColormap.from_list("counts", ["#DCEBF7", "#3C8CC4"])
MOST_INTERVALS = 500


def is_numeric(values: pd.Series | pd.Index) -> bool:
    return is_numeric_dtype(values) and not is_bool_dtype(values)


def distribution(draws: ArrayLike, xlabel: str, level: float, ax: Axes | None = None) -> Axes:
    """A posterior's density, with a solid line at its mean and dashed ones at its interval."""
    from scipy.stats import gaussian_kde

    check_level(level)
    ax, values = canvas.axes(ax), np.ravel(draws)
    if np.isnan(values).any():
        raise ValueError(f"Not estimable: {xlabel}.")
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    if np.ptp(values) > 0:
        grid = np.linspace(values.min() - values.std() / 2, values.max() + values.std() / 2, 200)
        ax.fill_between(grid, gaussian_kde(values)(grid), color=SKY, alpha=0.6, linewidth=0)
    marks = [ax.axvline(values.mean(), color="black")]
    marks += [ax.axvline(end, color="black", linestyle="--", linewidth=1) for end in (low, high)]
    names = f"Mean {values.mean():.4g}", f"{100 * level:g}%: {low:.4g} to {high:.4g}"
    canvas.legend(ax, marks[:2], names)
    ax.set_ylim(bottom=0)
    return canvas.label(ax, xlabel, "Posterior density")


def histogram(
    values: ArrayLike,
    xlabel: str,
    ylabel: str = "Rows",
    mark: tuple[str, float] | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Counts, with a dashed line at the mean, or at the named value `mark`."""
    ax, finite = canvas.axes(ax), np.asarray(values, float)
    finite = finite[np.isfinite(finite)]
    if not len(finite):
        raise ValueError(f"There are no values to draw for: {xlabel}.")
    name, value = mark or ("Mean", finite.mean())
    least = 1e-6 * (abs(value) or 1.0)
    span = min(finite.min(), value - least), max(finite.max(), value + least)
    bins = int(np.clip(np.sqrt(len(finite)), 20, 60))
    ax.hist(finite, bins, range=span, color=SKY, edgecolor="white", linewidth=0.4)
    ax.locator_params("y", integer=True)
    canvas.legend(ax, [ax.axvline(value, color="black", linestyle="--")], [f"{name} {value:.4g}"])
    return canvas.label(ax, xlabel, ylabel, title)


def intervals(
    frame: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    reference: float | None = 0.0,
    title: str = "",
    top: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A row per item: a dot at its `estimate` and a line from `lower` to `upper`."""
    frame, ylabel = canvas.leading(frame, top, ylabel)
    ax, rows = canvas.axes(ax, frame.index), np.arange(len(frame))
    if reference is not None:
        ax.axvline(reference, color=GREY, linestyle=":", linewidth=1)
    ax.hlines(rows, frame["lower"], frame["upper"], color=BLUE)
    ax.plot(frame["estimate"].to_numpy(), rows, "o", color=BLUE, markersize=4.5)
    for row in np.flatnonzero(frame["estimate"].isna()).tolist():
        place = ax.get_yaxis_transform()
        ax.text(0.02, row, "not estimable", transform=place, va="center", fontsize="small")
    canvas.name_ticks(ax, "y", frame.index)
    return canvas.label(ax, xlabel, ylabel, title)


def ranked(frame: pd.DataFrame, ylabel: str, level: float, ax: Axes | None = None) -> Axes:
    """Rows in order of `estimate`, with their intervals and any `observed` value."""
    frame = frame.dropna(subset="estimate").sort_values("estimate")
    ranks = np.unique(np.linspace(0, len(frame) - 1, MOST_INTERVALS).round().astype(int))
    shown, ax = frame.iloc[ranks], canvas.axes(ax)
    bars = ax.vlines(ranks + 1, shown["lower"], shown["upper"], color=SKY, linewidth=0.7)
    marks = [*ax.plot(ranks + 1, shown["estimate"].to_numpy(), color="black"), bars]
    if "observed" in frame:
        marks += ax.plot(ranks + 1, shown["observed"].to_numpy(), ".", color=RED, markersize=3)
    canvas.legend(ax, marks, ["Estimate", f"{100 * level:g}% interval", "Observed"][: len(marks)])
    title = f"{len(ranks)} evenly spaced rows of {len(frame):,}" if len(ranks) < len(frame) else ""
    return canvas.label(ax, "Rows, by rank", ylabel, title)


def normal_quantiles(values: NDArray, ylabel: str, ax: Axes | None = None) -> Axes:
    """Sorted values against the normal distribution's quantiles, thinned only in the middle."""
    from scipy.special import ndtri

    ax, expected = canvas.axes(ax), ndtri((np.arange(len(values)) + 0.5) / len(values))
    shown = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], 2000)))
    ax.plot(expected[shown], np.sort(values)[shown], ".", color=BLUE)
    ax.axline((0, values.mean()), slope=values.std(), color="black", linestyle="--")
    return canvas.label(ax, "Normal quantile", ylabel)


def dots(
    frame: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    references: tuple[float, ...] = (0.0,),
    top: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A row per item, with a marker for each column."""
    frame, ylabel = canvas.leading(frame, top, ylabel)
    ax, rows = canvas.axes(ax, frame.index), np.arange(len(frame))
    for reference in references:
        ax.axvline(reference, color=GREY, linestyle=":", linewidth=1)
    marks = [
        ax.plot(
            column.to_numpy(),
            rows,
            MARKERS[number % len(MARKERS)],
            color=COLOURS[number % len(COLOURS)],
            fillstyle="none" if number else "full",
            markersize=5,
        )[0]
        for number, (_, column) in enumerate(frame.items())
    ]
    ax.grid(axis="y", color="#E8E8E8")
    ax.set_axisbelow(True)
    canvas.name_ticks(ax, "y", frame.index)
    if len(marks) > 1:
        canvas.legend(ax, marks, frame.columns)
    return canvas.label(ax, xlabel, ylabel)


def scatter(
    x: pd.Series,
    y: ArrayLike,
    ylabel: str,
    diagonal: bool = False,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """`y` against the named `x`, with means in bins; a box per level if `x` is not numeric."""
    y = np.asarray(y, float)
    known = x.notna().to_numpy() & np.isfinite(y)
    if not known.any():
        raise ValueError(f"No row has both {x.name!r} and {ylabel!r}.")
    if not known.all() and not title:
        title = f"{known.sum():,} of {len(known):,} rows have both values"
    x, y = x[known], y[known]
    if not is_numeric(x):
        return canvas.label(_boxes(x, y, ax), ylabel, x.name, title)
    ax, across = canvas.axes(ax), x.to_numpy(float)
    if len(y) > MOST_POINTS:
        cells = ax.hexbin(across, y, gridsize=50, mincnt=1, bins="log", cmap=_COUNTS)
        ax.figure.colorbar(cells, ax=ax, label="Rows")
    else:
        ax.scatter(across, y, 12, BLUE, alpha=0.5 if len(y) < 1000 else 0.25, linewidths=0)
    if diagonal:
        line: Line2D = ax.axline((across[0], across[0]), slope=1, color="black", linestyle="--")
    else:
        means = pd.DataFrame({"x": across, "y": y}).groupby(bins_of(across, 12)).mean()
        line = ax.plot(means["x"], means["y"], "o-", color=RED, markersize=3)[0]
    canvas.legend(ax, [line], ["Equal" if diagonal else "Mean in bins"])
    return canvas.label(ax, x.name, ylabel, title)


def bins_of(values: NDArray, count: int) -> NDArray:
    """A bin per distinct value if there are at most `count`, or else bins of about equal size."""
    edges = np.unique(values)
    if len(edges) > count:
        edges = np.unique(np.quantile(values, np.arange(1, count + 1) / count, method="lower"))
    return np.searchsorted(edges, values)


def _boxes(x: pd.Series, y: NDArray, ax: Axes | None) -> Axes:
    groups = pd.Series(y, x.index).groupby(x, observed=True)
    ends = groups.quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack()
    ax, rows, values = canvas.axes(ax, ends.index), np.arange(len(ends)), ends.to_numpy().T
    marks = [
        ax.hlines(rows, values[0], values[4], color=BLUE, linewidth=1),
        ax.hlines(rows, values[1], values[3], color=BLUE, linewidth=5),
        ax.plot(values[2], rows, "o", color="black", markerfacecolor="white", markersize=5)[0],
    ]
    canvas.name_ticks(ax, "y", ends.index)
    canvas.legend(ax, marks, ["90% of rows", "50% of rows", "Median"])
    return ax


def curves(
    frames: Mapping[Any, pd.DataFrame],
    xlabel: str,
    ylabel: str,
    heading: object = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """For each frame, its `estimate` along its index, in a band if it has `lower` and `upper`."""
    if len(frames) > MOST_SERIES:
        raise ValueError(
            f"{len(frames):,} curves cannot be told apart; the limit is {MOST_SERIES}."
        )
    ax, lines = canvas.axes(ax), []
    numeric = all(is_numeric(frame.index) for frame in frames.values())
    levels = pd.Index(list(dict.fromkeys(x for frame in frames.values() for x in frame.index)))
    for number, frame in enumerate(frames.values()):
        style = canvas.series_style(number)
        x = frame.index.to_numpy()
        if not numeric:
            x = levels.get_indexer(frame.index) + 0.5 * ((number + 0.5) / len(frames) - 0.5)
            style["linestyle"] = "none"
        if len(x) <= 25 or not numeric:
            style |= {"marker": MARKERS[number % len(MARKERS)], "markersize": 4}
        lines += ax.plot(x, frame["estimate"].to_numpy(), **style)
        if "lower" in frame:
            band = x, frame["lower"].to_numpy(), frame["upper"].to_numpy()
            if numeric and len(x) > 1:
                ax.fill_between(*band, color=style["color"], alpha=0.2, linewidth=0)
            else:
                ax.vlines(*band, color=style["color"])
    if not numeric:
        canvas.name_ticks(ax, "x", levels)
    if len(frames) > 1:
        canvas.legend(ax, lines, frames, heading)
    return canvas.label(ax, xlabel, ylabel, title)


def heatmap(frame: pd.DataFrame, what: str, title: str = "", ax: Axes | None = None) -> Axes:
    """A frame's cells as colours; the names of its index and columns label the axes."""
    ax = canvas.axes(ax, frame.index, max(20 / len(frame), 1.6))
    image = ax.imshow(frame.to_numpy(float), cmap=canvas.RAMP, aspect="auto")
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label(what, **canvas.AS_TEXT)
    fonts.cover([bar.ax.yaxis.label])
    for axis, names in (("x", frame.columns), ("y", frame.index)):
        texts = (f"{name:.4g}" if isinstance(name, float) else name for name in names)
        canvas.name_ticks(ax, axis, texts)
    return canvas.label(ax, frame.columns.name, frame.index.name, title)
