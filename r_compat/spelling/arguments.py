"""Arguments as R spells and types them."""

import functools
import inspect
import keyword
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError, matrix, row_values
from pybartcausal.design.errors import listing, suggestion

F = TypeVar("F", bound=Callable[..., Any])
LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
"""R's quantiles for partial dependence."""


class UnsupportedError(ValueError):
    """An argument of R's that has no counterpart here."""


def refuse(used: Any, name: str, why: str) -> None:
    """Refuse the argument `name` if it is `used`."""
    if used:
        raise UnsupportedError(f"{name} is not supported: {why}")


def undotted(keywords: Mapping[str, Any] | None) -> dict[str, Any]:
    """Keywords in Python's spelling: `n.trees` is `n_trees`, and `lambda` is `lambda_`."""
    out: dict[str, Any] = {}
    for name, value in (keywords or {}).items():
        plain = name.replace(".", "_") + "_" * keyword.iskeyword(name)
        if plain in out:
            raise TypeError(f"{plain} is given twice, once with dots.")
        out[plain] = value
    return out


def dotted(function: F) -> F:
    """Let a function take R's dotted names too."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **undotted(keywords))

    # reticulate passes on only the names that a signature allows.
    signature, rest = inspect.signature(function), inspect.Parameter.VAR_KEYWORD
    if all(parameter.kind is not rest for parameter in signature.parameters.values()):
        parameters = [*signature.parameters.values(), inspect.Parameter("dotted_names", rest)]
        vars(call)["__signature__"] = signature.replace(parameters=parameters)
    return cast(F, call)


def call_text(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """R's `call`: the arguments that are not at their defaults, with data shown by type."""
    shown = []
    for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items():
        value = arguments[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            shown += [f"{key}={own!r}" for key, own in value.items()]
            continue
        if np.isscalar(value) and value != parameter.default:
            shown.append(f"{name}={value!r}")
        elif not np.isscalar(value) and value is not parameter.default:
            shown.append(f"{name}=<{type(value).__name__}>")
    return f"{function.__name__}({', '.join(shown)})"


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number. R's `200` is a double, and arrives as `200.0`."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return whole_number(name, int(value) if whole else value, least)


def optional(value: Any) -> Any:
    """The value, or None for R's `NA`."""
    return None if np.isscalar(value) and pd.isna(value) else value


def number(name: str, value: Any, low: float = 0.0, high: float = np.inf) -> float:
    """One number strictly between `low` and `high`."""
    numeric = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if not numeric or not low < value < high:  # reticulate sends R's NA as True
        limit = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be one number {limit}, not {value!r}")
    return float(value)


def choice(name: str, value: Any, *options: str) -> str:
    """One of `options`, with underscores or dots."""
    for option in options:
        if isinstance(value, str) and value.replace("_", ".") == option.replace("_", "."):
            return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def several(value: Any) -> list[Any]:
    """An R vector, which arrives as a bare value when it has one element."""
    return list(value) if pd.api.types.is_list_like(value) else [value]


def positions(name: str, wanted: Any, names: Sequence[Any]) -> list[int]:
    """Python's positions of things given by name, or by R's numbers, which start at 1."""
    out = []
    for one in several(wanted):
        if isinstance(one, str):
            if one not in names:
                near = suggestion(one, map(str, names)) or f" There are {listing(names)}."
                raise DataError(f"{name} names {one!r}, which is not a column of the model.{near}")
            out.append(names.index(one))
        elif 1 <= count(name, one, 0) <= len(names):
            out.append(int(one) - 1)
        else:
            raise ValueError(f"{name} counts from 1 to {len(names)}, as in R, so not {one!r}.")
    return out


def subset_rows(frame: pd.DataFrame, subset: Any) -> NDArray:
    """The rows that R's `subset` keeps: a mask, or a condition as text."""
    if subset is None:
        return np.ones(len(frame), bool)
    if isinstance(subset, str):
        values = matrix(f"I({subset})", frame).values[0]
    else:
        numbered = pd.Series(np.ravel(subset)).infer_objects().dtype.kind in "iuf"
        refuse(numbered, "subset by row numbers", "R's start at 1 and Python's at 0. Give a mask.")
        values = row_values(frame, subset, "subset")
    if not np.isin(values[~np.isnan(values)], (0, 1)).all() or not (values == 1).any():
        raise DataError("subset must be true or false in each row, and true in some.")
    return values == 1


def run_options(seed: Any, threads: Any, verbose: Any, seed_name: str = "seed") -> dict[str, Any]:
    """The native `seed`, `n_jobs` and `progress`."""
    return {
        "seed": None if optional(seed) is None else count(seed_name, seed, 0),
        "n_jobs": -1 if threads is None else count("The number of threads", threads),
        "progress": None if verbose else False,
    }
