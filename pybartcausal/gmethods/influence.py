"""The influence of each unit on a g-estimate, from the stacked estimating equations.

A unit acts directly, through the propensity and drop-out models, and through the effects that
earlier steps removed from H. Summing within units makes the variance robust to clustering.
"""

import numpy as np

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.estimator import Estimator, StepFit
from pybartcausal.gmethods.problem import Nuisance


class Influence:
    """Follows an `Estimator` step by step. `values` is (blocks, its values per block, units)."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.problem = problem = estimator.problem
        self.values = np.zeros((*estimator.values.shape, problem.y.shape[1]))
        self._inflation = np.ones(problem.blocks)
        self._nuisance = {
            model.name: self._of_nuisance(model)
            for model in problem.nuisances
            if model.known is None
        }

    def covariance(self) -> np.ndarray:
        """The covariance of the estimator's flattened values."""
        units = self.values.shape[-1]
        flat = (self.values * self._inflation[:, None, None]).reshape(-1, units)
        return flat @ flat.T * units / (units - 1)

    def add(self, solved: StepFit) -> None:
        """Work out the influence on the block that has just been estimated."""
        of_psi = self._of_parameters(solved)
        self.values[solved.step.block] = np.vstack([of_psi, self._of_average(solved, of_psi)])
        rows = np.count_nonzero(solved.weight)
        spare = rows - solved.fit.kept.sum()  # residuals understate the noise by this share
        self._inflation[solved.step.block] = np.sqrt(rows / spare) if spare > 0 else np.nan

    def _of_parameters(self, solved: StepFit) -> np.ndarray:
        size, x, kept = len(self.problem.exposure), solved.x, solved.fit.kept
        eta = solved.fit.coef @ x
        family = regression.log_ratio if self.problem.binary else regression.linear
        _, residual, curvature = family(eta, solved.h[None])
        hessian = regression.hessian(x, x * solved.weight, curvature)[np.ix_(kept, kept)]
        inverse = np.zeros((size, len(x)))  # the causal parameters' rows of the inverse Hessian
        inverse[:, kept] = regression.solve_hessian(hessian, np.eye(len(hessian))[:, -size:]).T
        lever = inverse @ x
        if self.problem.binary:
            total = self._of_sum(solved, -lever, lever * np.exp(-eta))
        else:
            total = self._of_sum(solved, -lever * eta, lever)
        if self.problem.propensity.known is None:
            # The propensity is a regressor, so it moves the score's direction and the residual.
            own = slice(-2 * size, -size)
            slope = inverse[:, own, None] * residual
            slope -= solved.fit.coef[0, own, None] * (lever * curvature[0])[:, None]
            total += self._through_propensity(solved, slope * solved.weight)
        return total

    def _of_average(self, solved: StepFit, of_psi: np.ndarray) -> np.ndarray:
        problem, step, levels = self.problem, solved.step, len(self.problem.treatment)
        constant, per_h = self.estimator.row_effects(step)
        average = self.estimator.average[step.block]
        modifiers = problem.modifiers[:, step.waves].reshape(len(problem.modifiers), -1)
        if problem.binary:
            exposure, psi = solved.x[-len(of_psi) :], self.estimator.psi[step.block]
            untreated = solved.weight * solved.h * np.exp(-psi @ exposure)
            own = (untreated * np.exp(psi.reshape(levels, -1) @ modifiers)) @ modifiers.T
            shared = (per_h * solved.weight * solved.h) @ exposure.T
        else:
            own, shared = np.tile(modifiers @ solved.weight, (levels, 1)), 0.0
        slope = (np.eye(levels)[:, :, None] * own).reshape(levels, -1) - shared
        direct = self._of_sum(solved, constant - average[:, None], per_h)
        return (direct + slope @ of_psi) / solved.weight.sum()

    def _of_sum(self, solved: StepFit, constant: np.ndarray, per_h: np.ndarray) -> np.ndarray:
        """The influence on Σ weight · (constant + per_h · H) over the step's pairs."""
        problem, step, size = self.problem, solved.step, len(self.problem.exposure)
        constant, per_h = (a.reshape(len(a), -1, problem.y.shape[1]) for a in (constant, per_h))
        total = np.zeros((len(constant), problem.y.shape[1]))
        # Sums of the terms whose weight holds each wave's chance of staying, before and after.
        before, after = np.zeros((2, len(constant), *problem.y.shape))
        by_block = np.zeros((problem.blocks, len(constant), size))
        for span in step.spans:
            weight, h = self.estimator.pairs(span, step, solved.earlier)
            terms, slopes = np.zeros((2, *total.shape))
            for j, t in enumerate(range(span.first, span.outcome + 1)):
                if j > 0:
                    by_block[span.blocks[j - 1]] -= slopes @ problem.exposure[:, t].T
                if t < span.stop:
                    row = t - step.waves.start
                    terms += weight[j] * (constant[:, row] + per_h[:, row] * h[j])
                    slopes += weight[j] * per_h[:, row] * (h[j] if problem.binary else 1.0)
                before[:, t] += terms
                if t < span.outcome:
                    after[:, t] += terms
            total += terms
        total += np.tensordot(by_block, self.values[:, :size], axes=([0, 2], [0, 1]))
        for model, sums in ((problem.loss_before, before), (problem.loss_after, after)):
            if model is not None and model.known is None:
                # d log(1 / survival) = hazard · d(linear predictor)
                sums = sums * self.estimator.means[model.name]
                slope = np.tensordot(sums, model.columns.x, axes=([1, 2], [1, 2]))
                total += slope[:, self.estimator.fits[model.name].kept] @ self._nuisance[model.name]
        return total

    def _through_propensity(self, solved: StepFit, slope: np.ndarray) -> np.ndarray:
        """`slope` (parameters, levels × modifiers, rows) is the score's gradient in the latter."""
        model, waves = self.problem.propensity, solved.step.waves
        fit = self.estimator.fits[model.name]
        x, y, modifiers = (
            array[:, waves].reshape(len(array), -1)
            for array in (model.columns.x, model.y, self.problem.modifiers)
        )
        by_level = (slope.reshape(len(slope), len(y), *modifiers.shape) * modifiers).sum(axis=2)
        by_logit = np.einsum("akr,klr->alr", by_level, model.family(fit.coef @ x, y)[2])
        return (by_logit @ x.T)[..., fit.kept].reshape(len(slope), -1) @ self._nuisance[model.name]

    def _of_nuisance(self, model: Nuisance) -> np.ndarray:
        fit = self.estimator.fits[model.name]
        grid = model.columns.x[fit.kept]  # zero on the rows outside the model
        x = grid.reshape(len(grid), -1)
        _, residual, curvature = model.family(
            fit.coef[:, fit.kept] @ x, model.y.reshape(-1, x.shape[1])
        )
        scores = np.einsum("ktn,ptn->kpn", residual.reshape(model.y.shape), grid)
        return regression.solve_hessian(
            regression.hessian(x, x, curvature), scores.reshape(-1, grid.shape[-1])
        )
