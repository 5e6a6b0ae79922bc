"""A g-estimation problem in; its estimates, their uncertainty and any doubts about them out."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.gmethods import bootstrap, regression
from pybartcausal.gmethods.estimator import Estimator
from pybartcausal.gmethods.groups import Groups, degrees_of_freedom
from pybartcausal.gmethods.influence import Influence
from pybartcausal.gmethods.problem import Problem
from pybartcausal.posterior.convergence import ConvergenceWarning
from pybartcausal.posterior.estimates import Estimates

_EXTREME = 0.01  # a probability this near 0 or 1 leaves little to compare


@dataclass(frozen=True)
class Solution:
    """A full-sample pass. `covariance` is that of the estimator's flattened `values`."""

    estimator: Estimator
    groups: Groups
    covariance: np.ndarray
    influence: np.ndarray  # (blocks, values, units)
    effective: np.ndarray  # per block: the number of equal units, or groups, that it rests on
    rows: np.ndarray  # (waves, units): the treatments that entered a regression
    converged: bool
    doubts: list[Warning]

    def estimates(
        self, columns: slice, index: pd.Index, replicates: np.ndarray | None
    ) -> Estimates:
        """Some of each block's values, block by block."""
        values = self.estimator.values
        chosen = np.arange(values.size).reshape(values.shape)[:, columns].ravel()
        estimate = pd.Series(values.ravel()[chosen], index)
        known = np.where(estimate.isna(), np.nan, 1.0)
        df = int(self.rows.any(axis=0).sum()) - 1
        if self.groups.given:
            df = degrees_of_freedom(self.effective[np.isfinite(values[:, 0])].min())
        return Estimates(
            estimate,
            self.covariance[np.ix_(chosen, chosen)] * np.outer(known, known),
            None if replicates is None else replicates.reshape(len(replicates), -1)[:, chosen],
            df=df,
            grouped=self.groups.given,
        )


def solve(problem: Problem, treatment: str, groups: Groups | None = None) -> Solution:
    """Estimate, and refuse if not even one block of parameters can be had."""
    estimator, groups = Estimator(problem), groups or Groups.none(problem.y.shape[1])
    influence = Influence(estimator, groups)
    rows = np.zeros(problem.y.shape, dtype=bool)
    for solved in estimator.run():
        influence.add(solved)
        rows[solved.step.waves] |= solved.weight.reshape(-1, problem.y.shape[1]) > 0
    if np.isnan(estimator.psi).all():
        raise DataError(f"The effect of {treatment!r} cannot be estimated: {estimator.failure}.")
    failures = [f"The model of {name} did not converge." for name in _unconverged(estimator)]
    if estimator.failure:
        missing = np.isnan(estimator.psi).sum()
        failures.append(
            f"{missing} of {estimator.psi.size} parameters are NaN: {estimator.failure}."
        )
    doubts: list[Warning] = [*map(ConvergenceWarning, failures)]
    doubts += map(OverlapWarning, _overlap(estimator))
    covariance, effective = influence.covariance(), groups.effective(influence.shares)
    return Solution(
        estimator, groups, covariance, influence.values, effective, rows, not failures, doubts
    )


def replicate(
    solution: Solution, count: int, seed: int | None, n_jobs: int | None, progress: bool | None
) -> bootstrap.Resampled:
    """Bootstrap replicates (count, blocks, values), and the failures by reason."""
    estimator = solution.estimator
    statistic = partial(
        _refit, estimator.problem, estimator.solutions, np.isfinite(estimator.values)
    )
    return bootstrap.resample(statistic, solution.groups, count, seed, n_jobs, progress)


def _refit(
    problem: Problem, starts: dict[str, np.ndarray], wanted: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, str]:
    estimator = Estimator(problem, counts, starts)
    if unconverged := _unconverged(estimator):
        return estimator.values, f"the model of {unconverged[0]} did not converge"
    for _ in estimator.run():
        pass
    values = np.where(wanted, estimator.values, np.nan)
    return values, estimator.failure if np.isnan(values[wanted]).any() else ""


def _unconverged(estimator: Estimator) -> list[str]:
    fitted = (model.name for model in estimator.problem.nuisances if model.known is None)
    return [name for name in fitted if not estimator.fits[name].converged]


def _overlap(estimator: Estimator) -> list[str]:
    problem, doubts = estimator.problem, []
    if problem.propensity.family is regression.logistic:
        mean, rows = estimator.means[problem.propensity.name], problem.propensity.columns.rows
        certain = rows & (np.maximum(mean.max(axis=0), 1 - mean.sum(axis=0)) > 1 - _EXTREME)
        if certain.sum() > _EXTREME * rows.sum():
            doubts.append(
                f"Poor overlap: in {certain.sum():,} rows of {certain.any(axis=0).sum():,} units "
                f"one treatment has a probability above {1 - _EXTREME}. The effect there is "
                "extrapolated from the other rows."
            )
    for model in problem.nuisances[1:]:
        stayed = model.columns.rows & (model.y[0] == 0)
        if count := np.count_nonzero(stayed & (estimator.means[model.name][0] > 1 - _EXTREME)):
            doubts.append(f"The model of {model.name} gives {count:,} rows a weight above 100.")
    return doubts
