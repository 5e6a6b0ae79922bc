"""Data files in; the frame that an estimator takes out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pybartcausal.design.errors import warn
from pybartcausal.files import FilePath
from pybartcausal.readers.formats import read_file
from pybartcausal.readers.missing import MissingCodes
from pybartcausal.readers.request import Request


def read(
    path: FilePath,
    *,
    missing: float | str | Iterable[float | str] | Mapping[str, Any] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, Stata, SPSS, SAS or R file, as the command line does.

    What an option would say is worked out from the file where it has one reading, and is asked for
    where it has two. A variable with value labels becomes a categorical that keeps its codes, so
    a formula may have `arm == 1` or `arm == "treated"`. The index is the row's number in the file.

    Args:
        path: Its ending gives the format.
        missing: Codes that mean missing: `[-9, -8]` in every column, or `{"age": 99}` in one.
        sheet: The worksheet, or the data frame in an `.RData` file.
        separator: The character between the cells of a text file.
        decimal: The decimal mark, `"."` or `","`.
        thousands: The character between thousands.
        date_format: How dates are spelt, in strftime's codes: `"%d/%m/%Y"` for 31/01/2024.
        encoding: Of text that the file does not mark, such as `"cp1252"`. By default, Unicode.

    Raises:
        DataError: The file is damaged, or can be read in more than one way.
    """
    request = Request(
        missing=MissingCodes.of(missing),
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        thousands=thousands,
        date_format=date_format,
        encoding=encoding,
    )
    frame, blanks = read_file(Path(path).expanduser(), request)
    request.missing.check_columns(frame.columns)
    columns = defaultdict(list)
    for blank in blanks:
        if not blank.declared:
            columns[blank.value].append(blank.column)
    if columns:
        found = "; ".join(f"{value} in {', '.join(names)}" for value, names in columns.items())
        warn(f"Read as missing, as their labels say: {found}.")
    return frame
