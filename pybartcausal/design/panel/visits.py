"""Visits on each unit's own dates, as opposed to waves that the units share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.columns.conversion import as_numbers, read
from pybartcausal.design.columns.frames import Source, as_frame
from pybartcausal.design.errors import DataError, in_rows
from pybartcausal.design.panel.layout import row_keys


def number_visits(data: Any, *, id: str, time: str) -> pd.DataFrame:
    """The panel with each date in `time` replaced by the visit's number, from 1.

    The units with the most visits give the schedule: the median date of each visit or, if they
    came in at different times, the median time since the first. Each row gets the number of the
    nearest visit in it, so a missed visit leaves a gap.

    Args:
        data: One row per visit.
        id: The column of units.
        time: The column of dates, or of numbers such as days.

    Raises:
        DataError: Two of a unit's rows are nearest to the same visit.
    """
    frame = as_frame(data)
    source = Source(frame)
    unit = row_keys(source[id], id, "unit")[0]
    row_keys(source[time], time, "time")
    when = pd.Series(as_numbers(read(source[time], time), "Visits need dates or numbers"))
    own = when.groupby(unit)
    rank, count = own.rank(method="first").to_numpy(np.intp) - 1, np.bincount(unit)[unit]
    complete = count == count.max()
    visit = _nearest(when, rank, complete)
    if (visit != rank)[complete].any() or _twice(unit, visit).any():
        visit = _nearest(when - own.transform("min"), rank, complete)
    visit = np.where(complete, rank, visit)
    if (twice := _twice(unit, visit) | _twice(unit, when.to_numpy())).any():
        raise DataError(
            f"Column {time!r} has two dates of one unit for the same visit, in "
            f"{in_rows(frame.index, twice)}. Keep one of them, or number the visits yourself."
        )
    return frame.assign(**{time: visit + 1})


def _nearest(when: pd.Series, rank: NDArray, complete: NDArray) -> NDArray:
    schedule = when[complete].groupby(rank[complete]).median().to_numpy()
    return np.searchsorted((schedule[1:] + schedule[:-1]) / 2, when.to_numpy())


def _twice(unit: NDArray, visit: NDArray) -> NDArray:
    return pd.DataFrame({"unit": unit, "visit": visit}).duplicated(keep=False).to_numpy()
