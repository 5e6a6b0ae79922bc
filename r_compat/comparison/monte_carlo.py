"""Whether two sets of chains differ by more than chains of one sampler differ among themselves.

Chains are independent, so the spread of their averages is the Monte Carlo error, however slowly
each one mixes. No effective sample size is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.posterior.draws import Posterior

LEAST_CHAINS = 4


@dataclass(frozen=True)
class Moments:
    """Each chain's mean and variance of each item (chains × items)."""

    means: NDArray
    variances: NDArray

    @classmethod
    def of(cls, posterior: Posterior) -> "Moments":
        chains = posterior.chains
        means, variances = np.empty((2, chains.count, len(posterior)))
        for positions, block in posterior.blocks():
            draws = block.reshape(chains.count, chains.draws, -1)
            means[:, positions], variances[:, positions] = draws.mean(axis=1), draws.var(axis=1)
        return cls(means, variances)

    def take(self, items: NDArray) -> "Moments":
        return Moments(self.means[:, items], self.variances[:, items])

    @property
    def mean(self) -> NDArray:
        return self.means.mean(axis=0)

    @property
    def spreads(self) -> NDArray:
        """Each chain's estimate of the posterior variance, which counts the gaps between chains."""
        count = len(self.means)
        return self.variances + (self.means - self.mean) ** 2 * count / max(count - 1, 1)

    @property
    def sd(self) -> NDArray:
        return np.sqrt(self.spreads.mean(axis=0))


@dataclass(frozen=True)
class Gap:
    """A root mean square gap between two samplers, in posterior sds."""

    size: float
    error: float
    """The gap that Monte Carlo error alone would give."""
    p_value: float
    """The chance of so large a gap, if both sample one posterior."""


def gaps(first: Moments, second: Moments) -> tuple[Gap, Gap]:
    """The gap between the items' posterior means, and that between their posterior sds."""
    variance = (first.sd**2 + second.sd**2) / 2
    variance[variance == 0] = 1.0
    return (
        gap(first.means / np.sqrt(variance), second.means / np.sqrt(variance)),
        gap(first.spreads / variance / 2, second.spreads / variance / 2),  # d(sd) = d(sd²) / 2 sd
    )


def gap(first: NDArray, second: NDArray) -> Gap:
    """Compare the averages of two sets of independent rows (chains × items).

    This is a rotation test. If all rows share one normal law, the contrast between the two sets is
    a uniformly random direction among all contrasts of the rows, however the items are correlated.
    For one item it is Student's test. Like that, it bears unequal spreads if the sets are of one
    size. An F law with estimated degrees of freedom would not do: slow chains vary mostly along
    one direction, and it then raises up to ten times too many alarms.
    """
    if min(len(first), len(second)) < LEAST_CHAINS:
        raise ValueError(f"Monte Carlo error needs at least {LEAST_CHAINS} chains on each side.")
    items = first.shape[1]
    squared = float(np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2))
    expected = sum(float(x.var(axis=0, ddof=1).sum()) / len(x) for x in (first, second))
    size, error = float(np.sqrt(squared / items)), float(np.sqrt(expected / items))
    if not expected > 0:
        return Gap(size, error, float(squared == 0))
    rows = np.concatenate([first, second])
    rows -= rows.mean(axis=0)
    spreads = np.linalg.eigvalsh(rows @ rows.T)[1:]  # centring made the smallest zero
    observed = squared / (1 / len(first) + 1 / len(second))
    return Gap(size, error, _chance_positive((spreads - observed) / spreads.sum()))


def _chance_positive(weights: NDArray) -> float:
    """P(Σ weight · χ²₁ > 0), by Imhof's integral on a logarithmic grid."""
    logs, step = np.linspace(-30, 30, 601, retstep=True)
    scaled = np.outer(np.exp(logs), weights)
    angle, decay = np.arctan(scaled).sum(axis=1) / 2, np.log1p(scaled**2).sum(axis=1) / 4
    return float(np.clip(0.5 + step / np.pi * np.sum(np.sin(angle) * np.exp(-decay)), 0, 1))
