"""How the rows and inputs of a fit to a panel are laid out over units and waves."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Panel, Table, as_frame
from pybartcausal.design.panel.history import ENTRY, by_wave
from pybartcausal.design.panel_inputs import PanelInputs, later_rows, unit_weights
from pybartcausal.design.units import Units
from pybartcausal.explain.product_shapley import Players
from pybartcausal.fits.estimands import Estimands


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongRows(Estimands):
    """A causal fit to a long panel."""

    @cached_property
    def layout(self) -> Panel:
        return self._panel_of(self.data)

    def _panel_of(self, frame: pd.DataFrame) -> Panel:
        """The layout of any rows, over the fitted waves."""
        raise NotImplementedError

    @cached_property
    def _individuals(self) -> Units:
        return Units(self.layout.unit, self.layout.id)

    @property
    def _waves(self) -> NDArray:
        return self.layout.wave

    @property
    def _row_of(self) -> NDArray:
        return self.layout.row_of

    @property
    def _keys(self) -> list[str]:
        return [self.layout.id, self.layout.time]

    def _frame(self, newdata: Any) -> pd.DataFrame:
        return self.data if newdata is None else as_frame(newdata)

    def _read_outcome(self, frame: pd.DataFrame) -> NDArray:
        panel = self.layout if frame is self.data else self._panel_of(frame)
        return self.recipe.read_outcome(frame, panel)

    def _carried_forward(self, values: pd.Series) -> pd.Series:
        if not values.hasnans:
            return values
        order = np.lexsort((self.layout.wave, self.layout.unit))
        return values.iloc[order].groupby(self.layout.unit[order]).ffill().iloc[np.argsort(order)]

    def _labels_of(self, spec: Any, what: str) -> pd.Series:
        values = super()._labels_of(spec, what)
        steady = values.hasnans and values.groupby(self.layout.unit).nunique().max() <= 1
        return self._carried_forward(values) if steady else values

    def _filled_data(self) -> pd.DataFrame:
        data = self.data.copy(deep=False)
        for label in data.columns:
            if str(label) in self.recipe.variables:
                data[label] = self._labels_of(data[label], str(label))
        return data

    def _levels(self, by: Any, rows: NDArray) -> tuple[NDArray, pd.Index]:
        if not (isinstance(by, str) and by == self.layout.time):
            return super()._levels(by, rows)
        waves, cell = np.unique(self.layout.wave[rows], return_inverse=True)
        return cell, self.layout.times[waves]  # in the order of time, which text may not sort in


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PanelRows(LongRows):
    """A fit whose inputs are the units' histories. A unit's first row has no effect."""

    reader: PanelInputs
    variables: dict[str, str]
    """The variable behind each input."""

    def _panel_of(self, frame: pd.DataFrame) -> Panel:
        return self.reader.panel(frame)

    @cached_property
    def effect_rows(self) -> NDArray:
        return np.flatnonzero(later_rows(self.layout))

    @cached_property
    def _roots(self) -> NDArray:
        """Waves × units: what puts the errors of a unit's rows on the scale of the covariance."""
        roots = unit_weights(self.data, self.layout, self.call.options.get("precision_weights"))[1]
        return np.ones(self.layout.row_of.shape) if roots is None else roots

    def _effect_covariates(self) -> Table:
        """The covariates, and the outcome and treatment of the wave before."""
        panel, rows = self.layout, self.effect_rows
        table = self.recipe.covariates(self._filled_data(), panel).take(rows)
        before = panel.wave[rows] - 1, panel.unit[rows]
        for name, values in ((self.recipe.outcome.name, self.y), (self.treatment.name, self.z)):
            if not np.isnan(earlier := by_wave(values, panel)[before]).all():
                table = table.with_values(f"lag({name})", earlier)
        return table

    def _at_wave(self, variable: str, wave: int) -> str:
        return self.reader.history.name(variable, wave)

    def _variable_of(self, name: str) -> str:
        return self.variables[name if name in self.variables else self._indicators[name]]

    @property
    def _indicators(self) -> dict[str, str]:
        reader, history, out = self.reader, self.reader.history, {}
        for wave in range(len(history.times)):
            out[reader.dose(wave)] = history.name(reader.treatment, wave)
            out[reader.seen(wave)] = history.name(self.recipe.outcome.name, wave)
            out[reader.following(wave)] = history.name(history.time, ENTRY)
        return out

    def _players(self, inputs: Iterable[str], by_wave: bool) -> Players:
        if not by_wave:
            variables = [*(c.name for c in self.recipe.columns), self.reader.propensity.name]
            return Players.of(variables, {name: self._variable_of(name) for name in inputs})
        indicators = self._indicators
        of_input = {name: indicators.get(name, name) for name in inputs}
        order = {name: position for position, name in enumerate(self.variables)}
        return Players(sorted({*of_input.values()}, key=lambda n: (order.get(n, -1), n)), of_input)

    def _in_time_order(self, inputs: Iterable[str]) -> list[str]:
        return list(filter(set(inputs).__contains__, self.variables))
