"""A panel with one row per unit, turned into one with a row per unit and wave."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.advice import either
from pybartcausal.design.columns.frames import Source, as_frame
from pybartcausal.design.errors import DataError, in_rows, listing, suggestion, warn
from pybartcausal.design.panel.layout import MAX_WAVES

Waves = dict[Any, str]
"""A variable's column at each time."""


def wide_to_long(
    data: Any,
    varying: Iterable[str] | Mapping[str, str | Mapping[Any, str]],
    *,
    id: str = "id",
    time: str = "wave",
) -> pd.DataFrame:
    """Stack a wide panel's waves, for `lbcf`, `gest` and `ltmle`.

    Args:
        data: One row per unit.
        varying: The variables measured at several waves. The name `"y"` finds `y1`, `y_1`,
            `y.2019` or `y_w1`. A dict gives each name a pattern with `{}` for the wave's number,
            as in `{"math": "X{}SCORE"}`, or its columns, as in `{"y": {0: "pre", 1: "post"}}`.
        id: The column of units. If the data have no `id`, the rows are numbered from 1.
        time: The name of the new column of waves.

    Other columns are repeated at every wave. A variable that a wave lacks is missing there, and a
    unit has no row for a wave at which all of `varying` are missing.
    """
    frame = as_frame(data)
    source = Source(frame)
    if not isinstance(varying, Mapping):
        varying = {name: name for name in ([varying] if isinstance(varying, str) else varying)}
    columns = {name: _waves(source, name, spec) for name, spec in varying.items()}
    times = _times(columns)
    stacked = {column for waves in columns.values() for column in waves.values()}
    steady = [name for name in source.labels if name not in stacked and name != id]
    names = pd.Index([id, time, *columns, *steady])
    for name in names[names.duplicated()]:
        raise DataError(f"The long panel would have two columns named {name!r}. Rename one.")
    _warn_of_unstacked(steady, times)

    unit, wave = np.divmod(np.arange(len(frame) * len(times)), len(times))
    long = {name: _stack(source, waves, times, unit, wave) for name, waves in columns.items()}
    present = np.any([pd.notna(values) for values in long.values()], axis=0)
    long = {id: _units(source, id).take(unit), time: pd.Index(times).take(wave), **long}
    long |= {name: source[name].array.take(unit) for name in steady}
    return pd.DataFrame(long)[present].reset_index(drop=True)


def _waves(source: Source, name: str, spec: str | Mapping[Any, str]) -> Waves:
    if not isinstance(spec, str):
        return dict(spec)
    before, marked, after = map(re.escape, spec.partition("{}"))
    # Without a separator, x10 would be taken for x1 at wave 0.
    gap = "" if marked else r"(?:[_. -](?i:w|t|wave|time)?)" + "?" * (not spec[-1:].isdigit())
    pattern, waves = re.compile(f"{before}{gap}([0-9]+){after}"), Waves()
    for label in source.labels:
        found = pattern.fullmatch(label)
        if found and (other := waves.setdefault(int(found[1]), label)) != label:
            raise DataError(
                f"Both {other!r} and {label!r} could be {name!r} at wave {found[1]}. Give a "
                f"pattern, such as '{label[: found.start(1)]}{{}}'."
            )
    if not waves:
        example = spec.replace("{}", "1") if marked else f"{spec}_1"
        raise DataError(
            f"No column holds {name!r} at a numbered wave, as {example!r} would."
            f"{suggestion(example, source.labels)}"
        )
    return waves


def _times(columns: dict[str, Waves]) -> list:
    times = list(dict.fromkeys(time for waves in columns.values() for time in waves))
    if not 2 <= len(times) <= MAX_WAVES:
        raise DataError(f"A panel has 2 to {MAX_WAVES} waves, but these columns give {len(times)}.")
    return times if any(isinstance(time, str) for time in times) else sorted(times)


def _units(source: Source, id: str) -> Any:
    if id == "id" and id not in source:
        return np.arange(1, len(source.frame) + 1)
    units = source[id]
    if (bad := (units.duplicated(keep=False) | units.isna()).to_numpy()).any():
        raise DataError(
            f"A wide panel has one row per unit, but {id!r} is repeated or missing in "
            f"{in_rows(units.index, bad)}."
        )
    return units.array


def _stack(source: Source, waves: Waves, times: list, unit: Any, wave: Any) -> Any:
    parts = [source[waves[time]] for time in times if time in waves]
    dtypes = [part.dtype for part in parts]
    if all(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes):
        # A wave may lack a level; the fullest list has the order.
        lists = sorted((dtype.categories for dtype in dtypes), key=len, reverse=True)
        levels = lists[0].append(lists[1:]).unique()
        parts = [part.cat.set_categories(levels) for part in parts]
    known = np.array([time in waves for time in times])
    start = (np.cumsum(known) - 1) * len(source.frame)
    positions = np.where(known[wave], start[wave] + unit, -1)
    return pd.concat(parts).array.take(positions, allow_fill=True)


def _warn_of_unstacked(steady: list[str], times: list) -> None:
    """A later wave's value, repeated at earlier ones, would be adjusted for before it happened."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for name in steady:
        if found := re.fullmatch(r"(.*\D)([0-9]+)", name):
            families[found[1]][int(found[2])] = name
    for family in families.values():
        if len(family) > 1 and family.keys() <= set(times):
            warn(
                f"Columns {listing(family.values())} look like one variable at several waves, but "
                "are not among those that vary, so each is repeated at every wave. If they "
                f"are one, name it in {either('varying', '--wide')}."
            )
