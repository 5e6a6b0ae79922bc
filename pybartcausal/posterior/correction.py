"""What the residuals say that a model's average has missed.

Shrinkage helps single rows, and biases their average. To each draw of the average this adds that
draw's residuals under balancing weights, and the noise of that sum: the one-step posterior of Yiu,
Fong, Holmes and Rousseau, with balancing weights in place of inverse propensities.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.units import Units
from pybartcausal.posterior.averages import linear_sums
from pybartcausal.posterior.balancing import Balancer
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.multipliers import Multipliers
from pybartcausal.posterior.pooling import pooled_gaps

EFFECT, CONTROL = np.array([-1.0, 1.0]), np.array([1.0, 0.0])
"""Loadings: what is averaged, as a combination of the mean outcomes in the two arms."""
LEAST_UNITS = 10
"""A group with fewer in either arm is pooled."""
MODEL_DF = 8
"""The model's noise variance counts for as many units as this, against the residuals' own."""
ARM_RATIO = 0.8, 1.6
"""That variance is moved towards the other arm's, by a factor within these limits. An arm of a few
rows would otherwise be judged twice by the same residuals."""


class Target(NamedTuple):
    """What one average is over."""

    rows: NDArray
    """The rows whose residuals speak to it: for the ATT, the controls too."""
    weights: NDArray
    """Each one's weight in the average. They add up to 1."""

    @classmethod
    def of(cls, rows: NDArray, weights: NDArray) -> "Target":
        """Some `rows`, from `weights` for every row."""
        own = weights[rows]
        return cls(rows, own / (own.sum() or 1.0))


def targets(cell: NDArray, cells: int, weights: NDArray) -> list[Target]:
    """One for each cell. Rows in cell -1 are in none."""
    order = np.argsort(cell, kind="stable")
    starts = np.searchsorted(cell[order], np.arange(cells + 1))
    return [Target.of(order[start:end], weights) for start, end in pairwise(starts)]


class Weighting(NamedTuple):
    """One average's weighted sum of residuals."""

    rows: NDArray
    weights: NDArray
    errors: NDArray
    """Each row's part in the noise of the sum."""
    variance: float
    df: float = np.inf


@dataclass(frozen=True, eq=False)
class Correction:
    """Arrays have a value for each row that has an effect."""

    outcome: NDArray
    forecasts: Posterior
    """Each outcome's mean, given its treatment and all that came before."""
    means: NDArray
    """Arms × rows: the posterior mean of that, under each treatment."""
    variance: NDArray
    """That of each row's noise, by the model."""
    overfit: NDArray
    """What each squared residual lacks for the model's having been fitted to it."""
    balancer: Balancer
    units: Units

    def shifts(
        self,
        wholes: Sequence[Target],
        groups: Sequence[Target] = (),
        loading: NDArray = EFFECT,
        plain: NDArray | None = None,
    ) -> NDArray:
        """What to add to the draws of each average: of `wholes`, then of `groups` of the first.

        The model's remaining error is not independent of the noise, which it was fitted to. The
        `plain` draws of those averages tell by how much.
        """
        small = np.array([False] * len(wholes) + [self._is_small(own) for own in groups])
        weightings = [
            (self._plain_weighting if pooled else self.weighting)(target, loading)
            for target, pooled in zip([*wholes, *groups], small, strict=True)
        ]
        sums = [(own.rows, own.weights) for own in weightings]
        fitted = linear_sums(self.forecasts, sums)
        out = [weights @ self.outcome[rows] for rows, weights in sums] - fitted
        left = np.zeros(fitted.shape) if plain is None else plain - fitted
        left -= left.mean(axis=0)
        shared = np.mean(left * fitted, axis=0)
        for column in np.flatnonzero(~small):
            own = weightings[column]
            variance = own.variance + 2 * max(shared[column], 0)
            noise = self._multipliers.noise(own.rows, own.errors, variance, own.df)
            beside = left[:, column]  # a chance correlation with it would move the sd
            out[:, column] += noise - beside * (beside @ noise) / (beside @ beside or 1.0)
        if small.any():
            pooled = np.flatnonzero(small).tolist()
            variances = np.array([weightings[at].variance for at in pooled])
            sds = np.sqrt([self._variance_in(groups[at - len(wholes)]) for at in pooled])
            within = self._share_within([weightings[at].rows for at in pooled])
            gaps = pooled_gaps(out[:, small] - out[:, :1], variances, sds, within)
            out[:, small] = out[:, :1] + gaps
        return out

    def sampling_noise(self, target: Target, loading: NDArray = EFFECT) -> NDArray:
        """Draws of how far the population's average is from that of the sampled units."""
        errors = self.spread(target, loading)
        variance = self._units_of(target.rows).standard_error(errors) ** 2
        return self._multipliers.noise(target.rows, errors, variance)

    def spread(self, target: Target, loading: NDArray = EFFECT) -> NDArray:
        """Each row's influence on the model's own average."""
        values = loading @ self.means[:, target.rows]
        return target.weights * (values - target.weights @ values)

    def weighting(self, target: Target, loading: NDArray = EFFECT) -> Weighting:
        """The balancing weights of an average, with the variance of their sum of residuals."""
        rows = self._with_both_arms(target.rows)
        if not target.weights.any() or not self._counts(rows).all():
            return _NONE._replace(variance=np.nan)
        weights, residuals, imbalance = self.balancer.balance(rows, target, loading)
        errors, squares, units = weights * residuals, weights**2, self._units_of(rows)
        expected = units.totals(squares * self._arm_pooled_variance[rows])
        seen = units.standard_error(errors) ** 2 + squares @ self.overfit[rows]
        df = max(1 / np.sum((expected / expected.sum()) ** 2) - 2, 0)
        variance = (df * seen + MODEL_DF * expected.sum()) / (df + MODEL_DF)
        variance += imbalance * self._variance_in(target)
        rows, weights, errors = _nonzero(weights, rows, weights, errors)
        return Weighting(rows, weights, errors, variance, df + MODEL_DF)

    def without_most_influential(self, target: Target) -> tuple[int, float, float, float]:
        """The row that moves an average most, the average with and without it, and the sd without.

        The model is not refitted: a corrected average hardly depends on it.
        """
        own = self.weighting(target)
        influence = np.zeros(len(self.outcome))
        influence[own.rows] = own.errors
        influence[target.rows] += self.spread(target)
        row = int(np.abs(influence).argmax())
        weights = np.bincount(target.rows, target.weights)
        rest = Target.of(target.rows[target.rows != row], weights)
        other = self.weighting(rest)
        if not len(other.rows):
            return row, np.nan, np.nan, np.nan
        return row, self.estimate(target, own), self.estimate(rest, other), np.sqrt(other.variance)

    def estimate(self, target: Target, weighting: Weighting) -> float:
        """The corrected average effect."""
        residuals = self.balancer.residuals[weighting.rows]
        plain = target.weights @ (EFFECT @ self.means[:, target.rows])
        return float(plain + weighting.weights @ residuals)

    def _plain_weighting(self, target: Target, loading: NDArray) -> Weighting:
        """The difference of the arms' mean residuals, which is all that a small group can tell."""
        (rows,) = _nonzero(self.balancer.precision[target.rows], target.rows)
        arm, precision = self.balancer.arm[rows], self.balancer.precision[rows]
        totals = np.bincount(arm, precision, 2)
        if not target.weights.any() or not totals[loading != 0].all():
            return _NONE
        weights = loading[arm] * precision / totals[arm]
        errors = weights * self.balancer.residuals[rows]
        return Weighting(rows, weights, errors, weights**2 @ self.variance[rows])

    def _share_within(self, groups: list[NDArray]) -> float:
        """How much of the model's noise variance lies within the arms of some groups' rows."""
        rows, group = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
        standard = pd.Series(self.balancer.residuals[rows] / np.sqrt(self.variance[rows]))
        cells = standard.groupby(2 * group + self.balancer.arm[rows])
        squares, df = np.sum((standard - cells.transform("mean")) ** 2), len(rows) - cells.ngroups
        return min((squares + MODEL_DF) / (df + MODEL_DF), 1.0)

    def _variance_in(self, target: Target) -> float:
        return float(target.weights @ self.variance[target.rows]) or self.variance.mean()

    def _units_of(self, rows: NDArray) -> Units:
        return Units(pd.factorize(self.units.of_row[rows])[0])

    def _counts(self, rows: NDArray) -> NDArray:
        """How many units have a residual among these rows, in each arm."""
        (rows,) = _nonzero(self.balancer.precision[rows], rows)
        unit, arm = self.units.of_row[rows], self.balancer.arm[rows]
        return np.array([len(pd.unique(unit[arm == z])) for z in (0, 1)])

    def _is_small(self, group: Target) -> bool:
        counts = self._counts(group.rows)
        return counts.min() < LEAST_UNITS and not self._is_an_arm(counts)

    def _is_an_arm(self, counts: NDArray) -> bool:
        return bool(counts.min() == 0 and (counts == self._arm_sizes).any())

    def _with_both_arms(self, rows: NDArray) -> NDArray:
        """A group that is one whole arm is compared with the other, as in the ATT."""
        return np.arange(len(self.outcome)) if self._is_an_arm(self._counts(rows)) else rows

    @cached_property
    def _arm_pooled_variance(self) -> NDArray:
        arms = pd.Series(self.variance).groupby(self.balancer.arm).transform("mean").to_numpy()
        return self.variance * np.clip(self.variance.mean() / arms, *ARM_RATIO)

    @cached_property
    def _arm_sizes(self) -> NDArray:
        return self._counts(np.arange(len(self.outcome)))

    @cached_property
    def _multipliers(self) -> Multipliers:
        return Multipliers(self.units, self.forecasts.chains.total)


_NONE = Weighting(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.inf)


def _nonzero(marks: NDArray, *arrays: NDArray) -> tuple[NDArray, ...]:
    return tuple(array[marks != 0] for array in arrays)
