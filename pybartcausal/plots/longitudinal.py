"""Pictures of paths through a panel's waves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from pybartcausal.design import DataError
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.plots import canvas
from pybartcausal.plots.effects import wave_at
from pybartcausal.plots.labels import causal, longitudinal, quantity
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.intervals import check_level


def trajectories(fit: Fit, *, at: Any = None, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Each step of an `lbcf` fit as a difference in differences, or only the step that ends `at`.

    Solid lines join each arm's mean expected outcome before and after a step, with its interval.
    The dashed line is where the treated would have gone without that step's treatment: the gap
    below is growth, the gap above the effect. Units may change arms, so the steps need not join.
    """
    check_level(level)
    fit = longitudinal(fit)
    panel = fit.layout
    waves = np.unique(panel.wave[fit.effect_rows[fit.estimable]])
    waves = waves if at is None else waves[waves == wave_at(fit, at)]
    if not len(waves):
        raise DataError(f"No effect is estimable{'' if at is None else f' at {panel.time} {at}'}.")
    control, treated, growth = (
        _arm_means(fit, of, waves) for of in ("control", "treated", "growth")
    )
    start = (control - growth).mean(axis=0)
    ax, lines, first = canvas.axes(ax), list[Line2D](), waves[0] - 1
    gaps = np.full(len(waves), np.nan)
    paths: tuple[tuple[int, NDArray, dict[str, Any]], ...] = (
        (0, control, {"color": canvas.BLUE, "marker": "o"}),
        (1, treated, {"color": canvas.RED, "marker": "s"}),
        (1, control, {"color": canvas.RED, "marker": "s", "ls": "--", "fillstyle": "none"}),
    )
    for arm, end, style in paths:
        x = waves - first + 0.015 * len(waves) ** 0.7 * (len(lines) - 1)  # keeps intervals apart
        across = np.column_stack([waves - first - 1, x, gaps]).ravel()[:-1]
        path = np.column_stack([start[:, arm], end[..., arm].mean(axis=0), gaps]).ravel()[:-1]
        lines += ax.plot(across, path, markevery=slice(1, None, 3), markersize=5, **style)
        ends = np.quantile(end[..., arm], [(1 - level) / 2, (1 + level) / 2], axis=0)
        ax.vlines(x, *ends, color=style["color"], linewidth=1)
    names = causal(fit).treatment.labels
    canvas.legend(ax, lines, [*names, f"{names[1]}, had it been untreated"])
    canvas.name_ticks(ax, "x", map(fit.reader.history.label, range(first, waves[-1] + 1)))
    if len(waves) == 1:
        _mark_gaps(ax, start[0, 1], control[:, 0, 1].mean(), treated[:, 0, 1].mean())
    what = f"Mean expected {fit.recipe.outcome.name}, with {100 * level:g}% intervals"
    return canvas.label(ax, panel.time, what)


def _arm_means(fit: LongitudinalFit, of: str, waves: NDArray) -> NDArray:
    """Draws × waves × arms: a quantity's mean over each arm's rows."""
    cells, count = 3 * fit.layout.wave[fit.effect_rows] + fit._arms(), len(fit.layout.times)
    weights = fit.estimable * fit._survey_weights(fit.effect_rows)
    means = ratio(*weighted_sums(fit.posterior(of), cells, 3 * count, weights))
    return means.reshape(-1, count, 3)[:, waves]


def _mark_gaps(ax: Axes, start: float, untreated: float, treated: float) -> None:
    ax.hlines(start, 0, 1.08, color=canvas.GREY, linestyle=":", linewidth=1)
    for x, name, low, high in (
        (1.08, "Growth δ", start, untreated),
        (1.4, "Effect τ", untreated, treated),
    ):
        ax.plot([x, x], [low, high], color="black", marker="_", linewidth=1)
        text = f"{name}\n{high - low:.3g}"
        ax.text(x + 0.03, (low + high) / 2, text, va="center", fontsize="small")
    ax.set_xlim(-0.08, 1.68)


def steps(fit: Fit, unit: Any, *, ax: Axes | None = None) -> Axes:
    """One unit's expected path in an `lbcf` fit, and each step with and without its treatment.

    A branch changes that one step's treatment, and leaves the earlier ones as they were. Expected
    values leave out the unit's own persistent level, so its outcomes may all lie to one side.
    """
    fit = longitudinal(fit)
    panel = fit.layout
    if unit not in panel.units:
        raise DataError(f"{panel.id} has no value {unit!r}, only {listing(panel.units.tolist())}.")
    rows = panel.row_of[:, panel.units.get_loc(unit)]
    waves = np.flatnonzero(rows >= 0)
    path = fit.trajectories(fit.data.iloc[rows[waves]])
    ax, expected = canvas.axes(ax), path["expected"].to_numpy()
    marks = ax.plot(waves, expected, color="black", linewidth=2, zorder=1)
    for arm, (of, colour) in enumerate((("control", canvas.BLUE), ("treated", canvas.RED))):
        gaps = np.full(len(waves) - 1, np.nan)
        x = np.column_stack([waves[:-1], waves[1:], gaps]).ravel()
        y = np.column_stack([expected[:-1], path[of].iloc[1:], gaps]).ravel()
        style = canvas.MARKERS[arm] + canvas.LINES[1 + 2 * arm]
        marks += ax.plot(x, y, style, color=colour, markersize=5, markevery=slice(1, None, 3))
    marks += ax.plot(waves, path["observed"].to_numpy(), "x", color=canvas.GREY)
    branches = (f"Step with {name}" for name in causal(fit).treatment.labels)
    canvas.legend(ax, marks, ["Expected", *branches, "Observed"])
    canvas.name_ticks(ax, "x", map(fit.reader.history.label, range(len(panel.times))))
    return canvas.label(ax, panel.time, fit.recipe.outcome.name, f"{panel.id} {unit}")


def event_study(fit: Fit, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """A `did` fit's ATT by waves since adoption, after its placebo leads."""
    if not isinstance(fit, DidFit):
        raise TypeError("Only a fit from did has an event study.")
    table, ax, marks, names = fit.event_study().to_frame(level), canvas.axes(ax), [], []
    ax.axhline(0, color=canvas.GREY, linewidth=0.8)
    ax.axvline(-0.5, color=canvas.GREY, linestyle=":", linewidth=1)
    for name, own, colour, marker in (
        ("Placebo", table[table.index < 0], canvas.BLUE, "o"),
        ("Effect", table[table.index >= 0], canvas.RED, "s"),
    ):
        if len(own):
            since = own.index.to_numpy(int)
            ax.vlines(since, own["lower"], own["upper"], color=colour, linewidth=1)
            marks += ax.plot(since, own["estimate"].to_numpy(), marker, color=colour, markersize=5)
            names.append(name)
    marks += ax.plot([-1], [0], "o", color=canvas.BLUE, markerfacecolor="white", markersize=5)
    canvas.legend(ax, marks, [*names, "Placebos' reference"])
    ax.locator_params("x", integer=True)
    what = f"{quantity(fit)}, with {100 * level:g}% intervals"
    return canvas.label(ax, f"Waves of {fit.layout.time} since adoption", what)
