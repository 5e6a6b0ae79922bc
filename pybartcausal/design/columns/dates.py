"""Dates and times of day that are spelt as text, and every way in which they can be read."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from pybartcausal.advice import either, option

_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d:?\d\d)?)?")
_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s?([AaPp])\.?[Mm]\.?)?")
_WITH_CLOCK = re.compile(rf"(.+?)[T ,]+({_CLOCK.pattern})")
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_ONE_READING = tuple(
    map(
        re.compile,
        (
            r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
            rf"(?:{_DAY}[ ./-]*)?(?P<m>{_MONTH}),?[ /-]?(?P<y>\d{{4}})",
            rf"(?P<m>{_MONTH})[ /-]{_DAY},?[ /-](?P<y>\d{{4}})",
            rf"(?P<y>\d{{4}})[ /-]?(?P<m>{_MONTH})(?:[ /-]?{_DAY})?",
        ),
    )
)
_FORMATS = (
    *(
        mark.join(order)
        for mark in "/.-"
        for order in (
            *(("%d", "%m", year) for year in ("%Y", "%y")),
            *(("%m", "%d", year) for year in ("%Y", "%y")),
            ("%y", "%m", "%d"),
        )
    ),
    *("%d-%b-%y", "%d %b %y", "%d/%b/%y", "%d%b%y", "%d %B %y", "%b %d, %y"),
)
_DATE_LIKE = re.compile(
    r"(\d\d?(?P<mark>[./-])\d\d?(?P=mark)(\d\d){1,2}|\d{4}[./-]\d\d?[./-]\d\d?"
    rf"|(\d\d?[ ./-]*{_MONTH}[ /-]?|{_MONTH}[ /-]\d\d?,?[ /-])(\d\d){{1,2}})([T ,]+\d\d?:\d\d.*)?"
)


def looks_like_date(label: str) -> bool:
    return bool(_DATE_LIKE.fullmatch(label))


def hour_of(label: str) -> float | None:
    """A time of day, such as 14:30 or 2:30 PM, in hours since midnight."""
    if not (found := _CLOCK.fullmatch(label)):
        return None
    hour, half = int(found[1]), (found[4] or "").lower()
    if hour > (12 if half else 24):
        return None
    hour = hour % 12 + 12 * (half == "p") if half else hour
    return hour + int(found[2]) / 60 + float(found[3] or 0) / 3600


@lru_cache(maxsize=2**14)  # timestamps are many, but their days are few
def _day(text: str, form: str | None) -> dt.datetime:
    if form:
        return dt.datetime.strptime(text, form)
    for pattern in _ONE_READING:
        if found := pattern.fullmatch(text):
            name = found["m"][:3].lower()
            month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
            return dt.datetime(int(found["y"]), month, int(found["d"] or 1))
    raise ValueError(text)


def _moment(label: str, form: str | None = None) -> dt.datetime | None:
    """A date with or without a time, as `form` spells it or else if it has only one reading."""
    with suppress(ValueError, OverflowError):
        if form is None and _ISO.fullmatch(label):
            moment = dt.datetime.fromisoformat(label)
        elif (parts := _WITH_CLOCK.fullmatch(label)) and "%M" not in (form or ""):
            if (hour := hour_of(parts[2])) is None:
                return None
            moment = _day(parts[1], form) + dt.timedelta(hours=hour)
        else:
            moment = _day(label, form)
        return moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return None


def _spelt_as(labels: Sequence[str], form: str | None) -> np.ndarray | None:
    moments = []
    for label in labels:
        if (moment := _moment(label, form) or (_moment(label) if form else None)) is None:
            return None
        moments.append(moment)
    return np.array(moments, "M8[us]")


def readings(labels: Sequence[str]) -> dict[str, np.ndarray]:
    """The different ways to read all the labels as dates, by format; "" if none is needed."""
    if (plain := _spelt_as(labels, None)) is not None:
        return {"": plain}
    found: dict[str, np.ndarray] = {}
    for form in _FORMATS if all(map(_could_be_date, labels)) else ():
        dates = _spelt_as(labels, form)
        if dates is not None and not any(np.array_equal(dates, old) for old in found.values()):
            found[form] = dates
    return found


def _could_be_date(label: str) -> bool:
    return looks_like_date(label) or _moment(label) is not None


def parse_dates(labels: Sequence[str], form: str | None = None) -> np.ndarray | None:
    """The dates that the labels spell as `form`, or else if the labels leave no doubt."""
    if form:
        return _spelt_as(labels, form)
    found = readings(labels)
    if len(found) != 1:
        return None
    ((form, dates),) = found.items()
    return None if "%y" in form or (form and _half_converted(labels)) else dates


def _half_converted(labels: Sequence[str]) -> bool:
    """Whether a spreadsheet may have swapped day and month wherever it could, and left the rest."""
    converted = list(filter(None, map(_moment, labels)))
    return bool(converted) and all(moment.day <= 12 for moment in converted)


def how_to_parse(form: str) -> str:
    return either(f"pd.to_datetime(column, format={form!r})", option("date_format", form))


def why_not_read(labels: Sequence[str]) -> str:
    """What is in doubt about dates that `parse_dates` declined, and how to settle it."""
    found = readings(labels)
    if not found:
        return "no one spelling fits them all. Correct them"
    if len(found) == 1 and "%y" not in (form := next(iter(found))):
        return (
            "the others are spelt differently, as when a spreadsheet has swapped day and month "
            f"wherever it could. Check them, then use {how_to_parse(form)}"
        )
    dates = np.array(list(found.values()))
    at = int(np.argmax((dates != dates[0]).any(axis=0)))
    shown = (
        f"{each[at].astype('M8[D]')} with {how_to_parse(form)}" for form, each in found.items()
    )
    doubt = "order of day and month" if len(found) > 1 else "century"
    return f"the {doubt} is never guessed. {labels[at]!r} is {', or '.join(shown)}"


def days(dates: pd.Series | pd.Index | np.ndarray) -> np.ndarray:
    """Dates as days since 1970-01-01 UTC, as in R."""
    stamps = pd.DatetimeIndex(dates)
    naive = stamps if stamps.tz is None else stamps.tz_convert(None)
    return (naive.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def as_stamps(values: pd.Series) -> np.ndarray:
    """Python's dates as numpy's, in UTC, and in a unit that reaches the year 9999."""
    codes, distinct = pd.factorize(values.astype(object))
    naive = [
        value.astimezone(dt.UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value
        for value in distinct.tolist()
    ]
    return np.array([*naive, None], "M8[us]")[codes]
