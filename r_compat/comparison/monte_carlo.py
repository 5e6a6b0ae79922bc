"""Whether two sets of chains differ by more than chains of one sampler differ among themselves.

Chains are independent, so the spread of their averages is the Monte Carlo error, however slowly
each one mixes. No effective sample size is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.results.posterior import Posterior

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

    The squared gap over its expected value is referred to an F law. For one item that is Welch's
    test. For many, the degrees of freedom grow with the number of items that vary independently.
    """
    from scipy.special import fdtrc

    if min(len(first), len(second)) < LEAST_CHAINS:
        raise ValueError(f"Monte Carlo error needs at least {LEAST_CHAINS} chains on each side.")
    items = first.shape[1]
    squared = float(np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2))
    sides = [(x - x.mean(axis=0)) / np.sqrt(len(x) * (len(x) - 1)) for x in (first, second)]
    traces = [float(np.sum(side**2)) for side in sides]
    if sum(traces) == 0:
        return Gap(np.sqrt(squared / items), 0.0, float(squared == 0))
    welch = sum(traces) ** 2 / sum(t**2 / (len(x) - 1) for t, x in zip(traces, sides, strict=True))
    dimension = min(_dimension(*sides), items)
    p_value = float(fdtrc(dimension, dimension * welch, squared / sum(traces)))
    return Gap(float(np.sqrt(squared / items)), float(np.sqrt(sum(traces) / items)), p_value)


def _dimension(first: NDArray, second: NDArray) -> float:
    """tr(Ω)² / tr(Ω²) for the covariance Ω of the gap, each without the bias of few chains."""
    square_of_trace = 2 * np.sum(first**2) * np.sum(second**2)
    trace_of_square = 2 * np.sum((first @ second.T) ** 2)
    for side in (first, second):
        n, trace, square = len(side) - 1, np.sum(side**2), np.sum((side @ side.T) ** 2)
        factor = n / ((n - 1) * (n + 2))
        square_of_trace += factor * ((n + 1) * trace**2 - 2 * square)
        trace_of_square += factor * (n * square - trace**2)
    return float(max(square_of_trace / max(trace_of_square, 1e-300), 1.0))
