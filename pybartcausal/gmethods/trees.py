"""BART for the nuisance models, cross-fitted: a unit's predictions come from other units' data."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.estimator import Estimator, StepFailure
from pybartcausal.gmethods.groups import Groups
from pybartcausal.gmethods.learners import Learner
from pybartcausal.gmethods.problem import Columns, Nuisance, Problem
from pybartcausal.models.bart import bart
from pybartcausal.models.priors import BartPrior

FOLDS = 5
_EDGE = 1e-4  # keeps predictions off 0 and 1


class CrossFit:
    """Posterior means from BART, with one split of the units, or their groups, for all models."""

    def __init__(self, groups: Groups, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)
        coarsest = groups.levels[0]
        self._fold = (self._rng.permutation(coarsest.count) % FOLDS)[coarsest.of_row]

    def means(self, x: np.ndarray, y: np.ndarray, rows: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Fit `y` (..., units) on `x` (columns, ..., units) over `rows`, and predict at `new`."""
        out = np.zeros(y.shape)
        for fold in np.unique(self._fold):
            held = np.broadcast_to(self._fold == fold, y.shape)
            train = rows & ~held
            if train.any():
                out[held] = self._predict(x[:, train], y[train], new[:, held])
        return out

    def learner(self, history: np.ndarray) -> Learner:
        """For `ltmle`, on the columns of `history`."""

        def logits(
            name: str, columns: np.ndarray, y: np.ndarray, weight: np.ndarray, new: np.ndarray
        ) -> np.ndarray:
            mean = self.means(history[columns], y, weight > 0, new[columns])
            return scipy.special.logit(np.clip(mean, _EDGE, 1 - _EDGE))

        return logits

    def _predict(self, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
        # Trees follow a straight line poorly, so they get a linear fit as a column and as a start.
        line = regression.fit(regression.linear, x, y[None], np.ones(len(y))).coef[0]
        x, new = (np.vstack([columns, line @ columns]) for columns in (x, new))
        start = 0.0 if np.isin(y, (0, 1)).all() else 1.0
        rest, useful = y - start * x[-1], np.ptp(x, axis=1) > 1e-12
        low, width = rest.min(), np.ptp(rest)
        if width <= 1e-9 * np.ptp(y) or not useful.any():
            return new[-1]
        train, test = (pd.DataFrame(c[useful].T).add_prefix("x") for c in (x, new))
        fit = bart(
            train,
            (rest - low) / width,
            family="binary" if len(np.unique(rest)) == 2 else "normal",
            trees=50,
            prior=BartPrior(),
            chains=1,
            burn=200,
            draws=100,
            thin=3,
            seed=int(self._rng.integers(2**32)),
            progress=False,
        )
        return start * new[-1] + low + width * fit.predict(test).mean().to_numpy()


def learn_nuisances(problem: Problem, groups: Groups, seed: int | None) -> Problem:
    """The problem with BART's propensities and drop-out, and its mean of H in each regression."""
    cross = CrossFit(groups, seed)

    def learnt(model: Nuisance) -> Nuisance:
        if model.known is not None:
            return model
        x, rows = _with_wave(model.columns), model.columns.rows
        return replace(model, known=np.array([cross.means(x, y, rows, x) for y in model.y]))

    problem = problem.with_nuisances(learnt)
    estimator, steps = Estimator(problem), list(problem.steps)
    with suppress(StepFailure):  # the full pass meets it again, and reports it
        for step, pairs in estimator.paired_steps():
            h = estimator.regression_of(step, pairs)[1].reshape(pairs.total.shape)
            x = _with_wave(step.columns)[:, step.waves]
            guide = cross.means(x, h, pairs.total > 0, x)
            if problem.binary:
                guide = np.log(np.maximum(guide, max(0.05 * guide.mean(), _EDGE)))
            steps[step.gap] = replace(step, guide=guide[None])
            estimator.solve(steps[step.gap], pairs)
    return replace(problem, steps=tuple(steps))


def _with_wave(columns: Columns) -> np.ndarray:
    return np.concatenate([columns.x[:1], columns.variables])
