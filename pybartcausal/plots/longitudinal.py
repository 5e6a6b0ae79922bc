"""Pictures of one unit of a panel."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pybartcausal.design import DataError
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.plots import canvas
from pybartcausal.plots.labels import causal, longitudinal


def steps(fit: Fit, unit: Any, *, ax: Axes | None = None) -> Axes:
    """One unit's expected path in an `lbcf` fit, and each step with and without its treatment.

    A branch changes that one step's treatment, and leaves the earlier ones as they were. Expected
    values leave out the unit's own persistent level, so its outcomes may all lie to one side.
    """
    fit = longitudinal(fit)
    panel = fit.layout
    if unit not in panel.units:
        raise DataError(f"{panel.id} has no value {unit!r}, only {listing(panel.units.tolist())}.")
    rows = panel.row_of[:, panel.units.get_loc(unit)]
    waves = np.flatnonzero(rows >= 0)
    path = fit.trajectories(fit.data.iloc[rows[waves]])
    ax, expected = canvas.axes(ax), path["expected"].to_numpy()
    marks = ax.plot(waves, expected, color="black", linewidth=2, zorder=1)
    for arm, (of, colour) in enumerate((("control", canvas.BLUE), ("treated", canvas.RED))):
        gaps = np.full(len(waves) - 1, np.nan)
        x = np.column_stack([waves[:-1], waves[1:], gaps]).ravel()
        y = np.column_stack([expected[:-1], path[of].iloc[1:], gaps]).ravel()
        style = canvas.MARKERS[arm] + canvas.LINES[1 + 2 * arm]
        marks += ax.plot(x, y, style, color=colour, markersize=5, markevery=slice(1, None, 3))
    marks += ax.plot(waves, path["observed"].to_numpy(), "x", color=canvas.GREY)
    branches = (f"Step with {name}" for name in causal(fit).treatment.labels)
    canvas.legend(ax, marks, ["Expected", *branches, "Observed"])
    canvas.name_ticks(ax, "x", map(fit.reader.history.label, range(len(panel.times))))
    return canvas.label(ax, panel.time, fit.recipe.outcome.name, f"{panel.id} {unit}")
