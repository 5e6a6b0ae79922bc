"""Whether chains agree."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.advice import option

R_HAT_LIMIT = 1.1
LEAST_DRAWS = 8
_ITEMS_AT_ONCE = 128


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
    """R-hat and effective size (items × 2): the worst R-hat of any set, and the sum of sizes.

    They are the rank-normalised split R-hat and bulk size of Vehtari et al. (2021), equal to
    ArviZ's, which takes one item at a time and a second to import.
    """
    out = np.full((draws.shape[1], 2), np.nan)
    varying = np.flatnonzero(np.ptp(draws, axis=0) > 0)
    if chains.draws < LEAST_DRAWS:
        return out
    for start in range(0, len(varying), _ITEMS_AT_ONCE):
        items = varying[start : start + _ITEMS_AT_ONCE]
        sets = draws.T[items].reshape(len(items) * chains.sets, -1, chains.draws)
        if sets.shape[1] == 1:  # a lone chain is compared with itself, half against half
            sets = sets[..., : chains.draws // 2 * 2].reshape(len(sets), 2, -1)
        half = sets.shape[2] // 2
        split = np.concatenate([sets[..., :half], sets[..., -half:]], axis=1)
        bulk = _normal_scores(split)
        tails = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
        with np.errstate(invalid="ignore", divide="ignore"):
            r_hat, size = np.fmax(_r_hat(bulk), _r_hat(tails)), _effective_size(bulk)
        out[items, 0] = r_hat.reshape(len(items), -1).max(axis=1)
        out[items, 1] = size.reshape(len(items), -1).sum(axis=1)
    return out


@lru_cache(4)
def _scores_of_ranks(count: int) -> NDArray:
    """Blom's normal scores of the ranks 1, 1.5, 2, ..., `count`."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array([*map(NormalDist().inv_cdf, shares.tolist())])


def _normal_scores(values: NDArray) -> NDArray:
    """Each item's draws (items × chains × draws) by their ranks. Ties share their mean rank."""
    flat = values.reshape(len(values), -1)
    order, count = flat.argsort(axis=1), flat.shape[1]
    order += count * np.arange(len(flat))[:, None]
    ranked, fresh = flat.take(order), np.ones(flat.shape, bool)
    fresh[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
    firsts = np.flatnonzero(fresh)
    ties, out = np.diff(firsts, append=flat.size), np.empty(flat.size)
    out[order.ravel()] = _scores_of_ranks(count)[2 * (firsts % count) + ties - 1].repeat(ties)
    return out.reshape(values.shape)


def _variances(scores: NDArray) -> tuple[NDArray, NDArray]:
    """The variance within chains, and the estimate of the posterior's that adds that between."""
    within, length = scores.var(axis=2, ddof=1).mean(axis=1), scores.shape[2]
    return within, within * (length - 1) / length + scores.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(scores: NDArray) -> NDArray:
    within, total = _variances(scores)
    return np.sqrt(total / within)


def _effective_size(scores: NDArray) -> NDArray:
    """By Geyer's rule: add up pairs of autocorrelations while they are positive, none rising."""
    (items, count, length), (within, total) = scores.shape, _variances(scores)
    waves = np.fft.rfft(scores - scores.mean(axis=2, keepdims=True), 2 * length)
    covariance = np.fft.irfft((waves.real**2 + waves.imag**2).mean(axis=1)) / length
    lags = 2 * max((length - 1) // 2, 1)
    rho = 1 - (within[:, None] - covariance[:, :lags]) / total[:, None]
    rho[:, 0] = 1
    pairs = rho[:, ::2] + rho[:, 1::2]
    kept = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    added = (np.minimum.accumulate(pairs[:, :-1], axis=1) * kept).sum(axis=1)
    end = np.arange(items), kept.sum(axis=1)
    last = rho[:, ::2][end]  # half of the next pair steadies the sum for antithetic chains
    time = 2 * added - 1 + last * ((last > 0) | (pairs[end] >= 0))
    size = count * length
    return np.where(total > 0, size / np.maximum(time, 1 / np.log10(size)), size)


def warn_if_poor(r_hat: pd.Series, cause: Callable[[], str | None] = lambda: None) -> list[str]:
    """Warn about the worst R-hat if it is over the limit, and return the warning as a note.

    `cause` may find the fault in the data.
    """
    if not (r_hat > R_HAT_LIMIT).any():
        return []
    worst = r_hat.idxmax() if r_hat.index.name is None else f"{r_hat.index.name} = {r_hat.idxmax()}"
    longer = f"run them longer, by raising {option('burn')} and {option('thin')}"
    found = cause()
    advice = (
        f"A likely cause is that {found}; failing that, {longer}" if found else longer.capitalize()
    )
    note = f"The chains disagree: R-hat is {r_hat.max():.2f} for {worst}. {advice}."
    warnings.warn(note, ConvergenceWarning, stacklevel=3)
    return [note]
