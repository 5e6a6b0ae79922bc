"""Files of Stata, SPSS and SAS."""

from pathlib import Path

import pandas as pd
from pandas.api.types import infer_dtype

from pybartcausal.design.columns.dates import as_stamps
from pybartcausal.optional import require
from pybartcausal.readers.labelled import Contents, Declarations, interpret
from pybartcausal.readers.request import Request

FUNCTIONS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_readstat(path: Path, request: Request) -> Contents:
    readstat = require("pyreadstat", "files", "Reading Stata, SPSS and SAS files")
    function = FUNCTIONS[path.suffix.lower()]
    options: dict = {"user_missing": True} if function == "read_sav" else {}
    if request.encoding and function != "read_por":
        options["encoding"] = request.encoding
    try:
        frame, meta = getattr(readstat, function)(str(path), **options)
    except UnicodeError:
        raise request.undecodable() from None
    except readstat.ReadstatError as error:
        raise request.undecodable() if "encoding" in str(error) else error from None
    columns, blanks = [], []
    for name, column in frame.items():
        column = _typed(column)
        ranges = [(each["lo"], each["hi"]) for each in meta.missing_ranges.get(name, ())]
        labels = meta.variable_value_labels.get(name, {})
        if (labels or ranges) and infer_dtype(column) not in ("datetime64", "time"):
            ordered = meta.variable_measure.get(name) == "ordinal"
            column, own = interpret(column, Declarations(labels, ranges, ordered), request.missing)
            blanks += own
        elif ranges:
            column = _typed(readstat.read_sav(str(path), usecols=[name])[0][name])
        columns.append(column)
    return Contents(pd.concat(columns, axis=1) if columns else frame, blanks)


def _typed(column: pd.Series) -> pd.Series:
    """The library leaves dates, and whole numbers with gaps, as objects. Empty text is missing."""
    kind = infer_dtype(column) if column.dtype.kind == "O" else None
    if kind in ("date", "datetime"):
        return pd.Series(as_stamps(column), column.index, name=column.name)
    if kind in ("integer", "integer-na", "floating", "mixed-integer-float", "empty"):
        return column.astype(float)
    return column.mask(column == "") if kind == "string" else column
