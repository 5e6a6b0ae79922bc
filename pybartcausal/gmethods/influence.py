"""The influence of each unit on a g-estimate, from the stacked estimating equations.

A unit acts directly, through the propensity and drop-out models, and through the effects that
earlier steps removed from H. Summing within units makes the variance robust to clustering.
"""

import numpy as np

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.estimator import Estimator, StepFit
from pybartcausal.gmethods.groups import Groups, left_out, totals
from pybartcausal.gmethods.pairs import on_waves
from pybartcausal.gmethods.problem import Nuisance


class Influence:
    """Follows an `Estimator` step by step. `values` is (blocks, its values per block, units).

    `shares` (blocks, units) is what each unit would add to the variance of a block's most thinly
    supported level, were the noise even.
    """

    def __init__(self, estimator: Estimator, groups: Groups) -> None:
        self.estimator, self._groups = estimator, groups
        self.problem = problem = estimator.problem
        self.values = np.zeros((*estimator.values.shape, problem.y.shape[1]))
        self.shares = np.zeros((problem.blocks, problem.y.shape[1]))
        self._inflation = np.ones(problem.blocks)
        self._leverage = [
            np.zeros((*estimator.values.shape, level.count))
            for level in groups.divisions
            if groups.given
        ]
        self._nuisance = {
            model.name: self._of_nuisance(model)
            for model in problem.nuisances
            if model.known is None
        }

    def covariance(self) -> np.ndarray:
        """The covariance of the estimator's flattened values."""
        units = self.values.shape[-1]
        if self._groups.given:  # an approximate jackknife of the groups
            divisions = zip(self._groups.divisions, self._leverage, strict=True)
            changes = (left_out(totals(level, self.values), own) for level, own in divisions)
            return self._groups.covariance([own.reshape(-1, own.shape[-1]) for own in changes])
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
        eta = x.predict(solved.fit.coef)
        _, residual, curvature = self.problem.family(eta, solved.h[None])
        causal = np.eye(len(x), size, size - len(x))
        # The causal parameters' rows of the inverse Hessian.
        hessian = x.hessian(solved.weight, curvature)
        inverse = regression.solve_hessian(hessian, causal, kept, x.waves).T
        lever = x.predict(inverse)
        self._note_support(solved, lever)
        if self.problem.binary:
            total = self._of_sum(solved, -lever, lever * np.exp(-eta))
        else:
            total = self._of_sum(solved, -lever * eta, lever)
        if self.problem.propensity.known is None:
            # The propensity is a regressor, so it moves the score's direction and the residual.
            own = slice(-2 * size, -size)
            slope = inverse[:, own, None] * (residual * x.x[0])
            slope -= solved.fit.coef[0, own, None] * (lever * curvature[0])[:, None]
            total += self._through_propensity(solved, slope * solved.weight)
        return total

    def _note_support(self, solved: StepFit, lever: np.ndarray) -> None:
        """Record how far the block leans on each unit, and on each group.

        A group's leverage is the share of its own score that the regression fits away.
        """
        x, block, units = solved.x, solved.step.block, self.problem.y.shape[1]
        levels = len(self.problem.treatment)
        shares = ((lever * solved.weight) ** 2).reshape(len(lever), -1, units).sum(axis=1)
        self.shares[block] = shares[self._groups.effective(shares).argmin()]
        if not self._leverage:
            return
        sizes = (lever**2 * solved.weight).reshape(len(lever), -1, units).sum(axis=1)
        scores, gram = x.unit_sums(lever * solved.weight, units), x.gram(solved.weight)
        for level, leverage in zip(self._groups.divisions, self._leverage, strict=True):
            fitted = [
                (own * regression.solve_hessian(gram, own, solved.fit.kept, x.waves)).sum(axis=0)
                for own in totals(level, scores)
            ]
            of_psi = fitted / (totals(level, sizes) + 1e-12 * sizes.sum(axis=1, keepdims=True))
            leverage[block] = np.vstack([of_psi, of_psi.reshape(levels, -1, level.count).max(1)])

    def _of_average(self, solved: StepFit, of_psi: np.ndarray) -> np.ndarray:
        problem, step, levels = self.problem, solved.step, len(self.problem.treatment)
        constant, per_h = self.estimator.row_effects(step)
        average = self.estimator.average[step.block]
        modifiers = problem.modifiers[:, step.waves].reshape(len(problem.modifiers), -1)
        if problem.binary:
            exposure, psi = solved.x.x[-len(of_psi) :], self.estimator.psi[step.block]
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
        problem, pairs, size = self.problem, solved.pairs, len(self.problem.exposure)
        constant, per_h = (a.reshape(len(a), -1, problem.y.shape[1]) for a in (constant, per_h))
        starts = constant * pairs.total + per_h * pairs.weighted
        total = starts.sum(axis=1)
        total += np.tensordot(pairs.gradient(per_h), self.values[:, :size], axes=([0, 2], [0, 1]))
        if not any(model.known is None for model in problem.nuisances[1:]):
            return total
        # Sums of the terms whose weight holds each wave's chance of staying, after and before.
        ends = pairs.by_outcome(constant, per_h)
        after = (on_waves(starts, solved.step.waves, problem) - ends).cumsum(axis=1)
        for model, sums in ((problem.loss_before, after + ends), (problem.loss_after, after)):
            if model is not None and model.known is None:
                # d log(1 / survival) = hazard · d(linear predictor)
                slope = (sums * self.estimator.means[model.name]).reshape(len(sums), -1)
                total += model.columns.regressors().sums(slope) @ self._nuisance[model.name]
        return total

    def _through_propensity(self, solved: StepFit, slope: np.ndarray) -> np.ndarray:
        """`slope` (parameters, levels × modifiers, rows) is the score's gradient in the latter."""
        problem, waves = self.problem, solved.step.waves
        model = problem.propensity
        modifiers = problem.modifiers[:, waves].reshape(len(problem.modifiers), -1)
        by_level = (slope.reshape(len(slope), -1, *modifiers.shape) * modifiers).sum(axis=2)
        by_level = by_level.reshape(*by_level.shape[:2], -1, problem.y.shape[1])
        by_logit = np.einsum("aktn,kltn->altn", by_level, self._curvature[:, :, waves])
        by_logit = on_waves(by_logit.reshape(-1, *by_logit.shape[2:]), waves, problem)
        sums = model.columns.regressors().sums(by_logit.reshape(len(by_logit), -1))
        return sums.reshape(len(slope), -1) @ self._nuisance[model.name]

    def _of_nuisance(self, model: Nuisance) -> np.ndarray:
        fit, (levels, _, units) = self.estimator.fits[model.name], model.y.shape
        x = model.columns.regressors()  # zero on the rows outside the model
        _, residual, curvature = model.family(x.predict(fit.coef), model.y.reshape(levels, -1))
        if model is self.problem.propensity:
            self._curvature = curvature.reshape(levels, *model.y.shape)
        scores = x.unit_sums(residual, units).reshape(-1, units)
        hessian = x.hessian(x.x[0], curvature)
        return regression.solve_hessian(hessian, scores, np.tile(fit.kept, levels), x.waves)
