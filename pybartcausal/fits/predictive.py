"""The distribution of each row's outcome: its mean, and the noise about it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, row_values
from pybartcausal.design.row_options import array_column, checked_values
from pybartcausal.families.base import Parameters
from pybartcausal.families.noise_prior import RELATIVE_SD
from pybartcausal.fits.base import Fit


class Predictive:
    """At the rows of `newdata`, or of the fit's data. `given` is as for `predict`."""

    def __init__(
        self, fit: Fit, newdata: Any = None, precision_weights: Any = None, **given: Any
    ) -> None:
        self.family, self.mean = fit.family, fit.predict(newdata, **given)
        frame, names = fit._frame(newdata), (*self.family.parameters, RELATIVE_SD)
        by_row = [name for name in names if name in fit._quantities]
        self._rows = {name: fit.posterior(name, newdata, **given) for name in by_row}
        self._scalars = {
            name: fit._scalar_by_row(name, frame) for name in names[:-1] if name not in by_row
        }
        if self.family.has_variance:
            self._factor = _sd_factor(fit, frame, precision_weights)

    def parameters(self) -> Iterator[tuple[Any, Parameters]]:
        """Positions among the rows, with the draws of those rows' parameters."""
        others = (own.blocks() for own in self._rows.values())
        for (rows, mean), *blocks in zip(self.mean.blocks(), *others, strict=True):
            own = {name: block for name, (_, block) in zip(self._rows, blocks, strict=True)}
            own |= {name: draws[:, kind[rows]] for name, (draws, kind) in self._scalars.items()}
            if self.family.has_variance:
                own["sigma"] = own["sigma"] * self._factor[rows] * own.pop(RELATIVE_SD, 1.0)
            yield rows, {"mean": mean, **own}

    def _at_posterior_mean(self) -> Parameters:
        out: dict[str, NDArray] = defaultdict(lambda: np.empty(len(self.mean)))
        for rows, own in self.parameters():
            for name, draws in own.items():
                out[name][rows] = draws.mean(axis=0)
        return out

    def variance(self) -> NDArray:
        """The variance of each row's outcome about its mean."""
        return self.family.variance(self._at_posterior_mean())

    def simulate(self, seed: int) -> Iterator[tuple[Any, NDArray]]:
        rng = np.random.default_rng(seed)
        return ((rows, self.family.simulate(own, rng)) for rows, own in self.parameters())

    def log_density(self, y: NDArray) -> NDArray:
        """Draws × rows."""
        out = np.empty((self.mean.chains.total, len(y)))
        for rows, own in self.parameters():
            out[:, rows] = self.family.log_density(y[rows], own)
        return out

    def standardised(self, y: NDArray) -> NDArray:
        """Each residual on a scale where, if the model is right, it is standard normal."""
        return self.family.standardised(y, self._at_posterior_mean(), np.random.default_rng(0))


def _sd_factor(fit: Fit, frame: pd.DataFrame, weights: Any) -> NDArray:
    own = fit.call.options.get("precision_weights")
    if weights is None and own is not None and own not in frame:
        column = "" if own == array_column("precision_weights") else f"column {own!r} or "
        raise DataError(
            f"The noise of new rows rests on their weights: give {column}precision_weights=."
        )
    if (spec := own if weights is None else weights) is None:
        return np.ones(len(frame))
    values = row_values(frame, spec, "precision_weights")
    checked_values(frame, spec, "precision_weights", ~np.isnan(values))
    return np.where(values > 0, values, np.nan) ** -0.5
