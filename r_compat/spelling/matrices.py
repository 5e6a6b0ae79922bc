"""R's model matrices. Trees on indicators have another prior than trees on a factor's subsets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Column, DataError, Design, Recipe, Table
from pybartcausal.design.columns.table import check_width
from pybartcausal.design.errors import in_rows, listing
from pybartcausal.design.formula.syntax import parse, quote
from pybartcausal.design.formula.transforms import Evaluator
from pybartcausal.families.noise_prior import residual_sd
from pybartcausal.models.reading import unused_name


class Entry(NamedTuple):
    """A column of the matrix: the covariate `source`, or the indicator of its code `level`."""

    name: str
    source: str
    level: int | None = None


@dataclass(frozen=True)
class Coding:
    """How a frame becomes one of R's matrices."""

    recipe: Recipe
    entries: tuple[Entry, ...]

    def __post_init__(self) -> None:
        check_width(len(self.entries), "The matrix of covariates and indicators")
        if not self.entries:
            raise DataError("No covariate varies.")

    @classmethod
    def as_dbarts(cls, recipe: Recipe, table: Table, drop_constant: bool) -> "Coding":
        """`column.level` for each level, but only the second of two."""
        entries: list[Entry] = []
        for column, values in zip(table.columns, table.values, strict=True):
            if drop_constant and values.min() == values.max():
                continue
            own = entries_of(column, ".")
            if column.levels is not None:
                own = [own[code] for code in np.unique(values).astype(int)]
            entries += own[1:] if len(own) == 2 else own
        return cls(recipe, tuple(entries))

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    def matrix(self, table: Table) -> Table:
        """The matrix of covariates that have been read."""
        if self.entries == tuple(Entry(name, name) for name in table.names):
            return table
        values = np.empty((len(self.entries), table.rows))
        for row, (_, source, level) in zip(values, self.entries, strict=True):
            own = table[source]
            row[:] = own if level is None else np.where(np.isnan(own), np.nan, own == level)
        return Table(tuple(map(Column, self.names)), values)

    def read(self, data: Any, what: str) -> Table:
        """The matrix of new rows, which must be complete."""
        frame = self.recipe.frame(data)
        table = self.recipe.covariates(frame, names=dict.fromkeys(e.source for e in self.entries))
        refuse_gaps(table, frame.index, what)
        return self.matrix(table)


def entries_of(column: Column, separator: str) -> list[Entry]:
    """A numeric column itself, or an indicator for each level of a factor."""
    if column.levels is None:
        return [Entry(column.name, column.name)]
    labels = enumerate(column.levels)
    return [Entry(f"{column.name}{separator}{label}", column.name, code) for code, label in labels]


def refuse_gaps(table: Table, index: pd.Index, what: str, advice: str = "") -> None:
    """Refuse missing covariates, as R does."""
    gaps = np.isnan(table.values)
    if gaps.any():
        names = listing(np.compress(gaps.any(axis=1), table.names).tolist())
        raise DataError(f"{what} lacks {names} in {in_rows(index, gaps.any(axis=0))}.{advice}")


def outcome_as_given(design: Design, frame: pd.DataFrame) -> tuple[NDArray, tuple[str, ...] | None]:
    """The outcome as R sees it: numbers as they are, or codes of two levels in their own order."""
    given = Evaluator(frame, None)(parse(design.recipe.outcome_source))
    levels = design.recipe.outcome.levels
    if given.levels is None:
        return np.array(given.values), None
    if levels is None or given.levels.index(levels[0]) < given.levels.index(levels[1]):
        return design.outcome, levels
    return 1 - design.outcome, levels[::-1]


def native_frame(
    x: Table, index: pd.Index, y: NDArray, outcome: str, binary: bool
) -> tuple[str, pd.DataFrame]:
    """The outcome's name in a formula, and the frame for a native estimator."""
    name = unused_name(outcome, x.names)
    frame = pd.DataFrame(x.values.T, index, list(x.names), copy=False)
    return quote(name), frame.assign(**{name: y if binary else _many_valued(y)})


def _many_valued(y: NDArray) -> NDArray:
    """R regresses on two-valued outcomes where the native estimators would choose a probit.

    Moving the values inwards by less than the sampler's float32 can tell keeps it a regression.
    """
    low, high = y.min(), y.max()
    if low == high or ((y > low) & (y < high)).any():
        return y
    reach = max(1e-9 * (high - low), 64 * np.spacing(max(-low, high)))
    return y + np.where(y == low, reach, -reach) * np.linspace(0, 1, len(y))


def terms(names: Iterable[str]) -> str:
    """The right-hand side of a formula with these columns."""
    return " + ".join(map(quote, names))


def linear_sd(x: Table, y: NDArray, weights: NDArray | None = None) -> float:
    """The residual standard error of (weighted) least squares, in the outcome's units."""
    spread = y.std() or 1.0
    return float(spread * residual_sd((y - y.mean()) / spread, x, x.names, weights))
