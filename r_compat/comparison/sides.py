"""What is compared: a run's quantities, boiled down to each chain's moments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.fits.base import Fit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior
from r_compat.comparison.monte_carlo import Moments


@dataclass(frozen=True)
class Side:
    """One run of one sampler."""

    seconds: float
    moments: dict[str, Moments]


def spaced(count: int, most: int) -> NDArray:
    """Evenly spaced positions among `count` rows, at most `most` of them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def noise_moments(fit: Fit) -> dict[str, Moments]:
    """The noise sd, or those of each arm."""
    return {
        name: Moments.of(Posterior.of(draws[:, None], [name], fit.chains, name))
        for name, draws in fit.scalars.items()
        if name.startswith("sigma")
    }


def average_moments(effects: Posterior, weights: NDArray) -> Moments:
    """Those of the weighted average effect."""
    draws = ratio(*weighted_sums(effects, np.zeros(len(weights), np.intp), 1, weights))
    return Moments.of(Posterior.of(draws, pd.RangeIndex(1), effects.chains, ""))


def causal_moments(
    effects: Posterior, baseline: Posterior, z: NDArray, weights: NDArray, rows: NDArray
) -> dict[str, Moments]:
    """The ATE and ATT under survey `weights`, and the effect and baseline of the chosen `rows`."""
    return {
        "ATE": average_moments(effects, weights),
        "ATT": average_moments(effects, weights * (z == 1)),
        "row effects": Moments.of(effects).take(rows),
        "row baselines": Moments.of(baseline).take(rows),
    }
