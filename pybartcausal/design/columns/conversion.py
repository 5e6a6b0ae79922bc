"""One column of any pandas type, read as numbers or as a factor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pybartcausal.design.columns.dates import as_stamps, days
from pybartcausal.design.columns.labels import (
    ANSWERS,
    codes_of,
    label_numbers,
    label_of,
    loosely,
    match_labels,
    twin_key,
)
from pybartcausal.design.columns.table import integer_codes
from pybartcausal.design.errors import DataError, in_rows, listing, suggestion

MAX_LEVELS = 10_000

_NUMBERS = ("integer", "integer-na", "floating", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Vector:
    """Numbers, or the codes of `levels`; NaN is missing. `values` may be the caller's memory.

    `text` marks a factor that nobody declared as one, so that it may yet prove to be numbers.
    """

    name: str
    values: np.ndarray
    levels: tuple[str, ...] | None = None
    ordered: bool = False
    text: bool = False
    logical: bool = False

    def mapped(self, per_level: Sequence[float] | np.ndarray) -> np.ndarray:
        """Each row's entry in `per_level`, with missing rows left missing."""
        lookup = np.append(np.asarray(per_level, dtype=np.float64), np.nan)
        return lookup[integer_codes(self.values)]

    def counts(self) -> np.ndarray:
        """The number of rows at each level."""
        return np.bincount(integer_codes(self.values) + 1, minlength=len(self.levels or ()) + 1)[1:]


def read(series: pd.Series, name: str) -> Vector:
    """Read a column by its type: dates become days, and text and categoricals factors."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return read_factor(series, name)
    kind = {"f": "floating", "i": "integer", "u": "integer", "b": "boolean"}.get(dtype.kind)
    kind = kind or infer_dtype(series, skipna=True)
    if kind in ("mixed", "mixed-integer"):  # perhaps only numbers and blanks, as from a workbook
        series = stripped(series, name)
        kind = infer_dtype(series, skipna=True)
    if kind in _NUMBERS or kind == "boolean":
        values = _floats(series)
        if kind != "integer" and np.isinf(values).any():
            rows = in_rows(series.index, np.isinf(values))
            raise DataError(f"Column {name!r} is infinite in {rows}. Correct or blank them.")
        if dtype == np.int32 and (from_r := values == np.iinfo(np.int32).min).any():
            raise DataError(
                f"Column {name!r} is -2147483648 in {in_rows(series.index, from_r)}, which is how "
                "R's NA arrives. In R, set options(reticulate.pandas_use_nullable_dtypes = TRUE), "
                "or pass as.double() of the column."
            )
        return Vector(name, values, logical=kind == "boolean")
    if kind in ("datetime64", "datetime", "date"):
        return Vector(name, days(series if kind == "datetime64" else as_stamps(series)))
    if kind == "period":
        return Vector(name, days(pd.PeriodIndex(series).to_timestamp()))
    if kind in ("timedelta64", "timedelta"):
        return Vector(name, pd.TimedeltaIndex(series).to_numpy() / np.timedelta64(1, "D"))
    if kind in ("complex", "bytes"):
        raise DataError(f"Column {name!r} holds {kind} values. Convert it to numbers or text.")
    return replace(read_factor(series, name), text=True)


def _floats(series: pd.Series) -> np.ndarray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return np.ascontiguousarray(series.to_numpy(), dtype=np.float64)
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def distinct(series: pd.Series, name: str) -> tuple[np.ndarray, pd.Index]:
    """A code per row (-1 if missing) and the values they stand for, in order of appearance."""
    try:
        return pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"Column {name!r} must hold one plain value per row: {error}.") from None


def stripped(series: pd.Series, name: str) -> pd.Series:
    """The series without spaces around its text, and with empty text missing."""
    if series.dtype.kind not in "OU" or isinstance(series.dtype, pd.CategoricalDtype):
        return series
    codes, values = distinct(series, name)
    before = values.tolist()
    after = [(value.strip() or None) if isinstance(value, str) else value for value in before]
    if after == before:
        return series
    return pd.Series([*after, None], dtype=object).take(codes).set_axis(series.index)


def read_factor(series: pd.Series, name: str) -> Vector:
    """Read any column as a factor. Spaces around text do not count, and empty text is missing."""
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    if declared:
        codes, values = series.cat.codes.to_numpy(), series.cat.categories
    else:
        codes, values = distinct(series, name)
    labels = tuple(map(label_of, values.tolist()))
    factor = Vector(name, np.where(codes < 0, np.nan, codes), labels)
    if declared:
        factor = replace(factor, ordered=bool(series.cat.ordered))
    elif len(labels) <= MAX_LEVELS:  # a longer list is only ever parsed as numbers, or refused
        factor = _sorted(factor)
    return merged(factor, lambda label: label.lower() if label.lower() in ANSWERS else label)


def _sorted(factor: Vector) -> Vector:
    labels = factor.levels or ()
    numbers = label_numbers([label or "0" for label in labels])
    keys: list = [label.casefold() for label in labels] if numbers is None else numbers.tolist()
    return reordered(factor, sorted(range(len(labels)), key=lambda i: (keys[i], labels[i])))


def reordered(factor: Vector, order: Sequence[int]) -> Vector:
    """The same factor, with its levels taken in this order."""
    labels, values = factor.levels or (), factor.mapped(np.argsort(order))
    return replace(factor, values=values, levels=tuple(labels[i] for i in order))


def merged(factor: Vector, key: Callable[[str], object] = str) -> Vector:
    """Join the levels that share a key under the first one's label; drop unused and empty ones."""
    code_of: dict[object, int] = {}
    levels: list[str] = []
    codes = []
    for label, count in zip(factor.levels or (), factor.counts().tolist(), strict=True):
        code = code_of.setdefault(key(label), len(levels)) if label and count else np.nan
        if code == len(levels):
            levels.append(label)
        codes.append(code)
    if len(levels) == len(codes):
        return factor
    return replace(factor, values=factor.mapped(codes), levels=tuple(levels))


def as_factor(vector: Vector) -> Vector:
    """A factor of the levels in use; numbers become one level each."""
    if vector.levels is not None:
        return merged(vector)
    series = pd.Series(vector.values)
    return read_factor(series.astype("boolean") if vector.logical else series, vector.name)


def decoded(vector: Vector) -> Vector:
    """A variable with value labels as its codes, be they numbers or text; any other as it is."""
    codes = codes_of(vector.levels or ())
    if codes is None:
        return vector
    if codes.dtype.kind == "U":
        return replace(vector, levels=tuple(codes.tolist()))
    return Vector(vector.name, vector.mapped(codes))


def as_numbers(vector: Vector, why: str) -> np.ndarray:
    """The values as numbers, parsing labels if need be. `why` says who needs numbers."""
    vector = decoded(vector)
    if vector.levels is None:
        return vector.values
    numbers = label_numbers(vector.levels)
    if numbers is None and all(label.lower() in ("true", "false") for label in vector.levels):
        numbers = np.array([label.lower() == "true" for label in vector.levels])
    if numbers is None:
        words = (label for label in vector.levels if label_numbers([label]) is None)
        found = listing(words) or "both dates and numbers"
        raise DataError(f"{why}, but {vector.name!r} holds {found}.")
    return vector.mapped(numbers)


def as_codes(vector: Vector, levels: Sequence[str], any_case: bool = False) -> np.ndarray:
    """The codes of new values under the levels that were fitted. An unseen level is an error."""
    factor = as_factor(vector)
    labels = factor.levels or ()
    codes, key = match_labels(labels, levels), loosely if any_case else twin_key
    if (codes < 0).any():
        codes = np.where(codes < 0, match_labels([*map(key, labels)], [*map(key, levels)]), codes)
    if (codes < 0).any():
        unseen = [labels[i] for i in np.flatnonzero(codes < 0)]
        raise DataError(
            f"Column {vector.name!r} has {listing(unseen)}, which the fitted data did not have. "
            f"Its levels are {listing(levels)}.{suggestion(unseen[0], levels)}"
        )
    return factor.mapped(codes)
