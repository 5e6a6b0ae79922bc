"""A fit's draws as ArviZ holds them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.optional import require
from pybartcausal.posterior.draws import Posterior

_SAMPLE = ("chain", "draw")


def to_arviz(fit: Any, rows: bool) -> Any:
    """An `InferenceData`, or from ArviZ 1.0 on the `DataTree` that replaces it."""
    arviz, xarray = (require(name, "arviz", "to_arviz") for name in ("arviz", "xarray"))
    shape = fit.chains.count, fit.chains.draws
    samples = {name: np.arange(size) for name, size in zip(_SAMPLE, shape, strict=True)}
    singles = {**fit._headlines(), **fit.scalars}
    posterior = xarray.Dataset(
        {name: (_SAMPLE, draws.reshape(shape).copy()) for name, draws in singles.items()}, samples
    )
    groups = {"posterior": posterior}
    if rows:
        for name, (dimension, values) in fit._row_quantities().items():
            posterior[name] = _by_row(xarray, values, dimension)
        name, used = fit.recipe.outcome.name, {"used_row": _labels(fit.data.index[fit.used])}
        groups["observed_data"] = xarray.Dataset({name: ("used_row", fit.y[fit.used])}, used)
        if (densities := fit._log_likelihood()) is not None:
            terms = (*_SAMPLE, "used_row"), densities.reshape(*shape, -1)
            groups["log_likelihood"] = xarray.Dataset({name: terms}, samples | used)
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def _labels(index: pd.Index) -> NDArray:
    return (index.map(str) if isinstance(index, pd.MultiIndex) else index).to_numpy()


def _by_row(xarray: Any, values: Posterior, dimension: str) -> Any:
    labels = {dimension: _labels(values.index)}
    return xarray.DataArray(values.draws, labels, (*_SAMPLE, dimension))
