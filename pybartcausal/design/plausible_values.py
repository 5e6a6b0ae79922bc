"""Plausible values: columns that stand in turn for the outcome."""

from collections.abc import Sequence

import pandas as pd

from pybartcausal.design.errors import DataError, suggestion
from pybartcausal.design.formula.terms import split


def outcome_variable(formula: str, causal: bool = True) -> str:
    return next(split(formula, causal).outcome.names())


def with_outcome(
    frame: pd.DataFrame, formula: str, column: str | None, causal: bool = True
) -> pd.DataFrame:
    """The frame with a plausible value as the variable of the formula's outcome."""
    if column is None or column not in frame:
        return frame
    return frame.assign(**{outcome_variable(formula, causal): frame[column]})


def plausible_columns(frame: pd.DataFrame, names: Sequence[str] | None) -> tuple[str | None, ...]:
    """The columns, checked; or one None, for the outcome itself."""
    if names is None:
        return (None,)
    if isinstance(names, str) or not len(names):
        raise ValueError("plausible_values must be a list of column names.")
    for name in names:
        if name not in frame:
            near = suggestion(str(name), map(str, frame.columns))
            raise DataError(f"plausible_values names {name!r}, which is not a column.{near}")
        if (frame[name].isna() != frame[next(iter(names))].isna()).any():
            raise DataError(f"Column {name!r} is not missing in the same rows as the first value.")
    return tuple(names)
