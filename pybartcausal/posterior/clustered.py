"""The correction of averages, for rows that come in groups or from a survey's design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.survey import SurveyDesign
from pybartcausal.design.units import Units
from pybartcausal.posterior.averages import linear_sums
from pybartcausal.posterior.correction import (
    EFFECT,
    LEAST_UNITS,
    MODEL_DF,
    Correction,
    Target,
    Weighting,
)
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.multipliers import Multipliers


@dataclass(frozen=True, eq=False)
class ClusteredCorrection(Correction):
    """The residuals keep what the rows of each of the `units` share, and `overfit` is by unit.

    So the `forecasts` leave out the intercepts of groups that are treated whole.
    """

    clustered: bool
    """Whether the units are groups, and not rows or a panel's persons."""
    shared: float
    """The variance of the noise that a unit's rows share."""
    gaps: dict[str, Posterior]
    """What leaving out those intercepts adds to each row's `"effect"` and `"control"` mean."""
    modelled: tuple[Units, ...]
    """The levels whose groups' effects the model pools."""
    sampled: tuple[Units, ...]
    """The levels of which the population has other groups."""

    def shifts(
        self,
        wholes: Sequence[Target],
        groups: Sequence[Target] = (),
        loading: NDArray = EFFECT,
        plain: NDArray | None = None,
    ) -> NDArray:
        """One of the model's own groups is pooled as the model has it, and moves with the whole."""
        pooled = np.array([False] * len(wholes) + [self._is_modelled(own) for own in groups])
        others = [own for own, skip in zip(groups, pooled[len(wholes) :], strict=True) if not skip]
        gap = self.gaps.get("effect" if loading[1] else "control")
        added = linear_sums(gap, [*wholes, *others]) if gap else 0.0
        plain = None if plain is None else plain[:, ~pooled] + added
        found = super().shifts(wholes, others, loading, plain) + added
        return found[:, np.where(pooled, 0, np.cumsum(~pooled) - 1)]

    def sampling_noise(self, target: Target, loading: NDArray = EFFECT) -> NDArray:
        """Between groups, the pooled effects vary too little: their residuals hold the rest."""
        outer = [
            (level, own)
            for level, own in zip(self.sampled, self._outer_multipliers, strict=True)
            if level.column != self.units.column
        ]
        weighting, draws = self.weighting(target, loading), 0.0
        if not outer or not len(weighting.rows):
            return super().sampling_noise(target, loading)
        rows, influence = self._influence(target, loading, weighting)
        for level, multipliers in outer:
            count = len(np.unique(level.of_row[rows]))
            total = level.take(rows).standard_error(influence) ** 2 * count / max(count - 1, 1)
            least = level.take(target.rows).standard_error(self.spread(target, loading)) ** 2
            variance = max(total - weighting.variance, least)
            draws += multipliers.noise(rows, influence, variance, max(count - 1, 3))
        return np.asarray(draws)

    def weighting(self, target: Target, loading: NDArray = EFFECT) -> Weighting:
        if not self.clustered:
            return super().weighting(target, loading)
        rows = self._with_both_arms(target.rows)
        if not target.weights.any() or not self._counts(rows).all():
            return super().weighting(target, loading)
        weights, _, imbalance = self.balancer.balance(rows, target, loading)
        rows, weights = rows[weights != 0], weights[weights != 0]
        errors, expected = weights * self.balancer.residuals[rows], self._expected(rows, weights)
        seen = self._units_of(rows).standard_error(errors) ** 2 + self._lacking(rows, weights)
        df = 1 / np.sum((expected / expected.sum()) ** 2)
        variance = (df * seen + MODEL_DF * expected.sum()) / (df + MODEL_DF)
        variance += imbalance * (self._variance_in(target) + self.shared)
        return Weighting(rows, weights, errors, variance, max(df + 2, 4))

    def _plain_weighting(self, target: Target, loading: NDArray) -> Weighting:
        own = super()._plain_weighting(target, loading)
        if not len(own.rows):
            return own
        return own._replace(variance=self._expected(own.rows, own.weights).sum())

    def _expected(self, rows: NDArray, weights: NDArray) -> NDArray:
        """The variance of each unit's weighted sum of residuals, by the model."""
        units = self._units_of(rows)
        own = units.totals(weights**2 * self.variance[rows])
        return own + self.shared * units.totals(weights) ** 2

    def _lacking(self, rows: NDArray, weights: NDArray) -> float:
        """What the model's having been fitted to them takes from the squares of those sums."""
        return self._units_of(rows).standard_error(weights * np.sqrt(self.overfit[rows])) ** 2

    def _influence(
        self, target: Target, loading: NDArray, weighting: Weighting
    ) -> tuple[NDArray, NDArray]:
        """Rows, and the influence of each on the population's average."""
        rows, place = np.unique(np.append(weighting.rows, target.rows), return_inverse=True)
        return rows, np.bincount(place, np.append(weighting.errors, self.spread(target, loading)))

    def _is_small(self, group: Target) -> bool:
        """A group with enough rows, in nearly every unit, is no smaller than the whole is."""
        counted = group.rows[self.balancer.precision[group.rows] > 0]
        enough = np.bincount(self.balancer.arm[counted], minlength=2)[:2].min() >= LEAST_UNITS
        everywhere = enough and (self._counts(group.rows) >= 0.8 * self._arm_sizes).all()
        return not everywhere and super()._is_small(group)

    def _is_modelled(self, group: Target) -> bool:
        """Whether all of its rows are in one of the model's groups."""
        return len(group.rows) > 0 and any(
            np.ptp(level.of_row[group.rows]) == 0 for level in self.modelled
        )

    @cached_property
    def _outer_multipliers(self) -> list[Multipliers]:
        draws = self.forecasts.chains.total
        return [Multipliers(own, draws, 4 + at) for at, own in enumerate(self.sampled)]


class DesignMultipliers:
    """As `Multipliers`, with a normal number for each replicate or sampling unit of a survey."""

    def __init__(self, design: SurveyDesign, rows: NDArray, draws: int) -> None:
        self._design, self._rows = design, rows
        count = len(design.parts(rows[:0], np.zeros(0)))
        self._of_parts = Multipliers(Units.rows(count), draws)

    def noise(self, rows: NDArray, errors: NDArray, variance: float, df: float = np.inf) -> NDArray:
        parts = self._design.parts(self._rows[rows], errors)
        return self._of_parts.noise(np.arange(len(parts)), parts, variance, df)


@dataclass(frozen=True, eq=False)
class SurveyCorrection(ClusteredCorrection):
    """Every average is the population's, and the design gives its variance."""

    design: SurveyDesign
    rows: NDArray
    """The position in the data of each row that has an effect."""

    def weighting(self, target: Target, loading: NDArray = EFFECT) -> Weighting:
        own = super().weighting(target, loading)
        if not len(own.rows):
            return own
        own = own._replace(errors=own.weights * self.balancer.residuals[own.rows])
        rows, influence = self._influence(target, loading, own)
        weights = np.zeros(len(rows))
        weights[np.searchsorted(rows, own.rows)] = own.weights
        parts = self.design.parts(self.rows[rows], influence)
        variance = parts @ parts + self._lacking(own.rows, own.weights)
        known = weights != 0  # a row without a residual may have no outcome to weigh
        errors = influence[known]
        return Weighting(rows[known], weights[known], errors, variance, max(self.design.df, 3))

    def sampling_noise(self, target: Target, loading: NDArray = EFFECT) -> NDArray:
        return np.zeros(self.forecasts.chains.total)

    @cached_property
    def _multipliers(self) -> Any:
        return DesignMultipliers(self.design, self.rows, self.forecasts.chains.total)
