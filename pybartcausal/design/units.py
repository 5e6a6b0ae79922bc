"""The independent unit, which every bootstrap, fold and standard error treats as one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Units:
    """The unit of each row: the row itself, a panel's person, or a group such as a school."""

    of_row: NDArray
    """A number from 0 for each row."""
    column: str | None = None
    """The column that names the units, unless each is a row."""

    @classmethod
    def rows(cls, count: int) -> "Units":
        return cls(np.arange(count))

    @property
    def count(self) -> int:
        return int(self.of_row.max(initial=-1)) + 1

    def take(self, rows: NDArray) -> "Units":
        """The units of some rows, under the same numbers."""
        return Units(self.of_row[rows], self.column)

    def totals(self, values: NDArray) -> NDArray:
        """The sum over each unit's rows."""
        return np.bincount(self.of_row, values)

    def standard_error(self, influence: NDArray) -> float:
        """That of an estimate whose error is the sum of the rows' `influence`."""
        return float(np.linalg.norm(self.totals(influence)))

    def resample(self, rng: np.random.Generator) -> NDArray:
        """How often each row is in one bootstrap sample of the units."""
        drawn = rng.integers(self.count, size=self.count)
        return np.bincount(drawn, minlength=self.count)[self.of_row]

    def are_divided_by(self, labels: NDArray) -> bool:
        """Whether some unit's rows have different labels."""
        own = np.empty(self.count, labels.dtype)
        own[self.of_row] = labels
        return bool((own[self.of_row] != labels).any())

    def exchanged(self, rng: np.random.Generator) -> NDArray:
        """For each row, a row of the unit that takes its own unit's place in a shuffle."""
        _, first, unit = np.unique(self.of_row, return_index=True, return_inverse=True)
        return rng.permutation(first)[unit]

    def one_row_each(self, rows: NDArray, rng: np.random.Generator) -> NDArray:
        """Of `rows`, one at random from each unit."""
        rows = rng.permutation(rows)
        return rows[np.unique(self.of_row[rows], return_index=True)[1]]
