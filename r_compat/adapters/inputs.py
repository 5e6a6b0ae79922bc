"""Our inputs in the forms that the R packages take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Column, DataError, Table
from pybartcausal.design.errors import listing
from pybartcausal.design.table import check_width, indicator_names, indicators


@dataclass(frozen=True)
class Coding:
    """Inputs as a numeric matrix, coded as dbarts codes them.

    A factor has an indicator per level, but one for two levels. An ordered factor is its rank, as
    in our trees.
    """

    package: str
    columns: tuple[Column, ...]
    takes_gaps: bool = False

    @classmethod
    def of(
        cls, package: str, table: Table, names: Iterable[str], takes_gaps: bool = False
    ) -> "Coding":
        columns = (Column(c.name) if c.ordered else c for c in table.select(names).columns)
        coding = cls(package, tuple(columns), takes_gaps)
        check_width(len(coding.names), f"The matrix for R's {package}")
        return coding

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def names(self) -> list[str]:
        """The names of the matrix's columns."""
        return [name for column in self.columns for name in indicator_names(column, _first(column))]

    @property
    def source(self) -> NDArray:
        """The input that each column of the matrix comes from."""
        widths = [len(indicator_names(column, _first(column))) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    def matrix(self, table: Table) -> NDArray:
        """Rows × columns."""
        if not self.takes_gaps:
            refuse_gaps(self.package, table.select(self.inputs))
        return np.concatenate([indicators(c, table[c.name], _first(c)) for c in self.columns]).T

    def spread(self, shares: dict[str, float]) -> NDArray:
        """Each input's share of the prior, divided between its columns."""
        source = self.source
        chances = np.array([shares[name] for name in self.inputs]) / np.bincount(source)
        return chances[source] / chances[source].sum()

    def gather(self, counts: NDArray) -> pd.Series:
        """Counts per column, added up for each input."""
        return pd.Series(np.bincount(self.source, counts), self.inputs)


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


def aliased(table: Table, names: Sequence[str] | None = None) -> Table:
    """The table with columns named `v1`, `v2`, ..., for packages that paste names into code."""
    names = names or [f"v{number}" for number in range(1, len(table.columns) + 1)]
    columns = (replace(c, name=name) for c, name in zip(table.columns, names, strict=True))
    return Table(tuple(columns), table.values)
