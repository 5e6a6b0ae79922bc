"""The inputs of a longitudinal model, read the same way for the fit and for new units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.columns.table import Column, Table
from pybartcausal.design.errors import DataError, listing
from pybartcausal.design.panel.history import History, by_wave, entry_waves, first_rows
from pybartcausal.design.panel.layout import Panel
from pybartcausal.design.recipe import Recipe
from pybartcausal.design.row_options import RowModel, RowOption, checked_values


@dataclass(frozen=True, eq=False)
class PanelInputs:
    """Beside each variable at each wave, the wide table has derived columns for each step.

    They are the propensity (`score`); `following`, 1 for units that came in before the step;
    `dose`, their treatment, or its propensity where it is missing; and whether the outcome before
    the step was `seen`.
    """

    recipe: Recipe
    history: History
    propensity: RowOption
    """Its source is None if the propensity is estimated."""
    groups: tuple[RowOption, ...] = ()
    """The levels of `group`. A unit is in the groups of its first row."""

    def group(self, level: RowOption) -> str:
        return self.history.name(level.name, 0)

    @property
    def treatment(self) -> str:
        assert self.recipe.treatment is not None
        return self.recipe.treatment.name

    def score(self, wave: int) -> str:
        return self.history.name(self.propensity.name, wave)

    def following(self, wave: int) -> str:
        return f"{self.history.name(self.treatment, wave)} following"

    def seen(self, wave: int) -> str:
        return f"{self.history.name(self.recipe.outcome.name, wave)} seen"

    def dose(self, wave: int) -> str:
        return f"{self.history.name(self.treatment, wave)} dose"

    def panel(self, frame: pd.DataFrame) -> Panel:
        history = self.history
        panel = Panel.of(frame, history.id, history.time, history.times)
        late = entry_waves(panel) > 0
        if late.any() and not history.late_entry:
            raise DataError(
                f"{history.id} {listing(panel.units[late].tolist())} has no row for {history.time} "
                f"{history.label(0)}. Every unit that the model was fitted to began there, so new "
                "ones must too."
            )
        return panel

    def observed(self, frame: pd.DataFrame, panel: Panel, treatment: bool = True) -> Table:
        """The covariates, outcome and treatment at every wave."""
        recipe = self.recipe
        z = recipe.read_treatment(frame, panel) if treatment else np.full(len(frame), np.nan)
        columns = Column(recipe.outcome.name), Column(self.treatment)
        own = Table(columns, np.array([recipe.read_outcome(frame, panel), z]))
        table = self.history.widen(recipe.covariates(frame, panel).join(own), panel)
        codes = {self.group(level): level.read(frame)[first_rows(panel)] for level in self.groups}
        return table.with_columns(codes)

    def given_scores(self, frame: pd.DataFrame, panel: Panel, given: Any) -> NDArray | None:
        """The propensity (waves × units) if the user supplies it; first rows need none."""
        if given is None and self.propensity.source is None:
            return None
        return by_wave(self.propensity.read(frame, given, later_rows(panel)), panel)

    def complete(
        self,
        table: Table,
        panel: Panel,
        scores: NDArray | None,
        models: Sequence[RowModel | float],
    ) -> Table:
        """Add the derived columns. `models` supply each later wave's propensity where not given."""
        added, entry = {}, entry_waves(panel)
        for wave, model in enumerate(models, 1):
            chance = np.full(table.rows, np.nan) if scores is None else scores[wave]
            if (gaps := np.isnan(chance)).any():
                own = model if isinstance(model, float) else model.mean(table)
                chance = np.where(gaps, own, chance)
            z = table[self.history.name(self.treatment, wave)]
            added[self.score(wave)] = chance
            outcome = table[self.history.name(self.recipe.outcome.name, wave - 1)]
            added[self.seen(wave - 1)] = 1.0 * ~np.isnan(outcome)
            added[self.following(wave)] = 1.0 * (entry < wave)
            added[self.dose(wave)] = np.where(np.isnan(z), chance, z) * (entry < wave)
        return table.with_columns(added)


def later_rows(panel: Panel) -> NDArray:
    """Which rows come after their unit's first."""
    return panel.wave > entry_waves(panel)[panel.unit]


def unit_weights(
    frame: pd.DataFrame, panel: Panel, column: str | None
) -> tuple[NDArray | None, NDArray | None]:
    """Each unit's mean precision weight and, if its rows' differ, the root of each over that."""
    if column is None:
        return None, None
    wide = by_wave(checked_values(frame, column, "precision_weights"), panel)
    least = np.nanmin(wide, axis=0)
    if (least == 0).any():
        raise DataError(
            f"precision_weights ({column!r}) must be positive, and is zero for {panel.id} "
            f"{listing(panel.units[least == 0].tolist())}. To drop an outcome, make it missing."
        )
    if (least == np.nanmax(wide, axis=0)).all():
        return least, None
    means = np.nanmean(wide, axis=0)
    return means, np.sqrt(np.nan_to_num(wide / means, nan=1.0))
