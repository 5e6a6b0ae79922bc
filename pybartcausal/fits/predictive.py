"""The distribution of each row's outcome: its mean, and the noise about it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, row_values
from pybartcausal.design.row_options import array_column, checked_values
from pybartcausal.families.base import Parameters
from pybartcausal.fits.base import Fit


class Predictive:
    """At the rows of `newdata`, or of the fit's data. `given` is as for `predict`."""

    def __init__(
        self, fit: Fit, newdata: Any = None, precision_weights: Any = None, **given: Any
    ) -> None:
        self.family, self.mean = fit.family, fit.predict(newdata, **given)
        if self.family.noise:
            frame = fit._frame(newdata)
            self._noise, self._kind = fit._noise(self.family.noise, frame)
            self._factor = _sd_factor(fit, frame, precision_weights)

    def parameters(self) -> Iterator[tuple[Any, Parameters]]:
        """Positions among the rows, with the draws of those rows' parameters."""
        for rows, block in self.mean.blocks():
            own = {"mean": block}
            if self.family.noise:
                own[self.family.noise] = self._noise[:, self._kind[rows]] * self._factor[rows]
            yield rows, own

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
        out = np.empty(len(y))
        for rows, own in self.parameters():
            means = {name: draws.mean(axis=0) for name, draws in own.items()}
            out[rows] = self.family.standardised(y[rows], means)
        return out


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
