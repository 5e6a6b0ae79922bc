"""What the user asked of a data file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """How to read a file. What is None is worked out from the file, where that is not a guess."""

    wanted: frozenset[str] = frozenset()
    """Columns that the model names. They tell which row is the header, and which sheet is meant."""
    verbatim: frozenset[str] = frozenset()
    """Columns that are only copied, so that an id such as 007 stays as it is."""
    time: str | None = None
    """A panel's time. If it is coded and labelled, its codes give its order."""
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    missing: tuple[str, ...] = ()
    """Codes for a missing value: `-9`, `-9,-8`, or for one column `age=99`."""
