"""A causal fit to data with one row per unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.fits.family_summary import family_lines, parameter_table
from pybartcausal.posterior.averages import ratio
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.intervals import normal_table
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

    def doubly_robust(self, level: float = 0.95) -> pd.DataFrame:
        """The ATE, ATT and ATC by augmented inverse-probability weighting, with normal intervals.

        It corrects the posterior means by their weighted residuals, so it is consistent if either
        the outcome model or the propensity is right. Its target is the population.
        """
        treatment, arm = self.treatment, self._arms()
        survey = self._survey_weights(self.effect_rows)
        chance, effect = treatment.bounded(self.propensity.to_numpy()), self.effects().mean()
        residual = np.where(self.used, self.y - self.predict().mean().to_numpy(), 0.0)
        inverse = survey * self.used * treatment.inverse_weights(arm, chance)
        estimates, errors = {}, []
        for (name, arms), tilt in zip(
            treatment.estimands.items(), (1.0, chance, 1 - chance), strict=True
        ):
            weights, own = survey * np.isin(arm, arms), inverse * tilt
            weights, own = ratio(weights, weights.sum()), ratio(own, own.sum(axis=1, keepdims=True))
            parts = weights * effect.to_numpy()
            estimates[name.upper()] = treatment.doubly_robust_score(parts, residual, own).sum()
            centred = parts - weights * parts.sum(), residual - (own @ residual) @ (own > 0)
            errors.append(self.units.standard_error(treatment.doubly_robust_score(*centred, own)))
        table = normal_table(pd.Series(estimates), np.array(errors), level)
        return table.rename_axis(columns=treatment.contrast)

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
        effects, _ = self._effect_tables(level, np.zeros(len(self.data), np.intp), 1)
        tables = {"effects": effects, "doubly_robust": self.doubly_robust(level).iloc[:1]}
        tables |= parameter_table(self, level)
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(
                self._rows_line(),
                *self._arm_lines(),
                *family_lines(self),
                self._sampling_line(),
            ),
            tables=tables,
            notes=(
                *self.notes,
                *self._overlap_notes(),
                *warn_if_poor(effects["r_hat"], self._mixing_cause),
            ),
            captions={
                "effects": self._effect_caption(level),
                "doubly_robust": "Doubly robust check (population average)",
            },
        )
