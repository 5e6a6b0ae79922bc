"""Finding a unit on which the headline estimate hangs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.design.errors import in_rows, listing
from pybartcausal.gmethods.grid import PanelArrays

# A unit that moves an estimate by the others' sd holds half of its variance; leverage hides some.
_SHARE = 0.3
_MOST_REFITS = 3


def describe(
    grid: PanelArrays,
    estimate: pd.Series,
    influence: np.ndarray,
    again: Callable[[PanelArrays], pd.DataFrame],
) -> tuple[str, ...]:
    """A note for each unit without which an estimate moves by more than its sd.

    `influence` is (estimates, units), and `again` gives the estimates' table for other data.
    """
    notes = []
    for unit in _suspects(grid, influence):
        try:
            without = again(grid.without(unit))
        except DataError:  # the other notes say that the estimate rests on very few units
            continue
        moves = ((without["estimate"] - estimate).abs() / without["sd"]).fillna(0).to_numpy()
        if moves.max() > 1:
            at, panel = int(moves.argmax()), grid.panel
            notes.append(
                f"One unit, {panel.id} {listing(panel.units[[unit]].tolist())} in "
                f"{in_rows(grid.frame.index, panel.unit == unit)}, moves the effect of "
                f"{estimate.index[at]} by more than its sd. Without it the estimate is "
                f"{without['estimate'].iloc[at]:.4g} (sd {without['sd'].iloc[at]:.2g}), not "
                f"{estimate.iloc[at]:.4g}."
            )
    return tuple(notes)


def _suspects(grid: PanelArrays, influence: np.ndarray) -> list[int]:
    """Units that dominate the influence or a measured column; a wild value hides its influence."""
    squares = [*np.nan_to_num(influence) ** 2]
    for column in (grid.y, *grid.treatment, *grid.covariates):
        low, high = np.fmin.reduce(column, axis=None), np.fmax.reduce(column, axis=None)
        if ((column > low) & (column < high)).any():
            squares.append(np.nansum((column - np.nanmean(column)) ** 2, axis=0))
    units = (int(own.argmax()) for own in squares if own.max() > _SHARE * own.sum())
    return [*dict.fromkeys(units)][:_MOST_REFITS]
