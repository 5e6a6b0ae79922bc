"""Named columns of numbers: what the models are handed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pybartcausal.design.errors import DataError, listing, suggestion

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Column:
    """A column's name and, for a factor, the labels of its codes. Numeric if `levels` is None."""

    name: str
    levels: tuple[str, ...] | None = None
    ordered: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as one C-ordered float64 array of shape (columns, rows).

    A factor holds the codes 0..k-1 of its levels. Missing values are NaN.
    """

    columns: tuple[Column, ...]
    values: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "values", np.ascontiguousarray(self.values, dtype=np.float64))
        if self.values.ndim != 2 or len(self.values) != len(self.columns):
            raise DataError(
                f"A table of {len(self.columns)} columns needs values of shape (columns, rows), "
                f"not {self.values.shape}."
            )
        if len(self._positions) < len(self.columns):
            twice = (name for name, count in Counter(self.names).items() if count > 1)
            raise DataError(f"More than one column is named {listing(twice)}. Rename one.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names, in order."""
        return tuple(column.name for column in self.columns)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.values.shape[1])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def _position(self, name: str) -> int:
        if name not in self._positions:
            raise DataError(f"There is no column {name!r}.{suggestion(str(name), self.names)}")
        return self._positions[name]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[self._position(name)]

    def select(self, names: Iterable[str]) -> Table:
        """The named columns, in the order given. Asking for all of them copies nothing."""
        names = tuple(names)
        if names == self.names:
            return self
        positions = [self._position(name) for name in names]
        return Table(tuple(self.columns[p] for p in positions), self.values[positions])

    def take(self, row_positions: ArrayLike | slice) -> Table:
        """The rows at these positions (or under this mask or slice). Levels stay as they are."""
        if isinstance(row_positions, slice):
            return Table(self.columns, self.values[:, row_positions].copy())
        chosen = np.asarray(row_positions)
        positions = np.arange(self.rows)[chosen if chosen.size else slice(0)]
        return Table(self.columns, self.values.take(positions, axis=1))

    def join(self, other: Table) -> Table:
        """These columns followed by those of `other`, which has the same rows."""
        if other.rows != self.rows:
            raise DataError(f"A table of {self.rows} rows cannot join one of {other.rows}.")
        return Table(self.columns + other.columns, np.concatenate([self.values, other.values]))

    def with_columns(self, columns: Mapping[str, np.ndarray]) -> Table:
        """These columns followed by new numeric ones. With none to add, nothing is copied."""
        if not columns:
            return self
        return self.join(Table(tuple(map(Column, columns)), np.array(list(columns.values()))))

    def with_values(self, name: str, values: ArrayLike) -> Table:
        """A copy with a column's values replaced, or with a new numeric column at the end."""
        filled = np.broadcast_to(np.asarray(values, dtype=np.float64), (self.rows,))
        if name not in self:
            return self.with_columns({name: filled})
        replaced = self.values.copy()
        replaced[self._position(name)] = filled
        return Table(self.columns, replaced)

    def to_frame(self) -> pd.DataFrame:
        """A data frame in which factors are categoricals with their labels."""
        data = {
            column.name: values
            if column.levels is None
            else pd.Categorical.from_codes(
                integer_codes(values), list(column.levels), ordered=column.ordered
            )
            for column, values in zip(self.columns, self.values, strict=True)
        }
        return pd.DataFrame(data, index=pd.RangeIndex(self.rows), copy=True)

    def dummies(self) -> Table:
        """A numeric table: each factor becomes an indicator `name[level]` per non-first level."""
        if all(column.levels is None for column in self.columns):
            return self
        names = [name for column in self.columns for name in indicator_names(column, 1)]
        blocks = [indicators(c, v, 1) for c, v in zip(self.columns, self.values, strict=True)]
        return Table(tuple(map(Column, names)), np.concatenate(blocks))


def integer_codes(values: np.ndarray) -> np.ndarray:
    """A factor's codes as integers, with -1 for missing."""
    return np.where(np.isnan(values), -1, values).astype(np.intp)


def indicator_names(column: Column, first: int) -> list[str]:
    """The names of the rows that `indicators` returns."""
    if column.levels is None:
        return [column.name]
    return [f"{column.name}[{level}]" for level in column.levels[first:]]


def indicators(column: Column, values: np.ndarray, first: int) -> np.ndarray:
    """One 0/1/NaN row per level from `first` on; a numeric column is its own single row."""
    if column.levels is None:
        return values[None]
    block = (np.arange(first, len(column.levels))[:, None] == values).astype(np.float64)
    block[:, np.isnan(values)] = np.nan
    return block


def check_width(count: int, what: str) -> None:
    """Refuse more columns than the stated limit, before any is built."""
    if count > MAX_COLUMNS:
        raise DataError(f"{what} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")
