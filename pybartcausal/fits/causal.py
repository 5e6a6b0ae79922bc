"""A causal fit to data with one row per unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.plausible_values import with_outcome
from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.fits.family_summary import family_lines, parameter_table
from pybartcausal.fits.group_summary import design_lines, design_notes
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.plausible import pooled_forecasts
from pybartcausal.posterior.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CausalFit(CrossSectionFit, Estimands):
    """A fitted model of a treatment's effect.

    Its quantities are `"effect"`, `"outcome"`, and the mean outcome as a `"control"` and when
    `"treated"`.
    """

    def effects(self, newdata: Any = None, **given: Any) -> Posterior:
        """The effect of treatment on each row's mean outcome: a risk difference, if two-valued."""
        return self.posterior("effect", newdata, **given).comparing(self.treatment.contrast)

    def baseline(self, newdata: Any = None, **given: Any) -> Posterior:
        """The mean outcome of each row without treatment."""
        return self.posterior("control", newdata, **given)

    @property
    def propensity(self) -> pd.Series:
        """Each row's chance of treatment, as given or estimated."""
        values = self.training_inputs[self.row_options["propensity"].name]
        return pd.Series(values, self.data.index, name="propensity")

    def _quantity(self, of: str) -> Posterior:
        return self.posterior(of)

    def _forecasts(self) -> tuple[NDArray, Posterior]:
        columns = self.call.options.get("plausible_values")
        if not columns:
            return super()._forecasts()
        frames = (with_outcome(self.data, self.recipe.formula, column) for column in columns)
        return pooled_forecasts(np.array([*map(self._read_outcome, frames)]), self.predict())

    def _corrects(self, method: str | None = None) -> bool:
        """Least squares shrinks nothing, but it does ignore survey weights."""
        if method is None and self.call.estimator == "linear_interaction":
            return self.column("survey_weights") is not None or self.survey_design is not None
        return super()._corrects(method)

    def _scalar_by_row(self, name: str, frame: pd.DataFrame) -> tuple[NDArray, NDArray]:
        if name in self.scalars:
            return super()._scalar_by_row(name, frame)
        arms = [self.scalars[f"{name} ({arm})"] for arm in self.treatment.arms]
        unknown = np.full(self.chains.total, np.nan)
        arm = self.treatment.codes(self.recipe.read_treatment(frame))
        return np.column_stack([*arms, unknown]), arm

    def _log_likelihood(self) -> NDArray | None:
        """The X-learner's draws come from no likelihood."""
        return None if self.call.estimator == "x_learner" else super()._log_likelihood()

    def summary(self, level: float = 0.95) -> Summary:
        """The average effects with their diagnostics, the rows used, overlap and the noise."""
        headlines = self._effect_tables(level, np.zeros(len(self.data), np.intp), [])
        robust = self._population_table(["ate"], level)
        tables = {"effects": headlines.effects, "doubly_robust": robust}
        tables |= parameter_table(self, level)
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(
                self._rows_line(),
                *design_lines(self),
                *self._arm_lines(),
                *headlines.lines,
                *family_lines(self),
                self._sampling_line(),
            ),
            tables=tables,
            notes=(*self.notes, *design_notes(self), *headlines.notes),
            captions={
                "effects": self._effect_caption(level),
                "doubly_robust": "Doubly robust average for the population",
            },
        )
