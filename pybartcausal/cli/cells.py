"""The typed cells of a CSV file or worksheet, which may be numbers or dates spelt as text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.cli.request import Request
from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import ISO_DATE, MONTH, NUMBER

BLANKS = ("", "NA", "#N/A")
"""Missing in any column. "None" and the like are labels, unless all else is numbers."""
_GAPS_AMONG_NUMBERS = frozenset({"na", "n/a", "nan", "null", "<na>", "."})
_CLEAR_DATE = re.compile(
    rf"{ISO_DATE.pattern}|((\d\d?[ -]?)?{MONTH}[ -]?\d{{4}}|{MONTH} \d\d?,? \d{{4}}"
    r"|\d{4}[/.]\d\d?[/.]\d\d?)(,? \d\d?:\d\d.*)?"
)
_OTHER = {".": ",", ",": "."}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def with_marks(request: Request, sample: Iterable[Any], separator: str | None) -> Request:
    """Fill in the decimal and thousands marks, as far as some cells can be read in one way only."""
    texts = {cell.strip() for cell in sample if isinstance(cell, str)}
    decimal = request.decimal or _OTHER.get(request.thousands or "") or _decimal(texts, separator)
    other = _OTHER[decimal]
    surely_grouped = rf"{_GROUPED.format(f'[{other}]')}([{decimal}]\d+|[{other}]\d{{3}})"
    found = other if _matching(surely_grouped, texts) else None
    return replace(request, decimal=decimal, thousands=request.thousands or found)


def _matching(pattern: str, texts: set[str]) -> set[str]:
    return set(filter(re.compile(pattern).fullmatch, texts))


def _decimal(texts: set[str], separator: str | None) -> str:
    if separator in (",", None):  # there, "1,3" is as likely to be a list of answers
        return "."
    unsure = {mark: _matching(_GROUPED.format(f"[{mark}]"), texts) for mark in ".,"}
    point, comma = (
        _matching(rf"[-+−]?[\d\s{_OTHER[mark]}]*[{mark}]\d+([eE][-+]?\d+)?", texts) - unsure[mark]
        for mark in ".,"
    )
    if separator == ";" and unsure["."] and not point and not comma:
        raise DataError(
            f"{min(unsure['.'])!r} could have a decimal point or a point between thousands. "
            "Give --decimal . or --thousands ."
        )
    return "," if comma and not point else "."


def tidied(column: pd.Series, request: Request) -> pd.Series:
    """A column that holds text, as numbers or dates if that is what all of it spells."""
    if column.dtype.kind != "O":
        return column
    codes, distinct = pd.factorize(column)
    values = [clean(value) if isinstance(value, str) else value for value in distinct.tolist()]
    values = [None if value in BLANKS else value for value in values]
    converted: Any = None
    if column.name not in request.verbatim:
        converted = _numbers(values, str(column.name), request)
        converted = _dates(values, request.date_format) if converted is None else converted
    if converted is None:
        converted = pd.Series(values, dtype=object).infer_objects()
    taken = pd.Series(converted).array.take(codes, allow_fill=True)
    return pd.Series(taken, column.index, name=column.name)


def _numbers(values: list[Any], name: str, request: Request) -> Any:
    numbers: list[Any] = []
    for value in values:
        if value is None or (isinstance(value, str) and value.casefold() in _GAPS_AMONG_NUMBERS):
            numbers.append(np.nan)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            numbers.append(value)
        elif isinstance(value, str) and (text := _plain_number(value, name, request)):
            numbers.append(text)
        else:
            return None
    return pd.to_numeric(pd.Series(numbers, dtype=object))


def _plain_number(cell: str, name: str, request: Request) -> str | None:
    text = cell.replace("−", "-")
    mark = rf"[\s{re.escape(request.thousands or '')}]"
    if grouped := re.match(_GROUPED.format(mark) + r"(?!\d)", text):
        text = re.sub(mark, "", grouped[0]) + text[grouped.end() :]
    if request.decimal == ",":
        if "." in text and NUMBER.fullmatch(text.replace(",", "")):
            raise DataError(
                f"Column {name!r} holds {cell!r}, but the file has decimal commas. If the point "
                "is between thousands, give --thousands ."
            )
        text = text.replace(",", ".")
    return text if NUMBER.fullmatch(text) else None


def _dates(values: list[Any], form: str | None) -> Any:
    """Dates spelt as `form`, or in a way that has one reading: year first, or month in words."""
    given = pd.Series(values, dtype=object).dropna().astype(str)
    dates = _parsed(given, form or "ISO8601")
    if not all(map(_CLEAR_DATE.fullmatch, given[dates.isna()] if form else given)):
        return None
    dates = dates.fillna(_parsed(given[dates.isna()], "mixed"))
    return None if dates.hasnans else dates.reindex(range(len(values)))


def _parsed(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
