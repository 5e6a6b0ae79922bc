"""How values are spelt as level labels, and when two spellings mean the same."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from pybartcausal.design.columns.dates import days, hour_of, parse_dates

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
ANSWERS = frozenset({"yes", "no", "true", "false"})
_NO_ANSWER = (
    r"(?:system |user )?missing(?: value| data)?|refus(?:ed|al)(?: to answer)?|do ?n.?t know"
    r"|dk|unknown|not known|no (?:answer|response)|(?:item |unit )?non-?response"
    r"|(?:item )?(?:legitimate|valid) skip|(?:not |in)applicable|n/a|na|iap"
    r"|not (?:answered|asked|ascertained|stated)|prefer not to (?:say|answer)"
)
NO_ANSWER = re.compile(
    rf"(?i)(?:\W?-?\d+\W+)?\W*(?:{_NO_ANSWER})(?:(?:\W+|\W+or\W+)(?:{_NO_ANSWER}))*\W*"
)
"""To match a whole label, since "Never refused a visit" is an answer."""

_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")


class ValueLabel(str):
    """A label from Stata or SPSS, which keeps the `code` that it stands for.

    As a category of a pandas column, it goes wherever the column's values go.
    """

    code: float | str

    def __new__(cls, text: str, code: float | str) -> "ValueLabel":
        label = super().__new__(cls, text)
        label.code = code
        return label

    def __reduce__(self) -> tuple:
        return ValueLabel, (str(self), self.code)


def codes_of(labels: Sequence[str]) -> np.ndarray | None:
    """The codes behind labels that all have one."""
    codes = [label.code for label in labels if isinstance(label, ValueLabel)]
    return np.array(codes) if codes and len(codes) == len(labels) else None


def label_of(value: object) -> str:
    """A value as a level label: text without surrounding spaces, 1.0 as "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value if isinstance(value, ValueLabel) else str(value).strip()


def loosely(label: str) -> str:
    """A label without regard to letter case, spacing, the width of letters or a final stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".") or label


def twin_key(label: str) -> str:
    """One key for "New York" and "new york.". In short codes such as "Aa", letter case counts."""
    return loosely(label) if sum(map(str.isalpha, label)) > 3 else label


def meaning(label: str) -> object:
    """A key shared by the spellings of one value: 1, "1.0" and True; "Yes" and "YES"."""
    if _WHOLE.fullmatch(label):
        return int(label)
    if NUMBER.fullmatch(label):
        number = float(label)
        # Rounded so that a float32 copy of a level still finds it.
        return number if number.is_integer() else float(f"{number:.6g}")
    folded = label.casefold()
    if folded in ANSWERS:
        return {"true": 1, "false": 0}.get(folded, folded)
    return label.removesuffix(" 00:00:00").replace("\xa0", " ")


def match_labels(labels: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Each label's position in `known`, or -1: by spelling, else by an unambiguous meaning."""
    exact = {label: position for position, label in enumerate(known)}
    loose: dict[object, int] = {}
    if not all(label in exact for label in labels):
        for position, key in enumerate(map(meaning, known)):
            loose[key] = -1 if key in loose else position
    found = [exact[label] if label in exact else loose.get(meaning(label), -1) for label in labels]
    return np.array(found, dtype=np.intp)


def label_numbers(labels: Sequence[str]) -> np.ndarray | None:
    """The numbers that the labels spell: dates in days since 1970, and times of day in hours."""
    if all(map(NUMBER.fullmatch, labels)):
        numbers = np.array(labels, dtype=np.float64)
        return numbers if np.isfinite(numbers).all() else None
    if all(hour_of(label) is not None for label in labels):
        return np.array(list(map(hour_of, labels)))
    dates = parse_dates(labels)
    return None if dates is None else days(dates)
