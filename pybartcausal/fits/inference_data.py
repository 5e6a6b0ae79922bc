"""A fit's draws as ArviZ holds them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.estimands import ARMS, Estimands
from pybartcausal.optional import require
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior

_SAMPLE = ("chain", "draw")


def to_arviz(fit: Any, rows: bool) -> Any:
    """An `InferenceData`, or from ArviZ 1.0 on the `DataTree` that replaces it."""
    arviz, xarray = (require(name, "arviz", "to_arviz") for name in ("arviz", "xarray"))
    shape = fit.chains.count, fit.chains.draws
    samples = {name: np.arange(size) for name, size in zip(_SAMPLE, shape, strict=True)}
    singles = {**_averages(fit), **fit.scalars}
    posterior = xarray.Dataset(
        {name: (_SAMPLE, draws.reshape(shape).copy()) for name, draws in singles.items()}, samples
    )
    groups = {"posterior": posterior}
    if rows:
        mean = fit.predict()
        posterior["outcome"] = _by_row(xarray, mean, "row")
        if isinstance(fit, Estimands):
            dimension = "row" if fit.layout is None else "later_row"
            posterior["effect"] = _by_row(xarray, fit.effects(), dimension)
        name, used = fit.recipe.outcome.name, {"used_row": _labels(mean.index[fit.used])}
        groups["observed_data"] = xarray.Dataset({name: ("used_row", fit.y[fit.used])}, used)
        # A panel's rows are not independent, and the X-learner's draws come from no likelihood.
        if isinstance(fit, CrossSectionFit) and fit.call.estimator != "x_learner":
            terms = (*_SAMPLE, "used_row"), _log_likelihood(fit, mean.draws[..., fit.used])
            groups["log_likelihood"] = xarray.Dataset({name: terms}, samples | used)
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def _averages(fit: Any) -> dict[str, NDArray]:
    if isinstance(fit, Estimands):
        return {name.upper(): fit.ate(name).draws for name in ARMS}
    everyone = np.zeros(len(fit.used), int)
    return {"mean": ratio(*weighted_sums(fit.predict(), everyone, 1, 1.0 * fit.used))}


def _labels(index: pd.Index) -> NDArray:
    return (index.map(str) if isinstance(index, pd.MultiIndex) else index).to_numpy()


def _by_row(xarray: Any, values: Posterior, dimension: str) -> Any:
    labels = {dimension: _labels(values.index)}
    return xarray.DataArray(values.draws, labels, (*_SAMPLE, dimension))


def _log_likelihood(fit: CrossSectionFit, mean: NDArray) -> NDArray:
    """Each used row's log density, given the draws of its `mean`."""
    y = fit.y[fit.used]
    if fit.binary:
        return np.log(np.where(y == 1, mean, 1 - mean).clip(np.finfo(float).tiny, 1))
    if "sigma" in fit.scalars:
        sd = fit.scalars["sigma"][:, None]
    else:
        arms = np.column_stack([fit.scalars[f"sigma ({arm})"] for arm in ("control", "treated")])
        sd = arms[:, fit.recipe.read_treatment(fit.data)[fit.used].astype(int)]
    sd = sd.reshape(*mean.shape[:2], -1)
    if (weights := fit.column("precision_weights")) is not None:
        sd = sd / np.sqrt(weights[fit.used])
    return -0.5 * ((y - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))
