"""Finding the row of column names, under any titles."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import Any, NamedTuple

import pandas as pd

from pybartcausal.design.columns.labels import label_of
from pybartcausal.readers import cells

HEADER_ROWS = 50
"""The header is looked for among this many rows."""
_FIGURE = re.compile(r"[-+−]?[\d.,\s]*\d([eE][-+]?\d+)?")

Rows = Sequence[Sequence[Any]]


class Header(NamedTuple):
    matches: int
    """How many of the wanted names it has."""
    words: int
    row: int


def names_in(row: Sequence[Any]) -> list[str]:
    return ["" if pd.isna(cell) else cells.clean(label_of(cell)) for cell in row]


def find_header(rows: Rows, wanted: frozenset[str]) -> Header:
    """The row with the most wanted names.

    Among equals, it is no later than the first row that is as full as the table's rows are, and is
    the fullest such row without a number. A header may lack a name for the rows' names.
    """
    texts = list(map(names_in, rows[:HEADER_ROWS])) or [[]]
    filled = [sum(map(bool, row[1:])) + any(row) for row in texts]
    width = median_high([count for count in filled if count > max(filled) / 2] or [0])
    last = next(at for at, count in enumerate(filled) if count >= width)
    figures = [sum(map(bool, map(_FIGURE.fullmatch, row))) for row in texts]
    matches = [len(wanted.intersection(row)) for row in texts]

    def score(at: int) -> tuple:
        likely = at <= last and filled[at] > width / 2
        return matches[at], likely, not figures[at], filled[at] - figures[at]

    at = max(range(len(texts)), key=score)
    return Header(matches[at], filled[at] - figures[at], at)


def sheet_score(rows: Rows, wanted: frozenset[str]) -> tuple[int, bool]:
    """The wanted names that a sheet has, and whether it has rows of numbers, as notes do not."""
    header = find_header(rows, wanted)
    body = map(names_in, rows[header.row + 1 :])
    return header.matches, sum(any(map(_FIGURE.fullmatch, row)) for row in body) > 1
