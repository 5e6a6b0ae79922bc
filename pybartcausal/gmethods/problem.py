"""A structural nested mean model, as arrays on the grid (waves, units) with no missing values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybartcausal.gmethods import regression


@dataclass(frozen=True)
class Columns:
    """Regressors (columns, waves, units), the intercept first, and the rows that have them all."""

    x: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, rows: np.ndarray | bool = True) -> "Columns":
        """Standardise `x`, which holds NaN where a value is missing."""
        complete = np.isfinite(x).all(axis=0) & rows
        return cls(regression.with_intercept(x, complete), complete)


@dataclass(frozen=True)
class Nuisance:
    """One model over all waves, of the treatment or of drop-out."""

    name: str
    columns: Columns
    y: np.ndarray  # (responses, waves, units)
    family: regression.Family
    known: np.ndarray | None = None  # means shaped like y, to be used as they are

    @classmethod
    def of(cls, name: str, x: np.ndarray, y: np.ndarray, family: regression.Family) -> "Nuisance":
        """The model over the rows where neither `x` nor `y` holds NaN."""
        columns = Columns.of(x, np.isfinite(y).all(axis=0))
        return cls(name, columns, np.where(columns.rows, y, 0.0), family)


@dataclass(frozen=True)
class Span:
    """Pairs of one outcome wave with each of the treatment waves `first` to `stop - 1`."""

    outcome: int
    first: int
    stop: int
    blocks: np.ndarray  # which block of parameters applies to each wave after `first`


@dataclass(frozen=True)
class Step:
    """One regression of the algorithm: its pairs, its covariates and the block it estimates."""

    spans: tuple[Span, ...]
    columns: Columns
    block: int
    guide: np.ndarray | None = None  # a further regressor (waves of the step, units), from BART

    @cached_property
    def waves(self) -> slice:
        """The treatment waves of the step's pairs."""
        return slice(min(s.first for s in self.spans), max(s.stop for s in self.spans))


@dataclass(frozen=True)
class Problem:
    """Everything that g-estimation needs."""

    y: np.ndarray
    y_seen: np.ndarray
    binary: bool
    treatment: np.ndarray  # (non-reference levels, waves, units)
    modifiers: np.ndarray  # (1 + effect modifiers, waves, units), a constant first
    linked: np.ndarray  # rows whose effect can be removed from a later outcome
    propensity: Nuisance
    loss_before: Nuisance | None  # lost between a wave's treatment and its outcome
    loss_after: Nuisance | None  # lost between a wave's outcome and the next wave's treatment
    steps: tuple[Step, ...]

    @classmethod
    def of(
        cls,
        *,
        y: np.ndarray,
        binary: bool,
        treatment: np.ndarray,
        modifiers: np.ndarray,
        linked: np.ndarray,
        propensity: Nuisance,
        losses: tuple[Nuisance | None, Nuisance | None],
        steps: tuple[Step, ...],
    ) -> "Problem":
        """From arrays that hold NaN where a value is missing; `modifiers` lacks the constant."""
        linked = linked & np.isfinite(treatment).all(axis=0) & np.isfinite(modifiers).all(axis=0)
        # The intercept absorbs the centring, which saves digits when the outcome is far from zero.
        centred = np.nan_to_num(y if binary else y - np.nanmean(y))
        modifiers = np.concatenate([np.ones((1, *y.shape)), np.nan_to_num(modifiers)])
        treatment = np.nan_to_num(treatment)
        return cls(
            centred,
            np.isfinite(y),
            binary,
            treatment,
            modifiers,
            linked,
            propensity,
            *losses,
            steps,
        )

    @property
    def nuisances(self) -> list[Nuisance]:
        """The treatment model and the drop-out models that there are."""
        return [m for m in (self.propensity, self.loss_before, self.loss_after) if m is not None]

    @cached_property
    def exposure(self) -> np.ndarray:
        """The regressors of the causal parameters: each level times each modifier."""
        return interact(self.treatment, self.modifiers)

    @cached_property
    def blocks(self) -> int:
        """How many sets of causal parameters there are: one, or one per lag or wave."""
        return 1 + max(step.block for step in self.steps)


def interact(levels: np.ndarray, modifiers: np.ndarray) -> np.ndarray:
    """Every row of `levels` times every row of `modifiers`, level by level."""
    return (levels[:, None] * modifiers).reshape(-1, *levels.shape[1:])


def final_outcome_steps(columns: list[Columns], pooled: bool) -> tuple[Step, ...]:
    """Work back from the last wave; `columns[t]` serves the step that reaches wave t."""
    last = len(columns) - 1
    steps = []
    for t in range(last, -1, -1):
        later = np.arange(t + 1, last + 1)
        span = Span(last, t, last + 1, 0 * later) if pooled else Span(last, t, t + 1, later)
        steps.append(Step((span,), columns[t], 0 if pooled else t))
    return tuple(steps)


def repeated_outcome_steps(
    columns: list[Columns], outcomes: list[int], pooled: bool
) -> tuple[Step, ...]:
    """Work out from the shortest lag; `columns[gap]` serves treatments `gap` waves back."""
    steps = []
    for gap, covariates in enumerate(columns):
        shorter = np.arange(gap - 1, -1, -1)
        if pooled:
            spans = [Span(e, max(e - gap, 0), e + 1, 0 * shorter[:e]) for e in outcomes]
        else:
            spans = [Span(e, e - gap, e - gap + 1, shorter) for e in outcomes if e >= gap]
        steps.append(Step(tuple(spans), covariates, 0 if pooled else gap))
    return tuple(steps)
