"""The typed cells of a CSV file or worksheet, which may be numbers or dates spelt as text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.advice import option
from pybartcausal.design import DataError
from pybartcausal.design.columns.dates import parse_dates
from pybartcausal.design.columns.labels import NUMBER
from pybartcausal.design.columns.screening import MAX_TEXT_CODES
from pybartcausal.readers.request import Request

BLANKS = (
    *("", "NA", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    *("#SPILL!", "#CALC!", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#¡DIV/0!"),
)
"""Missing in any column. "None" and the like are labels, unless all else is numbers."""
_GAPS_AMONG_NUMBERS = frozenset({"na", "n/a", "nan", "null", "<na>", "."})
_PERIOD = re.compile(r"\d{1,4}\.[1-9]\d?")
_CURRENCIES = "$€£¥₹"
_DRESSED = re.compile(
    rf"([-+]?)([{_CURRENCIES}]?) ?(-?)([\d.,\s']*\d)(-?) ?([%{_CURRENCIES}]|[^\W\d]\D{{0,11}})?"
)
_OTHER = {".": ",", ",": "."}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def with_marks(request: Request, sample: Iterable[Any], separator: str | None) -> Request:
    """Fill in the decimal and thousands marks, as far as some cells can be read in one way only."""
    texts = {_bare(cell)[0] for cell in sample if isinstance(cell, str)}
    shown = request.decimal or _OTHER.get(request.thousands or "") or _decimal(texts, separator)
    decimal = shown or "."
    other = _OTHER[decimal]
    surely_grouped = rf"{_GROUPED.format(f'[{other}]')}([{decimal}]\d+|[{other}]\d{{3}})"
    found = other if shown or _matching(surely_grouped, texts) else None
    return replace(request, decimal=decimal, thousands=request.thousands or found)


def _matching(pattern: str, texts: set[str]) -> set[str]:
    return set(filter(re.compile(pattern).fullmatch, texts))


def _decimal(texts: set[str], separator: str | None) -> str | None:
    """The decimal mark, if some cell shows it."""
    unsure = {mark: _matching(_GROUPED.format(f"[{mark}]"), texts) for mark in ".,"}
    point, comma = (
        _matching(rf"[-+]?[\d\s{_OTHER[mark]}]*[{mark}]\d+([eE][-+]?\d+)?", texts) - unsure[mark]
        for mark in ".,"
    )
    if separator in (",", None):  # there, "1,3" is as likely to be a list of answers
        comma -= _matching(r"\d\d?,[1-9]\d?", comma)
    if separator == ";" and unsure["."] and not point and not comma:
        raise DataError(
            f"{min(unsure['.'])!r} could have a decimal point or a point between thousands. "
            f"Give {option('decimal', '.')} or {option('thousands', '.')}"
        )
    if point and comma:
        return None
    return "." if point else "," if comma else None


def _bare(cell: str) -> tuple[str, str]:
    """A number without its unit and with its sign in front, and the unit."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if text[:1] + text[-1:] == "()":  # as accountants write a loss
        text = "-" + text[1:-1]
    if not (found := _DRESSED.fullmatch(text)):
        return text, ""
    sign, currency, late_sign, number, last_sign, unit = found.groups("")
    return sign + late_sign + last_sign + number, currency + unit


def tidied(column: pd.Series, request: Request) -> pd.Series:
    """A column that holds text, as numbers or dates if that is what all of it spells."""
    if column.dtype.kind != "O":
        return column
    codes, distinct = pd.factorize(column)
    values = [clean(value) if isinstance(value, str) else value for value in distinct.tolist()]
    values = [None if value in BLANKS else value for value in values]
    converted: Any = None
    if column.name not in request.verbatim and not are_periods(values):
        converted = _numbers(values, str(column.name), request)
        converted = _dates(values, request.date_format) if converted is None else converted
    if converted is None:
        converted = pd.Series(values, dtype=object).infer_objects()
    taken = pd.Series(converted).array.take(codes, allow_fill=True)
    return pd.Series(taken, column.index, name=column.name)


def _numbers(values: list[Any], name: str, request: Request) -> Any:
    numbers: list[Any] = []
    units = set()
    for value in values:
        if value is None or (isinstance(value, str) and value.casefold() in _GAPS_AMONG_NUMBERS):
            numbers.append(np.nan)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            numbers.append(value)
            units.add("")
        elif isinstance(value, str):
            text, unit = _bare(value)
            numbers.append(_plain_number(text, name, request))
            units.add(unit)
            if numbers[-1] is None or len(units) > 1:
                return None
        else:
            return None
    # A few values such as "9A" or "65+" are names; and "(1)", "(2)" are numbered, not negative.
    if len(units) > 1 or (len(values) <= MAX_TEXT_CODES and not units <= {"", "%", *_CURRENCIES}):
        return None
    if all(str(value).startswith("(") for value in values if value is not None) and units:
        return None
    return pd.to_numeric(pd.Series(numbers, dtype=object))


def _plain_number(cell: str, name: str, request: Request) -> str | None:
    text = cell
    mark = rf"[\s'{re.escape(request.thousands or '')}]"
    if grouped := re.match(_GROUPED.format(mark) + r"(?!\d)", text):
        text = re.sub(mark, "", grouped[0]) + text[grouped.end() :]
    if request.decimal == ",":
        if "." in text and NUMBER.fullmatch(text.replace(",", "")):
            raise DataError(
                f"Column {name!r} holds {cell!r}, but the file has decimal commas. Give all its "
                "numbers the same decimal mark."
            )
        text = text.replace(",", ".")
    return text if NUMBER.fullmatch(text) else None


def _dates(values: list[Any], form: str | None) -> Any:
    given = pd.Series(values, dtype=object).dropna().astype(str)
    given = given[~given.str.casefold().isin(_GAPS_AMONG_NUMBERS)]
    dates = parse_dates(given.tolist(), form)
    return None if dates is None else pd.Series(dates, given.index).reindex(range(len(values)))


def are_periods(texts: Iterable[Any]) -> bool:
    """Whether the cells are like 2019.9 and 2019.10, which as numbers would lose their order."""
    given = {text for text in texts if text}
    if not all(isinstance(text, str) and _PERIOD.fullmatch(text) for text in given):
        return False
    return any(text.endswith("0") for text in given) and any(text[-2] == "." for text in given)
