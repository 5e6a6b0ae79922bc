"""`xbart` and `pdbart`, over `pybartcausal.analysis`."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from r_compat.dbarts import fitting
from r_compat.dbarts.data import Data, read
from r_compat.dbarts.fits import Bart
from r_compat.dbarts.sampler import dbartsSampler
from r_compat.dbarts.settings import Control, cgm, chisq, dbartsControl, native_prior
from r_compat.spelling.arguments import (
    LEVELS,
    choice,
    count,
    dotted,
    number,
    positions,
    refuse,
    run_options,
    several,
)
from r_compat.spelling.results import Fields, stacked


@dotted
def xbart(
    formula: Any,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    verbose: bool = False,
    n_samples: int = 200,
    method: str = "k-fold",
    n_test: float | None = None,
    n_reps: int = 40,
    n_burn: Any = (200, 150, 50),
    loss: str | None = None,
    n_threads: int | None = None,
    n_trees: Any = 75,
    k: Any = None,
    power: Any = 2.0,
    base: Any = 0.95,
    drop: bool = True,
    resid_prior: Any = chisq,
    control: Control | None = None,
    sigma: float | None = None,
    seed: int | None = None,
) -> NDArray:
    """The cross-validated loss, by repetition × `n_trees` × `k` × `power` × `base`."""
    from pybartcausal.analysis import cross_validate

    rows, control = read(formula, data, None, subset, weights, offset), control or dbartsControl()
    refuse(callable(loss), "A function as loss", "use pybartcausal.analysis.cross_validate.")
    losses = ("log", "mcr", "rmse") if rows.binary else ("rmse",)
    loss = choice("For this response, loss", loss or losses[0], *losses)
    noise = resid_prior() if callable(resid_prior) else resid_prior
    run = run_options(control.run["seed"] if seed is None else seed, n_threads, verbose)
    rows = replace(rows, train=replace(rows.train, index=pd.RangeIndex(len(rows.y))))
    template = rows.fit(trees=1, chains=1, burn=0, draws=1, thin=control.n_thin, **run)
    options: dict[str, Any] = run | {
        "burn": count("n_burn", several(n_burn)[0], 0) * control.n_thin,
        "draws": count("n_samples", n_samples),
        "repeats": count("n_reps", n_reps),
        **_division(method, n_test, len(rows.y)),
    }
    axes, columns = [several(values) for values in (n_trees, k, power, base)], []
    for trees, own_k, *shape in product(*axes):
        prior = native_prior(rows, control, cgm(*shape), own_k, noise, sigma)
        result = cross_validate(template, trees=count("n_trees", trees), prior=prior, **options)
        columns.append(_loss(result.predictions, rows, loss))
    out = np.column_stack(columns).reshape(-1, *map(len, axes))
    return np.atleast_1d(out.squeeze()) if drop else out


def _division(method: str, n_test: Any, rows: int) -> dict[str, Any]:
    if choice("method", method, "k-fold", "random subsample") == "k-fold":
        return {"folds": count("n_test", 5 if n_test is None else n_test, 2)}
    size = number("n_test", 0.2 if n_test is None else n_test, 0, rows)
    return {"holdout": size if size < 1 else size / rows}


def _loss(held_out: pd.DataFrame, data: Data, loss: str) -> NDArray:
    """For each repetition, the mean over its folds of their weighted losses."""
    y, predicted = held_out["observed"], held_out["predicted"]
    if loss == "log":
        each = -np.log(predicted.where(y == 1, 1 - predicted).clip(lower=1e-15))
    else:
        each = (y - predicted) ** 2 if loss == "rmse" else 1.0 * ((predicted > 0.5) != y)
    weights = np.ones(len(y)) if data.weights is None else data.weights[held_out.index]
    sums = held_out[["repeat", "fold"]].assign(loss=each * weights, weight=weights)
    sums = sums.groupby(["repeat", "fold"]).sum()
    by_fold = (sums["loss"] / sums["weight"]) ** (0.5 if loss == "rmse" else 1)
    return by_fold.groupby("repeat").mean().to_numpy()


class PartialDependence(Fields):
    """`fd`, `levs` and `xlbs`, and every field of the fit behind them."""

    def __getattr__(self, name: str) -> Any:
        own, name = vars(self), name.replace(".", "_")
        return own[name] if name in own else getattr(own.get("bart"), name)


@dotted
def pdbart(
    x_train: Any,
    y_train: Any = None,
    xind: Any = None,
    levs: Any = None,
    levquants: Any = LEVELS,
    pl: bool = True,
    plquants: Any = (0.05, 0.95),
    **bart_arguments: Any,
) -> PartialDependence:
    """Partial dependence on columns of the matrix. `x_train` may be a fit or a sampler."""
    from pybartcausal.analysis import partial_dependence

    if not isinstance(x_train, Bart | dbartsSampler):
        x_train = fitting.bart(x_train, y_train, **bart_arguments)
    elif y_train is not None or bart_arguments:
        raise TypeError("With a fit or a sampler, pdbart takes no y_train and no bart arguments.")
    fit = x_train
    if isinstance(fit, dbartsSampler):
        fit = fitting.fit(fit.data, fit.control, fit.prior, None, True)
    names = fit.varnames
    names = names if xind is None else [names[at] for at in positions("xind", xind, names)]
    if levs is None:
        levs = [_levels(fit.data.train.x[name], several(levquants)) for name in names]
    if len(levs) != len(names):
        raise ValueError(f"levs needs a list of values for each of {len(names)} variables.")
    levs = [np.array(several(own), float) for own in levs]
    result = partial_dependence(
        fit.native, names, "latent", grid=dict(zip(names, levs, strict=True))
    )
    fd = [stacked(result.posteriors[name]) for name in names]
    plot = _draw(names, levs, fd, plquants) if pl else None
    return PartialDependence(fd=fd, levs=levs, xlbs=names, bartcall=fit.call, plot=plot, bart=fit)


def _levels(values: NDArray, quantiles: list[float]) -> NDArray:
    distinct = np.unique(values)
    return distinct if len(distinct) < len(quantiles) else np.unique(np.quantile(values, quantiles))


def _draw(names: list[str], levs: list[NDArray], fd: list[NDArray], limits: Any) -> Any:
    """One figure, with the median and its band for each variable."""
    from matplotlib import pyplot

    from pybartcausal.plots.explanation import dependence

    across = min(len(names), 3)
    down = -(-len(names) // across)
    figure = pyplot.figure(figsize=(3.6 * across, 2.8 * down), layout="constrained")
    first = None
    for at, (name, points, draws) in enumerate(zip(names, levs, fd, strict=True), 1):
        bands = np.quantile(draws, [0.5, *limits], axis=0).T
        table = pd.DataFrame(bands, pd.Index(points, name=name), ["estimate", "lower", "upper"])
        ax = dependence(
            table, "Partial dependence", figure.add_subplot(down, across, at, sharey=first)
        )
        first = first or ax
    return figure
