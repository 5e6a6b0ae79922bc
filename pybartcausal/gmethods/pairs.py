"""Sums over the pairs of a treatment at wave t and an outcome at wave e ≥ t, for one step.

A pair has a weight, the inverse chance of staying from t to e, and H, the outcome without the
effects of the treatments after t. There are up to waves² / 2 pairs for each unit, but every sum
here takes about one pass over the waves. Arrays are (..., waves, units).
"""

from dataclasses import dataclass

import numpy as np

from pybartcausal.gmethods.problem import Problem, Step


@dataclass(frozen=True)
class Staying:
    """The factors of a pair's weight: `onward` at each wave from t to e - 1, and `outcome` at e."""

    onward: np.ndarray
    outcome: np.ndarray


class LagPairs:
    """The pairs that are exactly `step.gap` waves apart. `earlier` are those of the step before.

    `total` and `weighted` are the sums of the weight, and of weight × H, at each wave of the step.
    """

    def __init__(
        self,
        problem: Problem,
        step: Step,
        staying: Staying,
        psi: np.ndarray,
        earlier: "LagPairs | None",
    ) -> None:
        self._problem, self._step = problem, step
        waves = step.waves
        self._ends = slice(waves.start + step.gap, waves.stop + step.gap)
        if earlier is None:
            self._weight = staying.outcome[self._ends]
            self._removed = np.zeros_like(self._weight)
        else:
            shared = slice(waves.start - waves.stop, None)
            following = problem.exposure[:, waves.start + 1 : waves.stop + 1]
            effect = np.tensordot(psi[earlier._step.block], following, 1)
            self._weight = earlier._weight[shared] * staying.onward[waves]
            self._removed = earlier._removed[shared] + effect
        y = problem.y[self._ends]
        self.total = self._weight * step.columns.rows[waves]
        self.weighted = self.total * (
            y * np.exp(-self._removed) if problem.binary else y - self._removed
        )

    def by_outcome(self, constant: np.ndarray, per_h: np.ndarray) -> np.ndarray:
        """Σ weight · (constant + per_h · H) over the pairs that end at each wave."""
        return on_waves(constant * self.total + per_h * self.weighted, self._ends, self._problem)

    def gradient(self, per_h: np.ndarray) -> np.ndarray:
        """Of Σ weight · per_h · H in the removed effects: (blocks, len(per_h), parameters)."""
        problem, gap = self._problem, self._step.gap
        gradient = np.zeros((problem.blocks, len(per_h), len(problem.exposure)))
        if gap:
            slopes = per_h * (self.weighted if problem.binary else self.total)
            # Lag k needs Σ slopes[e] · exposure[e - k]: a cross-correlation, for all lags at once.
            spectrum = np.fft.rfft(on_waves(slopes, self._ends, problem), axis=1)
            product = spectrum.swapaxes(0, 1) @ problem.exposure_spectrum
            blocks = [step.block for step in problem.steps[:gap]]
            gradient[blocks] = -np.fft.irfft(product, len(problem.y), axis=0)[:gap]
        return gradient


class PooledPairs:
    """All pairs at most `step.gap` waves apart, which share one effect. See `LagPairs`."""

    def __init__(self, problem: Problem, step: Step, staying: Staying, psi: np.ndarray) -> None:
        self._problem, self._step, self._staying = problem, step, staying
        effect = np.tensordot(psi[0] if step.gap else np.zeros_like(psi[0]), problem.exposure, 1)
        total = self._from_later(staying.outcome, staying.onward)
        if problem.binary:
            self._discounted = staying.onward * np.exp(-np.roll(effect, -1, axis=0))
            weighted = self._from_later(staying.outcome * problem.y, self._discounted)
        else:  # H is y[e] - so_far[e] + so_far[t]
            self._so_far = effect.cumsum(axis=0)
            rest = staying.outcome * (problem.y - self._so_far)
            weighted = self._from_later(rest, staying.onward) + self._so_far * total
        self.total, self.weighted = ((a * step.columns.rows)[step.waves] for a in (total, weighted))

    def by_outcome(self, constant: np.ndarray, per_h: np.ndarray) -> np.ndarray:
        """Σ weight · (constant + per_h · H) over the pairs that end at each wave."""
        y, onward = self._problem.y, self._staying.onward
        if self._problem.binary:
            of_y = y * self._from_earlier(per_h, self._discounted)
        else:
            of_y = (y - self._so_far) * self._from_earlier(per_h, onward)
            constant = constant + per_h * self._so_far[self._step.waves]
        return of_y + self._from_earlier(constant, onward)

    def gradient(self, per_h: np.ndarray) -> np.ndarray:
        """Of Σ weight · per_h · H in the removed effect: (1, len(per_h), parameters)."""
        problem, none = self._problem, np.zeros_like(per_h)
        starts = per_h * (self.weighted if problem.binary else self.total)
        ends = self.by_outcome(none, per_h) if problem.binary else self.by_outcome(per_h, none)
        going_on = (on_waves(starts, self._step.waves, problem) - ends).cumsum(axis=1)
        return -np.tensordot(going_on[:, :-1], problem.exposure[:, 1:], ([1, 2], [1, 2]))[None]

    def _from_later(self, values: np.ndarray, links: np.ndarray) -> np.ndarray:
        return window_sums(values, links, self._step.gap + 1)

    def _from_earlier(self, values: np.ndarray, links: np.ndarray) -> np.ndarray:
        step = self._step
        values = on_waves(values, step.waves, self._problem) * step.columns.rows
        backwards = self._from_later(values[:, ::-1], np.roll(links, 1, axis=0)[::-1])
        return backwards[:, ::-1] * self._staying.outcome


Pairs = LagPairs | PooledPairs


def on_waves(values: np.ndarray, waves: slice, problem: Problem) -> np.ndarray:
    """`values` (k, some waves, units) on the whole grid, with zeros at the other waves."""
    out = np.zeros((len(values), *problem.y.shape))
    out[:, waves] = values
    return out


def window_sums(values: np.ndarray, links: np.ndarray, length: int) -> np.ndarray:
    """At each wave t, Σ links[t] ⋯ links[e - 1] · values[e] over the `length` waves e from t on.

    The window is built by doubling. Differences of running sums would fail at a link of zero.
    """

    def joined(
        first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray], after: int
    ) -> tuple[np.ndarray, np.ndarray]:
        sums, product = first[0].copy(), first[1].copy()
        sums[..., :-after, :] += product[:-after] * second[0][..., after:, :]
        product[:-after] *= second[1][after:]
        return sums, product

    window, size = (values, links), 1
    for bit in f"{length:b}"[1:]:
        window, size = joined(window, window, size), 2 * size
        if bit == "1":
            window, size = joined(window, (values, links), size), size + 1
    return window[0]
