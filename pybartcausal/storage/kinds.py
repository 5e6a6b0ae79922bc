"""Plain values, each kind taken apart into simpler ones and put together again.

The names and parts here are the file format: add kinds, but never change one.
"""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.columns.labels import ValueLabel

_MASKED = {
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
    "b": pd.arrays.BooleanArray,
}
_SIMPLE_DTYPE = re.compile(r"[<|][biufcSUmM]\d{1,6}(\[\w+\])?")


class Kind(NamedTuple):
    name: str
    types: Any
    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]


def _dtype_parts(dtype: np.dtype) -> tuple:
    if dtype.subdtype:
        return ("block", *dtype.subdtype)
    if dtype.names is None or dtype.fields is None:
        if not _SIMPLE_DTYPE.fullmatch(dtype.str):
            raise TypeError(f"arrays of {dtype} cannot be saved")
        return ("simple", dtype.str)
    formats, offsets = ([dtype.fields[name][at] for name in dtype.names] for at in (0, 1))
    return "record", list(dtype.names), formats, offsets, dtype.itemsize, dtype.isalignedstruct


def _dtype(form: str, *parts: Any) -> np.dtype:
    if form == "simple" and _SIMPLE_DTYPE.fullmatch(parts[0]):
        return np.dtype(parts[0])
    keys = ("names", "formats", "offsets", "itemsize", "aligned")
    layout: Any = {"block": parts, "record": dict(zip(keys, parts, strict=False))}[form]
    dtype = np.dtype(layout)
    if dtype.hasobject:  # raw bytes would be taken for pointers
        raise ValueError("an array's records hold objects")
    return dtype


def _object_parts(array: NDArray) -> tuple:
    """The distinct values and a code for each cell. 1, 1.0 and True must stay apart."""
    cells = array.ravel().tolist()
    keys = [cell if type(cell) is str else id(cell) for cell in cells]
    distinct = dict(zip(keys, cells, strict=True))
    number = dict(zip(distinct, range(len(distinct)), strict=True))
    codes = np.fromiter(map(number.__getitem__, keys), np.min_scalar_type(len(number)), len(keys))
    return list(distinct.values()), codes.reshape(array.shape)


def _objects(distinct: list, codes: NDArray) -> NDArray:
    return np.fromiter(distinct, object, len(distinct))[codes.ravel()].reshape(codes.shape)


def _zone_parts(zone: Any) -> tuple:
    known = getattr(zone, "key", None) or getattr(zone, "zone", None) or zone.utcoffset(None)
    if known is None:
        raise TypeError(f"the time zone {zone} cannot be saved; convert to a named one")
    return (known,)


def _zone(known: str | dt.timedelta) -> dt.tzinfo:
    return ZoneInfo(known) if isinstance(known, str) else dt.timezone(known)


def _zoned(naive: Any, zone: dt.tzinfo | None) -> Any:
    if not isinstance(zone, dt.tzinfo | None):  # pandas would open a file that text names
        raise ValueError("a time zone is not one")
    if zone is None:
        return naive
    # By its name, a zone gets the class that this pandas gives to the user's other columns.
    return naive.tz_localize("UTC").tz_convert(getattr(zone, "key", zone))


def _values(holder: pd.Series | pd.Index) -> Any:
    """A column's array. One that Arrow holds is converted, so that loading needs no Arrow."""
    dtype = holder.dtype
    if isinstance(dtype, np.dtype):
        return holder.to_numpy()
    if isinstance(dtype, pd.SparseDtype):
        return holder.array.to_dense()
    if not isinstance(dtype, pd.ArrowDtype):
        return holder.array
    if dtype.kind in _MASKED:
        return _masked(*_masked_parts(holder.array))
    if dtype.kind in "mM":
        return _values(holder.array.__arrow_array__().to_pandas())
    return holder.to_numpy(object)


def _masked_parts(array: Any) -> tuple:
    plain = array.dtype.numpy_dtype
    return array.to_numpy(plain, na_value=plain.type(0)), np.asarray(array.isna())


def _masked(values: NDArray, missing: NDArray) -> Any:
    return _MASKED[values.dtype.kind](values, missing)


def _text_parts(array: Any) -> tuple:
    codes, distinct = array.factorize()
    small = np.min_scalar_type(-len(distinct) - 1)
    return distinct.to_numpy(object).tolist(), codes.astype(small), array.dtype.na_value is pd.NA


def _text(distinct: list[str], codes: NDArray, nullable: bool) -> Any:
    dtype = pd.StringDtype() if nullable else pd.Series(["text"]).dtype  # object before pandas 3
    return _values(pd.Series([*distinct, np.nan], dtype=dtype).take(codes))


def _index_parts(index: pd.Index) -> tuple:
    return _values(index), index.name, getattr(index, "freqstr", None)


def _index(values: Any, name: Any, step: str | None) -> pd.Index:
    index = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
    timed = step and isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    # A step with holidays of its own is more than its name tells.
    return type(index)(index, freq="infer" if "C" in str(step) else step) if timed else index


def _levels_parts(index: pd.MultiIndex) -> tuple:
    index = index.remove_unused_levels()  # or the labels of rows long dropped would be saved
    return list(index.levels), list(map(np.asarray, index.codes)), list(index.names)


def _series(values: Any, index: pd.Index, name: Any) -> pd.Series:
    if len(values) != len(index):
        raise ValueError("a column and its index differ in length")
    return pd.Series(values, index, values.dtype, name, copy=False)


def _frame_parts(frame: pd.DataFrame) -> tuple:
    return frame.columns, frame.index, *(_values(column) for _, column in frame.items())


def _frame(columns: pd.Index, index: pd.Index, *arrays: Any) -> pd.DataFrame:
    rows = pd.RangeIndex(len(index))
    series = {at: _series(array, rows, None) for at, array in enumerate(arrays)}
    frame = pd.DataFrame(series, rows, copy=False)
    frame.index, frame.columns = index, columns
    return frame


def _spelt(name: str, kind: type, parse: Callable[[str], Any]) -> Kind:
    return Kind(name, kind, lambda value: [str(value)], parse)


OBJECTS = Kind("objects", (), _object_parts, _objects)
KINDS = (  # a subclass comes before its base
    Kind("dtype", np.dtype, _dtype_parts, _dtype),
    Kind(
        "numpy scalar",
        np.generic,
        lambda value: (np.asarray(value).dtype, np.asarray(value).tobytes()),
        lambda dtype, raw: np.frombuffer(raw, dtype)[0],
    ),
    Kind("value label", ValueLabel, lambda label: (str(label), label.code), ValueLabel),
    _spelt("float", float, float),
    _spelt("complex", complex, complex),
    _spelt("decimal", Decimal, Decimal),
    _spelt("uuid", UUID, UUID),
    Kind("bytes", bytes, lambda value: [value.hex()], bytes.fromhex),
    Kind("NA", type(pd.NA), lambda _: (), lambda: pd.NA),
    Kind("NaT", type(pd.NaT), lambda _: (), lambda: pd.NaT),
    Kind("zone", dt.tzinfo, _zone_parts, _zone),
    Kind(
        "timestamp",
        pd.Timestamp,
        lambda value: (value.to_datetime64(), value.tz),
        lambda utc, zone: _zoned(pd.Timestamp(utc), zone),
    ),
    Kind("duration", pd.Timedelta, lambda value: [value.to_timedelta64()], pd.Timedelta),
    _spelt("datetime", dt.datetime, dt.datetime.fromisoformat),
    _spelt("date", dt.date, dt.date.fromisoformat),
    _spelt("time", dt.time, dt.time.fromisoformat),
    Kind("timedelta", dt.timedelta, lambda v: (v.days, v.seconds, v.microseconds), dt.timedelta),
    Kind(
        "period",
        pd.Period,
        lambda value: (value.ordinal, value.freqstr),
        lambda ordinal, step: pd.Period(ordinal=ordinal, freq=step),
    ),
    Kind("interval", pd.Interval, lambda v: (v.left, v.right, v.closed), pd.Interval),
    Kind("masked", tuple(_MASKED.values()), _masked_parts, _masked),
    Kind("text", (pd.arrays.StringArray, pd.arrays.ArrowStringArray), _text_parts, _text),
    Kind(
        "categorical",
        pd.Categorical,
        lambda array: (array.codes, array.categories, bool(array.ordered)),
        lambda codes, levels, ordered: pd.Categorical.from_codes(codes, levels, ordered),
    ),
    Kind(
        "timestamps",
        pd.arrays.DatetimeArray,
        lambda array: (array.to_numpy(f"M8[{array.unit}]"), array.tz),
        lambda utc, zone: _zoned(pd.DatetimeIndex(utc), zone).array,
    ),
    Kind(
        "periods",
        pd.arrays.PeriodArray,
        lambda array: (array.asi8, array.freqstr),
        lambda ordinals, step: pd.PeriodIndex.from_ordinals(ordinals, freq=step).array,
    ),
    Kind(
        "intervals",
        pd.arrays.IntervalArray,
        lambda array: (array.left, array.right, array.closed),
        lambda left, right, closed: pd.arrays.IntervalArray.from_arrays(left, right, closed),
    ),
    Kind(
        "range index",
        pd.RangeIndex,
        lambda index: (index.start, index.stop, index.step, index.name),
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    Kind(
        "multi-index",
        pd.MultiIndex,
        _levels_parts,
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    Kind("index", pd.Index, _index_parts, _index),
    Kind("series", pd.Series, lambda v: (_values(v), v.index, v.name), _series),
    Kind("frame", pd.DataFrame, _frame_parts, _frame),
    OBJECTS,
)
