"""Choosing a model's settings by their held-out error."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pybartcausal.analysis.evaluation import predict_fold, scores
from pybartcausal.analysis.folds import Split, splits
from pybartcausal.analysis.priors import prior_of, with_field
from pybartcausal.analysis.repeats import RepeatOptions, Repeats
from pybartcausal.analysis.result import Result
from pybartcausal.fits.base import Fit
from pybartcausal.models.priors import BartPrior
from pybartcausal.plots import charts

MAX_SETTINGS = 10_000
SettingsGrid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]


def tune(
    fit: Fit,
    grid: SettingsGrid,
    folds: Any = 5,
    *,
    holdout: float | None = None,
    repeats: int = 1,
    loss: str | None = None,
    **options: Unpack[RepeatOptions],
) -> Result:
    """Score every setting on the same folds, by the error of the predicted outcome.

    Args:
        fit: Any fit with trees.
        grid: Values to cross, as in `{"trees": [50, 200], "k": [2, 3]}`, or a list of settings.
            A name is `trees` or a field of the prior, such as `noise.df` or `effect.sd`;
            `alpha` and `beta` stand for `base` and `power`.
        folds, holdout, repeats: As for `cross_validate`.
        loss: `"rmse"` or `"mae"`; for a two-valued outcome also `"log_loss"` (then the default),
            `"brier"` or `"error_rate"`.
        **options: See `RepeatOptions`.

    The result has `settings` (best first, labelled by their place in the grid), `best`, `changes`
    for `refit(fit, **changes)`, and `losses`, with a row for each setting, repeat and fold.
    """
    model = Repeats(fit, options)
    parts = splits(model, folds, holdout, repeats)
    return _search(model, _settings(grid), parts, loss)


def two_stage_search(
    fit: Fit,
    trees: Sequence[int] = (50, 100, 200),
    k: Sequence[float] = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0),
    alpha: Sequence[float] = (0.8, 0.9, 0.95, 0.99),
    beta: Sequence[float] = (1.5, 2.0, 2.5, 3.0),
    *,
    folds: Any = None,
    loss: str | None = None,
    **options: Any,
) -> Result:
    """The BART-ITE paper's search: `trees` and `k`, then with the best of those `alpha` and `beta`.

    As there, 30% of rows are held out, unless `folds` is given. It suits `bart` and the learners.
    The result has the `first` and `second` tables, `best` and `changes`; see `tune`.
    """
    model = Repeats(fit, cast(RepeatOptions, options))
    if not isinstance(prior := prior_of(model), BartPrior):
        raise TypeError(f"The prior of {fit.call.estimator} has no k. Use tune() with its fields.")
    model.changes["prior"] = replace(prior, k_df=None)  # a learnt k would forget the grid's
    parts = splits(model, folds, 0.3 if folds is None else None)
    shapes = _settings({"alpha": alpha, "beta": beta})
    first = _search(model, _settings({"k": k, "trees": trees}), parts, loss)
    second = _search(model, [shape | first.best for shape in shapes], parts, loss)
    return replace(
        second,
        title=f"Two-stage search for {fit.call.formula}",
        tables={"second": second.settings, "first": first.settings},
        captions={"first": "First stage: trees and k", "second": "Second stage: alpha and beta"},
        details=second.details | {"losses": pd.concat({1: first.losses, 2: second.losses})},
        drawings={"first": first.plot, "second": second.plot},
    )


def _settings(grid: SettingsGrid) -> list[dict[str, Any]]:
    if isinstance(grid, Mapping):
        for name, values in grid.items():
            if isinstance(values, str) or not hasattr(values, "__len__"):
                raise ValueError(f"The grid needs a list of values for {name!r}, not {values!r}")
    count = prod(map(len, grid.values())) if isinstance(grid, Mapping) else len(grid)
    if not grid or not 1 <= count <= MAX_SETTINGS:
        raise ValueError(f"The grid must have 1 to {MAX_SETTINGS:,} settings.")
    if isinstance(grid, Mapping):
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return [dict(setting) for setting in grid]


def _changes(model: Repeats, setting: dict[str, Any]) -> dict[str, Any]:
    """A setting as keywords of `refit`."""
    prior, out = prior_of(model), {}
    for name, value in setting.items():
        if name == "trees":
            out[name] = value
            continue
        if name.endswith(".trees") and (model.options["trees"] or "trees" in setting):
            raise ValueError(f"trees= overrides {name!r}: put whole tuples in the grid's 'trees'.")
        prior = with_field(prior, name.split("."), value)
    if "k" in setting and "k_df" not in setting:  # or the fit would learn its own
        prior = with_field(prior, ["k_df"], None)
    return out | {"prior": prior}


def _score_setting(model: Repeats, split: Split, changes: dict[str, Any]) -> dict[str, float]:
    y, predicted = predict_fold(model, split, changes)
    return scores(y, predicted, model.model.family)


def _search(
    model: Repeats, settings: list[dict[str, Any]], parts: list[Split], loss: str | None
) -> Result:
    allowed = model.model.family.losses
    if (loss := loss or allowed[0]) not in allowed:
        raise ValueError(f"For this outcome, loss must be one of {allowed}, not {loss!r}")
    changes = [_changes(model, setting) for setting in settings]
    jobs = [(split, own) for own in changes for split in parts]
    keys = [(number, *split[:2]) for number in range(len(settings)) for split in parts]
    index = pd.MultiIndex.from_tuples(keys, names=["setting", "repeat", "fold"])
    losses = pd.DataFrame(model.run(_score_setting, jobs, "Tuning"), index)

    pooled = losses[list(allowed)].assign(rmse=losses["rmse"] ** 2).mul(losses["rows"], axis=0)
    pooled = pooled.groupby("setting").sum().div(losses["rows"].groupby("setting").sum(), axis=0)
    pooled["rmse"] **= 0.5
    pooled["r2"] = 1 - pooled["rmse"] ** 2 / _variance(model, parts)
    named = pd.DataFrame(settings, pooled.index)
    table = named.join(pooled).sort_values(loss, kind="stable")
    best = table.index[0]
    return Result(
        title=f"Tuning of {model.model.call.formula}",
        lines=("Best: " + ", ".join(f"{name} = {v}" for name, v in settings[best].items()),),
        tables={"settings": table},
        captions={"settings": f"Pooled held-out scores, lowest {loss} first"},
        details={"best": settings[best], "changes": changes[best], "losses": losses},
        drawings={"losses": partial(_draw, named, pooled[loss], model.recipe.outcome.name)},
    )


def _variance(model: Repeats, parts: list[Split]) -> float:
    rows = np.concatenate([split.rows for split in parts])
    return float(model.y[rows[model.used[rows]]].var()) or np.nan


def _draw(settings: pd.DataFrame, loss: pd.Series, outcome: str, ax: Axes | None = None) -> Axes:
    """The loss along the setting with most values, with a line for each value of another."""
    counts = settings.astype(str).nunique().sort_values(ascending=False, kind="stable")
    varying, ylabel = counts.index[counts > 1].tolist(), f"Held-out {loss.name} of {outcome}"
    if len(varying) not in (1, 2) or settings.isna().any(axis=None):
        names = [
            ", ".join(f"{k} {v}" for k, v in row.items()) for row in settings.to_dict("records")
        ]
        ranked = loss.set_axis(names).sort_values().to_frame()
        return charts.dots(ranked, ylabel, "Setting", (), 30, ax)
    x, *other = varying
    along = settings[x] if charts.is_numeric(settings[x]) else settings[x].astype(str)
    frame = loss.to_frame("estimate").set_axis(pd.Index(along))
    groups = (
        frame.groupby(settings[other[0]].astype(str).to_numpy(), sort=False)
        if other
        else [(0, frame)]
    )
    lines = {name: group.sort_index() for name, group in groups}
    if len(lines) > charts.MOST_SERIES:
        table = pd.concat(lines, axis=1, names=other).droplevel(1, axis=1)
        return charts.heatmap(table, ylabel, ax=ax)
    return charts.curves(lines, x, ylabel, other[0] if other else None, ax=ax)
