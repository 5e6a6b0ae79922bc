"""Reading `lbcf`'s arguments: the formula, the panel and the per-row options."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pybartcausal.design import DataError, Panel, Table
from pybartcausal.design.grouping import Grouping, group_columns
from pybartcausal.design.panel.history import ENTRY, History
from pybartcausal.design.panel_inputs import PanelInputs, later_rows, unit_weights
from pybartcausal.design.plausible_values import outcome_variable, plausible_columns, with_outcome
from pybartcausal.design.row_options import RowOption, group_options
from pybartcausal.design.survey import survey_design
from pybartcausal.families import NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.models.footprint import check_footprint
from pybartcausal.models.reading import Reading, own_frame, unused_name
from pybartcausal.posterior.convergence import Chains
from pybartcausal.sampling.run.sampler import Sampler


class PanelReading(Reading):
    """A long panel, with its layout and the way to its wide `inputs`."""

    def __init__(
        self,
        formula: str,
        data: Any,
        id: str,
        time: str,
        plausible_values: Sequence[str] | None,
        control: Any = None,
        **per_row: Any,
    ) -> None:
        frame, options = own_frame(data, per_row)
        self.panel = panel = Panel.of(frame, id, time)
        if len(panel.times) < 2:
            raise DataError(f"Column {time!r} has only one wave. For a cross-section, use bcf.")
        self.outcome_columns = columns = plausible_columns(frame, plausible_values)
        if outcome_variable(formula) not in columns:
            frame = with_outcome(frame, formula, columns[0])
        super().__init__(
            formula, frame, options, True, [*filter(None, columns)], panel, control=control
        )
        self.published_family = NORMAL
        self.used = ~np.isnan(self.design.outcome)
        self._values("survey_weights", later_rows(panel))
        self.weights, self.roots = unit_weights(frame, panel, options["precision_weights"])

        taken = [*self.table.names, self.recipe.outcome.name, self.treatment.name]
        score = RowOption("propensity", unused_name("propensity", taken), options["propensity"])
        levels, entering = group_columns(options["group"]), ~later_rows(panel)
        self.grouping = Grouping.read(frame, levels, self.design.treatment, panel)
        self.grouping.warn_of_reused_labels()
        survey_design(frame, options)
        groups = (
            replace(own, name=unused_name(own.option, taken))
            for own in group_options(frame, levels, entering)
        )
        self.inputs = PanelInputs(self.recipe, History.of(self.table, panel), score, tuple(groups))

    def pooled_rows(self) -> tuple[Table, Outcome]:
        """With the wave and the outcome before it, which does what a unit's history would."""
        y, panel, table = self.design.outcome, self.panel, self.table
        before = panel.lag(y)
        added: dict[str, Any] = {self.treatment.name: self.design.treatment}
        for name, values in (
            ("wave", 1.0 * panel.wave),
            ("lag", before),
            ("lag root", np.cbrt(before)),
        ):
            added[unused_name(name, [*table.names, *added])] = values
        weights = self._values("precision_weights")
        weights = None if weights is None else weights[self.used]
        return table.with_columns(added).take(self.used), Outcome(
            y[self.used], self.family, 0.0, weights
        )

    def check_footprint(self, sampler: Sampler, trees: int, look_back: int) -> None:
        """Refuse a fit with so many `trees` that memory cannot hold."""
        (waves, units), inputs = self.panel.row_of.shape, len(self.recipe.columns) + 3
        # Each wave's forests hold a byte, against a number's thirty, for all they look back on.
        cells = units * waves * inputs * (2 + min(look_back, waves // 2) // 15)
        values = waves * (3 * inputs + waves + 256)  # the last for one block of every wave's fit
        check_footprint(sampler, cells, units, trees, values, len(self.outcome_columns))

    def fields(
        self, estimator: str, sampler: Sampler, *args: Any, **options: Any
    ) -> dict[str, Any]:
        columns = self.outcome_columns
        options["plausible_values"] = columns if columns[0] else None
        return super().fields(estimator, sampler, *args, **options) | {
            "chains": Chains(sampler.chains * len(columns), sampler.draws, len(columns)),
            "reader": self.inputs,
            "variables": _variables(self.inputs),
        }


def _variables(reader: PanelInputs) -> dict[str, str]:
    """The variable behind each column of the wide table."""
    recipe, history = reader.recipe, reader.history
    names = [column.name for column in recipe.columns]
    names += [recipe.outcome.name, reader.treatment, reader.propensity.name, history.time]
    names += [level.name for level in reader.groups]
    waves = [ENTRY, *range(len(history.times))]
    doses = {reader.dose(wave): reader.treatment for wave in waves}
    return {history.name(name, wave): name for name in names for wave in waves} | doses
