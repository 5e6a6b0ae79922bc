"""Coverage of the analytic intervals: `python -m validation.gmethods.coverage [NAME ...]`."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pybartcausal.datasets.gest import gesttools_panel
from pybartcausal.design import DataError
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from validation.gmethods.scoring import average, score


def feedback(
    n: int, seed: int, *, dropout: bool = False, binary: bool = False, curved: bool = False
) -> pd.DataFrame:
    """Three waves in which treatment follows a covariate and the last outcome, and units differ.

    The effects at lags 0, 1 and 2 are 1, 0.5 and 0.25; if `binary`, the log risk ratios are 0.4,
    0.2 and 0. With `dropout`, units with high outcomes leave. If `curved`, confounding is by |L|.
    """
    rng = np.random.default_rng(seed)
    u, unit = rng.normal(size=(2, n))
    level, treated, y = np.zeros((3, n))
    present, waves = np.ones(n, dtype=bool), []
    for time in (1, 2, 3):
        level = 0.5 * level + (0 if binary else 0.5) * treated + rng.normal(size=n)
        confounder = 2 * np.abs(level) - 1.6 if curved else level
        earlier = treated
        treated = rng.binomial(1, expit(0.6 * confounder + 0.4 * earlier + 0.2 * y - 0.3))
        if binary:
            base = 0.1 + 0.4 * expit(confounder + u + unit)
            y = rng.binomial(1, base * np.exp(0.4 * treated + 0.2 * earlier))
        else:
            y = treated + confounder + u + unit + rng.normal(size=n)
        wave = pd.DataFrame(
            {"id": range(n), "time": time, "U": u, "L": level, "A": treated, "Y": y}
        )
        waves.append(wave[present])
        if dropout:
            present = present & (rng.random(n) > expit(-2 + (1.0 if binary else 0.4) * y))
    return pd.concat(waves, ignore_index=True)


LAGS = [1, 0.5, 0.25]
LAST_WAVE = {"regime": [1, 1, 1], "reference": [1, 1, 0]}
# Name: the simulator, the estimator and its options, and the true parameters.
SETTINGS: dict[str, tuple[Callable, Callable, dict[str, Any], Any]] = {
    "dgp2": (partial(gesttools_panel, 500), gest, {}, 1),
    "dgp2-pooled": (partial(gesttools_panel, 500), gest, {"pooled": True}, 1),
    "dgp2-final": (partial(gesttools_panel, 500, final=True, censoring=True), gest, {}, 1),
    "dgp2-factor": (partial(gesttools_panel, 500, factor=True), gest, {}, [1, 2] * 3),
    "dropout": (partial(feedback, 500, dropout=True), gest, {}, LAGS),
    "small": (partial(feedback, 100, dropout=True), gest, {}, LAGS),
    "binary": (partial(feedback, 1000, dropout=True, binary=True), gest, {}, [0.4, 0.2, 0]),
    "ltmle": (partial(feedback, 1000), ltmle, {}, sum(LAGS)),
    "ltmle-dropout": (partial(feedback, 1000, dropout=True), ltmle, {}, sum(LAGS)),
    "dgp2-ltmle": (partial(gesttools_panel, 500), ltmle, {"regime": [0, 0, 1]}, 1),
    "dgp2-ltmle-always": (partial(gesttools_panel, 500), ltmle, {}, 3),
    "ltmle-small": (partial(feedback, 100, dropout=True), ltmle, {}, sum(LAGS)),
    "curved": (partial(feedback, 1000, curved=True), gest, {"max_lag": 0}, 1),
    "curved-bart": (
        partial(feedback, 1000, curved=True),
        gest,
        {"max_lag": 0, "nuisance": "bart"},
        1,
    ),
    "curved-ltmle": (partial(feedback, 1000, curved=True), ltmle, LAST_WAVE, 1),
    "curved-ltmle-bart": (
        partial(feedback, 1000, curved=True),
        ltmle,
        LAST_WAVE | {"nuisance": "bart"},
        1,
    ),
}


def replicate(name: str, seed: int, **changes: Any) -> pd.DataFrame:
    """The scores of one setting on one data set."""
    simulate, estimator, options, truth = SETTINGS[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # doubtful fits are scored like the others
        options = {"id": "id", "time": "time", "seed": seed} | options | changes
        try:
            table = estimator("Y ~ U + L | A", simulate(seed), **options).confint()
        except DataError:  # nobody followed a regime, which counts as a miss
            table = pd.DataFrame(np.nan, ["A"], ["estimate", "lower", "upper"])
    return pd.concat({name: score(table, truth)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS), help=", ".join(SETTINGS))
    parser.add_argument("--replications", type=int, default=1000)
    parser.add_argument("--nuisance")
    given = parser.parse_args()
    changes = {"nuisance": given.nuisance} if given.nuisance else {}
    seeds = range(given.replications)
    print(average([replicate(name, seed, **changes) for name in given.names for seed in seeds]))
