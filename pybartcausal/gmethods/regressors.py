"""A design matrix whose intercept may differ by wave, without a stored column for each wave."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Regressors:
    """`x` is (columns, rows), the intercept first, and its rows are `waves` runs of equal length.

    Coefficients are ordered as an intercept per run, then the other columns.
    """

    x: np.ndarray
    waves: int = 1

    def __len__(self) -> int:
        return self.waves + len(self.x) - 1

    def predict(self, coef: np.ndarray) -> np.ndarray:
        """The linear predictor (responses, rows) of `coef` (responses, coefficients)."""
        if self.waves == 1:
            return coef @ self.x
        intercepts = coef[:, : self.waves, None] * self._by_wave(self.x[0])
        return coef[:, self.waves :] @ self.x[1:] + intercepts.reshape(len(coef), -1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Σ values · regressor over the rows: (k, rows) gives (k, coefficients)."""
        if self.waves == 1:
            return values @ self.x.T
        return np.hstack([self._wave_sums(values), values @ self.x[1:].T])

    def unit_sums(self, values: np.ndarray, units: int) -> np.ndarray:
        """As `sums`, within each unit: (k, coefficients, units)."""
        x, values = (array.reshape(len(array), -1, units) for array in (self.x, values))
        sums = np.einsum("ktn,ptn->kpn", values, x)
        return sums if self.waves == 1 else np.concatenate([values * x[0], sums[:, 1:]], axis=1)

    def gram(self, weight: np.ndarray) -> np.ndarray:
        """The weighted cross-products of the regressors."""
        weighted, waves = self.x * weight, self.waves
        if waves == 1:
            return weighted @ self.x.T
        gram, across = np.zeros((len(self), len(self))), self._wave_sums(weighted)
        np.fill_diagonal(gram[:waves, :waves], across[0])
        gram[waves:, :waves], gram[:waves, waves:] = across[1:], across[1:].T
        gram[waves:, waves:] = weighted[1:] @ self.x[1:].T
        return gram

    def hessian(self, weight: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """A loss's Hessian in the flattened coefficients of all its responses."""
        if len(curvature) == 1:
            return self.gram(weight * curvature[0, 0])
        return np.block([[self.gram(weight * entry) for entry in row] for row in curvature])

    def _by_wave(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(*values.shape[:-1], self.waves, -1)

    def _wave_sums(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("ktn,tn->kt", self._by_wave(values), self._by_wave(self.x[0]))
