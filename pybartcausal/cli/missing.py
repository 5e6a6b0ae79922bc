"""Survey codes that stand for a missing value."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import NO_ANSWER, NUMBER, label_of
from pybartcausal.design.columns.screening import warn
from pybartcausal.design.errors import listing, suggestion

_USUAL = (-9999, -999, -99, -98, -97, -9, -8, -7, 97, 98, 99, 999, 9999, 99999)
_SMALL, _LARGE_ENOUGH = (-6, -5, -4, -3, -2, -1), 20
"""These are usual codes too, but on a short scale they are as likely to be points of it."""


def codes_of(column: str, declared: Iterable[str]) -> list[str]:
    """The codes declared for every column, and for this one."""
    specs = (spec.rpartition("=") for spec in declared)
    own = (codes for name, _, codes in specs if name in ("", column))
    return [code.strip() for codes in own for code in codes.split(",")]


def check_columns(declared: Iterable[str], columns: Iterable[str]) -> None:
    known = list(columns)
    for name in (spec.rpartition("=")[0] for spec in declared):
        if name and name not in known:
            raise DataError(
                f"--missing names {name!r}, which is no column.{suggestion(name, known)}"
            )


def blanked(column: pd.Series, declared: Iterable[str]) -> pd.Series:
    """The column without its codes, be they held as numbers, text or levels."""
    codes = codes_of(str(column.name), declared)
    if not codes or column.dtype.kind in "bmM":
        return column
    numbers = [float(code) for code in codes if NUMBER.fullmatch(code)]
    if column.dtype.kind in "iuf":
        # A float32 column holds -9.9 only roughly.
        coded = column.isin(
            pd.Series(numbers).astype(column.dtype) if column.dtype.kind == "f" else numbers
        )
    else:
        labels = {value: label_of(value) for value in column.dropna().unique()}
        coded = column.isin(
            [
                value
                for value, label in labels.items()
                if label in codes or (NUMBER.fullmatch(label) and float(label) in numbers)
            ]
        )
    return column.mask(coded)


def labelled_as_missing(labels: Mapping[float, str]) -> list[float]:
    """The values whose labels, such as "refused", say that there was no answer."""
    return [value for value, label in labels.items() if NO_ANSWER.search(label)]


def warn_of_undeclared(frame: pd.DataFrame) -> None:
    """Name the columns in which a usual code stands far from all other values."""
    suspects = {}
    for name, column in frame.select_dtypes("number", exclude="timedelta").items():
        values = column.to_numpy(float, na_value=np.nan)
        usual = np.isin(values, _USUAL + _SMALL * bool((values >= _LARGE_ENOUGH).any()))
        if usual.any() and len(others := values[~usual & ~np.isnan(values)]):
            low, high = others.min(), others.max()
            codes, reach = np.unique(values[usual]), (high - low) / 2
            far = codes[(codes < (0 if low >= 0 else low - reach)) | (codes > high + reach)]
            if len(far):
                suspects[str(name)] = far
    if suspects:
        found = ",".join(map(label_of, np.unique(np.concatenate(list(suspects.values())))))
        warn(
            f"{listing(suspects)}: {found} stands far from the other values, and is read as a "
            f"number. If it means missing, give --missing {found}, or --missing COLUMN={found}."
        )
