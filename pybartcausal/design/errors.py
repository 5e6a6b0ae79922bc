"""The errors and warnings of data intake, and the phrases their messages share."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

SHOWN = 5


class DataError(ValueError):
    """The data cannot be used as given. The message names the column and the cause."""


class FormulaError(ValueError):
    """The formula cannot be read, or asks for something that is not allowed."""


class UnknownColumnError(FormulaError, DataError):
    """The formula names a column that the data lack; either of them may be at fault."""


def warn(message: str) -> None:
    """Warn at the first caller outside the package."""
    package, frame, level = str(Path(__file__).parents[1]), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def listing(values: Iterable[object]) -> str:
    """The first few values, with text in quotes."""
    first = list(islice(values, SHOWN + 1))
    shown = [repr(str(v)[:60]) if isinstance(v, str) else str(v) for v in first[:SHOWN]]
    return ", ".join(shown) + (", ..." if len(first) > SHOWN else "")


def in_rows(index: pd.Index, chosen: np.ndarray) -> str:
    """How many rows a boolean mask picks, and the labels of the first."""
    positions = np.flatnonzero(chosen)
    labels = listing(index[positions[: SHOWN + 1]].tolist())
    return f"row {labels}" if len(positions) == 1 else f"{len(positions):,} rows ({labels})"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near."""
    by_plain = {candidate.strip().casefold(): candidate for candidate in known}
    near = get_close_matches(name.strip().casefold(), by_plain, n=1)
    return f" Did you mean {by_plain[near[0]]!r}?" if near else ""
