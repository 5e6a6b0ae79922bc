"""The pictures of analyses that assess a causal fit."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from pybartcausal.fits.base import Fit
from pybartcausal.plots import canvas, charts
from pybartcausal.plots.labels import quantity


def groups(table: pd.DataFrame, what: str, ax: Axes | None = None) -> Axes:
    """Each group's doubly robust effect, beside the effect predicted for it."""
    ax, x = canvas.axes(ax), np.arange(len(table))
    ax.vlines(x, table["lower"], table["upper"], color=canvas.BLUE)
    marks = ax.plot(x, table["estimate"].to_numpy(), "o", color=canvas.BLUE)
    marks += ax.plot(x, table["predicted"].to_numpy(), "s--", color=canvas.RED, fillstyle="none")
    canvas.legend(ax, marks, ["Doubly robust, with interval", "Predicted"])
    canvas.name_ticks(ax, "x", table.index)
    return canvas.label(ax, "Group of held-out predicted effect, lowest first", what)


def gain(curve: pd.DataFrame, kind: str, fit: Fit, title: str, ax: Axes | None = None) -> Axes:
    """An uplift or Qini curve, with the line of treating rows at random."""
    chance = pd.DataFrame({"estimate": curve.index * curve["estimate"].iloc[-1]}, curve.index)
    what = f"Gain in {fit._outcome_words()} per row" + (", over random" if kind == "qini" else "")
    lines = {
        "Largest predicted effects first": curve,
        "At random": chance,
    }
    return charts.curves(lines, "Share of rows treated", what, title=title, ax=ax)


def contours(
    bound: Callable[[NDArray, NDArray], NDArray],
    robustness: float,
    covariates: pd.DataFrame,
    fit: Fit,
    ax: Axes | None = None,
) -> Axes:
    """The effect after the worst bias, by a confounder's strength with treatment and outcome.

    The first few observed `covariates` are marked at their own strengths.
    """
    ax, shown = canvas.axes(ax), covariates.head(4)
    reach = np.maximum(1.2 * shown.to_numpy().max(axis=0, initial=0), max(1.7 * robustness, 0.1))
    ends = np.minimum(reach, (0.95, 1))
    x, y = np.meshgrid(*(np.linspace(0, end, 120) for end in ends))
    values = bound(x, y)
    lines = ax.contour(x, y, values, 7, colors=canvas.GREY, linewidths=0.8, linestyles="solid")
    ax.clabel(lines, [level for level in lines.levels if level], fontsize="small")
    if values.min() < 0 < values.max():
        ax.contour(x, y, values, [0], colors=canvas.RED, linewidths=2)
    marks = ax.plot([], [], color=canvas.RED, linewidth=2)
    marks += ax.plot(robustness, robustness, "o", color="black")
    for number, strengths in enumerate(np.minimum(shown.to_numpy(), ends), 1):
        colour = (canvas.BLUE, canvas.GREEN, canvas.ORANGE, canvas.PINK)[number - 1]
        marks += ax.plot(*strengths, canvas.MARKERS[number], color=colour, clip_on=False)
    names = (f"Like {name}" for name in shown.index)
    canvas.legend(ax, marks, ["No effect left", f"Robustness value {robustness:.3g}", *names])
    labels = "Confounder's strength with the treatment", "Confounder's strength with the outcome"
    return canvas.label(ax, *labels, f"{quantity(fit)}, after the worst bias")


def leaves(table: pd.DataFrame, paths: list[tuple], what: str, ax: Axes | None = None) -> Axes:
    """Each leaf's effect, labelled by its rules, one to a line."""
    ax = canvas.axes(ax, [max(path, key=len) for path in paths], max(map(len, paths)) + 1)
    charts.intervals(table, what, "Group", ax=ax)
    canvas.name_ticks(ax, "y", ("\n".join(map(canvas.short, path)) for path in paths), False)
    return ax
