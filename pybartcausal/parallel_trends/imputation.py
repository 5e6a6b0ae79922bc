"""The best linear guess at treated rows' untreated outcomes, from all the untreated ones.

What the trend's forest leaves is taken as r[t, i] = level[i] + features[i] · slopes[t] + error.
Levels and each wave's intercept are free, and the other slopes drift slowly. A weighted sum of
treated rows is then best compared with a weighted sum of untreated ones, which this finds: the
imputation estimator of Borusyak, Jaravel and Spiess, under correlated errors.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pybartcausal.memory import require_memory
from pybartcausal.parallel_trends.errors import Errors

STEADY, WANDERING = 0.15, 0.3
"""The prior sds of a slope's step from wave to wave, in sds of an error's step: of the part that
is the same in every step, and of the rest."""
MOST_SLOPES = 800
"""Waves × features."""
_FEW_KINDS = 256


class Imputation:
    """Arrays are waves × units. Units of one kind have the same cohort, gaps and weights."""

    def __init__(self, known: NDArray, cohort: NDArray, features: NDArray, errors: Errors) -> None:
        """`known` marks the untreated outcomes. `features` are scaled, the most useful first."""
        waves, units = known.shape
        self.known, self.cohort, self.errors = known, cohort, errors
        self.features = np.vstack([np.ones(units), features[: MOST_SLOPES // waves - 1]])
        traits = np.vstack([cohort, known, errors.weights])
        _, first, kind = np.unique(traits, axis=1, return_index=True, return_inverse=True)
        self.kind, self._cohorts = kind.ravel(), cohort[first]
        advice = "Use fewer waves, or precision weights that are the same for many units"
        require_memory("Comparing the units", {advice: 48 * len(first) * waves**2})

        covariance, seen = errors.covariance(first), known[:, first].T
        pairs = seen[:, :, None] & seen[:, None]
        size = np.diagonal(covariance, axis1=1, axis2=2).mean(axis=1)[:, None, None]
        inverse = np.linalg.inv(np.where(pairs, covariance, size * np.eye(waves))) * pairs
        mass = inverse.sum(axis=2)
        level = mass / mass.sum(axis=1, keepdims=True).clip(1e-300)
        self.precision = inverse - mass[:, :, None] * level[:, None]
        """Of a kind's untreated errors, given a free level."""
        self.guess = covariance @ self.precision + level[:, None]
        """From those errors, plus the level, to the same at every wave."""

        count = len(self.features)
        self._squares = np.zeros((len(first), count, count))
        for row, own in enumerate(self.features):
            for column, other in enumerate(self.features[: row + 1]):
                sums = np.bincount(self.kind, own * other)
                self._squares[:, row, column] = self._squares[:, column, row] = sums
        self._prior = _prior_precision(waves, count) / errors.step
        self._inverse = np.linalg.inv(self._prior + self._gram(self._cohorts >= 0))

    def _gram(self, kinds: NDArray) -> NDArray:
        gram = np.tensordot(self.precision[kinds], self._squares[kinds], (0, 0))
        return gram.transpose(0, 2, 1, 3).reshape(self._prior.shape)

    def _times(self, matrices: NDArray, values: NDArray) -> NDArray:
        """Each unit's `values` times the matrix of its kind."""
        if len(matrices) > _FEW_KINDS:
            return np.einsum("ust,tu->su", matrices[self.kind], values)
        out = np.empty(values.shape)
        for kind, matrix in enumerate(matrices):
            units = self.kind == kind
            out[:, units] = matrix @ values[:, units]
        return out

    def _solve(self, sums: NDArray) -> NDArray:
        along = (sums @ self.features.T).ravel()
        return (self._inverse @ along).reshape(len(sums), -1) @ self.features

    def fitted(self, residuals: NDArray) -> NDArray:
        """features · slopes, from the untreated `residuals`."""
        return self._solve(self._times(self.precision, np.where(self.known, residuals, 0.0)))

    def impute(self, residuals: NDArray) -> NDArray:
        """Every cell's residual, as the untreated ones foretell it."""
        fitted = self.fitted(residuals)
        return fitted + self._times(self.guess, np.where(self.known, residuals - fitted, 0.0))

    def variances(self) -> NDArray:
        """Of each cell about its imputed value, if the slopes were known."""
        first = np.unique(self.kind, return_index=True)[1]
        miss = np.eye(len(self.known)) - self.guess
        return np.sum(miss @ self.errors.covariance(first) * miss, axis=2)[self.kind].T

    def compare(self, weights: NDArray) -> NDArray:
        """`weights` on treated cells, with those on untreated cells that stand for them."""
        own = weights - self._times(self.guess.mT, weights)
        return own - self._times(self.precision, self._solve(own))

    def imbalance(self, sums: NDArray) -> float:
        """The prior variance of what the drifting slopes add to Σ `sums` · residual."""
        left = sums @ self.features[1:].T
        return float(np.sum(left * (_drift(len(sums)) @ left))) * self.errors.step / left.shape[1]

    def placebos(self, weights: NDArray, most: int) -> Iterator[tuple[int, NDArray, NDArray]]:
        """Each lead, with its weights on its own cells and on all the cells that it compares.

        A lead is the change from the last wave before adoption back to an earlier one. A cohort is
        compared with those that adopt later or never, so none of its own outcomes is used twice.
        """
        waves, units = self.known.shape
        leads, each = range(-min(most + 1, waves - 1), -1), np.arange(units)
        counted = np.zeros((len(leads), units))
        slopes = np.zeros((len(leads), waves + 2, waves, len(self.features)))
        gram = self._prior + self._gram(self._cohorts == waves)
        for cohort in np.unique(self.cohort[self.cohort < waves])[::-1].tolist():
            own, sums = self.cohort == cohort, np.zeros(slopes[:, 0].shape)
            for at, lead in enumerate(leads):
                both = self.known[max(cohort + lead, 0)] & self.known[cohort - 1]
                if cohort + lead >= 0 and both[self.cohort > cohort].any():
                    counted[at] += (mine := weights * own * both)
                    sums[at, cohort + lead] = self.features @ mine
                    sums[at, cohort - 1] = -sums[at, cohort + lead]
            if sums.any():
                solved = np.linalg.solve(gram, sums.reshape(len(leads), -1).T)
                slopes[:, cohort + 1] = solved.T.reshape(sums.shape)
            gram += self._gram(self._cohorts == cohort)
        for lead, mine, earlier in zip(leads, counted, slopes.cumsum(axis=1), strict=True):
            if mine.any():
                target, base, chosen = np.zeros((waves, units)), np.zeros((waves, units)), mine > 0
                target[self.cohort[chosen] + lead, each[chosen]] = mine[chosen]
                base[self.cohort[chosen] - 1, each[chosen]] = mine[chosen]
                fitted = np.einsum("utf,fu->tu", earlier[self.cohort], self.features)
                sums = target - base - self._times(self.precision, fitted)
                yield lead, target / mine.sum(), sums / mine.sum()


def _drift(waves: int) -> NDArray:
    """The prior covariance over the waves of all the slopes together."""
    time = np.arange(waves)
    return 1 + STEADY**2 * np.outer(time, time) + WANDERING**2 * np.minimum.outer(time, time)


def _prior_precision(waves: int, features: int) -> NDArray:
    """Of the slopes, wave by wave, if an error's step has variance 1."""
    drift, free = _drift(waves), np.diag(np.arange(features) == 0)
    drifting = max(features - 1, 1) * np.kron(np.linalg.inv(drift), np.eye(features) - free)
    return drifting + 1e-7 * np.kron(np.eye(waves), free)
