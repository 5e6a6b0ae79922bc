"""What each wave of a longitudinal model covers and may see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Panel, Table
from pybartcausal.design.panel.history import ENTRY, entry_waves
from pybartcausal.design.panel_inputs import PanelInputs


@dataclass(frozen=True)
class Seen:
    """An input of one wave's forest: `variable`, as it was `lag` waves earlier."""

    name: str
    variable: str
    lag: int


class Waves:
    """A panel's outcomes and treatments as waves × units, and each wave's units and inputs.

    A unit takes part from the wave after its first row until its last outcome. Its first treatment
    is history only, since nothing before it was seen.
    """

    def __init__(self, reader: PanelInputs, table: Table, panel: Panel, look_back: int) -> None:
        self.reader, self.history, self.table, self.look_back = (
            reader,
            reader.history,
            table,
            look_back,
        )
        self.outcome, self.count = reader.recipe.outcome.name, len(panel.times)
        self.y, self.recorded = (self._matrix(name) for name in (self.outcome, reader.treatment))
        seen = ~np.isnan(self.y)
        for wave in np.flatnonzero(~seen.any(axis=1)).tolist():
            raise DataError(
                f"Column {self.outcome!r} is missing in every row of {panel.time} "
                f"{self.history.label(wave)}. Every wave needs some outcomes: drop those rows."
            )
        following = entry_waves(panel) < np.arange(self.count)[:, None]
        self.active = following & np.logical_or.accumulate(seen[::-1])[::-1]
        self.z = np.where(following, self.recorded, np.nan)
        self.has_control, self.has_treated = (
            ((self.z == arm) & seen).any(axis=1) for arm in (0, 1)
        )
        self.estimable = self.has_control & self.has_treated
        if not self.estimable.any():
            raise DataError(
                f"No wave after the first has both values of {reader.treatment!r} among units that "
                "were seen before and have an outcome, so there is no effect to estimate."
            )

    def _matrix(self, variable: str) -> NDArray:
        return self.table.select(self.history.name(variable, w) for w in range(self.count)).values

    @cached_property
    def treatment(self) -> NDArray:
        """The treatment for the sampler: missing only where it has to be drawn."""
        return np.where(self.active & self.estimable[:, None], self.z, 0.0)

    def repeats(self, wave: int, earlier: int) -> bool:
        """Whether no unit's treatment differs between two waves, so that they are one exposure."""
        differences = self.recorded[wave] - self.recorded[earlier]
        both = ~np.isnan(differences)
        return bool(both.any() and not differences[both].any())

    def baseline_inputs(self) -> list[Seen]:
        variables = list(self.reader.recipe.confounders)
        if self.history.late_entry:
            variables += [self.history.time] * (self.history.time not in variables)
        if not self.repeats(1, 0):
            variables.append(self.reader.treatment)
        return self._present([Seen(self.history.name(name, ENTRY), name, 0) for name in variables])

    def inputs(self, wave: int, covariates: tuple[str, ...], past: bool = True) -> list[Seen]:
        """The covariates so far and, with `past`, the earlier outcomes and treatments."""
        lags = range(1, min(wave, self.look_back) + 1)
        pairs = [(name, 0) for name in covariates]
        for lag in lags:
            pairs += [(name, lag) for name in covariates if name not in self.history.steady]
            if past:
                pairs.append((self.outcome, lag))
            if past and not self.repeats(wave, wave - lag):
                pairs.append((self.reader.treatment, lag))
        name = self.history.name
        return self._present([Seen(name(each, wave - lag), each, lag) for each, lag in pairs])

    def _present(self, inputs: list[Seen]) -> list[Seen]:
        return [seen for seen in inputs if seen.name in self._measured]

    @cached_property
    def _measured(self) -> set[str]:
        """The columns with any value: a covariate may first be asked at a later wave."""
        empty = np.isnan(self.table.values).all(axis=1)
        return {name for name, blank in zip(self.table.names, empty, strict=True) if not blank}

    def notes(self) -> list[str]:
        time, treatment, label = self.history.time, self.reader.treatment, self.history.label
        later, notes = range(1, self.count), []
        if lost := [label(wave) for wave in later if not self.estimable[wave]]:
            notes.append(
                f"The effect is not estimable in {time} {', '.join(lost)}, where only one arm has "
                "outcomes. The averages leave those rows out."
            )
        if same := [label(w) for w in later if self.estimable[w] and self.repeats(w, w - 1)]:
            notes.append(
                f"In {time} {', '.join(same)} no unit's {treatment} differs from the wave before, "
                "so the effect there is all that treatment, then or earlier, adds to that step."
            )
        return notes
