"""Whether chains agree."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

R_HAT_LIMIT = 1.1
LEAST_DRAWS = 8


class ConvergenceWarning(UserWarning):
    """The chains disagree about a reported quantity."""


@dataclass(frozen=True)
class Chains:
    """How draws are laid out: `count` chains of `draws` each, in `sets` equal runs of chains.

    Each set was fitted to its own plausible value, so sets are expected to differ.
    """

    count: int
    draws: int
    sets: int = 1

    @property
    def total(self) -> int:
        return self.count * self.draws


def diagnose(draws: NDArray, chains: Chains) -> NDArray:
    """R-hat and effective size (items × 2): the worst R-hat of any set, and the sum of sizes."""
    from arviz_stats.base import array_stats

    out = np.full((draws.shape[1], 2), np.nan)
    varying = np.flatnonzero(np.ptp(draws, axis=0) > 0)
    if chains.draws < LEAST_DRAWS or not len(varying):
        return out
    sets = draws[:, varying].T.reshape(len(varying), chains.sets, -1, chains.draws)
    if sets.shape[2] == 1:  # a lone chain is compared with itself, half against half
        sets = sets[..., : chains.draws // 2 * 2].reshape(len(varying), chains.sets, 2, -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        out[varying, 0] = array_stats.rhat(sets, chain_axis=-2, draw_axis=-1).max(axis=1)
        out[varying, 1] = array_stats.ess(sets, chain_axis=-2, draw_axis=-1).sum(axis=1)
    return out


def warn_if_poor(r_hat: pd.Series) -> list[str]:
    """Warn about the worst R-hat if it is over the limit, and return the warning as a note."""
    if not (r_hat > R_HAT_LIMIT).any():
        return []
    note = (
        f"The chains disagree: R-hat is {r_hat.max():.2f} for {r_hat.idxmax()}. "
        "Run them longer, by raising burn= and thin=."
    )
    warnings.warn(note, ConvergenceWarning, stacklevel=3)
    return [note]
