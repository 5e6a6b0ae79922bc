"""Weights that make each arm resemble a target, with as little noise as that allows.

A model's mean outcome in arm z is taken to be off by δ_z(x) = Σ β_zk · φ_k(x), for some features φ
whose coefficients have a normal prior. The weights γ minimise the expected squared error of
Σ γ · residual as an estimate of the target's mean of δ₁ − δ₀: noise, plus imbalance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FLAT = 1e6
"""The prior variance of each arm's intercept. It makes the arm's weights add up to one."""
MOST_FEATURES = 300
_BLOCK = 8192


class Balance(NamedTuple):
    """For each row that was asked about."""

    weights: NDArray
    """γ: positive among the treated and negative among the controls, with some exceptions."""
    residuals: NDArray
    """Each residual less the fitted δ, scaled up for what that fit took of its noise."""
    imbalance: float
    """The prior variance of the error that the weights leave in the effect."""


@dataclass(frozen=True, eq=False)
class Balancer:
    """The rows of a data set. Variances are relative to that of a typical row's noise."""

    features: NDArray
    """Features × rows, each with an sd of about 1."""
    priors: NDArray
    """Features × 2: the prior variance of a coefficient that the arms share, and of each's own."""
    arm: NDArray
    precision: NDArray
    """Zero for a row without a residual."""
    residuals: NDArray

    def balance(self, rows: NDArray, target: tuple[NDArray, NDArray], loading: NDArray) -> Balance:
        """Weights on `rows`, for the mean of `loading` @ (δ₀, δ₁) over some rows with weights."""
        arms = [np.flatnonzero((self.arm[rows] == z) & (self.precision[rows] > 0)) for z in (0, 1)]
        centre = self._mean(*target)
        chosen = self._least_balanced(centre, [rows[own] for own in arms])
        size = len(chosen) + 1

        def blocks(own: NDArray) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
            for start in range(0, len(own), _BLOCK):
                at = own[start : start + _BLOCK]
                values = self.features.take(rows[at], axis=1)[chosen] - centre[chosen, None]
                yield at, np.vstack([np.ones(len(at)), values]), self.precision[rows[at]]

        gram, cross = np.zeros((2, size, 2, size)), np.zeros((2, size))
        for z, own in enumerate(arms):
            for at, values, precision in blocks(own):
                gram[z, :, z] += (values * precision) @ values.T
                cross[z] += values @ (precision * self.residuals[rows[at]])
        information = gram.reshape(2 * size, -1)
        shared, separate = np.vstack([[0, FLAT], self.priors[chosen]]).T
        prior = np.kron(np.ones((2, 2)), np.diag(shared)) + np.diag(np.tile(separate, 2))
        covariance = np.linalg.solve(np.eye(2 * size) + prior @ information, prior)
        solution = covariance[:, ::size] @ loading
        fitted = (covariance @ cross.ravel()).reshape(2, size)
        spent = (covariance * information).reshape(2, -1).sum(axis=1)

        weights, residuals = np.zeros((2, len(rows)))
        for z, own in enumerate(arms):
            unspent = max(1 - spent[z] / max(len(own), 1), 0.1)
            for at, values, precision in blocks(own):
                weights[at] = precision * (solution.reshape(2, size)[z] @ values)
                residuals[at] = (self.residuals[rows[at]] - fitted[z] @ values) / np.sqrt(unspent)
        left = (information @ solution).reshape(2, size)[:, 1:]
        return Balance(weights, residuals, float(np.sum(left**2 * separate[1:])))

    def _mean(self, rows: NDArray, weights: NDArray) -> NDArray:
        return np.einsum("fr,r->f", self.features.take(rows, axis=1), weights / weights.sum())

    def _least_balanced(self, centre: NDArray, arms: list[NDArray]) -> NDArray:
        """The features to balance: all, unless they are many or the rows few."""
        count = min(MOST_FEATURES, sum(map(len, arms)))
        if len(centre) <= count:
            return np.arange(len(centre))
        gaps = np.array([self._mean(own, self.precision[own]) - centre for own in arms])
        return np.argsort(-(gaps**2).sum(axis=0) * self.priors.sum(axis=1), kind="stable")[:count]
