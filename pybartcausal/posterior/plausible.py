"""Residuals of an outcome that has several plausible values."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from numpy.typing import NDArray

from pybartcausal.posterior.draws import Posterior


def pooled_forecasts(outcomes: NDArray, means: Posterior) -> tuple[NDArray, Posterior]:
    """The mean of the `outcomes`, and draws that miss it as each of `means` misses its own.

    `outcomes` has a row for each plausible value, whose draws come in turn.
    """
    pooled = outcomes.mean(axis=0)
    blocks = partial(_shifted, means, outcomes - pooled)
    return pooled, Posterior(blocks, means.index, means.chains, "forecast")


def _shifted(means: Posterior, gaps: NDArray) -> Iterator[tuple[Any, NDArray]]:
    for rows, block in means.blocks():
        yield rows, block - gaps[:, rows].repeat(len(block) // len(gaps), axis=0)
