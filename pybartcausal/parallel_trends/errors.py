"""How a unit's errors vary and persist over the waves, learnt from its untreated outcomes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.units import Units

PERSISTENCES = np.array([0.0, 0.5, 0.8, 0.99])
"""Errors are a sum of autoregressions with these correlations between neighbouring waves. The
first is independent noise, and the last is nearly a random walk."""


@dataclass(frozen=True)
class Errors:
    """A row's independent noise is divided by its precision weight, and the rest by the mean
    weight of its unit."""

    weights: NDArray
    """Waves × units."""
    clusters: Units
    """Of each unit."""
    own: NDArray
    """The variance of each autoregression, in what is a unit's own."""
    shared: NDArray
    """The same, in what a cluster's units share."""

    @classmethod
    def of(cls, residuals: NDArray, weights: NDArray, clusters: Units, lost: float) -> "Errors":
        """Match the mean squares and products of the `residuals`' changes over each lag.

        Fitting the trend has `lost` the residuals that much variance in each step.
        """
        typical, own, shared = weights.mean(axis=0), [], []
        for lag in range(1, len(residuals)):
            change = residuals[lag:] - residuals[:-lag]
            known = ~np.isnan(change)
            known &= known.sum(axis=1, keepdims=True) > 1
            if not known.any():
                continue
            counts, change = known.sum(axis=1, keepdims=True), np.where(known, change, 0.0)
            mass = known * typical
            centre = np.sum(mass * change, axis=1) / mass.sum(axis=1).clip(1e-300)
            change = known * (change - centre[:, None]) * np.sqrt(counts / (counts - 1).clip(1))
            basis = 2 * (1 - PERSISTENCES**lag)
            product, pairs = _mean_product(change, known, clusters)
            if pairs:
                shared.append((basis.copy(), product, known.sum()))
            basis[0] = np.mean((typical * (1 / weights[lag:] + 1 / weights[:-lag]))[known])
            squares = (typical * (change**2 - max(product, 0.0) + lost))[known]
            own.append((basis, squares.mean(), known.sum()))
        variances = _fit_variances(own)
        variances[0] += 1e-4 * variances.sum() or 1e-12
        return cls(weights, clusters, variances, _fit_variances(shared))

    @property
    def step(self) -> float:
        """The variance of a unit's own change from one wave to the next, at the mean weight."""
        return float(2 * (1 - PERSISTENCES) @ self.own / self.weights.mean())

    def covariance(self, units: NDArray) -> NDArray:
        """Units × waves × waves, of what is their own."""
        weights, waves = self.weights[:, units], len(self.weights)
        lasting = _lasting(self.own, waves) / weights.mean(axis=0)[:, None, None]
        return lasting + np.eye(waves) * (self.own[0] / weights.T)[:, None]

    def variances(self, sums: NDArray) -> NDArray:
        """What each cluster adds to the variance of Σ `sums` · error, over waves × units."""
        waves, totals = len(sums), self.clusters.totals
        own = np.sum(sums * (_lasting(self.own, waves) @ sums), axis=0) / self.weights.mean(axis=0)
        out = totals(own + self.own[0] * np.sum(sums**2 / self.weights, axis=0))
        if self.shared.any():
            whole = np.array([totals(wave) for wave in sums])
            covariance = _lasting(self.shared, waves) + self.shared[0] * np.eye(waves)
            out += np.sum(whole * (covariance @ whole), axis=0)
        return out


def _lasting(variances: NDArray, waves: int) -> NDArray:
    lags = np.abs(np.subtract.outer(np.arange(waves), np.arange(waves)))
    return PERSISTENCES[1:] ** lags[..., None] @ variances[1:]


def _mean_product(change: NDArray, known: NDArray, clusters: Units) -> tuple[float, int]:
    """Over pairs of a cluster's units, and the number of those pairs."""
    if clusters.count == change.shape[1]:
        return 0.0, 0
    sums, sizes = (np.array([clusters.totals(row) for row in own]) for own in (change, known))
    pairs, count = int(np.sum(sizes * (sizes - 1))), (sizes > 0).sum(axis=1).clip(2)
    products = np.sum(sums**2, axis=1) * count / (count - 1) - np.sum(change**2, axis=1)
    return products.sum() / max(pairs, 1), pairs


def _fit_variances(lags: list[tuple[NDArray, float, int]]) -> NDArray:
    """From each lag's basis, mean square and count, by least squares in relative error."""
    from scipy.optimize import nnls

    if not lags:
        return np.zeros(len(PERSISTENCES))
    basis, squares, counts = map(np.array, zip(*lags, strict=True))
    if (size := np.average(squares, weights=counts)) <= 0:
        return np.zeros(len(PERSISTENCES))
    root = np.sqrt(counts) / (squares / size).clip(0.5)
    return size * nnls(basis * root[:, None], root * squares / size, maxiter=1000)[0]
