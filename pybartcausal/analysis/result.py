"""What the analyses return."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pybartcausal.posterior.summary import Summary

PRINTED_ROWS = 25


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Summary):
    """The result of an analysis. It prints its `tables`, and holds more in `details`.

    A table or detail is `result.name` or `result["name"]`.
    """

    details: dict[str, Any] = field(default_factory=dict)
    drawings: dict[str, Callable[..., Axes]]

    def __getitem__(self, name: str) -> Any:
        return (self.tables | self.details)[name]

    def __getattr__(self, name: str) -> Any:
        held = self.__dict__.get("tables", {}) | self.__dict__.get("details", {})
        if name not in held:
            raise AttributeError(f"The result has no {name!r}, only {', '.join(held)}.")
        return held[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables, *self.details]

    def to_frame(self) -> pd.DataFrame:
        """The leading table."""
        return next(iter(self.tables.values())).copy()

    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw one of `drawings`; by default, the first."""
        if kind is not None and kind not in self.drawings:
            raise ValueError(f"kind must be one of {list(self.drawings)}, not {kind!r}")
        return self.drawings[kind or next(iter(self.drawings))](ax=ax, **options)

    def __repr__(self) -> str:
        captions = dict(self.captions)
        for name, table in self.tables.items():
            if len(table) > PRINTED_ROWS:
                heading = captions.get(name, name.capitalize())
                captions[name] = f"{heading} (first {PRINTED_ROWS} of {len(table):,})"
        heads = {name: table.head(PRINTED_ROWS) for name, table in self.tables.items()}
        return Summary.__repr__(replace(self, tables=heads, captions=captions))
