"""Finding the table in a CSV file or a worksheet, among titles, empty rows and notes."""

import csv
import io
import json
import re
import warnings
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.advice import either
from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import NUMBER
from pybartcausal.design.columns.table import check_width
from pybartcausal.design.errors import in_rows, warn
from pybartcausal.readers import cells
from pybartcausal.readers.headers import HEADER_ROWS, Rows, find_header, names_in
from pybartcausal.readers.request import Request

_SAMPLE_CELLS = 20_000
_FOOT = 6
"""Totals are looked for among this many last rows."""
_MOST_SUBHEADINGS = 2
_LEAST_SUMMED = 10
_SEPARATORS = ",;\t|"
_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|mean|average)( \w+)?:?")


def read_csv(path: Path, request: Request) -> pd.DataFrame:
    raw = _text(path, request).encode()
    marks = request.separator or _SEPARATORS
    heads = {mark: list(islice(_records(raw, mark), HEADER_ROWS)) for mark in marks}
    separator = max(heads, key=lambda mark: _separator_score(heads[mark], request))
    top = find_header(heads[separator], request.wanted).row
    records = _records(raw, separator)
    names = names_in(next(islice(records, top, None)))
    check_width(len(names), "The file")
    if len(names) == 1 and (
        request.wanted - set(names) or (" " in names[0] and not request.separator)
    ):
        raise DataError(
            f"It reads as one column, {names[0][:60]!r}. Say what is between the cells, as in "
            + either("separator=' '.", "--separator space.")
        )
    skipped = records.line_num
    sample = list(islice(records, max(_SAMPLE_CELLS // max(len(names), 1), 20)))
    request = cells.with_marks(request, chain(*sample), separator)
    width = max(map(len, [names, *sample]))
    if all(len(row) == len(names) + 1 and row[-1].strip() for row in sample[:20]) and sample:
        names.insert(0, "")  # R's write.table gives row names no heading
    body = io.BytesIO(raw)
    for _ in range(skipped):
        body.readline()
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                body,
                sep=separator,
                names=range(width),
                index_col=False,
                dtype=_as_typed(names, sample, request),
                decimal=request.decimal,
                na_values=cells.BLANKS,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
    except pd.errors.ParserError as error:
        _check_lengths(raw, separator, top, width)
        raise DataError(f"A quotation mark is never closed ({str(error).strip()}).") from None
    if len(frame) and frame[len(names) - 1].isna().any():  # pandas fills short rows in silence
        _check_lengths(raw, separator, top, width, len(names))
    return table(frame, names, top, request)


def _text(path: Path, request: Request) -> str:
    raw = path.read_bytes()
    try:
        text = raw.decode(request.encoding or json.detect_encoding(raw)).removeprefix("\ufeff")
    except UnicodeError:
        raise request.undecodable() from None
    if "\0" in text:
        raise DataError("It has NUL characters, so it is damaged or is not a text file.")
    if not text or text.isspace():
        raise DataError("The file is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _as_typed(names: list[str], sample: Rows, request: Request) -> dict[int, type]:
    """The columns that pandas must not take for numbers."""
    columns = zip(names, zip_longest(*sample, fillvalue=""), strict=False)
    return {
        at: str
        for at, (name, texts) in enumerate(columns)
        if name in request.verbatim or cells.are_periods(texts)
    }


def _separator_score(rows: Rows, request: Request) -> tuple:
    """The right separator gives the wanted names, and rows as long as a header of several words."""
    header = find_header(rows, request.wanted)
    width = len(rows[header.row]) if rows else 0
    alike = [width <= len(row) <= width + 1 for row in rows[header.row + 1 :] if row]
    return header.matches, width > 1 and 2 * sum(alike) >= len(alike), header.words


def _records(raw: bytes, separator: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(raw), "utf-8")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _check_lengths(raw: bytes, separator: str, top: int, most: int, least: int = 0) -> None:
    for number, row in enumerate(islice(_records(raw, separator), top + 1, None), top + 2):
        if len(row) > most or (1 < len(row) < least and any(row)):
            raise DataError(
                f"Row {number} has {len(row)} cells, where the header has {least or most}. A value "
                f"may be lost, or hold a {separator!r} without quotation marks around it."
            )


def read_sheet(rows: Rows, request: Request) -> pd.DataFrame:
    """The table among a worksheet's rows of cells."""
    if not rows:
        raise DataError("The sheet is empty.")
    top = find_header(rows, request.wanted).row
    body = rows[top + 1 :]
    request = cells.with_marks(request, islice(chain.from_iterable(body), _SAMPLE_CELLS), None)
    frame = pd.DataFrame(body, columns=range(len(rows[top])))
    return table(frame, names_in(rows[top]), top, request)


def table(body: pd.DataFrame, names: list[str], top: int, request: Request) -> pd.DataFrame:
    """The rows under the header, numbered as a spreadsheet shows them."""
    names = names + [""] * (body.shape[1] - len(names))
    body.index = pd.RangeIndex(top + 2, top + 2 + len(body), name="row")
    columns = [cells.tidied(body[at].rename(name), request) for at, name in enumerate(names)]
    filled = np.array([column.notna() for column in columns])
    keep = filled.any(axis=0) & ~_notes(columns, filled)
    if not keep.any():
        raise DataError("The file has a header, but no rows under it.")
    if not keep.all():  # a note may have been all that kept a column from being numbers
        columns = [cells.tidied(column[keep], request) for column in columns]
    columns = _without_totals(_without_units(columns, request), request)
    _refuse_unmarked_totals(columns)
    return pd.concat([c for at, c in enumerate(columns) if _is_variable(c, at)], axis=1)


def _notes(columns: list[pd.Series], filled: np.ndarray) -> np.ndarray:
    """Rows with nothing but text in their first cell, such as a source under the table."""
    used = np.flatnonzero(filled.any(axis=1))
    if len(used) < 3:
        return np.zeros(filled.shape[1], bool)
    first = columns[used[0]]
    alone = filled[used[0]] & (filled.sum(axis=0) == 1)
    alone[alone] = [isinstance(cell, str) and not NUMBER.fullmatch(cell) for cell in first[alone]]
    if alone.any():
        warn(
            f"Left out {in_rows(first.index, alone)}, with nothing but a note: "
            f"{first[alone].iloc[0][:60]!r}."
        )
    return alone


def _without_units(columns: list[pd.Series], request: Request) -> list[pd.Series]:
    """First rows with no number, where several columns have only numbers, are further headers."""
    for count in range(1, _MOST_SUBHEADINGS + 1):
        if any(c.dtype.kind in "iuf" and c.iloc[:count].notna().any() for c in columns):
            break
        rests = [cells.tidied(column.iloc[count:], request) for column in columns]
        spoilt = [
            column
            for column, rest in zip(columns, rests, strict=True)
            if column.dtype.kind == "O" and rest.dtype.kind in "iuf" and rest.count() > 1
        ]
        heads = (str(cell) for column in spoilt for cell in column.iloc[:count])
        if len(spoilt) > 1 and not any(map(NUMBER.fullmatch, heads)):
            rows = in_rows(spoilt[0].index, np.arange(len(spoilt[0])) < count)
            warn(
                f"Left out {rows}, with words where the rows below have numbers, such as "
                f"{spoilt[0].iloc[0]!r} under {spoilt[0].name!r}."
            )
            return rests
    return columns


def _without_totals(columns: list[pd.Series], request: Request) -> list[pd.Series]:
    """The rows above one that is marked "Total" or the like, if its numbers bear that out."""
    count = len(columns[0])
    marks = {
        at: cell
        for column in columns
        if column.dtype.kind == "O"
        for at, cell in enumerate(column.iloc[-_FOOT:], max(count - _FOOT, 0))
        if isinstance(cell, str) and _TOTAL.fullmatch(cell) and (column == cell).sum() == 1
    }
    if not marks:
        return columns
    first, index = min(marks), columns[0].index
    numbers = [column.to_numpy(float) for column in columns if column.dtype.kind in "iuf"]
    sums = [_ends_in_total(v[: first + 1], False) for v in numbers if not np.isnan(v[first])]
    if len(marks) < count - first or not any(sums):
        raise DataError(
            f"Row {index[first]} is marked {marks[first]!r}. If it is no observation, delete it; "
            "if it is one, give it another label."
        )
    warn(f"Left out {in_rows(index, np.arange(count) >= first)}, marked {marks[first]!r}.")
    return [cells.tidied(column.iloc[:first], request) for column in columns]


def _refuse_unmarked_totals(columns: list[pd.Series]) -> None:
    """A last row in which every number is the sum or the mean of those above it."""
    numbers = [column.to_numpy(float) for column in columns if column.dtype.kind in "iuf"]
    for row in range(max(len(columns[0]) - _FOOT, _LEAST_SUMMED), len(columns[0])):
        given = [values[: row + 1] for values in numbers if not np.isnan(values[row])]
        alone = len(given) == 1 < len(numbers)
        if (len(given) > 1 or alone) and all(_ends_in_total(values, alone) for values in given):
            raise DataError(
                f"Row {columns[0].index[row]} holds the sums or means of the rows above it, so it "
                "is no observation. Delete it."
            )


def _ends_in_total(values: np.ndarray, exactly: bool) -> bool:
    """Totals are rounded, but a single number may be near the mean by chance."""
    above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
    if np.count_nonzero(above) < 2:
        return False
    slack = above.std() * (1e-6 if exactly else 5e-3)
    return bool(min(abs(last - above.sum()), abs(last - above.mean())) < slack)


def _is_variable(column: pd.Series, position: int) -> bool:
    if column.name or column.isna().all():
        return bool(column.name)
    if position == 0 and column.is_unique:
        return False  # row names, as R and pandas write them
    raise DataError(
        f"Column {position + 1} has no name, but has values in "
        f"{in_rows(column.index, column.notna().to_numpy())}. Name it, or look there for a "
        "separator inside a value, such as a decimal comma."
    )
