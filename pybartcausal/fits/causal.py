"""A causal fit to data with one row per unit."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.estimands import ARMS, Estimands
from pybartcausal.posterior.averages import ratio
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.posterior.draws import Posterior, check_level
from pybartcausal.posterior.summary import Summary
from pybartcausal.predictors.surface import Surface

PROPENSITY_BOUND = 0.01
"""The doubly robust estimate holds propensities this far from 0 and 1."""


def causal_surfaces(control: Surface, treated: Surface, treatment: str) -> dict[str, Surface]:
    """A causal fit's quantities, from the mean outcome in each arm."""
    effect = treated - control
    outcome = control + effect.times(treatment)
    return {"effect": effect, "outcome": outcome, "control": control, "treated": treated}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CausalFit(CrossSectionFit, Estimands):
    """A fitted model of a treatment's effect.

    Its quantities are `"effect"`, `"outcome"`, and the mean outcome as a `"control"` and when
    `"treated"`.
    """

    def effects(self, newdata: Any = None, **given: Any) -> Posterior:
        """The effect of treatment on each row's mean outcome: a risk difference, if two-valued."""
        return self.posterior("effect", newdata, **given)

    def baseline(self, newdata: Any = None, **given: Any) -> Posterior:
        """The mean outcome of each row without treatment."""
        return self.posterior("control", newdata, **given)

    @property
    def propensity(self) -> pd.Series:
        """Each row's chance of treatment, as given or estimated."""
        values = self.training_inputs[self.extras["propensity"].name]
        return pd.Series(values, self.data.index, name="propensity")

    def doubly_robust(self, level: float = 0.95) -> pd.DataFrame:
        """The ATE, ATT and ATC by augmented inverse-probability weighting, with normal intervals.

        It corrects the posterior means by their weighted residuals, so it is consistent if either
        the outcome model or the propensity is right. Its target is the population.
        """
        check_level(level)
        arm, survey = self._arms(), self._survey_weights(self.effect_rows)
        chance = self.propensity.clip(PROPENSITY_BOUND, 1 - PROPENSITY_BOUND).to_numpy()
        effect = self.effects().mean().to_numpy()
        residual = np.where(self.used, self.y - self.predict().mean().to_numpy(), 0.0)
        rows = []
        for arms, tilt in zip(ARMS.values(), (1.0, chance, 1 - chance), strict=True):
            weights = survey * np.isin(arm, arms)
            weights = ratio(weights, weights.sum())
            estimate = weights @ effect
            influence = weights * (effect - estimate)
            for side, sign, own in ((1, 1.0, chance), (0, -1.0, 1 - chance)):
                inverse = survey * (self.used & (arm == side)) * tilt / own
                inverse = ratio(inverse, inverse.sum())
                estimate += sign * inverse @ residual
                influence += sign * inverse * (residual - inverse @ residual)
            sd = np.sqrt(influence @ influence)
            reach = NormalDist().inv_cdf((1 + level) / 2) * sd
            rows.append((estimate, sd, estimate - reach, estimate + reach))
        return pd.DataFrame(rows, list(map(str.upper, ARMS)), ["estimate", "sd", "lower", "upper"])

    def summary(self, level: float = 0.95) -> Summary:
        """The average effects with their diagnostics, the rows used, overlap and the noise."""
        effects, _ = self._effect_tables(level, np.zeros(len(self.data), np.intp), 1)
        tables = {"effects": effects, "doubly_robust": self.doubly_robust(level).iloc[:1]}
        if self.scalars:
            tables["parameters"] = self.parameters().table(level)
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(self._rows_line(), *self._arm_lines(), self._sampling_line()),
            tables=tables,
            notes=(*self.notes, *self._overlap_notes(), *warn_if_poor(effects["r_hat"])),
            captions={
                "effects": self._effect_caption(level),
                "doubly_robust": "Doubly robust check (population average)",
            },
        )
