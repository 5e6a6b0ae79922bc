"""Data files of each kind, each read by its own library."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pybartcausal.cli import grids, missing
from pybartcausal.cli.cells import tidied
from pybartcausal.cli.request import Request
from pybartcausal.design import DataError
from pybartcausal.design.errors import listing
from pybartcausal.optional import require


def read_table(path: Path, request: Request) -> pd.DataFrame:
    """The table in a file, with the declared codes made missing."""
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise DataError(f"Cannot read {path}: its name should end in one of {' '.join(READERS)}.")
    try:
        frame = READERS[suffix](path, request)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"Cannot read {path} as a {suffix} file: {error}") from error
    frame.columns = list(map(str, frame.columns))
    if frame.index.names == [None]:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    for position in range(frame.shape[1]) if request.missing else ():
        column = frame.iloc[:, position]
        known = missing.blanked(column, request.missing)
        if known.count() < column.count():  # without a word such as "refused", it may be numbers
            frame.isetitem(position, _retyped(known, request))
    return frame


def _retyped(column: pd.Series, request: Request) -> pd.Series:
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    return column.cat.remove_unused_categories() if declared else tidied(column, request)


def _choose(matches: Mapping[str, int], chosen: str | None, what: str) -> str:
    """The sheet or object that was named, or the only one with most of the model's columns."""
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if chosen in matches or (chosen is None and len(best) == 1):
        return chosen or best[0]
    if not matches:
        raise DataError(f"It has no {what} with data.")
    problem = f"More than one {what} could be meant" if chosen is None else f"It has no {chosen!r}"
    raise DataError(f"{problem}. Choose with --sheet among {listing(matches if chosen else best)}.")


def _workbook(path: Path, request: Request) -> pd.DataFrame:
    calamine = require("python_calamine", "files", "Reading a workbook")
    with calamine.CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if name == request.sheet] or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        matches = {
            name: grids.find_header(sheet.to_python(nrows=grids.HEADER_ROWS), request.wanted)[0][0]
            for name, sheet in sheets.items()
            if sheet.height
        }
        sheet = sheets[_choose(matches, request.sheet, "sheet")]
        return grids.read_sheet(sheet.to_python(skip_empty_area=False), request)


def _parquet(path: Path, request: Request) -> pd.DataFrame:
    require("pyarrow", "files", "Reading Parquet")
    return pd.read_parquet(path)


def _with_labels(column: pd.Series, labels: dict, request: Request, ordered: bool = False) -> Any:
    """A coded variable is a factor if every value that it takes has a label.

    Otherwise it is a number, and a value labelled "refused" or the like is missing.
    """
    column = missing.blanked(column, request.missing)
    seen = sorted(column.dropna().unique())
    if not labels.keys() >= set(seen):
        return column.mask(column.isin(missing.labelled_as_missing(labels)))
    levels = list(dict.fromkeys(labels[value] for value in seen))
    return pd.Categorical(column.map(labels), levels, ordered or column.name == request.time)


def _stata_or_spss(path: Path, request: Request) -> pd.DataFrame:
    readstat = require("pyreadstat", "files", "Reading Stata and SPSS files")
    read = readstat.read_dta if path.suffix.lower() == ".dta" else readstat.read_sav
    frame, meta = read(str(path), dates_as_pandas_datetime=True)
    for name, labels in meta.variable_value_labels.items():
        ordered = meta.variable_measure.get(name) == "ordinal"
        frame[name] = _with_labels(frame[name], labels, request, ordered)
    return frame


class _Labelled(NamedTuple):
    """A column that R's haven read from Stata or SPSS."""

    values: Any
    labels: Any


def _r_column(values: Any, name: str, request: Request) -> Any:
    if isinstance(values, _Labelled):
        column = pd.Series(_r_column(values.values, name, request), name=name)
        if values.labels is None:
            return column.array
        codes = values.labels.to_series()
        labels = dict(zip(codes, codes.index, strict=True))
        return pd.Series(_with_labels(column, labels, request)).array
    values = values.to_numpy() if hasattr(values, "dims") else values  # it had names
    if not isinstance(values, np.ndarray):
        return values
    if values.shape[1:] == (1,):  # as scale() leaves it
        values = values[:, 0]
    if values.ndim > 1:
        raise DataError(f"Column {name!r} is a matrix. Make a column of each of its columns.")
    # R's NA is a signalling NaN, which numpy's nanmin and nanmax do not skip.
    return np.where(np.isnan(values), np.nan, values) if values.dtype.kind == "f" else values


def _r_classes(rdata: Any, request: Request) -> dict[str, Callable]:
    usual = rdata.conversion.DEFAULT_CLASS_MAP

    def frame(columns: dict, attributes: Any) -> pd.DataFrame:
        plain = {name: _r_column(values, str(name), request) for name, values in columns.items()}
        return usual["data.frame"](plain, attributes)

    def dates(unit: Any) -> Callable:
        return lambda values, _: pd.to_datetime(np.ma.filled(values * 1.0, np.nan), unit=unit).array

    return {
        **usual,
        "data.frame": frame,
        "haven_labelled": lambda values, attributes: _Labelled(values, attributes.get("labels")),
        "Date": dates("D"),
        "POSIXct": dates("s"),
    }


def _r_objects(path: Path, request: Request) -> pd.DataFrame:
    rdata = require("rdata", "files", "Reading R's files")
    single = path.suffix.lower() == ".rds"
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.filterwarnings("ignore", "Missing constructor")  # a tibble is a data frame too
        read, classes = rdata.read_rds if single else rdata.read_rda, _r_classes(rdata, request)
        found = read(path, constructor_dict=classes, default_encoding=request.encoding)
    objects: dict[str, Any] = {path.stem: found} if single else found
    matches = {
        str(name): len(request.wanted.intersection(value.columns))
        for name, value in objects.items()
        if isinstance(value, pd.DataFrame)
    }
    return objects[_choose(matches, request.sheet, "data frame")]


READERS: dict[str, Callable[[Path, Request], pd.DataFrame]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), grids.read_csv),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    ".parquet": _parquet,
    **dict.fromkeys((".dta", ".sav", ".zsav"), _stata_or_spss),
    **dict.fromkeys((".rds", ".rdata", ".rda"), _r_objects),
}
