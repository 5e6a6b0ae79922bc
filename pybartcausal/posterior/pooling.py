"""Partial pooling of groups too small for estimates of their own (Fay and Herriot 1979)."""

import numpy as np
from numpy.typing import NDArray

SPREAD, SPREAD_DF = 0.5, 4
"""The sd ω of the groups' true gaps is half-t, with this scale, in sds of a row's noise."""
_GRID = np.linspace(0.1, 10, 100) ** 2 / 5


def pooled_gaps(gaps: NDArray, variances: NDArray, sds: NDArray, within: float = 1.0) -> NDArray:
    """Draws of each group's true gap from the model, which is normal with the sd ω · `sds`.

    `gaps` (draws × groups) are the groups' own estimates, whose noise has these `variances`;
    an infinite one means that the group has none. The model takes the gaps that it has missed for
    noise, so only the share `within` of those variances is chance.
    """
    rng, known = np.random.default_rng(3), np.isfinite(variances)
    # The model has fitted a share of each gap and of its noise, as much as the gap's draws vary.
    left = np.maximum(1 - gaps.var(axis=0) / variances, 0.25)
    totals = (_GRID[:, None] * left[known]) ** 2 + (within * left * variances / sds**2)[known]
    squares = (gaps.mean(axis=0) / sds)[known] ** 2
    log_density = -0.5 * (np.log(totals) + squares / totals).sum(axis=1)
    log_density -= (SPREAD_DF + 1) / 2 * np.log1p((_GRID / SPREAD) ** 2 / SPREAD_DF)
    chances = np.exp(log_density - log_density.max()) * np.gradient(_GRID)
    prior = (rng.choice(_GRID, (len(gaps), 1), p=chances / chances.sum()) * sds) ** 2
    kept = prior / (prior + variances)
    noise = np.sqrt(prior * (1 - kept)) * rng.standard_normal(gaps.shape)
    return kept * gaps + noise - noise.mean(axis=0)
