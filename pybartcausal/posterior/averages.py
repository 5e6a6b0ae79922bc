"""Weighted averages over rows, taken within each draw."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.memory import require_memory
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.surface_draws import SurfacePosterior

MOST_REWEIGHTED = 4099
"""Beyond so many units, several share their bootstrap weights. It is a prime, so that they do not
follow a cycle in the rows."""


class Average(Posterior):
    """The posterior of one average, or of one per group. `rows` marks the rows that went in."""

    def __init__(
        self, draws: NDArray, index: pd.Index, chains: Chains, name: str, rows: pd.Series
    ) -> None:
        super().__init__([(slice(None), draws)].__iter__, index, chains, name)
        self.rows = rows

    def contrast(self, first: Any = None, second: Any = None) -> Posterior:
        """The difference between two groups, or between every pair of groups."""
        labels = self.index.tolist()
        pairs, place = [(first, second)], {label: at for at, label in enumerate(labels)}
        if first is None and second is None:
            advice = "Name two groups, as in contrast(first, second), or use fewer groups"
            size = 12 * self.chains.total * len(labels) ** 2
            require_memory(f"Every contrast among {len(labels):,} groups", {advice: size})
            pairs = [(later, earlier) for earlier, later in combinations(labels, 2)]
        for label in (label for pair in pairs for label in pair if label not in place):
            raise ValueError(f"There is no group {label!r}; the groups are {labels}.")
        if not pairs:
            raise ValueError("A contrast needs two groups: ask for the average with by=.")
        draws = self.draws.reshape(self.chains.total, -1)
        ends = np.array([[place[label] for label in pair] for pair in pairs])
        names = [f"{one} - {other}" for one, other in pairs]
        gaps = draws[:, ends[:, 0]] - draws[:, ends[:, 1]]
        return Posterior.of(gaps, names, self.chains, f"differences in {self.name}").comparing(
            self.comparison
        )

    def __repr__(self) -> str:
        count = f"Averaged over {self.rows.sum():,} of {len(self.rows):,} rows"
        return f"{super().__repr__()}\n{count}; .rows marks them"


def weighted_sums(
    posterior: Posterior, cell: NDArray, cells: int, weights: NDArray, unit: NDArray | None = None
) -> tuple[NDArray, NDArray]:
    """Σ weight · draw (draws × cells) and Σ weight over the items of each cell.

    An item without weight is left out, even if it has no value. With `unit`, a number per item,
    every draw reweights the units by the Bayesian bootstrap, as if they had been sampled afresh.
    """
    draws = posterior.chains.total
    sums, masses = np.zeros((2, draws, cells))
    if unit is None and isinstance(posterior, SurfacePosterior) and posterior.has_shortcut(cells):
        counted = np.flatnonzero(weights > 0)
        for number, places in pd.Series(counted).groupby(cell[counted]).indices.items():
            items = counted[places]
            masses[:, number] = mass = weights[items].sum()
            sums[:, number] = mass * posterior.total(items, weights[items] / mass)
        return sums, masses
    if unit is not None:
        count = min(int(unit.max()) + 1, MOST_REWEIGHTED)
        bootstrap = np.random.default_rng(0).standard_exponential((draws, count))
    for positions, block in posterior.blocks():
        items = np.arange(len(cell))[positions] if isinstance(positions, slice) else positions
        order = np.flatnonzero(weights[items] > 0)
        if not len(order):
            continue
        order = order[np.argsort(cell[items[order]], kind="stable")]
        items, weight = items[order], weights[items[order]][None]
        if unit is not None:
            weight = weight * bootstrap[:, unit[items] % count]
        present, starts = np.unique(cell[items], return_index=True)
        values = block.take(order, axis=1)
        values *= weight
        sums[:, present] += np.add.reduceat(values, starts, axis=1)
        masses[:, present] += np.add.reduceat(weight, starts, axis=1)
    return sums, masses


def linear_sums(posterior: Posterior, sums: Sequence[tuple[NDArray, NDArray]]) -> NDArray:
    """Draws × sums, each over some items with weights of any sign. They may share items."""
    from scipy.sparse import csc_array

    if isinstance(posterior, SurfacePosterior) and posterior.has_shortcut(len(sums)):
        nothing = np.zeros(posterior.chains.total)
        return np.column_stack([posterior.total(*own) if len(own[0]) else nothing for own in sums])
    items, weights = map(np.concatenate, zip(*sums, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in sums)])
    matrix = csc_array((weights, items, starts), (len(posterior), len(sums))).tocsr()
    out = np.zeros((len(sums), posterior.chains.total))
    for positions, block in posterior.blocks():
        own = matrix[positions]
        present = np.unique(own.indices)
        out[present] += own[:, present].T @ block.T
    return out.T


def moments(posterior: Posterior) -> tuple[NDArray, NDArray]:
    """Each item's posterior mean and variance. Among rows enough for a shortcut, the variance is
    slight beside the noise of a row, and is given as zero."""
    means, variances = np.zeros((2, len(posterior)))
    if isinstance(posterior, SurfacePosterior) and posterior.has_shortcut():
        return posterior.mean().to_numpy(), variances
    for positions, block in posterior.blocks():
        means[positions], variances[positions] = block.mean(axis=0), block.var(axis=0)
    return means, variances


def ratio(sums: NDArray, masses: NDArray) -> NDArray:
    """Averages from `weighted_sums`; missing for an empty cell."""
    return sums / np.where(masses > 0, masses, np.nan)


def log_normal_ratio(above: NDArray, below: NDArray) -> NDArray:
    """Draws of a ratio of positive means, whose log is linear in their draws (the delta method).

    It stays positive even where a draw of either mean does not.
    """
    top, bottom = above.mean(axis=0), below.mean(axis=0)
    return top / bottom * np.exp(above / top - below / bottom)
