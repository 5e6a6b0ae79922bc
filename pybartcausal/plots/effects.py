"""Pictures of a causal fit's effects and growth."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pybartcausal.arguments import check_choice
from pybartcausal.design import DataError
from pybartcausal.design.columns.quantile_groups import are_whole_groups, as_groups, natural_order
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import causal, longitudinal, quantity, tree_fit

MOST_GROUPS = 200
MOST_NAMED = 40


def effect_posterior(
    fit: Fit, estimand: str | None = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The posterior of the average effect: `"ate"`, `"att"` or `"atc"`, as for `fit.ate`."""
    estimand = estimand or causal(fit)._main_estimand
    draws = causal(fit).ate(estimand).draws
    return charts.distribution(draws, f"{quantity(fit)} ({estimand.upper()})", level, ax)


def effect_histogram(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The rows' estimated effects. Estimates are shrunk, so true effects may vary more."""
    return charts.histogram(causal(fit).effects().mean(), quantity(fit), ax=ax)


def subgroups(
    fit: Fit, by: Any, estimand: str | None = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The average effect in each level of `by`.

    A measurement is cut in fifths: a number with over 12 values that are not all whole, or that
    has over 200, or fewer than three rows to each.
    """
    labels, estimand = causal(fit)._labels_of(by, "by"), estimand or causal(fit)._main_estimand
    if labels.name not in fit._keys[1:] and not are_whole_groups(labels, MOST_GROUPS):
        labels = as_groups(labels).rename(labels.name)
    table = causal(fit).ate(estimand, by=labels).to_frame(level)
    table = table.iloc[natural_order(table.index)]
    table.index = pd.Index(["(missing)" if pd.isna(name) else name for name in table.index])
    title = f"{estimand.upper()} with {100 * level:g}% intervals"
    return charts.intervals(table, quantity(fit), str(labels.name), title=title, ax=ax)


def groups(
    fit: Fit,
    of: str | None = None,
    what: str | None = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The groups of the level `of`, in order of `what`: their `"effect"` or their `"intercept"`.

    By default it is the effect, if the fit has one. Over 40 groups are shown by rank.
    """
    table = tree_fit(fit).groups(of, level)
    what = what or ("effect" if "effect" in table else "intercept")
    check_choice("what", what, [name for name in ("effect", "intercept") if name in table])
    ends = {what: "estimate", f"{what}_lower": "lower", f"{what}_upper": "upper"}
    table, column = table.rename(columns=ends).sort_values("estimate"), str(table.index.name)
    words = quantity(fit) if what == "effect" else f"Intercept, in {fit._outcome_words()}"
    if len(table) <= MOST_NAMED:
        title = f"{100 * level:g}% intervals"
        return charts.intervals(table.iloc[::-1], words, column, title=title, ax=ax)
    ax = charts.ranked(table, words, level, ax)
    ax.set_xlabel(f"{column}, in order of estimate", parse_math=False)
    return ax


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


def wave_at(fit: LongitudinalFit, at: Any) -> int:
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
    panel, wave = fit.layout, wave_at(fit, at)
    rows = panel.row_of[wave, panel.unit[fit.effect_rows]]
    name = f"{values.name} at {panel.time} {fit.reader.history.label(wave)}"
    return values.iloc[rows].reset_index(drop=True).where(rows >= 0).rename(name)
