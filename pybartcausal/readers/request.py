"""What the user asked of a data file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pybartcausal.advice import option
from pybartcausal.design import DataError
from pybartcausal.design.errors import listing
from pybartcausal.readers.missing import MissingCodes


@dataclass(frozen=True)
class Request:
    """How to read a file. What is None is worked out from the file, where that is not a guess."""

    wanted: frozenset[str] = frozenset()
    """Columns that the model names. They tell which row is the header, and which sheet is meant."""
    verbatim: frozenset[str] = frozenset()
    """Columns that are only copied, so that an id such as 007 stays as it is."""
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    missing: MissingCodes = field(default_factory=MissingCodes)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{option('decimal')} takes '.' or ',', not {self.decimal!r}.")
        for name in ("separator", "thousands"):
            if (mark := getattr(self, name)) is not None and len(mark) != 1:
                raise ValueError(f"{option(name)} takes one character, not {mark!r}.")
        if self.date_format is not None and "%y" not in self.date_format.lower():
            raise ValueError(
                f"{option('date_format')} takes strftime's codes, the year's among them, as in "
                "%d/%m/%Y."
            )

    def choose(self, scores: Mapping[str, Any], what: str) -> str:
        """The sheet or object that was named, or else the only one with the best score."""
        best = [name for name, score in scores.items() if score == max(scores.values())]
        if self.sheet in scores or (self.sheet is None and len(best) == 1):
            return self.sheet or best[0]
        if not scores:
            raise DataError(f"It has no {what} with data.")
        problem = (
            f"It has no {self.sheet!r}" if self.sheet else f"More than one {what} could be meant"
        )
        among = listing(scores if self.sheet else best)
        raise DataError(f"{problem}. Choose with {option('sheet')} among {among}.")

    def undecodable(self) -> DataError:
        return DataError(
            f"Its text is not {self.encoding or 'UTF-8'}. Name its encoding, such as "
            f"{option('encoding', 'cp1252')} for Western Europe or cp1251 for Cyrillic, or save it "
            "as UTF-8."
        )
