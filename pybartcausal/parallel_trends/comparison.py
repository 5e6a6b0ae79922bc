"""Treated outcomes against untreated ones, net of the trend's forest: the draws of any average."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.units import Units
from pybartcausal.parallel_trends.adoption import Adoption, Outcomes
from pybartcausal.parallel_trends.errors import Errors
from pybartcausal.parallel_trends.imputation import Imputation
from pybartcausal.posterior.averages import linear_sums, moments
from pybartcausal.posterior.correction import MODEL_DF
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.multipliers import Multipliers
from pybartcausal.predictors.linear import design_matrix, linear_columns

MOST_FEATURES = 24
_FEW = 30
_AT_ONCE = 4_000_000
"""The weights that are held at once."""


class Comparison:
    """Arrays are waves × units."""

    def __init__(
        self,
        adoption: Adoption,
        outcomes: Outcomes,
        clusters: Units,
        steps: Posterior,
        score: NDArray,
    ) -> None:
        """`clusters` are of the rows. `steps` is the trend's forest at `Adoption.trend_inputs`."""
        y, weights, known = outcomes.y, outcomes.weights, outcomes.known
        self.y, self.steps = y, steps
        first = adoption.panel.row_of.max(axis=0)
        self.clusters = clusters = Units(np.unique(clusters.of_row[first], return_inverse=True)[1])
        means, variances = (own.reshape(len(y) - 1, -1) for own in moments(steps))
        self.residuals = y - np.vstack([np.zeros(y.shape[1]), means.cumsum(axis=0)])
        fitted = known[1:] & known[:-1]
        lost = float(variances[fitted].mean())
        self.errors = Errors.of(np.where(known, self.residuals, np.nan), weights, clusters, lost)
        self._overfit = 1 / max(1 - lost / self.errors.step, 0.5)
        features = _features(adoption, means.mean(axis=0), score)
        self.imputation = Imputation(known, adoption.cohort, features, self.errors)
        self._most_df = max(len(np.unique(clusters.of_row[known.sum(axis=0) > 1])) - 1, 1)

    def gaps(self) -> NDArray:
        """Each outcome less the guess at it without treatment."""
        return self.residuals - self.imputation.impute(self.residuals)

    def draws(
        self, sums: Iterable[tuple[NDArray, NDArray]], effects: NDArray, population: bool = False
    ) -> NDArray:
        """Draws × averages. Each has weights on its own cells, and on all that it compares.

        To each draw of the weighted sum of residuals, this adds that sum's noise. `effects` are
        the model's: their spread is noise only in a `population`'s average.
        """
        y, residuals = np.nan_to_num(self.y), self._rest - effects
        columns, tails, out = [], [], []
        for target, weights in sums:
            errors = weights * residuals
            errors -= target * errors.sum()
            spread = population * target * (effects - np.sum(target * effects))
            columns.append(np.sum(weights * y) + self._noise(weights, errors, spread))
            tail = weights[::-1].cumsum(axis=0)[::-1][1:].ravel()
            items = np.flatnonzero(np.abs(tail) > 1e-14)
            tails.append((items, tail[items]))
            if len(tails) * y.size > _AT_ONCE:
                out.append(linear_sums(self.steps, tails))
                tails = []
        out += [linear_sums(self.steps, tails)] if tails else []
        if not columns:
            return np.zeros((self.steps.chains.total, 0))
        return np.transpose(columns) - np.hstack(out)

    def _noise(self, weights: NDArray, errors: NDArray, spread: NDArray) -> NDArray:
        """The variance is the clusters' own, weighed against the model's. Where few clusters
        count it is hardly under the model's, since the forests have fitted much of their errors."""
        expected, errors = self.errors.variances(weights), errors.sum(axis=0)
        df = max(expected.sum() ** 2 / np.sum(expected**2) - 2, 0)
        seen, own = self._overfit * self.clusters.standard_error(errors) ** 2, spread.sum(axis=0)
        variance = (df * seen + MODEL_DF * expected.sum()) / (df + MODEL_DF)
        variance += max(expected.sum() - variance, 0) / (1 + (df / _FEW) ** 2)
        variance += self.clusters.standard_error(own) ** 2 + self.imputation.imbalance(weights)
        # A cluster whose error was fitted away still needs a direction.
        sizes = np.bincount(self.clusters.of_row)
        errors = errors + own + 1e-3 * (np.sqrt(expected) / sizes)[self.clusters.of_row]
        df = min(df + MODEL_DF, self._most_df)
        return self._multipliers.noise(np.arange(len(errors)), errors, variance, max(df, 2))

    @cached_property
    def _rest(self) -> NDArray:
        return np.nan_to_num(self.residuals - self.imputation.fitted(self.residuals))

    @cached_property
    def _multipliers(self) -> Multipliers:
        return Multipliers(self.clusters, self.steps.chains.total)


def _features(adoption: Adoption, trend: NDArray, score: NDArray) -> NDArray:
    """The fitted trend, the propensity, and the covariates that go most with either."""
    table = adoption.covariates.join(adoption.squares)
    lines = design_matrix(linear_columns(table, table.names), table, False)[:, : table.rows]
    fitted = np.array([trend, score])
    fitted -= fitted.mean(axis=1, keepdims=True)
    sds = fitted.std(axis=1, keepdims=True)
    fitted = np.where(sds > 1e-9 * np.abs([[trend.max()], [1]]), fitted / sds.clip(1e-300), 0.0)
    order = np.argsort(-np.sum((fitted @ lines.T) ** 2, axis=0), kind="stable")
    return np.vstack([fitted, lines[order[:MOST_FEATURES]]])
