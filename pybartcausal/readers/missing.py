"""Codes that stand for a missing value, as the user declares them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pybartcausal.advice import option
from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import NUMBER, label_of
from pybartcausal.design.errors import suggestion


@dataclass(frozen=True)
class MissingCodes:
    """Pairs of a column, or None for every column, and a code."""

    pairs: tuple[tuple[str | None, str], ...] = ()

    @classmethod
    def of(cls, given: Any) -> "MissingCodes":
        """From a code, several, or a dict of either by column."""
        pairs = []
        for name, codes in given.items() if isinstance(given, Mapping) else [(None, given)]:
            several = isinstance(codes, Iterable) and not isinstance(codes, str)
            pairs += [(name, label_of(code)) for code in (codes if several else [codes])]
        return cls(tuple(pairs))

    @classmethod
    def parse(cls, specs: Iterable[str]) -> "MissingCodes":
        """From the command line's `-9,-8` and `age=99`."""
        parts = (spec.rpartition("=") for spec in specs)
        return cls(
            tuple((name or None, c.strip()) for name, _, codes in parts for c in codes.split(","))
        )

    def check_columns(self, columns: Iterable[str]) -> None:
        known = list(columns)
        for name, _ in self.pairs:
            if name is not None and name not in known:
                raise DataError(
                    f"{option('missing')} names {name!r}, which is no column."
                    f"{suggestion(str(name), known)}"
                )

    def blanked(self, column: pd.Series) -> pd.Series:
        """The column without its codes, be they held as numbers, text or levels."""
        codes = [code for name, code in self.pairs if name in (None, str(column.name))]
        if not codes or column.dtype.kind in "bmM":
            return column
        numbers = [float(code) for code in codes if NUMBER.fullmatch(code)]
        if column.dtype.kind in "iuf":
            # A float32 column holds -9.9 only roughly.
            exact = pd.Series(numbers).astype(column.dtype) if column.dtype.kind == "f" else numbers
            return column.mask(column.isin(exact))
        labels = column.astype(object).map(label_of, na_action="ignore")
        coded = [
            label
            for label in labels.dropna().unique()
            if label in codes or (NUMBER.fullmatch(label) and float(label) in numbers)
        ]
        return column.mask(labels.isin(coded))
