"""A panel as `ltmle` sees it: each wave's covariates, treatment and outcome, in that order.

A unit leaves at its first gap. Wherever anybody does, staying becomes a node with its own model.
A unit whose event has come leaves too, but with its outcome known.
"""

from dataclasses import replace

import numpy as np

from pybartcausal.design import DataError
from pybartcausal.gmethods.grid import PanelArrays, check_model, varies
from pybartcausal.gmethods.targeting import Timeline, TimelineNode


class _Timeline:
    def __init__(self, present: np.ndarray, history: int | None) -> None:
        self.present, self.history = present, history
        self.columns = [np.ones(len(present))]
        self.waves = [np.inf]  # when each column was last current
        self.nodes: list[TimelineNode] = []
        self.wave = 0
        self.ended = np.zeros_like(present)

    def known(self) -> np.ndarray:
        oldest = 0 if self.history is None else self.wave - self.history
        return np.flatnonzero(np.array(self.waves) >= oldest)

    def stay(self, name: str, stays: np.ndarray) -> None:
        if (self.present & ~stays).any():
            self._add_node(name, stays * 1.0, is_treatment=False)
            self.present = self.present & stays
        if not self.present.any():
            raise DataError(f"No unit has a complete history as far as {name}.")

    def treat(self, name: str, treated: np.ndarray) -> int:
        treated = np.where(self.present, treated, 0.0)
        self._add_node(name, treated, is_treatment=True)
        return self._append(treated)

    def measure(self, values: np.ndarray, predictors: np.ndarray) -> int:
        self.close(predictors)
        seen = values[self.present]
        return self._append(np.where(self.present, (values - seen.mean()) / seen.std(), 0.0))

    def end(self, happens: np.ndarray) -> None:
        """An event is measured, and those who have it leave."""
        self.close(self.known())
        self.ended = self.ended | (self.present & happens)
        self.present = self.present & ~happens

    def close(self, predictors: np.ndarray) -> None:
        """A measurement follows the last node, so an outcome regression belongs between them."""
        if self.nodes and self.nodes[-1].predictors is None:
            self.nodes[-1] = replace(self.nodes[-1], predictors=predictors)

    def _add_node(self, name: str, value: np.ndarray, is_treatment: bool) -> None:
        parents = self.known()
        check_model(len(parents), 1, len(value))
        self.nodes.append(
            TimelineNode(name, parents, self.present, value, is_treatment, self.ended)
        )

    def _append(self, column: np.ndarray) -> int:
        self.columns.append(column)
        self.waves.append(self.wave)
        return len(self.columns) - 1


def outcome_limits(grid: PanelArrays, given: tuple[float, float] | None) -> tuple[float, float]:
    """What maps the outcome to [0, 1]: as in R, its range over all waves unless it is in there."""
    low, high = float(np.nanmin(grid.y)), float(np.nanmax(grid.y))
    if given is None:
        return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)
    if grid.binary_outcome:
        raise ValueError("outcome_range is for a continuous outcome.")
    low, high = np.nanmin(grid.y[-1]), np.nanmax(grid.y[-1])
    if np.shape(given) != (2,) or not -np.inf < given[0] <= low < high <= given[1] < np.inf:
        raise ValueError(
            f"outcome_range must be two finite limits around the last values of "
            f"{grid.recipe.outcome.name!r} ({low:g} to {high:g}), not {given!r}."
        )
    return float(given[0]), float(given[1])


def arrange(grid: PanelArrays, history: int | None, low: float, high: float) -> Timeline:
    """The history of the units that are observed at the first wave."""
    grid.check_last_outcome()
    complete = np.isfinite(grid.covariates).all(axis=0)
    complete[grid.first :] &= np.isfinite(grid.treatment[0, grid.first :])
    complete &= grid.panel.row_of[: len(complete)] >= 0
    units = complete[0] & ~grid.dropped
    x, z, y = grid.covariates[..., units], grid.treatment[0][:, units], grid.y[:, units]
    line, treatments = _Timeline(units[units], history), []
    place: dict[int, int] = {}  # each covariate's latest column
    for t, label in enumerate(grid.panel.times[: len(y)]):
        at = f"{grid.panel.time} {label}"
        line.stay(f"staying until {at}", complete[t, units])
        earlier, line.wave = line.known(), t
        for j, values in enumerate(x):
            if j in place and (values[t] == values[t - 1])[line.present].all():
                line.waves[place[j]] = t
            elif varies(values[t, line.present], 0):
                place[j] = line.measure(values[t], earlier)
            else:
                place.pop(j, None)
        if t >= grid.first:
            treatments.append(line.treat(f"treatment at {at}", z[t]))
        observed = np.isfinite(y[t]) if np.isfinite(y[t]).any() else True
        line.stay(
            f"the outcome at {at}",
            observed & (True if grid.lost is None else ~grid.lost[t, units]) & line.present,
        )
        if t < len(y) - 1 and grid.event is not None:
            line.end(y[t] == grid.event)
        elif t < len(y) - 1 and varies(y[t, line.present], 0):
            line.measure(y[t], line.known())
    line.close(line.known())
    scaled = np.where(line.present, (y[-1] - low) / (high - low), 0.0)
    if grid.event is not None:
        scaled[line.ended] = grid.event
    return Timeline(np.array(line.columns), np.array(treatments), tuple(line.nodes), scaled, units)
