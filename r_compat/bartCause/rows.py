"""bartCause's quantities for each row, a block of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.predictors.surface import Evaluation, row_blocks
from r_compat.spelling.results import with_noise

SCORE_BOUND = 0.025
"""The weighting estimator holds propensities this far from 0 and 1."""


@dataclass(frozen=True, eq=False)
class Units:
    """Rows with the native inputs of the response's model. `y` is NaN where it is not known."""

    response: BartFit
    table: Table
    treatment: str
    y: NDArray
    weights: NDArray
    score: NDArray | None
    propensity: tuple[BartFit, Table] | None

    @property
    def z(self) -> NDArray:
        return self.table[self.treatment]

    def blocks(self, chosen: NDArray, rng: np.random.Generator) -> Iterator["Block"]:
        """The rows at the positions `chosen`, in order."""
        for part in row_blocks(len(chosen), self.response.chains.total):
            yield Block(self, chosen[part], rng)


class Block:
    """Draws × rows of each of `extract`'s types, under its name with underscores."""

    def __init__(self, units: Units, rows: NDArray, rng: np.random.Generator) -> None:
        self.units, self.rows, self.rng = units, rows, rng
        self.z, self.y = units.z[rows], units.y[rows]
        self.sign, self.seen = 2 * self.z - 1, ~np.isnan(self.y)

    def _mean(self, z: NDArray) -> NDArray:
        units = self.units
        return _outcome(units.response, units.table.take(self.rows).with_values(units.treatment, z))

    @cached_property
    def mu_obs(self) -> NDArray:
        return self._mean(self.z)

    @cached_property
    def mu_cf(self) -> NDArray:
        return self._mean(1 - self.z)

    @property
    def mu_0(self) -> NDArray:
        return np.where(self.z == 0, self.mu_obs, self.mu_cf)

    @property
    def mu_1(self) -> NDArray:
        return np.where(self.z == 1, self.mu_obs, self.mu_cf)

    @property
    def icate(self) -> NDArray:
        return self.sign * (self.mu_obs - self.mu_cf)

    @property
    def expected_y(self) -> NDArray:
        """The outcome, or its mean where it is not known."""
        return np.where(self.seen, self.y, self.mu_obs)

    @cached_property
    def y_obs(self) -> NDArray:
        if self.seen.all():
            return np.broadcast_to(self.y, self.mu_cf.shape)
        return np.where(self.seen, self.y, self.simulated(self.mu_obs))

    @cached_property
    def y_cf(self) -> NDArray:
        return self.simulated(self.mu_cf)

    @property
    def y_0(self) -> NDArray:
        return np.where(self.z == 0, self.y_obs, self.y_cf)

    @property
    def y_1(self) -> NDArray:
        return np.where(self.z == 1, self.y_obs, self.y_cf)

    @property
    def ite(self) -> NDArray:
        return self.sign * (self.y_obs - self.y_cf)

    @cached_property
    def p_score(self) -> NDArray:
        """The propensity's draws, or one row of fixed values."""
        units = self.units
        if units.score is None:
            raise ValueError("With method_trt='none' there is no propensity score.")
        if units.propensity is None:
            return units.score[self.rows][None]
        fit, table = units.propensity
        return _outcome(fit, table.take(self.rows))

    @property
    def bounded_score(self) -> NDArray:
        """Draws are paired with the response's only if there are as many."""
        score = self.p_score
        if len(score) != self.units.response.chains.total:
            score = score.mean(axis=0, keepdims=True)
        return score.clip(SCORE_BOUND, 1 - SCORE_BOUND)

    def _sd(self) -> NDArray | None:
        if self.units.response.binary:
            return None
        return self.units.response.scalars["sigma"][:, None] / np.sqrt(
            self.units.weights[self.rows]
        )

    def simulated(self, mean: NDArray) -> NDArray:
        return with_noise(mean, self._sd(), self.rng)

    def variance(self, mean: NDArray) -> NDArray:
        """For each row, the posterior mean of a new outcome's variance about `mean`."""
        if self.units.response.binary:
            return np.mean(mean * (1 - mean), axis=0)
        return np.mean(self.units.response.scalars["sigma"] ** 2) / self.units.weights[self.rows]


def _outcome(fit: BartFit, table: Table) -> NDArray:
    return Evaluation(table, fit.chains.total).of(fit.surface("outcome"))
