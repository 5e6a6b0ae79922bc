"""A column of an R data frame, by its class. No unknown class is read as the numbers inside it."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pybartcausal.readers.labelled import Declarations

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_LABELLED = ("haven_labelled", "haven_labelled_spss", "labelled", "labelled_spss")
_AS_THEY_SEEM = frozenset(
    {*_LABELLED, "vctrs_vctr", "numeric", "double", "integer", "logical", "character"}
    | {"AsIs", "ts", "matrix", "array", "table", "units", "yearmon", "yearqtr", "pseries", "glue"}
    | {"avector"}
)
"""Classes whose values mean what they would without the class."""


class RVector(NamedTuple):
    kind: str
    values: Any
    attributes: dict[str, "RVector"]

    def get(self, name: str) -> Any:
        return self.attributes[name].values if name in self.attributes else []


@dataclass(frozen=True)
class Unread:
    """Each cell of a column that cannot be read. Only a model that uses the column fails."""

    what: str

    def __hash__(self) -> int:
        raise TypeError(
            f"it is {self.what}. In R, make it numbers, text or a factor, or leave it out"
        )


def column_of(vector: RVector, rows: int) -> Any:
    """The column's values, as pandas holds them."""
    classes = vector.get("class")
    known = next((_CLASSES[name] for name in classes if name in _CLASSES), None)
    if known is None and (unknown := [name for name in classes if name not in _AS_THEY_SEEM]):
        return np.full(rows, Unread(f"of R's class {unknown[0]!r}"))
    if known is None and vector.kind not in ("INT", "LGL", "REAL", "CPLX", "STR"):
        return np.full(rows, Unread("an R list"))
    values = (known or _plain)(vector)
    return values if len(values) == rows else np.full(rows, Unread("an R matrix"))


def declarations_of(vector: RVector, column: pd.Series) -> Declarations | None:
    """haven's value labels and missing values."""
    if vector.kind not in ("INT", "REAL", "STR") or _CLASSES.keys() & set(vector.get("class")):
        return None
    if len(column) and isinstance(column.iloc[0], Unread):
        return None
    labels = vector.attributes.get("labels", RVector("", [], {}))
    pairs = zip(labels.values, labels.get("names"), strict=False)
    missing = [(code, code) for code in vector.get("na_values")]
    missing += [tuple(vector.get("na_range"))] * ("na_range" in vector.attributes)
    named = {code: text for code, text in pairs if pd.notna(code) and text}
    return Declarations(named, missing) if named or missing else None


def _plain(vector: RVector) -> Any:
    return _numbers(vector) if vector.kind == "REAL" else vector.values


def _numbers(vector: RVector) -> np.ndarray:
    if vector.kind != "REAL":
        return vector.values.to_numpy(float, na_value=np.nan)
    # R's NA is a signalling NaN, which numpy's nanmin and nanmax do not skip.
    return np.where(np.isnan(vector.values), np.nan, vector.values)


def _factor(vector: RVector) -> pd.Categorical:
    named = ["NA" if level is None else level for level in vector.get("levels")]  # by addNA()
    codes, levels = pd.factorize(pd.Series(named))
    taken = np.append(codes, -1)[vector.values.to_numpy(int, na_value=0) - 1]
    return pd.Categorical.from_codes(taken, levels, "ordered" in vector.get("class"))


def _microseconds(seconds: np.ndarray) -> np.ndarray:
    known = np.abs(seconds) < 9e12
    counts = np.round(np.where(known, seconds, 0) * 1e6).astype("m8[us]")
    return np.where(known, counts, np.timedelta64("NaT", "us"))


def _since_1970(unit: str) -> Callable[[RVector], np.ndarray]:
    return lambda v: np.datetime64(0, "us") + _microseconds(_numbers(v) * _SECONDS[unit])


def _from_fields(vector: RVector) -> np.ndarray:
    """POSIXlt's clock time, as it is in its own zone."""
    second, minute, hour, day, month, year = map(_numbers, vector.values[:6])
    months = (year - 70) * 12 + month
    start = np.nan_to_num(months).astype(np.int64).astype("M8[M]")
    return start + _microseconds(((day - 1) * 24 + hour) * 3600 + minute * 60 + second + 0 * months)


def _duration(vector: RVector) -> np.ndarray:
    unit = next(iter(vector.get("units")), "secs")
    return _microseconds(_numbers(vector) * _SECONDS[unit])


def _clock(vector: RVector) -> Any:
    """Times of day, unless some are too long to be."""
    seconds = _numbers(vector)
    if ((seconds < 0) | (seconds >= _SECONDS["days"])).any():
        return _duration(vector)
    moments = _since_1970("secs")(vector).tolist()
    return [moment.time() if isinstance(moment, dt.datetime) else None for moment in moments]


def _integer64(vector: RVector) -> Any:
    whole = np.ascontiguousarray(vector.values).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


_CLASSES: dict[str, Callable[[RVector], Any]] = {
    "factor": _factor,
    "Date": _since_1970("days"),
    "POSIXct": _since_1970("secs"),
    "POSIXlt": _from_fields,
    "difftime": _duration,
    "hms": _clock,
    "ITime": _clock,
    "integer64": _integer64,
}
