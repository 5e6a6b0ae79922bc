"""Dividing rows into those to fit and those to test. A unit or a group is never divided."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.repeats import Repeats, applied
from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError, row_labels
from pybartcausal.design.errors import in_rows

MAX_FOLDS = 10_000


class Split(NamedTuple):
    repeat: int
    fold: Any
    rows: NDArray
    """The positions of the rows held out."""
    number: int


def splits(
    model: Repeats, folds: Any, holdout: float | None = None, repeats: int = 1
) -> list[Split]:
    """`folds` is a number, `"loo"`, a column's name or a label per row; `holdout` is a share."""
    repeats, out = whole_number("repeats", repeats, 1), list[Split]()
    for repeat in range(repeats):
        if holdout is not None or (np.ndim(folds) == 0 and not _names_column(model, folds)):
            fold, labels = _random_folds(model, folds, holdout, model.rng(0, repeat))
        else:
            fold, labels = _given_folds(model, folds)
        if not 1 + (holdout is None) <= len(labels) <= MAX_FOLDS:
            raise ValueError(f"There must be 2 to {MAX_FOLDS:,} folds, not {len(labels):,}.")
        for code, label in enumerate(labels):
            out.append(Split(repeat + 1, label, np.flatnonzero(fold == code), len(out)))
    return out


def _names_column(model: Repeats, folds: Any) -> bool:
    return isinstance(folds, str) and (folds != "loo" or folds in model.data)


def _given_folds(model: Repeats, folds: Any) -> tuple[NDArray, list[Any]]:
    fold, labels = pd.factorize(row_labels(model.data, folds, "folds"), sort=True)
    if (fold < 0).any():
        raise DataError(f"folds is missing in {in_rows(model.data.index, fold < 0)}.")
    if model.units.are_divided_by(fold):
        raise DataError(f"folds must be the same in all rows of each {model.units.column}.")
    return fold, labels.tolist()


def _random_folds(
    model: Repeats, folds: Any, holdout: float | None, rng: np.random.Generator
) -> tuple[NDArray, list[Any]]:
    """Deal the units out in turn, so that each fold has its share of each arm and event."""
    units = model.units.totals(model.used) > 0
    kind = model.units.totals(model.treated + 1000 * model.model.family.strata(model.y))
    turn = np.argsort(np.lexsort((rng.random(len(units)), kind, ~units)))[model.units.of_row]
    count = int(units.sum())
    if holdout is not None:
        if not (0 < holdout < 1 and 1 <= holdout * count <= count - 2):
            raise ValueError(
                f"holdout must be a share that leaves rows on both sides, not {holdout!r}"
            )
        return np.where(np.floor((turn + 1) * holdout) > np.floor(turn * holdout), 0, -1), [1]
    number = count if folds == "loo" else whole_number("folds", folds, 2)
    if number > count:
        raise ValueError(f"{count:,} units cannot fill {number:,} folds.")
    return turn % number, list(range(1, number + 1))


def held_out(model: Repeats, split: Split, **changes: Any) -> Any:
    """The model fitted without a fold, and applied to it."""
    test = np.zeros(len(model.data), bool)
    test[split.rows] = True
    try:
        fitted = model.refit(model.rng(1, split.number), model.blanked(test), **changes)
    except DataError as error:
        raise DataError(
            f"The model cannot be fitted without fold {split.fold!r}: {error}"
        ) from error
    return applied(fitted, model.data.iloc[split.rows])
