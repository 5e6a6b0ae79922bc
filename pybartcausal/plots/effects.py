"""Pictures of a causal fit's effects and growth."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pybartcausal.design import DataError
from pybartcausal.design.columns.quantile_groups import as_groups
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.plots import canvas, charts
from pybartcausal.plots.labels import causal, longitudinal, quantity


def effect_posterior(
    fit: Fit, estimand: str = "ate", *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The posterior of the average effect: `"ate"`, `"att"` or `"atc"`."""
    draws = causal(fit).ate(estimand).draws
    return charts.distribution(draws, f"{quantity(fit)} ({estimand.upper()})", level, ax)


def effect_histogram(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The rows' estimated effects. Estimates are shrunk, so true effects may vary more."""
    return charts.histogram(causal(fit).effects().mean(), quantity(fit), ax=ax)


def subgroups(
    fit: Fit, by: Any, estimand: str = "ate", *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The average effect in each level of `by`. A number with over 12 values is cut in fifths."""
    labels = causal(fit)._labels_of(by, "by")
    if labels.name not in fit._keys[1:]:
        labels = as_groups(labels).rename(labels.name)
    table = causal(fit).ate(estimand, by=labels).to_frame(level)
    table.index = pd.Index(["(missing)" if pd.isna(name) else name for name in table.index])
    title = f"{estimand.upper()} with {100 * level:g}% intervals"
    return charts.intervals(table, quantity(fit), str(labels.name), title=title, ax=ax)


def effect_against(fit: Fit, x: Any, *, at: Any = None, ax: Axes | None = None) -> Axes:
    """Each row's estimated effect against `x`, a column's name or a value per row.

    In a panel, `at` names the time whose value of `x` to use, in place of the row's own.
    """
    fit = causal(fit)
    return charts.scatter(_values(fit, x, at), fit.effects().mean(), quantity(fit), ax=ax)


def growth_posterior(fit: Fit, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """The posterior of an `lbcf` fit's average growth without treatment."""
    draws = longitudinal(fit).average_growth().draws
    return charts.distribution(draws, f"{quantity(fit, 'growth')} (average)", level, ax)


def growth_histogram(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The rows' estimated growth without treatment."""
    return charts.histogram(longitudinal(fit).growth().mean(), quantity(fit, "growth"), ax=ax)


def growth_against(fit: Fit, x: Any = None, *, at: Any = None, ax: Axes | None = None) -> Axes:
    """Each row's estimated growth against `x`; by default, the outcome at the first wave.

    `at` is as for `effect_against`.
    """
    fit = longitudinal(fit)
    if x is None:
        x = pd.Series(fit.y, fit.data.index, name=fit.recipe.outcome.name)
        at = fit.layout.times[0] if at is None else at
    return charts.scatter(_values(fit, x, at), fit.growth().mean(), quantity(fit, "growth"), ax=ax)


def _wave(fit: LongitudinalFit, at: Any) -> int:
    panel = fit.layout
    if at not in panel.times:
        raise DataError(f"{panel.time} has no value {at!r}, only {listing(panel.times.tolist())}.")
    return int(np.arange(len(panel.times))[panel.times.get_loc(at)].item())


def _values(fit: Estimands, x: Any, at: Any) -> pd.Series:
    """`x` for each row that has an effect."""
    values = fit._labels_of(x, "x")
    if at is None:
        return values.iloc[fit.effect_rows]
    fit = longitudinal(fit)
    panel, wave = fit.layout, _wave(fit, at)
    rows = panel.row_of[wave, panel.unit[fit.effect_rows]]
    name = f"{values.name} at {panel.time} {fit.reader.history.label(wave)}"
    return values.iloc[rows].reset_index(drop=True).where(rows >= 0).rename(name)


def trajectories(fit: Fit, *, at: Any = None, ax: Axes | None = None) -> Axes:
    """One step of an `lbcf` fit as a difference in differences; by default, the last estimable.

    Solid lines join each arm's mean expected outcome before and after the step. The dashed line is
    where the treated would have gone without it: the gap below is growth, the gap above the effect.
    """
    fit = longitudinal(fit)
    panel, rows = fit.layout, fit.effect_rows[fit.estimable]
    wave = int(panel.wave[rows].max(initial=0)) if at is None else _wave(fit, at)
    if not (panel.wave[rows] == wave).any():
        raise DataError(f"No effect is estimable at {panel.time} {panel.times[wave]}.")
    means = {of: fit.posterior(of).mean().to_numpy() for of in ("control", "growth", "effect")}
    here, z = panel.wave[fit.effect_rows] == wave, fit.z[fit.effect_rows]
    weights = fit._survey_weights(fit.effect_rows)
    ax, lines = canvas.axes(ax), []
    for arm, colour in enumerate((canvas.BLUE, canvas.RED)):
        own = here & (z == arm)
        end, growth, effect = (np.average(v[own], weights=weights[own]) for v in means.values())
        path = [end - growth, end + arm * effect]
        lines += ax.plot([0, 1], path, color=colour, marker=canvas.MARKERS[arm])
    lines += ax.plot([0, 1], [path[0], end], "--", color=canvas.RED, marker="s", fillstyle="none")
    ax.hlines(path[0], 0, 1.06, color=canvas.GREY, linestyle=":", linewidth=1)
    for x, name, start, size in (
        (1.06, "Growth δ", path[0], growth),
        (1.4, "Effect τ", end, effect),
    ):
        ax.plot([x, x], [start, start + size], color="black", marker="_", linewidth=1)
        ax.text(x + 0.03, start + size / 2, f"{name}\n{size:.3g}", va="center", fontsize="small")
    names = causal(fit).treatment.labels
    canvas.legend(ax, lines, [*names, f"{names[1]}, had it been untreated"])
    canvas.name_ticks(ax, "x", map(fit.reader.history.label, (wave - 1, wave)))
    ax.set_xlim(-0.08, 1.68)
    return canvas.label(ax, panel.time, f"Mean expected {fit.recipe.outcome.name}")
