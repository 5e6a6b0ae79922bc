"""The order of a panel's times.

Each plausible reading of their spelling gives an order. If the orders agree, that is the order;
otherwise it is for the user to say.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pybartcausal.advice import either
from pybartcausal.design.columns import dates
from pybartcausal.design.columns.labels import NUMBER, codes_of, label_numbers, label_of
from pybartcausal.design.errors import DataError, listing

Reading = tuple[str, Sequence[Any]]
"""What the times are taken for, and a sort key for each."""
Listed = Callable[[Sequence[Any]], bool]
"""Whether every unit's rows come in the order of these keys."""

_YEAR = r"(?P<y>(19|20)\d\d)"
_PERIOD = r"(?P<p>0?[1-9]|[1-4]\d|5[0-3])"
_PACKED = {
    "period and year": rf"{_PERIOD}{_YEAR}",
    "year and period": rf"{_YEAR}{_PERIOD}",
    "year, month and day": rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
    "day, month and year": rf"(?P<d>\d\d?)(?P<m>\d\d){_YEAR}",
    "month, day and year": rf"(?P<m>\d\d?)(?P<d>\d\d){_YEAR}",
}
_PACKED_SHORT = {
    "month and year": r"(?P<m>\d\d?)(?P<y>\d\d)",
    "year and month": r"(?P<y>\d\d)(?P<m>\d\d?)",
    "day, month and year": r"(?P<d>\d\d?)(?P<m>\d\d)(?P<y>\d\d)",
    "month, day and year": r"(?P<m>\d\d?)(?P<d>\d\d)(?P<y>\d\d)",
}
_POINTED = re.compile(r"(\d+)\.(\d+)")
_ONE_NUMBER = re.compile(r"(\D*?)([-+−]?)(\d{1,18}(?:[.,]\d{1,18})?)(\D*)")
_PLURAL = re.compile(r"(?<!minu)s\b")
_BACKWARDS = re.compile(r"(?<![a-z])(before|ago|prior|minus|earlier)(?![a-z])")
_CENTURY_TURNS, _WEEKS, _MONTHS_OF_A_STUDY = 69, 53, 120


def time_order(seen: pd.Index, dtype: Any, name: str, listed: Listed) -> list[int]:
    """The positions in `seen`, a column's distinct times, from the first wave to the last."""
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return _order(dtype.categories.get_indexer(seen).tolist())
    labels, kind = [label_of(value) for value in seen], infer_dtype(seen)
    if kind == "string":
        readings = list(_of_text(labels, listed))
    elif all(map(NUMBER.fullmatch, labels)):
        readings = list(_of_numbers(labels, listed, as_typed=False))
    else:
        return seen.argsort().tolist()
    if (codes := codes_of(labels)) is not None:
        by_code = _order(codes.tolist())
        if not readings or any(_order(keys) == by_code for _, keys in readings):
            return by_code
        readings.append(("the file's codes", codes.tolist()))
    orders: dict[tuple[int, ...], str] = {}
    for what, keys in readings:
        if len(set(keys)) == len(keys):
            orders.setdefault(tuple(_order(keys)), what)
    if len(orders) != 1:
        raise DataError(_unclear(name, labels, orders))
    return list(next(iter(orders)))


def _order(keys: Sequence[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _unclear(name: str, labels: list[str], orders: dict[tuple[int, ...], str]) -> str:
    problem = f" from {listing(sorted(labels))}"
    if orders:
        start = int(np.argmax(np.ptp(list(orders), axis=0) > 0))
        start = start if start > 3 else 0
        runs = {what: listing(labels[at] for at in own[start:]) for own, what in orders.items()}
        skipped = "..., " * bool(start)
        problem = ": " + "; ".join(f"as {what} they run {skipped}{runs[what]}" for what in runs)
    remedy = either(
        "Make them dates, or an ordered categorical "
        "(pd.Categorical(values, categories=[first, second, ...], ordered=True))",
        "List them in order, as in --waves pre,post",
    )
    if any("%" in what for what in orders.values()):
        remedy = f"Choose the spelling, as with {dates.how_to_parse(next(iter(runs)))}"
    return f"The order of the times in column {name!r} is not clear{problem}. {remedy}."


def _of_text(labels: list[str], listed: Listed) -> Iterator[Reading]:
    if found := dates.readings(labels):
        yield from ((form or "dates", stamps.tolist()) for form, stamps in found.items())
    elif all(map(NUMBER.fullmatch, labels)):
        yield from _of_numbers(labels, listed, as_typed=True)
    elif (hours := label_numbers(labels)) is not None:
        yield "times of day", hours.tolist()
    else:
        folded = [label.casefold() for label in labels]
        parts = [match.groups() for match in map(_ONE_NUMBER.fullmatch, folded) if match]
        yield from (
            _of_one_number(parts, listed)
            if len(parts) == len(labels)
            else _of_fields(folded, listed)
        )


def _of_one_number(parts: list[tuple[str, ...]], listed: Listed) -> Iterator[Reading]:
    """Times such as "wave 2", "t-1" and "3 months"."""
    before, signs, digits, after = zip(*parts, strict=True)
    words = {(a.strip(), _PLURAL.sub("", b.strip())) for a, b in zip(before, after, strict=True)}
    if len(words) > 1:
        return
    minus = [sign in ("-", "−") for sign in signs]
    numbers = [text.replace(",", ".") for text in digits]
    signed = [float(n) * (-1 if below else 1) for n, below in zip(numbers, minus, strict=True)]
    if any(minus) and not all(minus):
        yield "signed numbers", signed
        return
    yield from _of_numbers(numbers, listed, as_typed=True)
    hyphenated = len(before[0]) > 1 and not before[0].endswith(" ")  # as in "wave-2"
    if (all(minus) and not hyphenated) or _BACKWARDS.search(" ".join(*words)):
        yield "a count backwards", [-abs(number) for number in signed]


def _of_fields(labels: list[str], listed: Listed) -> Iterator[Reading]:
    """Times with several numbers in one pattern, such as "2020Q1" and "Q1 2020"."""
    pieces = [re.split(r"([0-9]{1,18})", label) for label in labels]
    if len({tuple(piece[::2]) for piece in pieces}) > 1:
        return
    fields = list(zip(*(piece[1::2] for piece in pieces), strict=True))
    keys = [tuple(map(int, piece[1::2])) for piece in pieces]
    years = [all(len(text) == 4 for text in field) for field in fields]
    varying = [list(field) for field in fields if len(set(field)) > 1]
    if len(varying) == 1:
        yield from _of_numbers(varying[0], listed, as_typed=True)
    elif years[:1] == [True] or not varying:
        yield "numbers", keys
    elif years == [False, True]:
        yield "period and year", [key[::-1] for key in keys]


def _of_numbers(labels: list[str], listed: Listed, as_typed: bool) -> Iterator[Reading]:
    """`as_typed` says that the labels still have any zeros that were typed around them."""
    numbers = [float(label) for label in labels]
    pairs = [match.groups() for match in map(_POINTED.fullmatch, labels) if match]
    if len(pairs) == len(labels):
        yield from _of_pairs(pairs, numbers, listed, as_typed)
        return
    packed = list(_as_dates(labels, _PACKED))
    yield from packed or [("numbers", numbers)]
    # The rest are far-fetched, and count only if the data speak for them.
    for what, keys in (*_wrapped(numbers), *(short := list(_as_dates(labels, _PACKED_SHORT)))):
        close = (what, keys) in short and len(keys) > 2 and np.ptp(keys) <= _MONTHS_OF_A_STUDY
        regular = _evenly_spaced(keys) and not _evenly_spaced(numbers)
        if listed(keys) or regular or (close and not packed and not listed(numbers)):
            yield what, keys


def _as_dates(labels: list[str], patterns: dict[str, str]) -> Iterator[Reading]:
    """Dates written as bare digits. Those with a month are counted in months."""
    for what, pattern in patterns.items():
        parts = [match.groupdict() for label in labels if (match := re.fullmatch(pattern, label))]
        if len(parts) < len(labels):
            continue
        if "p" in parts[0]:
            yield what, [(int(part["y"]), int(part["p"])) for part in parts]
        else:
            with suppress(ValueError):
                found = [date(_year(int(p["y"])), int(p["m"]), int(p.get("d", 1))) for p in parts]
                yield what, [12 * day.year + day.month + (day.day - 1) / 32 for day in found]


def _year(number: int) -> int:
    return number if number > 99 else number + (1900 if number >= _CENTURY_TURNS else 2000)


def _wrapped(numbers: list[float]) -> Iterator[Reading]:
    """Counts that begin again: years of two digits, and the months of a school year."""
    if set(numbers) <= set(range(100)) and not any(30 < n < _CENTURY_TURNS for n in numbers):
        yield "years", [_year(int(number)) for number in numbers]
    if len(numbers) > 2 and {1, 12} <= set(numbers) <= set(range(1, 13)):
        for last in set(range(1, 13)) - set(numbers):
            yield "months", [(number - last) % 12 for number in numbers]


def _evenly_spaced(keys: Sequence[float]) -> bool:
    steps = np.diff(np.sort(keys))
    return len(steps) > 1 and bool(np.allclose(steps, steps[0]))


def _of_pairs(
    pairs: list[tuple[str, ...]], numbers: list[float], listed: Listed, as_typed: bool
) -> Iterator[Reading]:
    """Times such as 2019.10, in which the point may only part two numbers."""
    whole, after = ([pair[at] for pair in pairs] for at in (0, 1))
    first, second = list(map(int, whole)), list(map(int, after))
    years = [text if as_typed else text.ljust(4, "0") for text in after]
    if max(first) <= 31 and all(re.fullmatch(_YEAR, year) for year in years):
        yield "period and year", list(zip(years, first, strict=True))
        if as_typed or all(len(text) == 4 for text in after):
            return
    if max(second) > _WEEKS or any(text.startswith("0") for text in after):
        yield "decimal numbers", numbers
        return
    quarters = set(after) <= {"25", "5", "50"}
    # Nobody writes 2019.9 beside 2019.10 as decimals.
    if quarters or len(set(map(len, after))) == 1 or not any(t.endswith("0") for t in after):
        yield "decimal numbers", numbers
    if quarters or (max(second) > 12 and not as_typed and min(first) < 1000):
        return
    yield "year and period", list(zip(first, second, strict=True))
    if not as_typed and min(first) >= 10 and max(second) <= 12:
        yield from _with_octobers(first, second, listed)


def _with_octobers(years: list[int], months: list[int], listed: Listed) -> Iterator[Reading]:
    """Stored as a number, 2019.10 has become 2019.1."""
    plain = [12 * year + month for year, month in zip(years, months, strict=True)]
    doubtful = [at for at, month in enumerate(months) if month == 1][:8]
    for shifts in product((0, 9), repeat=len(doubtful)):
        shifted = dict(zip(doubtful, shifts, strict=True))
        keys = [key + shifted.get(at, 0) for at, key in enumerate(plain)]
        if listed(keys) or (
            not _evenly_spaced(plain) and (max(months) > 4 or _evenly_spaced(keys))
        ):
            yield "year and month, with .1 for October", keys
            if _order(keys) != _order(plain):
                return
