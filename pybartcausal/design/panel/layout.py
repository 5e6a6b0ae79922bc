"""Where each row of a long panel sits among units and waves."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from pybartcausal.design.columns.conversion import distinct, stripped
from pybartcausal.design.columns.frames import Source, as_frame
from pybartcausal.design.columns.labels import label_numbers, label_of, match_labels
from pybartcausal.design.columns.screening import warn_of_near_twins
from pybartcausal.design.errors import SHOWN, DataError, in_rows, listing

MAX_WAVES = 200
MAX_CELLS = 50_000_000

_YEAR_LAST = re.compile(r"([0-3]?\d(0\d|1[0-2])|(\d|1[0-2])[0-3]\d)(19|20)\d\d")
"""A date such as 31012024, which sorts wrongly as a number."""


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
        unit, units = _keys(source[id], id, "unit")
        unit, units = _arranged(unit, units, units.argsort())
        wave, seen = _keys(source[time], time, "time")
        if times is None:
            if infer_dtype(units) == "string":
                warn_of_near_twins(id, units.tolist())
            wave, times = _arranged(wave, seen, _time_order(seen, source[time], time))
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
        panel = cls(id, time, units.rename(id), times.rename(time), unit, wave, row_of)
        panel._check_unique(source.frame.index)
        return panel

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


def _keys(series: pd.Series, name: str, role: str) -> tuple[np.ndarray, pd.Index]:
    codes, values = distinct(stripped(series, name), name)
    if (codes < 0).any():
        rows = in_rows(series.index, codes < 0)
        raise DataError(f"Column {name!r} is missing in {rows}. Every row needs its {role}.")
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    if infer_dtype(values) in ("mixed", "mixed-integer"):  # 7 and "7" are one unit
        same, values = pd.factorize(pd.Index([label_of(value) for value in values]))
        codes = same[codes]
    return codes, values.infer_objects()


def _arranged(codes: np.ndarray, values: pd.Index, order: Any) -> tuple[np.ndarray, pd.Index]:
    return np.argsort(order)[codes], values.take(order)


def _time_order(seen: pd.Index, series: pd.Series, name: str) -> Any:
    if len(seen) > MAX_WAVES:
        raise DataError(
            f"Column {name!r} has {len(seen):,} different times; the limit is {MAX_WAVES} waves. "
            "It should give each row's wave, such as the survey year."
        )
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
        return np.argsort(series.cat.categories.get_indexer(seen))
    labels = [label_of(value) for value in seen]
    year_last = all(map(_YEAR_LAST.fullmatch, labels))
    if infer_dtype(seen) != "string" and not year_last:
        return seen.argsort()
    keys = None if year_last else _natural_keys(labels)
    if keys is None or len(set(keys)) < len(keys):
        raise DataError(
            f"The order of the times in column {name!r} is not clear from {listing(sorted(labels))}"
            ". Make them numbers, dates (pd.to_datetime) or an ordered categorical "
            "(pd.Categorical(values, categories=[first, second, ...], ordered=True))."
        )
    return sorted(range(len(keys)), key=keys.__getitem__)


def _natural_keys(labels: list[str]) -> list | None:
    """Sort keys for text times that can be read in only one order."""
    numbers = label_numbers(labels)
    if numbers is not None:
        return numbers.tolist()
    pieces = [re.split(r"([0-9]{1,18})", label.casefold()) for label in labels]
    if len({tuple(piece[::2]) for piece in pieces}) > 1:
        return None
    keys = [tuple(map(int, piece[1::2])) for piece in pieces]
    if all(len(piece) > 1 and len(piece[1]) == 4 for piece in pieces):  # 2020Q1, 2020-03
        return keys
    varying = sum(len(set(place)) > 1 for place in zip(*keys, strict=True))
    # "t-2" may come before "t-1", and "w1.25" before "w1.5".
    doubtful = any(re.search(r"^.?-\d|\s-\d|^\D*\d+[.,]\d+\D*$", label) for label in labels)
    return None if varying > 1 or doubtful else keys


def _known_waves(seen: pd.Index, times: pd.Index, name: str) -> np.ndarray:
    waves = match_labels([label_of(t) for t in seen], [label_of(t) for t in times])
    if (waves < 0).any():
        raise DataError(
            f"Column {name!r} has the time {listing(seen[waves < 0].tolist())}, which is not one "
            f"of the fitted waves ({listing(times.tolist())})."
        )
    return waves
