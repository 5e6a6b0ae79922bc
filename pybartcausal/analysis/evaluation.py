"""How well a fit predicts rows that it has not seen."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.folds import Split, held_out, splits
from pybartcausal.analysis.repeats import RepeatOptions, Repeats
from pybartcausal.analysis.result import Result
from pybartcausal.families import Family
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts
from pybartcausal.plots.labels import quantity


def scores(y: NDArray, predicted: NDArray, family: Family) -> dict[str, float]:
    """Measures of fit over the rows that have both values."""
    known = ~np.isnan(y + predicted)
    own = family.scores(y[known], predicted[known]) if known.any() else {}
    return {"rows": int(known.sum()), **own}


def predict_fold(model: Repeats, split: Split, changes: dict[str, Any]) -> NDArray:
    """The outcome and its prediction (2 × rows) in one fold; missing in rows that were not used."""
    fit = held_out(model, split, **changes)
    return np.array([np.where(model.used[split.rows], fit.y, np.nan), fit.predict().mean()])


def cross_validate(
    fit: Fit,
    folds: Any = 10,
    *,
    holdout: float | None = None,
    repeats: int = 1,
    **options: Unpack[RepeatOptions],
) -> Result:
    """Refit without each fold in turn, and score the predictions of its outcomes.

    Args:
        fit: Any fit. A panel is divided by unit.
        folds: A number of random folds, `"loo"` for one per unit, a column's name, or a label
            per row. Random folds are balanced on the treatment and on a two-valued outcome.
        holdout: A share of the units to test on, in one split, in place of folds.
        repeats: How many times to divide the rows afresh.
        **options: See `RepeatOptions`.

    The result has `scores` (pooled, and the mean and sd over folds), `folds`, `predictions`, and
    for a two-valued outcome `confusion`.
    """
    model = Repeats(fit, options)
    parts = splits(model, folds, holdout, repeats)
    results = model.run(predict_fold, [(split, {}) for split in parts], "Validation")
    keys = pd.MultiIndex.from_tuples([split[:2] for split in parts], names=["repeat", "fold"])
    each = pd.DataFrame([scores(y, mean, fit.family) for y, mean in results], keys)
    rows, sizes = np.concatenate([split.rows for split in parts]), [len(s.rows) for s in parts]
    y, predicted = np.concatenate(results, axis=1)
    table = keys.repeat(sizes).to_frame().set_axis(fit.data.index[rows])
    table = table.assign(observed=y, predicted=predicted, residual=y - predicted)
    table = table.iloc[np.lexsort((rows, table["repeat"]))]

    pooled = pd.DataFrame([scores(y, predicted, fit.family)], ["pooled"])
    spread = each.agg(["mean", "std"]).set_axis(["mean of folds", "sd of folds"])
    overall = pd.concat([pooled, spread] if len(parts) > 1 else [pooled]).drop(columns="rows")
    tables = {"scores": overall, "folds": each.droplevel(0) if repeats == 1 else each}
    details = {"predictions": table}
    if len(parts) == 1:  # printing the one fold would repeat the scores
        details["folds"] = tables.pop("folds")
    known = ~np.isnan(y + predicted)
    if (counts := fit.family.confusion(y[known], predicted[known])) is not None:
        levels = pd.Index(fit.recipe.outcome.levels or ())
        axes = levels.rename("observed"), levels.rename("predicted")
        tables["confusion"] = pd.DataFrame(counts, *axes)
    name = fit.recipe.outcome.name
    guess = table["predicted"].rename(f"{quantity(fit, 'outcome')}, held out")
    return Result(
        title=f"{'Cross-' if holdout is None else 'Hold-out '}validation of {fit.call.formula}",
        tables=tables,
        captions={"scores": "Held-out scores", "confusion": "Classes, cut at a half"},
        details=details,
        drawings={
            "predictions": partial(
                charts.scatter, guess, table["observed"], f"Observed {name}", True
            ),
            "residuals": partial(
                charts.histogram, table["residual"], f"Held-out residual of {name}"
            ),
        },
    )


def holdout(fit: Fit, share: float = 0.3, **options: Unpack[RepeatOptions]) -> Result:
    """Refit without a random `share` of the units, and score the predictions of their outcomes."""
    return cross_validate(fit, holdout=share, **options)
