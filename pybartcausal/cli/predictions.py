"""The table that `predict` writes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.design.columns.frames import Source
from pybartcausal.design.errors import listing
from pybartcausal.design.formula.syntax import parse


def predictions(
    fit: Any, new: pd.DataFrame | None, of: Sequence[str], keep: Sequence[str], level: float
) -> pd.DataFrame:
    """A line for each row, in order: what names the row, then each quantity with its interval."""
    frame = fit.data if new is None else new
    source, rows = Source(frame), pd.RangeIndex(len(frame))
    keys = fit._keys
    labels = [source[name].rename(name) for name in dict.fromkeys([*keys, *keep])]
    if not keys:
        levels = frame.index.to_frame().rename(columns={0: "row"})
        labels = [column for name, column in levels.items() if name not in keep] + labels
    if keys and not frame.index.equals(rows):  # some rows have no effect: match by position
        new = frame.assign(**{key: source[key] for key in keys}).set_axis(rows)
    tables = [column.set_axis(rows) for column in labels]
    for name in of or _usual(fit, source):
        table = fit.posterior(name, new).to_frame(level)
        table.columns = [name, *(f"{name}_{part}" for part in table.columns[1:])]
        tables.append(table.reindex(rows) if keys else table.set_axis(rows))
    out = pd.concat(tables, axis=1)
    if len(twice := out.columns[out.columns.duplicated()]):
        raise DataError(f"The output has a column {listing(twice)} of its own. Rename yours.")
    return out


def _usual(fit: Any, source: Source) -> list[str]:
    """The effect, and the outcome too if the rows say who was treated."""
    treatment = fit.recipe.treatment_source
    if treatment is None:
        return ["outcome"]
    known = "outcome" in fit._quantities and all(
        name in source for name in parse(treatment).names()
    )
    return ["effect", *["outcome"] * known]
