"""The kept draws of a forest, as a function of named inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.engine.stored import StoredForest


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
