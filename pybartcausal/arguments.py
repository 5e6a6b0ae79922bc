"""Checks of single values that users pass."""

import math
import operator
from collections.abc import Sequence
from typing import Any


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return operator.index(value)


def check_range(name: str, value: float | None, high: float = math.inf) -> None:
    if value is not None and not 0 < value < high:
        limit = "positive" if high == math.inf else f"between 0 and {high}"
        raise ValueError(f"{name} must be {limit}, not {value!r}")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        *most, last = map(repr, choices)
        raise ValueError(f"{name} must be {', '.join(most)} or {last}, not {value!r}")
