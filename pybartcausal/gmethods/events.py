"""Outcomes that end a unit's follow-up, such as death, and the marks of drop-out."""

import numpy as np

from pybartcausal.design import Column, DataError, Panel
from pybartcausal.design.errors import listing

_ENOUGH = 10  # early events, before a pattern among them counts as a sign


def ending_value(
    y: np.ndarray, outcome: Column, panel: Panel, survival: bool | None
) -> float | None:
    """The value of the outcome `y` (waves, units) that no unit ever leaves, if there is one.

    Rows may end at that event, or repeat it. `survival` insists that there is one, or is none.
    """
    if survival is False or (survival is None and outcome.levels is None):
        return None
    if outcome.levels is None:
        raise DataError(f"survival=True needs a two-valued outcome, and {outcome.name!r} is not.")
    last = np.flatnonzero(np.isfinite(y).any(axis=1))[-1]
    for value in (1, 0):
        happened = np.logical_or.accumulate(y == value)
        early = happened[last - 1] if last else np.zeros(y.shape[1], bool)
        undone = (happened & (y == 1 - value)).any(axis=0)
        if early.any() and not undone.any():
            return float(value)
        ends = early & ((np.isfinite(y) & happened).sum(axis=0) == 1)
        if ends.sum() >= max(_ENOUGH, 0.9 * early.sum()):
            raise DataError(
                f"Most units' rows end once {outcome.name} = {outcome.levels[value]}, as at a "
                f"death, but {panel.id} {listing(panel.units[undone].tolist())} went back to "
                f"{outcome.levels[1 - value]}. Mend those rows; or, if units do recover and the "
                "others dropped out, use ltmle with survival=False."
            )
    if survival and last:
        raise DataError(
            f"survival=True, but {outcome.name!r} has no value that units reach before the last "
            "wave and never leave."
        )
    return None


def dated(y: np.ndarray, outcome: Column, survival: bool | None) -> np.ndarray | None:
    """For a survival outcome that is constant within units: the event, at each unit's last row.

    None unless `survival`. Without that option, such an outcome is refused if it looks like one.
    """
    if outcome.levels is None or survival is False:
        return None
    seen = np.isfinite(y)
    last, value = len(y) - 1 - seen[::-1].argmax(axis=0), np.fmax.reduce(y)
    early, stayed = (value[seen.any(axis=0) & own] for own in (last < len(y) - 1, seen[-1]))
    gap = early.mean() - stayed.mean() if len(early) and len(stayed) else 0.0
    if survival:
        event = 0.0 if gap < 0 else 1.0
        return np.where(seen & (np.arange(len(y))[:, None] < last), 1 - event, y)
    if len(early) >= _ENOUGH and abs(gap) > 0.35 and min(stayed.mean(), 1 - stayed.mean()) < 0.35:
        raise DataError(
            f"The outcome {outcome.name!r} is constant within units, and differs sharply between "
            "those whose rows end early and the rest. If it is an event at a unit's last row, use "
            "ltmle with survival=True. If it was measured at the end of the study, give "
            "survival=False, or keep it on the last wave's rows only."
        )
    return None


def check_censoring(flag: np.ndarray, y: np.ndarray, name: str) -> None:
    """Refuse a censoring column (waves, units) that is 1 for those who are still observed."""
    marked = flag == 1
    goes_on = np.logical_or.accumulate(np.isfinite(y)[::-1])[::-1]
    becomes_lost = (flag[:-1] == 0) & marked[1:]
    if (marked & goes_on)[0].sum() > 0.5 * goes_on[0].sum() and not becomes_lost.any():
        raise DataError(
            f"The censoring indicator {name!r} is 1 from the start for most units that have "
            "outcomes, so it seems to mark those still observed. It must be 1 where a unit is "
            f"lost and 0 elsewhere: use 1 - {name}."
        )
