"""Tuning, partial dependence and SHAP against dbarts and shap, on one thread and the same work.

    python -m validation.toolkit_speed [tuning] [tuning-thinned] [tuning-short] [dependence] [shap]

R is timed by its own clock. Compiling, and fitting the model to be explained, are left out.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pybartcausal as pbc
from pybartcausal.engine.trees import LEAF
from validation.speed.problems import regression
from validation.speed.timing import timed

ONE_CHAIN: dict[str, Any] = {"preset": "paper", "chains": 1, "thin": 1, "seed": 1, "n_jobs": 1}

XBART = """function(x, y, trees, k, burn, draws, thin) {
  clock <- system.time(loss <- dbarts::xbart(x, y, n.samples = draws, n.test = 5, n.reps = 1L,
    n.burn = rep(burn %/% thin, 3), n.trees = as.integer(trees), k = k, n.threads = 1L, seed = 1L,
    control = dbarts::dbartsControl(n.thin = thin)))  # it thins the burn-in too
  c(clock[["elapsed"]], min(loss))
}"""
PDBART = """function(x, y, draws) {
  fit <- dbarts::bart(x, y, ndpost = draws, keeptrees = TRUE, verbose = FALSE, seed = 1L)
  clock <- system.time(pd <- dbarts::pdbart(fit, pl = FALSE))
  c(clock[["elapsed"]], diff(range(colMeans(pd$fd[[4]]))))
}"""


def in_r(source: str, data: pd.DataFrame, *arguments: Any) -> list[float]:
    """Call an R function on the covariates as a matrix, the outcome, and `arguments`."""
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    x, y = data.filter(like="x").to_numpy(), robjects.FloatVector(data["y"].to_numpy())
    with (robjects.default_converter + numpy2ri.converter).context():
        return list(robjects.r(source)(x, y, *arguments))


def _line(what: str, peer: str, theirs: float, ours: float, check: str) -> None:
    print(
        f"{what}: {peer} {theirs:.3g} s, ours {ours:.3g} s, {theirs / ours:.1f}×; {check}",
        flush=True,
    )


def tuning(rows: int, burn: int, draws: int, thin: int = 1) -> None:
    """Three tree counts by two values of k, five folds, the same sweeps in each of the 30 fits."""
    data, grid = regression(rows, 0).train, {"trees": [50, 100, 200], "k": [2.0, 5.0]}
    sampler: dict[str, Any] = ONE_CHAIN | {"burn": burn, "draws": draws, "thin": thin}
    fit = pbc.bart("y ~ .", data, **sampler)
    pbc.analysis.holdout(fit, n_jobs=1)
    result, ours, _ = timed(lambda: pbc.analysis.tune(fit, grid, 5, n_jobs=1))
    theirs, loss = in_r(XBART, data, *map(np.array, grid.values()), burn, draws, thin)
    check = f"best RMSE {loss:.2f} and {result.settings['rmse'].min():.2f}"
    what = f"Tuning, {rows} rows, {burn} + {draws * thin} sweeps, {draws} kept"
    _line(what, "xbart", theirs, ours, check)


def dependence(rows: int = 500, draws: int = 200) -> None:
    """Ten inputs at eleven quantiles each, from a fit of 200 kept trees."""
    data = regression(rows, 0).train
    warm, fit = (pbc.bart("y ~ .", data, burn=100, draws=draws, **ONE_CHAIN) for _ in range(2))
    pbc.analysis.partial_dependence(warm, "x0")
    result, ours, _ = timed(lambda: pbc.analysis.partial_dependence(fit))
    theirs, span = in_r(PDBART, data, draws)
    check = f"range of x3's curve {span:.2f} and {np.ptp(result.posteriors['x3'].mean()):.2f}"
    _line(f"Partial dependence, {rows} rows, {draws} draws", "pdbart", theirs, ours, check)


def as_shap_model(fit: Any) -> tuple[dict[str, Any], NDArray]:
    """A `bart` fit's trees of all draws as one ensemble for shap, and the codes they split on."""
    part, addend = fit.forests["forest"], fit.surface("outcome").addends[0]
    forest, codes = part.forest, part.coder.encode(fit.training_inputs)[:, : len(fit.data)]
    value = forest.value * np.mean(addend.weight) / fit.chains.total
    trees, start = [], 0
    while start < len(value):
        right, rows, waiting = list[int](), [], [(-1, np.arange(codes.shape[1]))]
        while waiting:
            (parent, own), node = waiting.pop(), len(right)
            right.append(-1)
            rows.append(len(own))
            if parent >= 0:
                right[parent] = node
            if (column := forest.column[start + node]) != LEAF:
                left = codes[column, own] <= forest.payload[start + node] & 255
                waiting += [(node, own[~left]), (-1, own[left])]
        nodes, start = slice(start, start + len(right)), start + len(right)
        split = forest.column[nodes] != LEAF
        lefts = np.where(split, np.arange(len(right)) + 1, -1)
        tree = {
            "children_left": lefts,
            "children_right": np.array(right),
            "children_default": lefts,
        }
        tree |= {
            "features": forest.column[nodes],
            "thresholds": (forest.payload[nodes] & 255) + 0.5,
        }
        tree |= {"values": np.where(split, 0.0, value[nodes].astype(float))[:, None]}
        trees.append(tree | {"node_sample_weight": np.array(rows, float)})
    return {"trees": trees}, np.ascontiguousarray(codes.T, float)


def shap_values(rows: int = 1000, draws: int = 100) -> None:
    """The same 20,000 trees, by shap's quickest variant and by the one that equals ours."""
    import shap

    data = regression(rows, 0).train
    fits = [pbc.bart("y ~ .", data, burn=200, draws=draws, **ONE_CHAIN) for _ in range(4)]
    fits[0].shap().intervals()
    model, codes = as_shap_model(fits[0])
    quick = shap.TreeExplainer(model, feature_perturbation="tree_path_dependent")
    theirs = timed(lambda: quick.shap_values(codes, check_additivity=False))[1]
    what = f"SHAP, {rows} rows, {draws} draws"
    _line(what, "path-dependent", theirs, timed(fits[1].shap().to_frame)[1], "means")
    _line(what, "path-dependent", theirs, timed(fits[2].shap().intervals)[1], "ours with intervals")
    same = shap.TreeExplainer(model, codes[:50], feature_perturbation="interventional")
    expected, theirs, _ = timed(lambda: same.shap_values(codes[:100], check_additivity=False))
    found, ours, _ = timed(lambda: fits[3].shap(data[:100], background=data[:50]).to_frame())
    check = f"largest difference {np.abs(found.to_numpy() - expected).max():.1e}"
    _line(f"SHAP, 100 rows against 50, {draws} draws", "interventional", theirs, ours, check)


CASES: dict[str, Callable[[], None]] = {
    "tuning": partial(tuning, 383, 1000, 2000),
    "tuning-thinned": partial(tuning, 383, 1000, 250, 8),
    "tuning-short": partial(tuning, 1000, 200, 200),
    "dependence": dependence,
    "shap": shap_values,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    for case in parser.parse_args().cases or CASES:
        CASES[case]()
