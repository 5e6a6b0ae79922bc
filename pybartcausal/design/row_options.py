"""Inputs that come from an option rather than from the formula."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.columns.frames import row_labels, row_values
from pybartcausal.design.columns.labels import label_of, match_labels
from pybartcausal.design.columns.table import Table
from pybartcausal.design.errors import DataError, in_rows

WEIGHT_RATIO = 100_000
"""The most that a precision weight may exceed the median by: float32 sums lose the other rows."""


@runtime_checkable
class RowModel(Protocol):
    """A fitted model that supplies an option's value from the other inputs."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    def mean(self, table: Table) -> NDArray: ...


@dataclass(frozen=True, eq=False)
class RowOption:
    """The input `name`, given by `option`: a column's name, one number, or a model."""

    option: str
    name: str
    source: str | float | RowModel | None
    groups: tuple[str, ...] | None = None
    """For `group`, the labels seen in training."""

    def is_absent_from(self, frame: pd.DataFrame) -> bool:
        """Whether it is read from a column that `frame` lacks."""
        if not isinstance(self.source, str):
            return False
        return any(name not in frame for name in label_columns(frame, self.source))

    def read(
        self, frame: pd.DataFrame, given: Any = None, needed: NDArray | bool = True
    ) -> NDArray:
        """The value for each row of `frame`; `given` stands in for the source."""
        if given is None and self.is_absent_from(frame):
            if self.groups is not None and self.option != "group":
                raise DataError(f"The model has groups, so new rows need column {self.source!r}.")
            column = (
                "" if self.source == array_column(self.option) else f"column {self.source!r} or "
            )
            raise DataError(
                f"The model was fitted with {self.option}=, so it needs that for new rows too: "
                f"give {column}{self.option}=."
            )
        spec = self.source if given is None else given
        if self.groups is None:
            return checked_values(frame, spec, self.option, needed)
        codes, labels = read_groups(frame, spec, needed=False)
        known = match_labels(labels, self.groups)
        fresh = [len(self.groups) + zlib.crc32(label.encode()) for label in labels]
        return np.where(known >= 0, known, fresh)[codes].astype(np.float64)


def array_column(option: str) -> str:
    """The column of a fit's data that holds an option given as an array."""
    return f"({option})"


def label_columns(frame: pd.DataFrame, name: str) -> list[str]:
    """The columns behind a label: itself, or those that `"school:classroom"` joins."""
    return [name] if name in frame else [part.strip() for part in name.split(":")]


def group_labels(frame: pd.DataFrame, spec: Any, option: str = "group") -> pd.Series:
    """As `row_labels`, and `"school:classroom"` gives a label to each pair."""
    if not isinstance(spec, str) or len(columns := label_columns(frame, spec)) == 1:
        return row_labels(frame, spec, option)
    first, *others = (
        row_labels(frame, name, option).astype(object).map(label_of, "ignore").astype(object)
        for name in columns
    )
    return first.str.cat([own.to_numpy() for own in others], sep=":").rename(spec)


def read_groups(
    frame: pd.DataFrame, spec: Any, needed: NDArray | bool = True, option: str = "group"
) -> tuple[NDArray, tuple[str, ...]]:
    """A group number per row, in order of appearance, and the groups' labels.

    Rows that lack a group, and are not `needed`, make a last one of their own.
    """
    codes, labels = pd.factorize(group_labels(frame, spec, option))
    _refuse(frame, needed & (codes < 0), option, spec, "is missing")
    return codes, (*map(label_of, labels), *[""] * bool((codes < 0).any()))


def group_options(frame: pd.DataFrame, columns: Sequence[str], used: NDArray) -> list[RowOption]:
    """An option for each level, which knows the groups of the rows `used`. It has no name yet."""
    options = []
    for column in columns:
        codes, labels = read_groups(frame, column, used)
        seen = tuple(labels[code] for code in np.unique(codes[used]))
        options.append(RowOption("group" + f" ({column})" * (len(columns) > 1), "", column, seen))
    return options


def checked_values(
    frame: pd.DataFrame, spec: Any, option: str, needed: NDArray | bool = True
) -> NDArray:
    """A numeric option's value per row, refused if it makes no sense in a `needed` row."""
    values = row_values(frame, spec, option)
    _refuse(frame, needed & ~np.isfinite(values), option, spec, "is missing or infinite")
    if option == "propensity":
        outside = needed & ((values < 0) | (values > 1))
        _refuse(frame, outside, option, spec, "is not a probability between 0 and 1")
    if option.endswith("weights"):
        _refuse(frame, needed & (values < 0), option, spec, "is negative")
        if len(values) and not (needed & (values > 0)).any():
            raise DataError(f"{_describe(option, spec)} is zero in every row.")
    if option == "precision_weights" and len(values):
        huge = needed & (values > WEIGHT_RATIO * np.median(values[needed & (values > 0)]))
        _refuse(frame, huge, option, spec, f"is over {WEIGHT_RATIO:,} times the median weight")
    return values


def _refuse(frame: pd.DataFrame, bad: NDArray, option: str, spec: Any, problem: str) -> None:
    if bad.any():
        raise DataError(f"{_describe(option, spec)} {problem} in {in_rows(frame.index, bad)}.")


def _describe(option: str, spec: Any) -> str:
    named = isinstance(spec, str) and spec != array_column(option)
    return f"Column {spec!r} ({option})" if named else option
