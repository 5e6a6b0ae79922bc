"""Reading `did`'s arguments, and refusing panels that hold no comparison."""

from typing import Any

import numpy as np

from pybartcausal.advice import option
from pybartcausal.design import DataError, Panel
from pybartcausal.design.grouping import Grouping, group_columns
from pybartcausal.design.plausible_values import outcome_variable
from pybartcausal.families import NORMAL
from pybartcausal.models.reading import Reading, own_frame
from pybartcausal.parallel_trends.adoption import Adoption, Outcomes

LEAST_STEPS = 4
"""Changes between neighbouring untreated outcomes, to learn the trend and the noise from."""


class DidReading(Reading):
    def __init__(
        self, formula: str, data: Any, id: str, time: str, family: str, control: Any, **per_row: Any
    ) -> None:
        if family not in ("auto", "normal"):
            raise ValueError(
                "did takes trends to be parallel in the outcome's own units, so it has no "
                f"{option('family', family)}. If they are parallel in logarithms, write log(y)."
            )
        frame, options = own_frame(data, per_row)
        panel = Panel.of(frame, id, time)
        if (panel.row_of >= 0).sum(axis=0).max() < 2:
            raise DataError(f"No {id} has more than one row. For a cross-section, use bcf.")
        super().__init__(formula, frame, options, True, panel=panel, control=control)
        # In log(deaths / population), the population is a fair covariate.
        if (outcome := outcome_variable(formula)) in self.recipe.variables:
            raise DataError(
                f"A covariate reads the outcome {outcome!r}. Comparing units by an earlier "
                "outcome matches them on its noise, which biases a difference in differences. "
                "Leave it out, or use lbcf, which adjusts for earlier outcomes."
            )
        self.family, y = NORMAL, self.design.outcome
        self.adoption = adoption = Adoption.read(self.recipe, frame, panel)
        weights = self._values("precision_weights", ~np.isnan(y))
        self._values("survey_weights", adoption.treated[panel.wave, panel.unit])
        levels = group_columns(options["group"])
        self.grouping = Grouping.read(frame, levels, self.design.treatment, panel)
        self.outcomes = outcomes = Outcomes.of(adoption, y, weights)
        self.used = (outcomes.known | outcomes.estimable)[panel.wave, panel.unit]

        name = self.treatment.name
        if not (adoption.treated.any(axis=0) & outcomes.known.any(axis=0)).any():
            raise DataError(
                f"No unit has an outcome before its {name!r} turns on. That column must mark the "
                "rows from adoption on, not the units that ever adopt: multiply it by an "
                "indicator of the waves after adoption."
            )
        if not outcomes.estimable.any():
            raise DataError(
                f"No treated outcome has an untreated one beside it in the same {time}, so the "
                f"effect of {name!r} cannot be told from the trend."
            )
        steps = outcomes.known[1:] & outcomes.known[:-1]
        if steps.sum() < LEAST_STEPS or steps.sum(axis=1).max() < 2:
            raise DataError(
                f"Only {steps.sum()} pairs of untreated outcomes are of one {id} in neighbouring "
                f"waves of {time!r}. did needs {LEAST_STEPS}, and two units in one step, to learn "
                "the trend and the noise."
            )
