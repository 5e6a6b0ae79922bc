"""Calling the functions in `R/`. Users' data and names reach R as values, never as code."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Column, Table
from r_compat.adapters.packages import interface, require

SCRIPTS = Path(__file__).with_name("R")
NA_REAL = np.array(0x7FF00000000007A2, np.uint64).view(np.float64)
NA_INTEGER = np.iinfo(np.int32).min


class RError(RuntimeError):
    """An R package stopped with an error."""


class RWarning(UserWarning):
    """An R package gave a warning."""


@dataclass(frozen=True)
class Answer:
    """What an R function returned, and the seconds it took by R's own clock."""

    value: Any
    seconds: float
    warnings: list[str]

    @property
    def converged(self) -> bool:
        """R's fitting functions say only in a warning that they did not converge."""
        return not any("converge" in message for message in self.warnings)

    def __getitem__(self, name: str) -> Any:
        return from_r(element(self.value, name))


def call(package: str, function: str, seed: int | None = None, /, **arguments: Any) -> Answer:
    """Run a function of `R/<package>.R` in silence, leaving R's random state as it was."""
    guarded = _script("base")["guarded"]
    result = guarded(_script(package)[function], to_r(arguments), to_r(seed))
    messages = from_r(element(result, "warnings")) or []
    for message in messages:
        warnings.warn(f"{package}: {message}", RWarning, stacklevel=3)
    if error := from_r(element(result, "error")):
        raise RError(f"R's {package} stopped: {error[0]}")
    return Answer(element(result, "value"), element(result, "seconds")[0], messages)


@cache
def _script(package: str) -> Any:
    """A script's own environment. It sees R's packages, but not the user's workspace."""
    require(package)
    base = interface().baseenv
    environment = base["new.env"](parent=interface().baseenv)
    base["sys.source"](str(SCRIPTS / f"{package}.R"), envir=environment)
    return environment


def element(named: Any, name: str) -> Any:
    """An element of an R list, or R's NULL."""
    return interface().baseenv["[["](named, name)


def to_r(value: Any) -> Any:
    """A value as R holds it. A `Table` is a data frame, with its names, levels and gaps."""
    r = interface()
    if value is None:
        return r.NULL
    if isinstance(value, r.Sexp):
        return value
    if isinstance(value, Table):
        columns = {
            c.name: _column(c, row) for c, row in zip(value.columns, value.values, strict=True)
        }
        return r.baseenv["list2DF"](to_r(columns), nrow=value.rows)
    if isinstance(value, Mapping):
        items = r.ListSexpVector([to_r(item) for item in value.values()])
        items.names = r.StrSexpVector(list(value))
        return items
    array = np.asarray(value)
    if array.dtype.kind == "U":
        return r.StrSexpVector(array.ravel().tolist())
    if array.dtype.kind == "b":
        return r.BoolSexpVector(array.ravel().tolist())
    flat = array.ravel(order="F")
    if array.dtype.kind in "iu":
        vector = r.IntSexpVector(flat.tolist())
    else:
        vector = r.FloatSexpVector(np.where(np.isnan(flat), NA_REAL, flat.astype(np.float64)))
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def _column(column: Column, values: NDArray) -> Any:
    if column.levels is None:
        return to_r(values)
    codes = to_r(np.where(np.isnan(values), NA_INTEGER, values + 1).astype(np.int32))
    kinds = ["ordered", "factor"] if column.ordered else ["factor"]
    attributes = {"levels": to_r(column.levels), "class": to_r(kinds)}
    return interface().baseenv["structure"](codes, **attributes)


def from_r(value: Any) -> Any:
    """NULL as None, text as a list, and numbers as a float array of their own, with NaN for NA."""
    r = interface()
    if value is r.NULL:
        return None
    if isinstance(value, r.StrSexpVector):
        return list(value)
    if not isinstance(value, r.FloatSexpVector | r.IntSexpVector | r.BoolSexpVector):
        return value
    numbers = r.baseenv["as.double"](value)
    flat = np.array(numbers.memoryview()) if len(numbers) else np.zeros(0)
    shape = r.baseenv["dim"](value)
    return flat if shape is r.NULL else flat.reshape(tuple(shape), order="F")
