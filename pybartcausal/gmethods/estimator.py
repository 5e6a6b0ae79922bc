"""G-estimation by sequential regression (Vansteelandt and Sjolander 2016), as in gesttools.

Each step removes the effects of the treatments after wave t from an outcome, which gives H, and
regresses H on wave t's treatment, propensity and covariates, with weights for drop-out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.basis import evaluate
from pybartcausal.gmethods.pairs import LagPairs, Pairs, PooledPairs, Staying
from pybartcausal.gmethods.problem import Nuisance, Problem, Step, interact
from pybartcausal.gmethods.regressors import Regressors

NOT_IDENTIFIED = "the treatment does not vary once the other terms are held fixed"
NO_SOLUTION = "the risk-ratio equation did not converge (too few events for its terms)"
NO_ROWS = "no unit is observed for long enough"


class StepFailure(Exception):
    """A regression of the algorithm has no answer; the message says why."""


@dataclass(frozen=True)
class StepFit:
    """One solved step. Its rows are (waves of the step × units), flattened."""

    step: Step
    pairs: Pairs
    x: Regressors  # covariates, then propensity × modifiers, then treatment × modifiers
    h: np.ndarray
    weight: np.ndarray
    fit: regression.GlmFit


class Estimator:
    """One pass over a problem, in which unit i counts `counts[i]` times.

    `psi` (blocks, parameters) and `average` (blocks, levels) fill in as steps are solved, and stay
    NaN from the first failure on. `starts` are the `solutions` of a similar pass.
    """

    def __init__(
        self,
        problem: Problem,
        counts: np.ndarray | None = None,
        starts: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.problem = problem
        self.counts = np.ones(problem.y.shape[1]) if counts is None else counts
        self.starts = starts or {}
        self.fits: dict[str, regression.GlmFit] = {}
        self.means: dict[str, np.ndarray] = {}
        self.failure = ""
        self.psi = np.full((problem.blocks, len(problem.exposure)), np.nan)
        self.average = np.full((problem.blocks, len(problem.treatment)), np.nan)
        self.propensity = interact(self._mean(problem.propensity), problem.modifiers)
        reached = problem.linked * self._inverse_survival(problem.loss_before)
        self._staying = Staying(
            reached * self._inverse_survival(problem.loss_after),
            reached * problem.y_seen * self.counts,
        )

    @property
    def solutions(self) -> dict[str, np.ndarray]:
        """The finite coefficients found, as starting values for another pass."""
        return {k: f.coef for k, f in self.fits.items() if f.converged and not f.separated}

    @property
    def values(self) -> np.ndarray:
        """Per block, the causal parameters and then the average effects."""
        return np.hstack([self.psi, self.average])

    def run(self) -> Iterator[StepFit]:
        """Solve the steps in turn, and stop at one that fails."""
        for step, pairs in self.paired_steps():
            try:
                yield self.solve(step, pairs)
            except StepFailure as failure:
                self.failure = str(failure)
                self.psi[step.block] = self.average[step.block] = np.nan
                return

    def paired_steps(self) -> Iterator[tuple[Step, Pairs]]:
        """Each step with its pairs. It must be solved before the next is asked for."""
        problem, earlier = self.problem, None
        for step in problem.steps:
            if problem.pooled:
                yield step, PooledPairs(problem, step, self._staying, self.psi)
            else:
                yield step, (earlier := LagPairs(problem, step, self._staying, self.psi, earlier))

    def regression_of(self, step: Step, pairs: Pairs) -> tuple[Regressors, np.ndarray, np.ndarray]:
        """The regressors, mean H and total weight of the pairs that start at each row.

        Those pairs share their regressors and both scores are linear in H, so a regression on the
        means gives the answer of one on all pairs, from far fewer rows.
        """
        problem, waves, weight = self.problem, step.waves, pairs.total
        if not weight.any():
            raise StepFailure(NO_ROWS)
        h = np.divide(pairs.weighted, weight, out=np.zeros_like(weight), where=weight > 0)
        guide = [] if step.guide is None else [step.guide]
        if step.terms:
            guide.append(evaluate(step.terms, step.columns.variables[:, waves]))
        causal = self.propensity[:, waves], problem.exposure[:, waves]
        x = step.columns.regressors(waves, *guide, *causal)
        if problem.binary and x.waves > 1:  # a wave without events says nothing of a ratio
            x.x[:, np.repeat(~h.any(axis=1), h.shape[1])] = 0.0
        return x, h.ravel(), weight.ravel()

    def solve(self, step: Step, pairs: Pairs) -> StepFit:
        """Estimate the step's block of parameters."""
        size, name = self.psi.shape[1], f"step {step.gap}"
        x, h, weight = self.regression_of(step, pairs)
        fit = regression.fit(self.problem.family, x, h[None], weight, start=self.starts.get(name))
        self.fits[name] = fit
        if not fit.kept[-size:].all():
            varied = regression.independent_columns(x.gram(weight), x.waves)[-size:].all()
            raise StepFailure(NO_SOLUTION if varied or not h.any() else NOT_IDENTIFIED)
        if not fit.converged or fit.separated:
            raise StepFailure(NO_SOLUTION)
        self.psi[step.block] = fit.coef[0, -size:]
        constant, per_h = self.row_effects(step)
        self.average[step.block] = (constant + per_h * h) @ weight / weight.sum()
        return StepFit(step, pairs, x, h, weight, fit)

    def row_effects(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Each level's effect on a row as `constant + per_h * H`, both (levels, rows of the step).

        For a binary outcome it is a risk difference: the untreated risk times the ratio less one.
        """
        problem, psi = self.problem, self.psi[step.block]
        modifiers = problem.modifiers[:, step.waves].reshape(len(problem.modifiers), -1)
        effect = psi.reshape(len(problem.treatment), -1) @ modifiers
        if not problem.binary:
            return effect, np.zeros_like(effect)
        received = psi @ problem.exposure[:, step.waves].reshape(len(psi), -1)
        return np.zeros_like(effect), np.exp(-received) * np.expm1(effect)

    def _mean(self, model: Nuisance) -> np.ndarray:
        mean = model.known
        if mean is None:
            x, y = model.columns.regressors(), model.y.reshape(len(model.y), -1)
            weight = (model.columns.rows * self.counts).ravel()
            fit = regression.fit(model.family, x, y, weight, start=self.starts.get(model.name))
            self.fits[model.name] = fit
            mean = (y - model.family(x.predict(fit.coef), y)[1]).reshape(model.y.shape)
        self.means[model.name] = mean
        return mean

    def _inverse_survival(self, model: Nuisance | None) -> np.ndarray | float:
        if model is None:
            return 1.0
        # The floor only meets units outside a resample, whose count is zero.
        survival = np.maximum(1.0 - self._mean(model)[0], 1e-12)
        return np.where(model.columns.rows, (1.0 - model.y[0]) / survival, 1.0)
