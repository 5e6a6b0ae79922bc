"""Our causal fits against the dbarts work that would do the same job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat import adapters
from validation.accuracy import benchmark
from validation.longitudinal import AS_PUBLISHED, differences, fading_panel
from validation.speed.scaling import apart
from validation.speed.timing import timed

TWO_FITS = """
function(x, y, z) {
  x <- matrix(x, length(y))
  fit <- function(...) dbarts::bart2(..., n.chains = 2L, n.threads = 1L, verbose = FALSE)
  used <- system.time({
    score <- colMeans(pnorm(fit(x, z, combineChains = TRUE)$yhat.train))
    fit(cbind(x, score, z), y, cbind(x, score, z = 1 - z))
  })
  used[["user.self"]] + used[["sys.self"]]
}
"""
ONE_CHAIN: dict[str, Any] = {"chains": 1, "n_jobs": 1, "seed": 0}
PANEL: dict[str, Any] = {"id": "id", "time": "wave", **ONE_CHAIN}


def _cpu(work: Callable[[], Any]) -> float:
    return timed(work)[2]


def acic(repeats: int, folder: Path) -> pd.DataFrame:
    """CPU seconds of the default `bcf` with its rows' effects, and of a probit and an outcome fit
    with counterfactuals by `bart2`'s defaults."""
    from rpy2 import robjects

    def ours(data: pd.DataFrame) -> Any:
        return pbc.bcf("y ~ . | z", data, seed=0, n_jobs=1)

    rows, samples = {}, benchmark(folder, "acic")
    ours(next(iter(samples.values())).data)
    for setting in list(samples)[:repeats]:
        data = samples[setting].data
        fit, _, fitting = timed(partial(ours, data))
        x = pd.get_dummies(data.drop(columns=["y", "z"])).to_numpy(float).ravel("F")
        vectors = map(robjects.FloatVector, (x, data["y"], data["z"]))
        rows[setting] = {
            "fit s": fitting,
            "rows' intervals s": _cpu(fit.effects().to_frame),
            "dbarts s": robjects.r(TWO_FITS)(*vectors)[0],
        }
    table = pd.DataFrame(rows).T
    return table.assign(**{"fit ×": table["dbarts s"] / table["fit s"]})


def dgp1(repeats: int) -> pd.DataFrame:
    """One chain of 1,000 sweeps on 500 units, with the propensity given."""
    data, seconds = pbc.datasets.dgp1(500, 0).data, dict[str, float]()
    fit = partial(pbc.lbcf, "y ~ . | z", data, propensity=0.5, **PANEL | AS_PUBLISHED)
    for preset in ("default", "paper"):
        seconds[preset] = np.median(
            [_cpu(partial(fit, preset=preset)) for _ in range(repeats + 1)][1:]
        )
    wide = differences(data)
    seconds["dbarts"] = adapters.dbarts("change ~ .", wide, **ONE_CHAIN | AS_PUBLISHED).seconds
    return pd.DataFrame({"s": seconds}).eval("share = s / s.dbarts")


def _students(students: int, sweeps: dict[str, int]) -> Callable[[], Any]:
    data, values = pbc.datasets.hsls_like(students, 0).data, [f"math{k}" for k in range(1, 6)]
    options = {"plausible_values": values, "survey_weights": "weight", **PANEL, **sweeps}
    return partial(pbc.lbcf, "math1 ~ . | work", data, **options)


def hsls(_: int) -> pd.DataFrame:
    """21,000 students, 100 columns, five plausible values of 5,000 sweeps each and their
    propensities, against one dbarts chain of that length on a row per student."""
    sweeps: dict[str, Any] = {"burn": 3000, "draws": 250, "thin": 8}
    ours = apart(_students, 21_000, sweeps)
    data = pbc.datasets.hsls_like(21_000, 0).data.drop_duplicates("id", keep="last")
    numbers = data.drop(columns=["id", "wave", "weight", "math2", "math3", "math4", "math5"])
    numbers = numbers.apply(lambda column: column.factorize(sort=True)[0])  # no gaps for dbarts
    peer = adapters.dbarts("math1 ~ .", numbers, **ONE_CHAIN, **sweeps).seconds
    return pd.DataFrame({"ours": ours, "dbarts": {"s": peer}}).T


def waves(_: int) -> pd.DataFrame:
    """One default chain on 1,000 units, propensities included."""
    seconds = {}
    for count in (3, 3, 5, 10, 20, 40):  # the first compiles
        data = fading_panel(1000, count, 0).data
        seconds[count] = _cpu(partial(pbc.lbcf, "y ~ . | z", data, **PANEL))
    return pd.DataFrame({"s": seconds}).eval("per_step = s / (index - 1)")
