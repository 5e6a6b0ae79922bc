"""A long panel turned wide: one row per unit, and one column per variable and wave."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.columns.labels import label_of
from pybartcausal.design.columns.table import Column, Table
from pybartcausal.design.panel.layout import Panel

ENTRY = -1
"""In place of a wave: each unit's own first row."""


@dataclass(frozen=True, eq=False)
class History:
    """How a panel is widened.

    A `steady` variable never changed within a unit in training, such as sex or year of birth,
    whether it is on every row or on one. Its column for a wave holds the latest value seen by then,
    so it needs no lags and has fewer gaps.
    """

    id: str
    time: str
    times: pd.Index
    steady: tuple[str, ...]
    late_entry: bool
    """Whether some units came in after the first wave."""

    @classmethod
    def of(cls, covariates: Table, panel: Panel) -> "History":
        steady = []
        for name in covariates.names:
            wide = by_wave(covariates[name], panel)
            before = _carried(wide)[:-1]
            again = ~np.isnan(wide[1:]) & ~np.isnan(before)
            if (wide[1:] == before)[again].all():
                steady.append(name)
        late = bool(entry_waves(panel).any())
        return cls(panel.id, panel.time, panel.times, tuple(steady), late)

    def label(self, wave: int) -> str:
        if wave == ENTRY:
            return "entry" if self.late_entry else self.label(0)
        time = self.times[wave]
        midnight = isinstance(time, pd.Timestamp) and time == time.normalize()
        return str(time.date()) if midnight else label_of(time)

    def name(self, variable: str, wave: int) -> str:
        """The wide column of a variable at a wave, or at `ENTRY`."""
        return f"{variable}[{self.label(wave)}]"

    def widen(self, long: Table, panel: Panel) -> Table:
        """Every variable at every wave; with late entry, also at entry, and the time of entry."""
        waves = [*range(len(self.times)), *[ENTRY] * self.late_entry]
        entry = entry_waves(panel)
        columns = [
            Column(self.name(column.name, wave), column.levels, column.ordered)
            for column in long.columns
            for wave in waves
        ]
        values = np.empty((len(long.columns), len(waves), len(entry)))
        for name, source, out in zip(long.names, long.values, values, strict=True):
            wide = by_wave(source, panel)
            out[: len(wide)] = _carried(wide) if name in self.steady else wide
            out[len(wide) :] = wide[entry, np.arange(len(entry))]
        table = Table(tuple(columns), values.reshape(len(columns), len(entry)))
        if not self.late_entry:
            return table
        arrival = Column(self.name(self.time, ENTRY), tuple(map(self.label, waves[:-1])))
        return table if arrival.name in table else table.join(Table((arrival,), entry[None]))


def by_wave(values: NDArray, panel: Panel) -> NDArray:
    """A value per row of the panel as waves × units, missing where there is no row."""
    return np.where(panel.row_of >= 0, values[panel.row_of], np.nan)


def entry_waves(panel: Panel) -> NDArray:
    """The wave of each unit's first row."""
    return np.argmax(panel.row_of >= 0, axis=0)


def first_rows(panel: Panel) -> NDArray:
    """The position of each unit's first row."""
    return panel.row_of[entry_waves(panel), np.arange(len(panel.units))]


def _carried(wide: NDArray) -> NDArray:
    latest = np.maximum.accumulate(~np.isnan(wide) * np.arange(len(wide))[:, None], axis=0)
    return np.take_along_axis(wide, latest, axis=0)
