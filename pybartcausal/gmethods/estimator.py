"""G-estimation by sequential regression (Vansteelandt and Sjolander 2016), as in gesttools.

Each step removes the effects of the treatments after wave t from an outcome, which gives H, and
regresses H on wave t's treatment, propensity and covariates, with weights for drop-out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.problem import Nuisance, Problem, Span, Step, interact

NOT_IDENTIFIED = "the treatment does not vary once the other terms are held fixed"
NO_SOLUTION = "the risk-ratio equation did not converge (too few events for its terms)"
NO_ROWS = "no unit is observed for long enough"


class StepFailure(Exception):
    """A regression of the algorithm has no answer; the message says why."""


@dataclass(frozen=True)
class StepFit:
    """One solved step. Its rows are (waves of the step × units), flattened."""

    step: Step
    earlier: np.ndarray  # the parameters that gave H
    x: np.ndarray  # covariates, then propensity × modifiers, then treatment × modifiers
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
        self._at_outcome = reached * problem.y_seen
        self._at_next_wave = reached * self._inverse_survival(problem.loss_after)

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
        for step in self.problem.steps:
            try:
                yield self.solve(step)
            except StepFailure as failure:
                self.failure = str(failure)
                self.psi[step.block] = self.average[step.block] = np.nan
                return

    def pairs(self, span: Span, step: Step, psi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight and H of each pair in a span, both (treatment waves, units)."""
        problem, end, count = self.problem, span.outcome, span.stop - span.first
        weight = np.empty((end + 1 - span.first, len(self.counts)))
        removed = np.zeros_like(weight)
        weight[-1] = self._at_outcome[end] * self.counts
        for j in range(len(weight) - 2, -1, -1):
            t = span.first + j
            weight[j] = weight[j + 1] * self._at_next_wave[t]
            removed[j] = removed[j + 1] + psi[span.blocks[j]] @ problem.exposure[:, t + 1]
        y, removed = problem.y[end], removed[:count]
        h = y * np.exp(-removed) if problem.binary else y - removed
        return weight[:count] * step.columns.rows[span.first : span.stop], h

    def collapse(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Total weight and mean H of the pairs that start at each row.

        Those pairs share their regressors and both scores are linear in H, so a regression on the
        means gives the answer of one on all pairs, from far fewer rows.
        """
        first = step.waves.start
        total = np.zeros(self.problem.y[step.waves].shape)
        weighted = np.zeros_like(total)
        for span in step.spans:
            weight, h = self.pairs(span, step, self.psi)
            total[span.first - first : span.stop - first] += weight
            weighted[span.first - first : span.stop - first] += weight * h
        return total, np.divide(weighted, total, out=weighted, where=total > 0)

    def solve(self, step: Step) -> StepFit:
        """Estimate the step's block of parameters."""
        problem, waves, size = self.problem, step.waves, self.psi.shape[1]
        weight, h = (array.ravel() for array in self.collapse(step))
        if not weight.any():
            raise StepFailure(NO_ROWS)
        guide = [] if step.guide is None else [step.guide[None]]
        parts = [step.columns.x[:, waves], *guide, self.propensity[:, waves]]
        x = np.concatenate([*parts, problem.exposure[:, waves]]).reshape(-1, len(weight))
        name = f"step {len(self.fits)}"
        family = regression.log_ratio if problem.binary else regression.linear
        fit = regression.fit(family, x, h[None], weight, start=self.starts.get(name))
        self.fits[name] = fit
        if not fit.kept[-size:].all():
            varied = regression.independent_columns((x * weight) @ x.T)[-size:].all()
            raise StepFailure(NO_SOLUTION if varied else NOT_IDENTIFIED)
        if not fit.converged or fit.separated:
            raise StepFailure(NO_SOLUTION)
        earlier = self.psi.copy()
        self.psi[step.block] = fit.coef[0, -size:]
        constant, per_h = self.row_effects(step)
        self.average[step.block] = (constant + per_h * h) @ weight / weight.sum()
        return StepFit(step, earlier, x, h, weight, fit)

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
            x, y = (array.reshape(len(array), -1) for array in (model.columns.x, model.y))
            weight = (model.columns.rows * self.counts).ravel()
            fit = regression.fit(model.family, x, y, weight, start=self.starts.get(model.name))
            self.fits[model.name] = fit
            mean = (y - model.family(fit.coef @ x, y)[1]).reshape(model.y.shape)
        self.means[model.name] = mean
        return mean

    def _inverse_survival(self, model: Nuisance | None) -> np.ndarray | float:
        if model is None:
            return 1.0
        # The floor only meets units outside a resample, whose count is zero.
        survival = np.maximum(1.0 - self._mean(model)[0], 1e-12)
        return np.where(model.columns.rows, (1.0 - model.y[0]) / survival, 1.0)
