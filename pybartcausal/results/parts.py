"""The kept draws of one term of a model, as a function of named inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.engine.stored import StoredForest
from pybartcausal.results.linear import LinearColumn, design_matrix


@dataclass(frozen=True, eq=False)
class Coder:
    """A grid with the names of its inputs. The forests of one model share one."""

    inputs: tuple[str, ...]
    grid: Grid

    @classmethod
    def of(cls, table: Table, cuts: Cuts) -> "Coder":
        levels = [0 if column.ordered else len(column.levels or ()) for column in table.columns]
        return cls(table.names, Grid.of(table.values, levels, cuts))

    def encode(self, table: Table) -> NDArray:
        """The codes of `table`, which may lack inputs that the forests in use cannot split on."""
        if table.names == self.inputs:
            return self.grid.encode(table.values)
        values = np.zeros((len(self.inputs), table.rows))
        for row, name in zip(values, self.inputs, strict=True):
            if name in table:
                row[:] = table[name]
        return self.grid.encode(values)


@dataclass(frozen=True, eq=False)
class TreePart:
    coder: Coder
    inputs: tuple[str, ...]
    """Those of the coder's inputs that the trees may split on."""
    forest: StoredForest

    def at(self, codes: NDArray, rows: int) -> NDArray:
        return self.forest.predict(codes, self.coder.grid.factor)[:, :rows]

    def split_counts(self) -> pd.DataFrame:
        """The number of splits on each input (draws × inputs)."""
        source = self.coder.grid.source
        counts = np.zeros((len(self.coder.inputs), len(self.forest.starts) - 1), np.int64)
        np.add.at(counts, source, self.forest.split_counts(len(source)).T)
        return pd.DataFrame(counts.T, columns=self.coder.inputs)[list(self.inputs)]


@dataclass(frozen=True, eq=False)
class LinearPart:
    columns: tuple[LinearColumn, ...]
    intercept: bool
    coefficients: NDArray
    """Draws × (the intercept if any, then the columns)."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for column in self.columns for name in column.inputs))

    def at(self, table: Table) -> NDArray:
        design = design_matrix(self.columns, table, self.intercept)[:, : table.rows]
        return self.coefficients.astype(np.float64) @ design


@dataclass(frozen=True, eq=False)
class GroupPart:
    """An intercept per group. A code past the known groups is a new group, and seeds its draws."""

    input: str
    intercepts: NDArray
    sd: NDArray

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)

    def at(self, table: Table) -> NDArray:
        codes, group = np.unique(table[self.input].astype(np.int64), return_inverse=True)
        known = self.intercepts.shape[1]
        values = self.intercepts[:, np.minimum(codes, known - 1)].astype(np.float64)
        for position in np.flatnonzero(codes >= known):
            fresh = self.sd * np.random.default_rng(codes[position]).standard_normal(len(self.sd))
            values[:, position] = fresh - fresh.mean()
        return values[:, group]


Part = TreePart | LinearPart | GroupPart
