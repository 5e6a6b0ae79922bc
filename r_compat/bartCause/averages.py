"""bartCause's average effects, and the variance that it adds to that of their draws."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from r_compat.bartCause.rows import Block, Units

MEAN_BOUND = 0.005
"""The weighting estimator holds predictions this share of the outcome's range inside it."""


@dataclass(frozen=True)
class Average:
    """`draws` of an average, the variance `added` to theirs, and `noisy` draws that hold both."""

    draws: NDArray
    added: NDArray | float
    noisy: NDArray

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.draws.var(ddof=1) + np.mean(self.added)))


def modelled(units: Units, rows: NDArray, target: str, rng: np.random.Generator) -> Average:
    """The `"cate"`, `"sate"` or `"pate"` of these rows; `"var.exp"` is the other kind of pate."""
    draws, noise, squares = np.zeros((3, units.response.chains.total))
    total, added = units.weights[rows].sum(), 0.0
    for block in units.blocks(rows, rng):
        shares = units.weights[block.rows] / total
        if target == "sate":
            draws += (block.expected_y - block.mu_cf) @ (block.sign * shares)
        else:
            draws += (effects := block.icate) @ shares
        if target == "var.exp":
            squares += effects**2 @ shares
        elif target != "cate":
            unknown = ~block.seen if target == "sate" else 1.0
            variances = block.variance(block.mu_cf) + unknown * block.variance(block.mu_obs)
            added += variances @ shares**2
            if units.response.binary:
                noise += _surprise(block, unknown) @ (block.sign * shares)
    if target == "var.exp":  # the variance of a mean of effects, from their spread over the rows
        concentration = np.sum((units.weights[rows] / total) ** 2)
        variance = (squares - draws**2).clip(0) * concentration / (1 - concentration or np.nan)
        return Average(draws, variance, draws + np.sqrt(variance) * rng.standard_normal(len(draws)))
    if not units.response.binary:  # a sum of normal errors needs one number, not one per row
        sigma = units.response.scalars["sigma"]
        noise = np.sqrt(added / np.mean(sigma**2)) * sigma * rng.standard_normal(len(draws))
    return Average(draws, added, draws + noise)


def _surprise(block: Block, unknown: NDArray | float) -> NDArray:
    own, other = (block.simulated(mean) - mean for mean in (block.mu_obs, block.mu_cf))
    return unknown * own - other


def tilt(score: NDArray, estimand: str) -> NDArray:
    """Each row's chance of being among those that the estimand is about."""
    return np.ones_like(score) if estimand == "ate" else score if estimand == "att" else 1 - score


def weighted(units: Units, rows: NDArray, estimand: str, rng: np.random.Generator) -> Average:
    """`method_rsp="p.weight"`: effects averaged by `tilt`, and their influence's variance."""
    low, high = np.nanmin(units.y), np.nanmax(units.y)
    limits = low + MEAN_BOUND * (high - low), high - MEAN_BOUND * (high - low)
    sums = np.zeros((7, units.response.chains.total))
    for block in units.blocks(rows, rng):
        own, other = block.mu_obs.clip(*limits), block.mu_cf.clip(*limits)
        effect, score, weights = block.sign * (own - other), block.bounded_score, units.weights
        shares, chance = weights[block.rows] / weights[rows].sum(), tilt(score, estimand)
        inverse = block.sign * chance / np.where(block.z == 1, score, 1 - score)
        member = tilt(block.z, estimand) * shares
        # A row's influence is (first − member · estimate) over the members' total.
        first = shares * inverse * np.where(block.seen, block.y - own, 0.0) + member * effect
        parts = (effect * chance * shares, chance * shares, first, first**2, first * member)
        for total, part in zip(sums, (*parts, member, member**2), strict=True):
            total += part.sum(axis=-1)
    tilted, mass, first, squares, cross, members, member_squares = sums
    draws, count = tilted / mass, len(rows)
    spread = squares - 2 * draws * cross + draws**2 * member_squares
    spread -= (first - draws * members) ** 2 / count
    variance = spread.clip(0) * count / max(count - 1, 1) / members**2
    return Average(draws, variance, draws + np.sqrt(variance) * rng.standard_normal(len(draws)))


def shortest_interval(draws: NDArray, level: float) -> tuple[float, float]:
    """The highest-density interval of a single-peaked posterior."""
    ranked = np.sort(draws, axis=None)
    span = int(level * len(ranked))
    start = np.argmin(ranked[span:] - ranked[: len(ranked) - span])
    return float(ranked[start]), float(ranked[start + span])
