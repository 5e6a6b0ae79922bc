"""Recognising a column that is the outcome or the treatment in another guise."""

from math import lgamma, log

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.columns.conversion import Vector
from pybartcausal.design.columns.table import Table

_BY_CHANCE = log(1e-5)
"""A match must be less likely than this between unrelated columns."""
_MANY = 10
"""With this many values, a column is a measurement."""
_MOST_ROWS, _MOST_SUMMANDS = 5000, 300
_EXACT = 1e-5


class Original:
    """An outcome or treatment, to compare columns with."""

    def __init__(self, vector: Vector) -> None:
        self.name, self.is_factor = vector.name, vector.levels is not None
        known = np.flatnonzero(~np.isnan(vector.values))
        order = known[np.argsort(vector.values[known], kind="stable")]
        # A sample that keeps both ends, where the rows of a rare event are.
        self.rows, ends = order, _MOST_ROWS // 10
        if len(order) > _MOST_ROWS:
            spread = order[ends : -ends : len(order) // _MOST_ROWS]
            self.rows = np.concatenate([order[:ends], spread, order[-ends:]])
        self.values = vector.values[self.rows]
        self.count = len(np.unique(self.values))

    def is_restated_by(self, column: Vector) -> bool:
        """Whether the column has the same values, relabelled, rescaled, transformed or rounded."""
        y, x = self._paired(column)
        if len(y) < 2:
            return False
        low, high = _ranges(y, x)
        if len(low) >= _MANY and len(np.unique(x)) >= _MANY and column.levels is None:
            return _in_step(low, high) or _in_step(-high, -low)
        if (low < high).any() or len(np.unique(low)) < len(low):
            return False
        # Any two traits of a few clusters match one to one, so measurements must keep their order.
        labels = self.is_factor or column.levels is not None or len(low) <= _MANY // 2
        return (labels or len(set(np.sign(np.diff(low)))) == 1) and _unlikely(y)

    def is_coarsened_by(self, column: Vector) -> bool:
        """Whether the column is bands of this measurement, such as its quartiles."""
        y, x = self._paired(column)
        if self.is_factor or len(y) < 2:
            return False
        order = np.argsort(x)
        low, high = _ranges(x[order], y[order])
        if (low < high).mean() < 0.5 or not _apart(low, high):
            return False
        first = np.unique(y, return_index=True)[1]  # a row that was drawn twice is no more evidence
        return _unlikely(x if len(y) > _MANY * len(first) else x[first])

    def is_cut_from(self, column: Vector) -> bool:
        """Whether these few values are bands of the column."""
        y, x = self._paired(column)
        few = self.count < _MANY and column.levels is None and len(y) > 1
        return few and _apart(*_ranges(y, x)) and _unlikely(y)

    def is_refined_by(self, column: Vector) -> bool:
        """Whether the column splits one of these two values further, as a dose does the treated."""
        if self.count != 2:
            return False
        x, first = column.values[self.rows], self.values == self.values[0]
        if not _unlikely(first):
            return False
        gaps = np.isnan(x)
        if (gaps == first).all() or (gaps != first).all():
            return True
        a, b = x[first & ~gaps], x[~first & ~gaps]
        if not len(a) or not len(b) or not _unlikely(first[~gaps]):
            return False
        alone = (np.ptp(a) == 0 and a[0] not in b) or (np.ptp(b) == 0 and b[0] not in a)
        return bool(alone) and (column.levels is None or _unlikely(x[~gaps]))

    def summands(self, table: Table) -> list[str]:
        """The numeric columns of which this is exactly a weighted sum, if there are such."""
        numeric = [at for at, column in enumerate(table.columns) if column.levels is None]
        if not 1 < len(numeric) <= _MOST_SUMMANDS:
            return []
        x = table.values[np.array(numeric)[:, None], self.rows]
        filled = np.isnan(x).mean(axis=1) < 0.5
        complete = ~np.isnan(x[filled]).any(axis=0)
        x, y = x[filled][:, complete], self.values[complete]
        if not len(x) or len(y) < 2 * len(x) + _MANY:
            return []
        x, y = (v - v.mean(axis=-1, keepdims=True) for v in (x, y))
        x, y = (v / np.maximum(np.linalg.norm(v, axis=-1, keepdims=True), 1e-300) for v in (x, y))
        weights = np.linalg.lstsq(x @ x.T, x @ y, rcond=1e-12)[0]
        if np.linalg.norm(y - weights @ x) > _EXACT:
            return []
        return [table.names[at] for at in np.array(numeric)[filled][np.abs(weights) > 10 * _EXACT]]

    def _paired(self, column: Vector) -> tuple[NDArray, NDArray]:
        x = column.values[self.rows]
        known = ~np.isnan(x)
        return self.values[known], x[known]


def _ranges(keys: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    """The least and greatest value under each of the sorted keys."""
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    return np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)


def _in_step(low: NDArray, high: NDArray) -> bool:
    """Whether each range follows the one before, bar a few corrected values."""
    back, forward = (low[1:] < high[:-1]).sum(), (high[1:] > high[:-1]).sum()
    return bool(forward >= _MANY - 1 and back <= forward // 20)


def _apart(low: NDArray, high: NDArray) -> bool:
    order = np.argsort(low)
    return bool((low[order][1:] > high[order][:-1]).all())


def _unlikely(values: NDArray) -> bool:
    """Whether shuffled rows would hardly ever fall into these groups, one after the other."""
    counts = np.unique(values, return_counts=True)[1].tolist()
    ways = sum(lgamma(count + 1) for count in counts) + lgamma(len(counts) + 1)
    return ways - lgamma(len(values) + 1) < _BY_CHANCE
