"""What is new in each residual of a panel, given the same unit's earlier ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Panel
from pybartcausal.design.panel_inputs import later_rows
from pybartcausal.posterior.draws import Posterior


def forecasts(
    outcomes: NDArray, levels: Posterior, panel: Panel, covariance: NDArray, roots: NDArray
) -> tuple[NDArray, Posterior]:
    """The outcomes after each unit's first, and draws of each less its innovation.

    `outcomes` has a row for each plausible value, whose draws of `levels` come in turn.
    """
    later = later_rows(panel)
    blocks = partial(_forecast_blocks, outcomes, levels, panel, covariance, roots)
    draws = Posterior(blocks, levels.index[later], levels.chains, "forecast")
    return outcomes.mean(axis=0)[later], draws


def _forecast_blocks(
    outcomes: NDArray, levels: Posterior, panel: Panel, covariance: NDArray, roots: NDArray
) -> Iterator[tuple[NDArray, NDArray]]:
    later = later_rows(panel)
    item = np.cumsum(later) - 1
    for rows, block in levels.blocks():
        own = outcomes[:, rows]
        residuals = own.repeat(len(block) // len(own), axis=0) - block
        news = innovations(residuals, panel, covariance, roots, rows)
        yield item[rows][later[rows]], (own.mean(axis=0) - news)[:, later[rows]]


def innovations(
    residuals: NDArray,
    panel: Panel,
    covariance: NDArray,
    roots: NDArray,
    rows: NDArray | slice = slice(None),
) -> NDArray:
    """Each residual less its regression on the earlier ones, under the waves' `covariance`.

    The last axis of `residuals` is over the panel's `rows`. Some may be missing. `roots`
    (waves × units) put them on the scale of the covariance.
    """
    unit, wave = panel.unit[rows], panel.wave[rows]
    known = np.flatnonzero(~np.isnan(np.atleast_2d(residuals)).any(axis=0))
    own, units = pd.factorize(unit[known])
    row_of = np.full((len(covariance), len(units)), -1)
    row_of[wave[known], own] = known
    patterns, pattern = np.unique(row_of >= 0, axis=1, return_inverse=True)
    out, scaled = np.full(residuals.shape, np.nan), residuals * roots[wave, unit]
    for number, seen in enumerate(patterns.T):
        root = np.linalg.cholesky(covariance[np.ix_(seen, seen)])
        at = row_of[np.ix_(seen, pattern.ravel() == number)]
        out[..., at] = np.linalg.inv(root / np.diag(root)) @ scaled[..., at]
    return out / roots[wave, unit]
