"""bartMachine's matrix: numbers, then an indicator for every level, then flags for gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Column, Table, as_frame, build, from_arrays
from pybartcausal.design.row_options import checked_values
from r_compat.spelling.matrices import Coding, entries_of, outcome_as_given, refuse_gaps

_ADVICE = " Set use_missing_data=True, or replace_missing_data_with_x_j_bar=True."


@dataclass(frozen=True)
class Features:
    """How rows are read. `fills` stand in for gaps, and `flagged` covariates get an `M_` column."""

    coding: Coding
    takes_gaps: bool
    fills: dict[str, float]
    flagged: tuple[str, ...]

    def matrix(self, table: Table, index: pd.Index, what: str) -> Table:
        gaps = np.isnan(table.select(self.flagged).values)
        flags = Table(tuple(Column(f"M_{name}") for name in self.flagged), gaps)
        if self.fills:
            fills = np.array([self.fills[name] for name in table.names])[:, None]
            table = Table(table.columns, np.where(np.isnan(table.values), fills, table.values))
        if not self.takes_gaps:
            refuse_gaps(table, index, what, _ADVICE)
        matrix = self.coding.matrix(table)
        return matrix.join(flags) if self.flagged else matrix

    def read(self, data: Any) -> tuple[Table, pd.Index]:
        frame = self.coding.recipe.frame(data)
        table = self.coding.recipe.covariates(frame)
        return self.matrix(table, frame.index, "new_data"), frame.index


@dataclass(frozen=True, eq=False)
class Data:
    """With `levels`, `y` is 1 at the first of them, which bartMachine's chances refer to."""

    features: Features
    X: pd.DataFrame
    x: Table
    y: NDArray
    levels: tuple[Any, Any] | None

    @property
    def factors(self) -> int:
        return sum(column.levels is not None for column in self.features.coding.recipe.columns)


def read(X: Any, y: Any, Xy: Any, takes_gaps: bool, fill: bool, flag: bool) -> Data:
    if (Xy is None) == (X is None) or (X is None) != (y is None):
        raise TypeError("Give X and y, or Xy with the response in its last column.")
    if Xy is not None:
        Xy = as_frame(Xy)
        X, y = Xy.iloc[:, :-1], Xy.iloc[:, -1]
    formula, frame = from_arrays(X, y)
    design = build(formula, frame, causal=False, dot="everything")
    table, response = design.covariates, frame.iloc[:, -1]
    values, labels = outcome_as_given(design, frame)
    values, levels = checked_values(frame, values, "y"), None
    if labels is not None or response.dtype.kind == "b":
        first = 1 if labels in (None, ("0", "1")) else 0
        values = 1.0 * (values == first)
        levels = response.iloc[values.argmax()], response.iloc[values.argmin()]
    columns = sorted(table.columns, key=lambda column: column.levels is not None)
    coding = Coding(design.recipe, tuple(e for c in columns for e in entries_of(c, "_")))
    fills = {c.name: _typical(c, table[c.name]) for c in columns} if fill else {}
    flagged = tuple(c.name for c in columns if flag and np.isnan(table[c.name]).any())
    features = Features(coding, takes_gaps, fills, flagged)
    x = features.matrix(table, frame.index, "X")
    return Data(features, frame.iloc[:, :-1].copy(), x, values, levels)


def _typical(column: Column, values: NDArray) -> float:
    """The mean, or a factor's commonest level."""
    seen = values[~np.isnan(values)]
    return float(seen.mean() if column.levels is None else np.bincount(seen.astype(int)).argmax())
