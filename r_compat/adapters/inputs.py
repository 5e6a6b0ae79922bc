"""Our inputs in the forms that the R packages take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Column, DataError, Table
from pybartcausal.design.columns.table import check_width, indicator_names, indicators
from pybartcausal.design.errors import listing


@dataclass(frozen=True)
class Coding:
    """Inputs as a numeric matrix, coded as dbarts codes them.

    A factor has an indicator per level, but one for two levels. An ordered factor is its rank, as
    in our trees.
    """

    package: str
    columns: tuple[Column, ...]
    varying: NDArray
    """The columns to keep. R would spend part of the prior on a constant one."""
    takes_gaps: bool

    @classmethod
    def of(
        cls, package: str, table: Table, names: Iterable[str], takes_gaps: bool = False
    ) -> "Coding":
        columns = tuple(Column(c.name) if c.ordered else c for c in table.select(names).columns)
        width = sum(len(indicator_names(column, _first(column))) for column in columns)
        check_width(width, f"The matrix for R's {package}")
        whole = cls(package, columns, np.ones(width, bool), takes_gaps)
        x = whole.matrix(table)
        varying = (np.fmax.reduce(x) > np.fmin.reduce(x)) | (np.isnan(x) != np.isnan(x[0])).any(0)
        if not varying.any():
            raise DataError(f"R's {package} needs a covariate that varies in each forest.")
        return replace(whole, varying=varying)

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def names(self) -> list[str]:
        """The names of the matrix's columns."""
        names = (name for c in self.columns for name in indicator_names(c, _first(c)))
        return list(compress(names, self.varying))

    @property
    def source(self) -> NDArray:
        """The input that each column of the matrix comes from."""
        widths = [len(indicator_names(column, _first(column))) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)[self.varying]

    def matrix(self, table: Table) -> NDArray:
        """Rows × columns."""
        if not self.takes_gaps:
            refuse_gaps(self.package, table.select(self.inputs))
        blocks = [indicators(c, table[c.name], _first(c)) for c in self.columns]
        return np.concatenate([np.empty((0, table.rows)), *blocks])[self.varying].T

    def spread(self, shares: dict[str, float]) -> NDArray:
        """Each input's share of the prior, divided between its columns."""
        source = self.source
        chances = np.array([shares[name] for name in self.inputs])[source]
        chances /= np.bincount(source)[source]
        return chances / chances.sum()

    def gather(self, counts: NDArray) -> pd.Series:
        """Counts per column, added up for each input."""
        return pd.Series(np.bincount(self.source, counts, len(self.columns)), self.inputs)


def _first(column: Column) -> int:
    return int(len(column.levels or ()) == 2)


def refuse_gaps(package: str, table: Table) -> None:
    """dbarts would drop such rows without a word."""
    gaps = np.isnan(table.values)
    if gaps.any():
        names = [name for name, row in zip(table.names, gaps, strict=True) if row.any()]
        raise DataError(
            f"R's {package} takes no missing covariates, and {gaps.any(axis=0).sum():,} rows lack "
            f"{listing(names)}. Drop those rows, or use bartMachine or grf, which take them."
        )


def aliased(table: Table) -> Table:
    """The table with columns named `v1`, `v2`, ..., for packages that paste names into code."""
    columns = (replace(column, name=f"v{at}") for at, column in enumerate(table.columns, 1))
    return Table(tuple(columns), table.values)


def anonymous(values: NDArray) -> Table:
    """Numbers (columns × rows) as a table with columns named `v1`, `v2`, ..."""
    return Table(tuple(Column(f"v{at}") for at in range(1, len(values) + 1)), values)
