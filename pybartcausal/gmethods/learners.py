"""The regressions within `ltmle`, each of a response between 0 and 1 on a unit's history."""

from typing import Protocol

import numpy as np

from pybartcausal.gmethods import regression, selection
from pybartcausal.gmethods.basis import Binned, Product, evaluate
from pybartcausal.gmethods.groups import Groups
from pybartcausal.gmethods.regressors import Regressors


class Learner(Protocol):
    """Holds the history (columns, units), the intercept first."""

    def __call__(
        self, name: str, columns: np.ndarray, y: np.ndarray, weight: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        """Fit `y` on some `columns`, and give the logit of the mean at the history `new`."""


class Logistic:
    """Logistic regression with the given curved `terms` in each model, by name.

    It remembers the models that did not converge.
    """

    def __init__(self, x: np.ndarray, terms: dict[str, list[Product]] | None = None) -> None:
        self.x, self.terms = x, terms or {}
        self.unconverged: list[str] = []
        self._centre = x.mean(axis=1, keepdims=True)

    def __call__(
        self, name: str, columns: np.ndarray, y: np.ndarray, weight: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        fit = self._fit(name, columns, y, weight)
        if not fit.converged:
            self.unconverged.append(name)
        return fit.coef[0] @ self._design(name, columns, new)

    def _fit(
        self, name: str, columns: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> regression.GlmFit:
        x = self._design(name, columns, self.x)
        return regression.fit(regression.logistic, x, y[None], weight)

    def _design(self, name: str, columns: np.ndarray, history: np.ndarray) -> np.ndarray:
        x = history[columns]
        if not self.terms.get(name):
            return x
        return np.concatenate([x, evaluate(self.terms[name], (x - self._centre[columns])[1:])])


class Flexible(Logistic):
    """Logistic regression that selects each model's curved terms."""

    def __init__(self, x: np.ndarray, groups: Groups) -> None:
        super().__init__(x)
        self._binned, self._groups = Binned.of(x - self._centre), groups

    def _fit(
        self, name: str, columns: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> regression.GlmFit:
        rows = np.flatnonzero(weight)
        self.terms[name], fit = selection.select(
            regression.logistic,
            Regressors(self.x[columns].take(rows, axis=1)),
            y[rows],
            weight[rows],
            self._binned.take(columns[1:], rows),
            selection.Dependence.of(self._groups, rows),
        )
        return fit
