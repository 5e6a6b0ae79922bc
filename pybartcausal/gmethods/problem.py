"""A structural nested mean model, as arrays on the grid (waves, units) with no missing values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.basis import Product
from pybartcausal.gmethods.regressors import Regressors


@dataclass(frozen=True)
class Columns:
    """Regressors (columns, waves, units), the intercept first, and the rows that have them all."""

    x: np.ndarray
    rows: np.ndarray
    wave_effects: bool = False  # each wave has its own intercept

    @classmethod
    def of(
        cls, x: np.ndarray, rows: np.ndarray | bool = True, wave_effects: bool = False
    ) -> "Columns":
        """Standardise `x`, which holds NaN where a value is missing."""
        complete = np.isfinite(x).all(axis=0) & rows
        return cls(regression.with_intercept(x, complete), complete, wave_effects)

    @cached_property
    def variables(self) -> np.ndarray:
        """What curved terms and trees are functions of: the regressors, and the wave."""
        if not self.wave_effects:
            return self.x[1:]
        wave = np.indices(self.rows.shape, dtype=float)[0]
        timing = regression.with_intercept(np.array([wave, wave == 0]), self.rows)
        return np.concatenate([self.x[1:], timing[1:]])

    def regressors(self, waves: slice = slice(None), *more: np.ndarray) -> Regressors:
        """The design at some waves, with `more` columns (columns, those waves, units) last."""
        x = np.concatenate([self.x[:, waves], *more]) if more else self.x[:, waves]
        return Regressors(x.reshape(len(x), -1), x.shape[1] if self.wave_effects else 1)


@dataclass(frozen=True)
class Nuisance:
    """One model over all waves, of the treatment or of drop-out."""

    name: str
    columns: Columns
    y: np.ndarray  # (responses, waves, units)
    family: regression.Family
    known: np.ndarray | None = None  # means shaped like y, to be used as they are
    given: bool = False  # the user wrote its terms, so none are added

    @classmethod
    def of(
        cls,
        name: str,
        x: np.ndarray,
        y: np.ndarray,
        family: regression.Family,
        wave_effects: bool = False,
    ) -> "Nuisance":
        """The model over the rows where neither `x` nor `y` holds NaN."""
        columns = Columns.of(x, np.isfinite(y).all(axis=0), wave_effects)
        return cls(name, columns, np.where(columns.rows, y, 0.0), family)


@dataclass(frozen=True)
class Step:
    """One regression of the algorithm, on treatments `gap` waves before an outcome.

    In a pooled model it takes in the nearer treatments too.
    """

    gap: int
    waves: slice  # of those treatments
    columns: Columns
    block: int  # of the parameters that it estimates
    terms: tuple[Product, ...] = ()  # further regressors, in `columns.variables`
    guide: np.ndarray | None = None  # a further regressor (1, waves of the step, units), from BART


@dataclass(frozen=True)
class Problem:
    """Everything that g-estimation needs."""

    y: np.ndarray
    y_seen: np.ndarray
    pooled: bool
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
        pooled: bool,
        binary: bool,
        treatment: np.ndarray,
        modifiers: np.ndarray,
        linked: np.ndarray,
        propensity: Nuisance,
        losses: tuple[Nuisance | None, Nuisance | None],
        steps: tuple[Step, ...],
        outcomes: np.ndarray,
    ) -> "Problem":
        """From arrays that hold NaN where a value is missing; `modifiers` lacks the constant.

        `outcomes` are the waves whose outcome is modelled.
        """
        linked = linked & np.isfinite(treatment).all(axis=0) & np.isfinite(modifiers).all(axis=0)
        # The intercept absorbs the centring, which saves digits when the outcome is far from zero.
        centred = np.nan_to_num(y if binary else y - np.nanmean(y))
        modifiers = np.concatenate([np.ones((1, *y.shape)), np.nan_to_num(modifiers)])
        treatment = np.nan_to_num(treatment)
        return cls(
            centred,
            np.isfinite(y) & np.isin(np.arange(len(y)), outcomes)[:, None],
            pooled,
            binary,
            treatment,
            modifiers,
            linked,
            propensity,
            *losses,
            steps,
        )

    @property
    def family(self) -> regression.Family:
        """Of the steps' regressions."""
        return regression.log_ratio if self.binary else regression.linear

    @property
    def nuisances(self) -> list[Nuisance]:
        """The treatment model and the drop-out models that there are."""
        return [m for m in (self.propensity, self.loss_before, self.loss_after) if m is not None]

    def with_nuisances(self, change: Callable[[Nuisance], Nuisance]) -> "Problem":
        """The problem with `change` made to each of its `nuisances`."""
        return replace(
            self,
            propensity=change(self.propensity),
            loss_before=self.loss_before and change(self.loss_before),
            loss_after=self.loss_after and change(self.loss_after),
        )

    @cached_property
    def exposure(self) -> np.ndarray:
        """The regressors of the causal parameters: each level times each modifier."""
        return interact(self.treatment, self.modifiers)

    @cached_property
    def exposure_spectrum(self) -> np.ndarray:
        """The conjugate Fourier transform over the waves: (frequencies, units, parameters)."""
        return np.fft.rfft(self.exposure, axis=1).conj().transpose(1, 2, 0)

    @cached_property
    def blocks(self) -> int:
        """How many sets of causal parameters there are: one, or one per lag or wave."""
        return 1 + max(step.block for step in self.steps)


def interact(levels: np.ndarray, modifiers: np.ndarray) -> np.ndarray:
    """Every row of `levels` times every row of `modifiers`, level by level."""
    return (levels[:, None] * modifiers).reshape(-1, *levels.shape[1:])


def steps_of(
    columns: list[Columns], outcomes: np.ndarray, final: bool, pooled: bool
) -> tuple[Step, ...]:
    """Work back from the waves `outcomes`; `columns[gap]` serves treatments `gap` waves back.

    A block of parameters belongs to a lag or, for a `final` outcome, to a wave.
    """
    first, last = int(outcomes[0]), int(outcomes[-1])
    return tuple(
        Step(
            gap,
            slice(max(first - gap, 0), last + 1 - gap * (not pooled)),
            covariates,
            0 if pooled else last - gap if final else gap,
        )
        for gap, covariates in enumerate(columns)
    )
