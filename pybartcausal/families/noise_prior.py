"""The prior of a noise variance, and its calibration by least squares."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.arguments import check_range, whole_number
from pybartcausal.design import Table
from pybartcausal.predictors.linear import design_matrix, linear_columns
from pybartcausal.sampling.model import Noise

RELATIVE_SD = "relative sd"
"""The quantity that multiplies σ in each row, where the noise is learnt row by row."""
MAX_REGRESSORS = 2000
_ROWS_READ, _ROWS_SUMMED = 16384, 2048


@dataclass(frozen=True, kw_only=True)
class NoisePrior:
    """σ² is `df` · λ / χ²(`df`), with λ such that σ is under `guess` with probability `quantile`.

    Attributes:
        guess: In the outcome's units. By default, the residual sd of a linear regression.
        scale: λ itself, as a share of the outcome's variance, in place of `guess` and `quantile`.
        fixed: Whether σ is held at `guess`, in every row.
        trees: The trees of a model of each row's log variance. With 0, rows share their noise.
        robust: Whether an outcome far beyond all others may be taken for a wild value.
        survey: Whether survey weights that depend on the outcome enter a cross-section's model.
    """

    df: float = 3.0
    quantile: float = 0.9
    guess: float | None = None
    scale: float | None = None
    fixed: bool = False
    trees: int = 0
    robust: bool = False
    survey: bool = False

    def __post_init__(self) -> None:
        whole_number("trees", self.trees, 0)
        check_range("quantile", self.quantile, 1)
        for name in ("df", "guess", "scale"):
            check_range(name, getattr(self, name))


ADAPTIVE_NOISE = NoisePrior(trees=20, robust=True, survey=True)


def noise_of(prior: NoisePrior, guess: float, variance: float, by_arm: bool = False) -> Noise:
    """The sampler's noise, given a guess at its sd and the outcome's variance on the same scale."""
    from scipy.special import chdtri

    scale = guess**2 * chdtri(prior.df, prior.quantile) / prior.df
    return Noise(
        kind="fixed" if prior.fixed else "by arm" if by_arm else "shared",
        start=guess**2,
        df=prior.df,
        scale=scale if prior.scale is None else prior.scale * variance,
    )


def residual_sd(y: NDArray, table: Table, names: Iterable[str], weights: NDArray | None) -> float:
    """The residual standard error of least squares, or the sd of `y` if columns are too many."""
    from scipy.linalg import lstsq

    columns = linear_columns(table, names, max_levels=200)
    if len(columns) > min(len(y) - 2, MAX_REGRESSORS):
        columns = ()
    gram = np.zeros((len(columns) + 2, len(columns) + 2))
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    for start in range(0, len(y), _ROWS_READ):
        block = table if len(y) <= _ROWS_READ else table.take(slice(start, start + _ROWS_READ))
        design = design_matrix(columns, block, True)[:, : block.rows]
        for at in range(0, block.rows, _ROWS_SUMMED):
            rows = slice(start + at, start + at + _ROWS_SUMMED)
            part = np.vstack([design[:, at : at + _ROWS_SUMMED], y[rows]])
            part *= root[rows]
            gram += part @ part.T
    slopes, _, rank, _ = lstsq(gram[:-1, :-1], gram[:-1, -1], cond=1e-10, lapack_driver="gelsy")
    squares = gram[-1, -1] - slopes @ gram[:-1, -1]
    return float(np.sqrt(max(squares / max(len(y) - rank, 1), 1e-8)))
