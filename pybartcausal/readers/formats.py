"""Data files of each kind, each read by its own library."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import codes_of
from pybartcausal.optional import require
from pybartcausal.readers import grids, headers, readstat
from pybartcausal.readers.cells import tidied
from pybartcausal.readers.labelled import Contents
from pybartcausal.readers.r_objects import read_r
from pybartcausal.readers.request import Request


def read_file(path: Path, request: Request) -> Contents:
    """The table in a file, with the declared codes made missing."""
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise DataError(f"Cannot read {path}: its name should end in one of {' '.join(READERS)}.")
    path.stat()  # so that an absent file is reported alike for every format
    try:
        frame, blanks = READERS[suffix](path, request)
    except DataError as error:
        raise DataError(f"Cannot read {path}. {error}") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"Cannot read {path} as a {suffix} file: {error}") from error
    frame.columns = list(map(str, frame.columns))
    if frame.index.names == [None]:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    for position in range(frame.shape[1]) if request.missing.pairs else ():
        frame.isetitem(position, _without_codes(frame.iloc[:, position], request))
    return Contents(frame, blanks)


def _without_codes(column: pd.Series, request: Request) -> pd.Series:
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared and codes_of(column.cat.categories.tolist()) is not None:
        return column  # its codes and labels were both looked at as it was read
    known = request.missing.blanked(column)
    if known.count() == column.count():
        return column
    # Without a word such as "refused", it may be numbers.
    return known.cat.remove_unused_categories() if declared else tidied(known, request)


def _text(path: Path, request: Request) -> Contents:
    return Contents(grids.read_csv(path, request))


def _workbook(path: Path, request: Request) -> Contents:
    calamine = require("python_calamine", "files", "Reading a workbook")
    with calamine.CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if name == request.sheet] or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        scores = {
            name: headers.sheet_score(sheet.to_python(nrows=headers.HEADER_ROWS), request.wanted)
            for name, sheet in sheets.items()
            if sheet.height
        }
        sheet = sheets[request.choose(scores, "sheet")]
        return Contents(grids.read_sheet(sheet.to_python(skip_empty_area=False), request))


def _parquet(path: Path, request: Request) -> Contents:
    require("pyarrow", "files", "Reading Parquet")
    return Contents(pd.read_parquet(path))


READERS: dict[str, Callable[[Path, Request], Contents]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    ".parquet": _parquet,
    **dict.fromkeys(readstat.FUNCTIONS, readstat.read_readstat),
    **dict.fromkeys((".rds", ".rdata", ".rda"), read_r),
}
