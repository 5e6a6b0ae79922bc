"""How values are spelt as level labels, and when two spellings mean the same."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d:?\d\d)?)?")
MONTH = (
    r"(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|(nov|dec)(ember)?)\.?"
)
ANSWERS = frozenset({"yes", "no", "true", "false"})
NO_ANSWER = re.compile(
    r"(?i)\b(missing|refus(ed|al)|(do ?n.?t|not) know|dk|unknown|no answer|non-?response|skip(ped)?"
    r"|(not |in)applicable|not (answered|asked|ascertained|stated)|n/a)\b"
)

_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")


def label_of(value: object) -> str:
    """A value as a level label: text without surrounding spaces, 1.0 as "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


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
    return label.removesuffix(" 00:00:00")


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
    """The numbers that the labels spell, or their days since 1970; None if any spells neither."""
    if all(map(NUMBER.fullmatch, labels)):
        numbers = np.array(labels, dtype=np.float64)
    elif all(map(ISO_DATE.fullmatch, labels)):
        numbers = days(pd.to_datetime(list(labels), format="ISO8601", utc=True, errors="coerce"))
    else:
        return None
    return numbers if np.isfinite(numbers).all() else None


def days(dates: pd.Series | pd.Index) -> np.ndarray:
    """Dates as days since 1970-01-01 UTC, as in R."""
    stamps = pd.DatetimeIndex(dates)
    naive = stamps if stamps.tz is None else stamps.tz_convert(None)
    return (naive.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
