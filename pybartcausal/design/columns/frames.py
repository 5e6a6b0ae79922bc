"""Getting a pandas frame from what users pass, and columns and per-row options from a frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.advice import either
from pybartcausal.design.columns.conversion import as_numbers, read, stripped
from pybartcausal.design.columns.table import check_width
from pybartcausal.design.errors import DataError, listing, suggestion
from pybartcausal.design.formula.syntax import quote

LEFT_OUT = "left out on saving"
"""In the `attrs` of a loaded fit's data: the absent columns that its formula names to remove."""


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame from a pandas, polars or Arrow one, or from a dict of columns.

    A pandas frame is returned as it is, not copied.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            "The data must be a pandas, polars or Arrow data frame or a dict of columns, "
            f"not {type(data).__name__}."
        )
    converted = frame.to_pandas()
    if frame.implementation.is_polars():
        # A polars Categorical declares no order, and arrives in whatever order the rows had.
        for name in (name for name, dtype in frame.schema.items() if dtype == nw.Categorical):
            levels = sorted(converted[name].cat.categories, key=str.casefold)
            converted[name] = converted[name].cat.reorder_categories(levels)
    return converted


def _from_columns(columns: Mapping) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame()
    first = min(columns, key=lambda name: not isinstance(columns[name], pd.Series))
    index = _vector(columns[first], f"Column {first!r}").index
    aligned = {name: _per_row(index, v, f"Column {name!r}") for name, v in columns.items()}
    return pd.DataFrame({name: series.array for name, series in aligned.items()}, index=index)


class Source:
    """A frame's columns, looked up by their names as text."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.labels: dict[str, list] = {}
        for label in frame.columns.tolist():
            self.labels.setdefault(str(label), []).append(label)

    def __contains__(self, name: str) -> bool:
        return name in self.labels or name in self.frame.index.names

    def absent(self, name: str) -> str:
        """The message for a name that is not a column."""
        hint = suggestion(name, self.labels) or f" The columns are {listing(self.labels)}."
        if LEFT_OUT in self.frame.attrs:
            hint += (
                " A saved fit keeps only the columns that it uses, and those asked for with "
                + either(f"save(path, columns=[{name!r}]).", f"fit --keep {name}.")
            )
        return f"The data have no column {name!r}.{hint}"

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self:
            raise DataError(self.absent(name))
        if name not in self.labels:
            return pd.Series(self.frame.index.get_level_values(name), index=self.frame.index)
        labels = self.labels[name]
        series = self.frame[labels[0]]
        if len(labels) > 1 or series.ndim > 1:
            raise DataError(f"The data have more than one column named {name!r}. Rename them.")
        return series


def _vector(values: Any, what: str) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values.to_flat_index() if isinstance(values, pd.Index) else values)
    if hasattr(values, "to_pandas"):
        return _vector(values.to_pandas(), what)
    # As objects, so that numpy does not turn the numbers in a mixed list into text.
    array = np.array(values, dtype=object) if isinstance(values, list | tuple) else values
    array = np.asanyarray(array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"shape {array.shape}" if array.ndim else f"one {type(values).__name__}"
        raise DataError(f"{what} must hold one value per row, not {found}.")
    return pd.Series(array).infer_objects()


def _per_row(index: pd.Index, values: Any, what: str) -> pd.Series:
    series = _vector(values, what)
    if len(series) != len(index):
        raise DataError(f"{what} has {len(series):,} values for {len(index):,} rows.")
    if isinstance(values, pd.Series | pd.DataFrame) and not series.index.equals(index):
        raise DataError(
            f"{what} has a different index from the data, so its rows may not line up. Use "
            ".reindex(data.index) to match by label, or .to_numpy() to match by position."
        )
    return series.set_axis(index)


def from_arrays(x: Any, y: Any, z: Any = None) -> tuple[str, pd.DataFrame]:
    """A formula and a frame for covariates `x`, outcome `y` and, optionally, treatment `z`.

    The covariates are named x1..xp unless `x` has names of its own.
    """
    given = {"y": y} if z is None else {"y": y, "z": z}
    frame = _covariate_frame(x)
    indexed = [v.index for v in (x, y, z) if isinstance(v, pd.Series | pd.DataFrame)]
    if isinstance(x, Mapping) and any(isinstance(v, pd.Series) for v in x.values()):
        indexed = []
    if indexed and len(indexed[0]) == len(frame):
        frame = frame.set_axis(indexed[0])
    source = Source(frame)
    added: dict[str, Any] = {}
    for role, values in given.items():
        series = _per_row(frame.index, values, role)
        name = series.name if isinstance(series.name, str) and series.name else role
        if name in source.labels and source[name].equals(series):
            raise DataError(f"{role} is also column {name!r} of x. Drop it from x.")
        while name in source.labels or name in added:
            name += "_"
        added[name] = series.array
    outcome, *treatment = map(quote, added)
    frame = pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
    return " | ".join([f"{outcome} ~ .", *treatment]), frame


def _covariate_frame(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.Series):
        return x.to_frame("x1" if x.name is None else x.name)
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return as_frame(x)
    if isinstance(x, np.ndarray) and x.dtype.names:
        return as_frame(x)
    frame = matrix_frame(x, "x")
    return frame.set_axis([f"x{j + 1}" for j in range(frame.shape[1])], axis=1)


def matrix_frame(x: Any, what: str) -> pd.DataFrame:
    """An unnamed matrix, or a vector as one column, as a frame that shares its memory."""
    if hasattr(x, "toarray"):
        raise DataError(f"{what} is a sparse matrix. Pass {what}.toarray().")
    array = np.array(x, dtype=object) if isinstance(x, list | tuple) else np.asanyarray(x)
    if array.ndim not in (1, 2):
        raise DataError(f"{what} must be a matrix of rows by columns, not of shape {array.shape}.")
    check_width(array.shape[1] if array.ndim == 2 else 1, what)
    return pd.DataFrame(array, copy=False)


def _option(frame: pd.DataFrame, spec: Any, what: str) -> pd.Series:
    if not isinstance(spec, str):
        return _per_row(frame.index, spec, what)
    source = Source(frame)
    if spec not in source:
        raise DataError(f"{what}: {source.absent(spec)}")
    return source[spec]


def row_values(frame: pd.DataFrame, spec: Any, what: str) -> np.ndarray:
    """A per-row option, given as a column name, an array or one number, as a new float64 array.

    Missing values stay NaN. `what` names the option in errors.
    """
    if np.isscalar(spec) and not isinstance(spec, str):
        spec = np.full(len(frame), spec)
    series = _option(frame, spec, what)
    if series.dtype.kind in "mM":
        raise DataError(f"{what} must be numbers, not dates or durations.")
    vector = read(series, spec if isinstance(spec, str) else what)
    return np.array(as_numbers(vector, f"{what} must be numbers"))


def row_labels(frame: pd.DataFrame, spec: Any, what: str) -> pd.Series:
    """A grouping, given as a column name or an array, as a Series under the frame's index.

    Labels keep their type and a categorical its order. Text loses its surrounding spaces, and
    empty text is missing.
    """
    series = _option(frame, spec, what)
    name = spec if isinstance(spec, str) else what if series.name is None else series.name
    return stripped(series, str(name)).rename(name)
