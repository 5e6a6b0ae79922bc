"""Where each row of a long panel sits among units and waves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from pybartcausal.advice import either
from pybartcausal.design.columns.conversion import distinct, stripped
from pybartcausal.design.columns.frames import Source, as_frame
from pybartcausal.design.columns.labels import codes_of, label_of, match_labels
from pybartcausal.design.columns.screening import warn_of_near_twins
from pybartcausal.design.errors import SHOWN, DataError, in_rows, listing
from pybartcausal.design.panel.times import Listed, time_order

MAX_WAVES = 200
MAX_CELLS = 50_000_000

_MOST_LISTED = 24
_LEAST_STEPS = 5
"""Fewer units may pass over a wave by chance."""


@dataclass(frozen=True, eq=False)
class Panel:
    """The layout of a long panel. Build one with `Panel.of`.

    `unit` and `wave` give each input row's position in `units` and `times`, which are sorted.
    `row_of[wave, unit]` is the input row's position, or -1 where there is none.
    """

    id: str
    time: str
    units: pd.Index
    times: pd.Index
    unit: np.ndarray
    wave: np.ndarray
    row_of: np.ndarray

    @classmethod
    def of(cls, frame: Any, id: str, time: str, times: pd.Index | None = None) -> Panel:
        """Lay out `frame` by its `id` and `time` columns.

        The waves are the distinct times in the data, however far apart. For new data, `times`
        gives the waves of the fitted panel instead.
        """
        source, id, time = Source(as_frame(frame)), str(id), str(time)
        if id == time:
            raise DataError(f"id and time must be different columns, but both are {id!r}.")
        unit, units = row_keys(source[id], id, "unit")
        unit, units = _arranged(unit, units, units.argsort())
        wave, seen = row_keys(source[time], time, "time")
        if fitting := times is None:
            if len(seen) > MAX_WAVES:
                raise DataError(
                    f"Column {time!r} has {len(seen):,} different times; the limit is {MAX_WAVES} "
                    f"waves. {_how_to_number(id, time)}"
                )
            if infer_dtype(units) == "string":
                warn_of_near_twins(id, units.tolist())
            order = time_order(seen, source[time].dtype, time, _listed(unit, wave))
            wave, times = _arranged(wave, seen, order)
        else:
            times = pd.Index(times)
            wave = _known_waves(seen, times, time)[wave]
        if len(times) * len(units) > MAX_CELLS:
            raise DataError(
                f"{len(times)} waves of {time!r} by {len(units):,} units of {id!r} is over the "
                f"limit of {MAX_CELLS:,} cells."
            )
        row_of = np.full((len(times), len(units)), -1, dtype=np.intp)
        row_of[wave, unit] = np.arange(len(unit))
        panel = cls(id, time, _plain(units, id), _plain(times, time), unit, wave, row_of)
        panel._check_unique(source.frame.index)
        if fitting:
            panel._check_shared()
        return panel

    def _check_shared(self) -> None:
        """Refuse two successive times that units pass over, but of which none has both."""
        seen = self.row_of >= 0
        before = np.logical_or.accumulate(seen)[:-1]
        after = np.logical_or.accumulate(seen[::-1])[::-1][1:]
        unshared = ~(seen[:-1] & seen[1:]).any(axis=1) & ((before & after).sum(1) >= _LEAST_STEPS)
        if unshared.any():
            first, second = map(label_of, self.times[np.argmax(unshared) :][:2])
            raise DataError(
                f"The times in column {self.time!r} are not waves that the units share: there are "
                f"{len(seen)}, but no unit has more than {seen.sum(axis=0).max()}, and none has "
                f"both {first} and {second}. {_how_to_number(self.id, self.time)}"
            )

    def _check_unique(self, index: pd.Index) -> None:
        kept = self.row_of[self.wave, self.unit]
        repeated = np.unique(kept[kept != np.arange(len(kept))])
        if len(repeated):
            first = repeated[: SHOWN + 1]
            units, times = self.units[self.unit[first]], self.times[self.wave[first]]
            pairs = (_Pair(pair) for pair in zip(units.tolist(), times.tolist(), strict=True))
            raise DataError(
                f"A panel has one row per unit and time, but ({self.id}, {self.time}) has "
                f"duplicates: {listing(pairs)}, in {in_rows(index, np.isin(kept, repeated))}."
            )

    def in_order(self) -> str:
        """The waves, as a summary lists them."""
        names = [label_of(time).removesuffix(" 00:00:00") for time in self.times]
        shown = names if len(names) <= _MOST_LISTED else [*names[:12], "...", *names[-2:]]
        return f"Order of {self.time}: {', '.join(shown)}"

    def lag(self, values: ArrayLike, k: int = 1) -> np.ndarray:
        """Each row's value `k` waves earlier in the same unit; NaN where that row is absent."""
        values = np.asarray(values, dtype=np.float64)
        if values.shape[-1:] != self.unit.shape:
            raise DataError(f"The panel has {len(self.unit):,} rows; got shape {values.shape}.")
        if k < 0:
            raise DataError(f"A lag looks back, so it cannot be {k}.")
        wave = self.wave - min(k, len(self.times))
        earlier = np.where(wave >= 0, self.row_of[np.maximum(wave, 0), self.unit], -1)
        return np.where(earlier >= 0, values[..., earlier], np.nan)


class _Pair(tuple):
    def __str__(self) -> str:
        return f"({listing(self)})"


def row_keys(series: pd.Series, name: str, role: str) -> tuple[np.ndarray, pd.Index]:
    """A code for each row's unit or time, and the values that the codes stand for."""
    codes, values = distinct(stripped(series, name), name)
    if (codes < 0).any():
        rows = in_rows(series.index, codes < 0)
        raise DataError(f"Column {name!r} is missing in {rows}. Every row needs its {role}.")
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    if infer_dtype(values) in ("mixed", "mixed-integer"):  # 7 and "7" are one unit
        same, values = pd.factorize(pd.Index([label_of(value) for value in values]))
        codes = same[codes]
    return codes, values if codes_of(values[:1].tolist()) is not None else values.infer_objects()


def _plain(values: pd.Index, name: str) -> pd.Index:
    coded = codes_of(values[:1].tolist()) is not None
    return (pd.Index(list(map(str, values))) if coded else values).rename(name)


def _arranged(codes: np.ndarray, values: pd.Index, order: Any) -> tuple[np.ndarray, pd.Index]:
    return np.argsort(order)[codes], values.take(order)


def _listed(unit: np.ndarray, time: np.ndarray) -> Listed:
    """A test of whether every unit's rows come in the order of some keys for the times."""

    @cache
    def steps() -> list[list[int]]:
        rows = np.argsort(unit, kind="stable")
        same, ordered = np.diff(unit[rows]) == 0, time[rows]
        pairs = np.unique((ordered[:-1] * MAX_WAVES + ordered[1:])[same])
        enough = same.sum() >= _LEAST_STEPS
        return np.column_stack(np.divmod(pairs, MAX_WAVES)).tolist() if enough else []

    return lambda keys: bool(steps()) and all(keys[a] < keys[b] for a, b in steps())


def _how_to_number(id: str, time: str) -> str:
    how = either(f"pbc.number_visits(data, id={id!r}, time={time!r})", "--number-visits")
    return f"If they are the dates of each unit's own visits, number the visits with {how}."


def _known_waves(seen: pd.Index, times: pd.Index, name: str) -> np.ndarray:
    waves = match_labels([label_of(t) for t in seen], [label_of(t) for t in times])
    if (waves < 0).any():
        raise DataError(
            f"Column {name!r} has the time {listing(seen[waves < 0].tolist())}, which is not one "
            f"of the fitted waves ({listing(times.tolist())})."
        )
    return waves
