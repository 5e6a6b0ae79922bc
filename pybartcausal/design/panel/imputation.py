"""Filling a covariate's gaps from its value at another wave."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.columns.table import Table

LEAST_PAIRS = 20


@dataclass(frozen=True)
class Imputation:
    """The values of `input`, or where it is missing, its least-squares line on `other`."""

    input: str
    other: str
    intercept: float
    slope: float

    @property
    def name(self) -> str:
        return f"{self.input} filled"

    def __call__(self, table: Table) -> NDArray:
        values = table[self.input]
        return np.where(np.isnan(values), self.intercept + self.slope * table[self.other], values)


def imputations(table: Table, pairs: Iterable[tuple[str, str]]) -> tuple[Imputation, ...]:
    """For each pair of numeric inputs, each one's stand-in, if the other can fill any gap."""
    numeric, out = {column.name for column in table.columns if column.levels is None}, []
    for pair in filter(numeric.issuperset, pairs):
        for own, other in (pair, pair[::-1]):
            y, x = table[own], table[other]
            both = ~np.isnan(x + y)
            if LEAST_PAIRS <= both.sum() < (~np.isnan(x)).sum() and np.ptp(x[both]) > 0:
                y, x = y[both], x[both]
                slope = float(np.cov(x, y)[0, 1] / x.var(ddof=1))
                out.append(Imputation(own, other, float(y.mean() - slope * x.mean()), slope))
    return tuple(out)


def with_filled(table: Table, fills: Sequence[Imputation]) -> Table:
    """The table, with a filled column for each stand-in."""
    return table.with_columns({fill.name: fill(table) for fill in fills})
