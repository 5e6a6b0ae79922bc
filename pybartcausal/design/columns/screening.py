"""Deciding what a covariate is, and catching columns that are not what they seem."""

import re
import sys
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pybartcausal.design.columns.conversion import MAX_LEVELS, Vector, merged
from pybartcausal.design.columns.labels import ISO_DATE, MONTH, NUMBER, label_numbers
from pybartcausal.design.errors import DataError, listing
from pybartcausal.design.formula.syntax import quote

MAX_TEXT_CODES = 20  # more distinct whole numbers than this, stored as text, are a measurement
MIN_ID_ROWS = 5  # in fewer rows, all-distinct values are no sign of an id

_DRESSED_NUMBER = re.compile(r"[-+−(]?[$€£]?\s?\d[\d.,'\s]*[%$€£]?[-)]?")
_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*\s?([^\d\s.,]\D{0,11})")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+")
_DATE = re.compile(
    r"(\d\d?(?P<mark>[./-])\d\d?(?P=mark)(\d\d){1,2}|\d{4}[./-]\d\d?[./-]\d\d?"
    rf"|(\d\d?[ ./-]*{MONTH}[ /-]?|{MONTH}[ /-]\d\d?,?[ /-])(\d\d){{1,2}})([T ,]+\d\d?:\d\d.*)?"
)
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|seqn|index|row_?(name|num|number)s?|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)


def warn(message: str) -> None:
    """Warn at the first caller outside the package."""
    package, frame, level = str(Path(__file__).parents[1]), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def check_present(vector: Vector, role: str) -> None:
    """Refuse a column without a single value."""
    if np.isnan(vector.values[:1]).all() and np.isnan(vector.values).all():
        raise DataError(f"The {role} {vector.name!r} is missing in every row.")


def check_not_spoilt(vector: Vector, categories_allowed: bool = True) -> None:
    """Refuse text that is mostly numbers, which would otherwise pass for a factor."""
    if not vector.text or vector.levels is None:
        return
    labels, counts = vector.levels[:MAX_LEVELS], vector.counts()[:MAX_LEVELS]
    numeric = np.array([bool(NUMBER.fullmatch(s) or _DRESSED_NUMBER.fullmatch(s)) for s in labels])
    if not numeric.any():
        return
    by_rows = counts[numeric].sum() > counts.sum() / 2
    by_values = numeric.sum() > max(MAX_TEXT_CODES, len(labels) / 2)
    spoilers = [label for label in vector.levels if not NUMBER.fullmatch(label)]
    if spoilers and (by_rows or by_values):
        fix = "Correct those values or make them missing"
        if any(map(_DECIMAL_COMMA.fullmatch, spoilers)):
            fix = "Read the file with decimal=',' for decimal commas, or with thousands=','"
        if categories_allowed:
            fix += f"; if they are categories, write factor({quote(vector.name)})"
        raise DataError(
            f"Column {vector.name!r} looks numeric but holds {listing(spoilers)}. {fix}."
        )


def covariate(vector: Vector, swept: bool = False) -> Vector:
    """Settle a covariate as numbers or a factor. `swept` says that `.` brought it in."""
    check_present(vector, "covariate")
    if vector.levels is not None:
        vector = _settle_factor(merged(vector))
    if swept:
        _check_not_id(vector)
    check_levels(vector)
    return vector


def check_levels(vector: Vector) -> None:
    """Refuse a factor with more levels than the stated limit."""
    if len(vector.levels or ()) > MAX_LEVELS:
        raise DataError(
            f"Column {vector.name!r} has {len(vector.levels or ()):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Group them, or leave the column out."
        )


def are_codes(labels: tuple[str, ...]) -> bool:
    """Whether numbers stored as text name categories: a few whole ones, or zero-padded ones."""
    padded = any(len(label) > 1 and label[0] == "0" for label in labels)
    return all(map(str.isdigit, labels)) and (padded or len(labels) <= MAX_TEXT_CODES)


def _settle_factor(factor: Vector) -> Vector:
    if not factor.text:
        return factor
    name, labels = factor.name, factor.levels or ()
    numbers = label_numbers(labels)
    if numbers is None:
        _check_no_dates(name, labels[:MAX_LEVELS])
        check_not_spoilt(factor)
        _check_no_unit(name, labels[:MAX_LEVELS])
        warn_of_near_twins(name, labels[:MAX_LEVELS])
        return factor
    if are_codes(labels):
        return factor
    if all(map(str.isdigit, labels)):
        warn(
            f"Column {name!r} holds {len(labels):,} different whole numbers as text, and is read "
            f"as numeric. If they are categories, write factor({quote(name)})."
        )
    return Vector(name, factor.mapped(numbers))


def _check_no_dates(name: str, labels: tuple[str, ...]) -> None:
    """Refuse dates in a spelling other than ISO's, of which each would be a category."""
    others = [label for label in labels if not _DATE.fullmatch(label)]
    if len(others) >= len(labels) / 2:
        return
    if others:
        cause = f"looks like dates but holds {listing(others)}. Correct those or make them missing"
    else:
        odd = [label for label in labels if not ISO_DATE.fullmatch(label)] or labels
        cause = (
            f"holds dates as text ({listing(odd)}), and the order of day and month, or the "
            "century, is never guessed. Use pd.to_datetime"
        )
    raise DataError(
        f"Column {name!r} {cause}; if they are categories, write factor({quote(name)})."
    )


def _check_no_unit(name: str, labels: tuple[str, ...]) -> None:
    """Refuse a measurement such as "12 kg", whose many values would each be a category."""
    found = list(filter(None, map(_WITH_UNIT.fullmatch, labels)))
    for unit, count in Counter(match[1] for match in found).most_common(1):
        if count > max(MAX_TEXT_CODES, len(labels) / 2):
            example = next(match[0] for match in found if match[1] == unit)
            raise DataError(
                f"Column {name!r} holds numbers with a unit, such as {example!r}. Write the bare "
                f"numbers; if they are categories, write factor({quote(name)})."
            )


def warn_of_near_twins(name: str, labels: Sequence[str]) -> None:
    """Name the labels that are probably one label, typed in two ways."""
    keys = [" ".join(unicodedata.normalize("NFKC", s).casefold().split()) for s in labels]
    keys = [key.rstrip(".") for key in keys]
    spellings = Counter(keys)
    alike = [label for label, key in zip(labels, keys, strict=True) if spellings[key] > 1]
    if alike:
        warn(
            f"Column {name!r} has labels that differ only in letter case, spacing or a final stop "
            f"({listing(alike)}). They are kept apart; if they mean the same, spell them alike."
        )


def _check_not_id(vector: Vector) -> None:
    name, values = vector.name, vector.values
    if len(values) < MIN_ID_ROWS:
        return
    if vector.levels is not None:
        if len(vector.levels) >= MIN_ID_ROWS and vector.counts().max() == 1:
            raise DataError(
                f"Column {name!r} has a different label in every row, like an id. Leave it out "
                f"with '. - {quote(name)}'."
            )
        suspect = bool(_ID_NAME.fullmatch(name)) and len(vector.levels) > MAX_TEXT_CODES
    elif not float(values[0]).is_integer():
        return
    elif _ID_NAME.fullmatch(name):
        suspect = not (values % 1 > 0).any() and len(np.unique(values)) >= MIN_ID_ROWS
    else:
        suspect = _counts_rows(values)
    if suspect:
        warn(
            f"Column {name!r} looks like an id or a row number, and '.' makes it a covariate. "
            f"Leave it out with '. - {quote(name)}', or keep it with '. + {quote(name)}'."
        )


def _counts_rows(values: np.ndarray) -> bool:
    low = values.min()
    return bool(
        values.max() - low == len(values) - 1
        and np.array_equal(np.sort(values), low + np.arange(len(values)))
    )
