"""Coding the outcome and the treatment: which of two values is the event, and what is refused."""

import re
from dataclasses import replace

import numpy as np

from pybartcausal.design.columns.conversion import Vector, as_factor, merged, reordered
from pybartcausal.design.columns.labels import (
    codes_of,
    label_numbers,
    label_of,
    loosely,
    match_labels,
    meaning,
)
from pybartcausal.design.columns.screening import (
    are_codes,
    check_levels,
    check_not_spoilt,
    check_present,
)
from pybartcausal.design.errors import SHOWN, DataError, listing, suggestion

_EVENT = re.compile(
    r"1|true|yes|treated|treat|treatment|trt|exposed|intervention|experimental|event|success"
)
_REFERENCE = re.compile(
    r"0|false|no|none|never|control|controls|ctrl|ctl|untreated|unexposed|placebo|sham"
    r"|comparison|reference|baseline|usual care|standard care|standard of care|waitlist|inactive"
    r"|nein|nee|nej|nei|nie|non|não|negative|absent|off|(no|non|not|never|without)[\W_].*"
)
_EVENT_LETTERS = (("y", "n"), ("t", "f"), ("t", "c"))
_DRESSING = re.compile(r"^\W?\d+[\W_]+(?=[^\W\d])|[\W_]+(group|arm)$")
"""A survey's code before its label, as in "2. No", or a word for the arm after it."""
_NEGATIONS = ("un", "non", "not", "no", "in", "dis")
_MISSING_WORDS = ("na", "n/a", "nan", "null", "missing", "<na>", ".", "?")


def outcome(vector: Vector) -> Vector:
    """A numeric outcome, or a two-valued one as 0 and 1 with its labels."""
    vector = _settled(vector, "outcome")
    if len(vector.levels or ()) > 2:
        scored = "" if vector.text else " To score them, write as.numeric(column)."
        raise DataError(
            f"The outcome {vector.name!r} must be numeric or have two values, but it has "
            f'{_found(vector)}. To model one of them, write I(column == "value").{scored}'
        )
    return vector


def treatment(vector: Vector, binary: bool, control: object = None) -> Vector:
    """A two-valued treatment as 0 and 1; unless `binary`, also doses or a factor's codes.

    `control` names the arm that comes first, and makes arms of numbers that would be doses.
    """
    vector = _settled(vector, "treatment")
    if binary and len(vector.levels or ()) != 2:
        raise DataError(
            f"The treatment {vector.name!r} must have two values, but it has {_found(vector)}. "
            "Keep two arms, or define the treated with a comparison such as I(dose > 0)."
        )
    if control is not None:
        vector = _control_first(as_factor(vector), control)
    check_levels(vector)
    return vector


def _control_first(arms: Vector, control: object) -> Vector:
    labels, named = arms.levels or (), label_of(control)
    first = match_labels([named.casefold()], [label.casefold() for label in labels])[0]
    if first < 0 or not isinstance(control, str):  # a number is the file's code, if it has codes
        codes = codes_of(labels)
        first = first if codes is None else match_labels([named], list(map(label_of, codes)))[0]
    if first < 0:
        raise DataError(
            f"The control arm {named!r} is not among the values of {arms.name!r}: "
            f"{listing(labels)}.{suggestion(named, labels)}"
        )
    return reordered(arms, [first, *(at for at in range(len(labels)) if at != first)])


def _settled(vector: Vector, role: str) -> Vector:
    check_present(vector, role)
    if vector.levels is not None:
        vector = merged(vector, _spelling)
        labels = vector.levels or ()
        numbers = label_numbers(labels)
        arms = role == "treatment" and are_codes(labels)
        if numbers is not None and len(labels) > 2 and vector.text and not arms:
            vector = Vector(vector.name, vector.mapped(numbers))
    if vector.levels is None:
        values = vector.values
        low, high = np.nanmin(values), np.nanmax(values)
        if ((values > low) & (values < high)).any():
            return vector
        vector = as_factor(vector)
    labels = vector.levels or ()
    if len(labels) == 1:
        need = "It needs treated and untreated rows" if role == "treatment" else "It must vary"
        raise DataError(
            f"The {role} {vector.name!r} is constant: it is {labels[0]} in every row that has a "
            f"value. {need}."
        )
    if len(labels) > 2:
        check_not_spoilt(vector, categories_allowed=False)
        return vector
    return _event_second(vector, role)


def _spelling(label: str) -> object:
    """One key for "Yes" and "YES", and for "1" and "1.0", but none for merely close numbers."""
    key = meaning(loosely(label))
    return float(label) if isinstance(key, float) else key


def _event_second(vector: Vector, role: str) -> Vector:
    first, second = vector.levels or ("", "")
    for label in (first, second):
        if vector.text and label.casefold() in _MISSING_WORDS:
            raise DataError(
                f"The {role} {vector.name!r} holds only {first!r} and {second!r}, and {label!r} "
                "looks like a missing value. Make it missing, or give it another label."
            )
    vector = replace(vector, ordered=False)
    if _event_is_first(first, second):
        return reordered(vector, [1, 0])
    return vector


def _event_is_first(first: str, second: str) -> bool:
    numbers = label_numbers([first, second])
    if numbers is not None:
        return bool(numbers[0] > numbers[1])
    first, second = (_DRESSING.sub("", loosely(label)) for label in (first, second))
    return _leaning(first, second) > _leaning(second, first)


def _leaning(word: str, other: str) -> int:
    """Positive for a word that names the event, negative for one that names its absence."""
    negated = word.endswith(other) and word.removesuffix(other).strip(" -_") in _NEGATIONS
    if negated or _REFERENCE.fullmatch(word):
        return -1
    return 1 if _EVENT.fullmatch(word) or (word, other) in _EVENT_LETTERS else 0


def _found(vector: Vector) -> str:
    if vector.levels is not None:
        return f"{len(vector.levels):,}: {listing(vector.levels)}"
    values = np.unique(vector.values[~np.isnan(vector.values)])
    if len(values) <= SHOWN:
        return f"{len(values)}: {', '.join(map(label_of, values))}"
    return f"{len(values):,}, from {values[0]:g} to {values[-1]:g}"
