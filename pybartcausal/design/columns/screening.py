"""Deciding what a covariate is, and catching columns that are not what they seem."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from pybartcausal.advice import either, reading_option
from pybartcausal.design.columns.conversion import MAX_LEVELS, Vector, merged
from pybartcausal.design.columns.dates import looks_like_date, why_not_read
from pybartcausal.design.columns.labels import NUMBER, label_numbers, label_of, loosely, twin_key
from pybartcausal.design.errors import DataError, listing, warn
from pybartcausal.design.formula.syntax import quote

MAX_TEXT_CODES = 20  # more distinct whole numbers than this, stored as text, are a measurement

_DRESSED_NUMBER = re.compile(r"[-+−(]?[$€£]?\s?\d[\d.,'\s]*[%$€£]?[-)]?")
_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*\s?([^\d\s.,]\D{0,11})")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+")
_USUAL_CODES = (-9999, -999, -99, -98, -97, -9, -8, -7, 97, 98, 99, 998, 999, 9998, 9999, 99999)
_SMALL_CODES, _LARGE_ENOUGH = (-6, -5, -4, -3, -2, -1), 20
"""These are usual codes too, but on a short scale they are as likely to be points of it."""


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
            fix = (
                f"Use {reading_option('decimal', ',')} for decimal commas, or "
                f"{reading_option('thousands', ',')} for commas between thousands"
            )
        if categories_allowed:
            fix += f"; if they are categories, write factor({quote(vector.name)})"
        raise DataError(
            f"Column {vector.name!r} looks numeric but holds {listing(spoilers)}. {fix}."
        )


def covariate(vector: Vector) -> Vector:
    """Settle a covariate as numbers or a factor."""
    check_present(vector, "covariate")
    if vector.levels is not None:
        vector = _settle_factor(merged(vector))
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
        factor = merged(factor, twin_key)
        warn_of_near_twins(name, (factor.levels or ())[:MAX_LEVELS])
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
    """Refuse dates that could not be read, of which each would be a category."""
    others = [label for label in labels if not looks_like_date(label)]
    if len(others) >= len(labels) / 2:
        return
    if others:
        cause = f"looks like dates but holds {listing(others)}. Correct those or make them missing"
    else:
        odd = [label for label in labels if label_numbers([label]) is None] or labels
        cause = f"holds dates as text ({listing(odd)}), and {why_not_read(labels)}"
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
    keys = list(map(loosely, labels))
    spellings = Counter(keys)
    alike = [label for label, key in zip(labels, keys, strict=True) if spellings[key] > 1]
    if alike:
        warn(
            f"Column {name!r} has labels that differ only in letter case, spacing or a final stop "
            f"({listing(alike)}). They are kept apart; if they mean the same, spell them alike."
        )


def warn_of_missing_codes(columns: Iterable[Vector]) -> None:
    """Name the columns in which a usual code for a missing value stands far from all else."""
    suspects = {c.name: far for c in columns if c.levels is None and (far := _far_codes(c.values))}
    if suspects:
        codes = ",".join(map(label_of, sorted(set().union(*suspects.values()))))
        warn(
            f"{listing(suspects)}: {codes} stands far from the other values, and is read as a "
            "number. If it means missing, "
            + either(
                f"make it so, as with pbc.read(path, missing=[{codes}]).",
                f"give --missing {codes}, or --missing COLUMN={codes}.",
            )
        )


def _far_codes(values: np.ndarray) -> list[float]:
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    codes = _USUAL_CODES + _SMALL_CODES * bool(most >= _LARGE_ENOUGH)
    if least not in codes and most not in codes:
        return []
    usual = np.isin(values, codes)
    if not len(others := values[~usual & ~np.isnan(values)]):
        return []
    low, high = others.min(), others.max()
    found, reach = np.unique(values[usual]), (high - low) / 2
    return found[(found < (0 if low >= 0 else low - reach)) | (found > high + reach)].tolist()
