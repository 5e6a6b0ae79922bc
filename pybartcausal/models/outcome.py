"""The outcome on the sampler's scale, its noise prior, and the way back."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.models.priors import NoisePrior
from pybartcausal.predictors.linear import design_matrix, linear_columns
from pybartcausal.predictors.surface import Addend, Surface
from pybartcausal.sampling.model import Model, Noise, Term

MAX_REGRESSORS = 2000
_ROWS_READ, _ROWS_SUMMED = 16384, 2048


@dataclass(frozen=True)
class Outcome:
    """A cross-section's outcome: `y` is `offset` + `centre` + `spread` · the sampler's."""

    y: NDArray
    binary: bool
    offset: NDArray | float = 0.0
    weights: NDArray | None = None
    centre: float = 0.0
    spread: float = 1.0

    def scaled(self, by_range: bool = False, centred: bool = True) -> "Outcome":
        """Set the scale: to mean 0 and sd 1, to the range −½ to ½, or for a probit its centre.

        An outcome that does not vary keeps the spread that it has.
        """
        net = self.y - self.offset
        if self.binary:
            rate = (self.y.sum() + 0.5) / (len(self.y) + 1)
            shift = centred and not np.any(self.offset)
            centre, spread = NormalDist().inv_cdf(rate) if shift else 0.0, 1.0
        elif by_range:
            centre, spread = net.min() + np.ptp(net) / 2, np.ptp(net)
        else:
            centre = np.average(net, weights=self.weights)
            variance = np.average((net - centre) ** 2, weights=self.weights)
            spread = np.sqrt(variance * len(net) / max(len(net) - 1, 1))
        scale = float(centre), float(spread) or self.spread
        return Outcome(self.y, self.binary, self.offset, self.weights, *scale)

    @property
    def standard(self) -> NDArray:
        return (self.y - self.offset - self.centre) / self.spread

    def model(
        self,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        treatment: NDArray | None = None,
        by_arm: bool = False,
    ) -> Model:
        """The sampler's model. A regression on `regressors` calibrates the noise prior."""
        z = None if treatment is None else treatment[None]
        if self.binary:
            offset = np.full(len(self.y), self.centre) + self.offset
            return Model(self.y[None], terms, Noise("fixed"), self.weights, offset, z)
        standard = self.standard
        weights, unit = self._unit_weights()
        if prior.guess is None:
            guess = residual_sd(standard, regressors, regressors.names, weights)
        else:
            guess = prior.guess / self.spread / unit
        noise = noise_of(prior, guess, standard.var(ddof=len(standard) > 1), by_arm)
        return Model(standard[None], terms, noise, weights, None, z)

    def _unit_weights(self) -> tuple[NDArray | None, float]:
        """The weights with mean 1, which float32 can hold, and the factor that this puts on σ."""
        if self.weights is None:
            return None, 1.0
        return self.weights / self.weights.mean(), float(np.sqrt(self.weights.mean()))

    def sigma(self, precision: NDArray) -> NDArray:
        """The noise sd of a row with weight 1, in the outcome's units."""
        return self.spread * self._unit_weights()[1] / np.sqrt(precision)

    def latent(self, terms: Surface, offset: str | None = None) -> Surface:
        """The sum of the sampler's terms in the outcome's units, or on the probit scale."""
        fixed = [Addend(None, self.centre), *([Addend(None, times=(offset,))] if offset else [])]
        return terms.scaled(self.spread) + Surface(tuple(fixed))

    def mean(self, latent: Surface) -> Surface:
        return Surface(latent.addends, probit=self.binary)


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
