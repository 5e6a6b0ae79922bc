"""Linear terms: their columns, and the kept draws of their coefficients."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.simd import aligned, padded

MAX_LEVELS = 32
"""A factor with more levels is left to the trees."""
GAPS = -1
"""In place of a level: the indicator of missing values."""


@dataclass(frozen=True)
class LinearColumn:
    """An input, or the indicator of one of its levels, centred and scaled.

    A missing value counts as the centre. Values are held within `low` and `high`, the range seen
    in training, so a line runs flat beyond the data just as a tree does.
    """

    input: str
    level: int | None
    centre: float
    spread: float
    low: float = -np.inf
    high: float = np.inf
    unless: str | None = None
    """Another input: the column is zero wherever that one is known."""
    log_shift: float | None = None
    """If given, the column is of log(input + this), which `low` and `high` then bound."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,) if self.unless is None else (self.input, self.unless)

    def __call__(self, table: Table) -> NDArray:
        values = table[self.input]
        if self.level == GAPS:
            return 1.0 * np.isnan(values)
        if self.log_shift is not None:
            values = np.log(np.maximum(values + self.log_shift, np.finfo(float).tiny))
        raw = np.clip(values, self.low, self.high) if self.level is None else values == self.level
        idle = (
            np.isnan(values)
            if self.unless is None
            else np.isnan(values) | ~np.isnan(table[self.unless])
        )
        return np.where(idle, 0.0, (raw - self.centre) / self.spread)


def linear_columns(
    table: Table, names: Iterable[str], max_levels: float = MAX_LEVELS
) -> tuple[LinearColumn, ...]:
    """Columns for the inputs that vary: with sd 1, or for a two-valued one, with a step of 2."""
    levels = {
        column.name: () if column.ordered else column.levels or () for column in table.columns
    }
    out = []
    for name in names:
        values = table[name][~np.isnan(table[name])]
        if not len(values) or (low := float(values.min())) == (high := float(values.max())):
            continue
        if len(levels[name]) <= 2:
            two_valued = ((values == low) | (values == high)).all()
            spread = (high - low) / 2 if two_valued else float(values.std())
            out.append(LinearColumn(name, None, float(values.mean()), spread, low, high))
        elif len(levels[name]) <= max_levels:
            shares = np.bincount(values.astype(np.intp)) / len(values)
            seen = np.flatnonzero(shares).tolist()
            out += [LinearColumn(name, level, float(shares[level]), 0.5) for level in seen]
    return tuple(out)


def regression_columns(table: Table, names: Sequence[str]) -> tuple[LinearColumn, ...]:
    """The columns of an ordinary regression: every level, no limits, and an indicator of gaps."""
    columns = [replace(c, low=-np.inf, high=np.inf) for c in linear_columns(table, names, np.inf)]
    gaps = [LinearColumn(name, GAPS, 0.0, 1.0) for name in names if np.isnan(table[name]).any()]
    return (*columns, *gaps)


def design_matrix(columns: tuple[LinearColumn, ...], table: Table, intercept: bool) -> NDArray:
    """Columns × padded rows in float32, after a row of ones if there is an intercept."""
    out = aligned((intercept + len(columns), padded(table.rows)), np.float32)
    out[: int(intercept), : table.rows] = 1.0
    for row, column in zip(out[int(intercept) :], columns, strict=True):
        row[: table.rows] = column(table)
    return out


@dataclass(frozen=True, eq=False)
class LinearPart:
    columns: tuple[LinearColumn, ...]
    intercept: bool
    coefficients: NDArray
    """Draws × (the intercept if any, then the columns)."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for column in self.columns for name in column.inputs))

    def sds(self, table: Table) -> pd.Series:
        """For each input, the sd over the rows of what its columns add, at the posterior mean."""
        slopes = self.coefficients.mean(axis=0)[int(self.intercept) :, None]
        terms = pd.DataFrame(slopes * design_matrix(self.columns, table, False)[:, : table.rows])
        return terms.groupby(np.array([c.input for c in self.columns])).sum().std(axis=1, ddof=0)

    def at(self, table: Table) -> NDArray:
        design = design_matrix(self.columns, table, self.intercept)[:, : table.rows]
        return self.coefficients.astype(np.float64) @ design
