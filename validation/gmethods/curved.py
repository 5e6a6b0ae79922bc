"""Coverage under curved confounding: `python -m validation.gmethods.curved [NAME ...]`.

The default models' settings were chosen on the `TUNING` designs alone.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from validation.gmethods.scoring import average, score


@dataclass(frozen=True)
class Design:
    """`shape` maps the covariates L, M and U to the confounder, which is then standardised."""

    shape: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    binary: bool = False
    dropout: bool = False
    noise_columns: int = 0
    units: int = 1000


TUNING = {
    "linear": Design(lambda a, b, u: a + 0.5 * b),
    "square": Design(lambda a, b, u: a**2),
    "product": Design(lambda a, b, u: a * b),
    "threshold": Design(lambda a, b, u: 1.0 * (a > 0.5)),
    "sine": Design(lambda a, b, u: np.sin(2 * a) + 0.5 * b, noise_columns=4),
    "v-binary": Design(lambda a, b, u: np.abs(a), binary=True),
    "square-dropout": Design(lambda a, b, u: a**2 - b * u, dropout=True),
}
SET_ASIDE = {
    "linear-wide": Design(lambda a, b, u: a - b + u, dropout=True, noise_columns=6, units=500),
    "corner": Design(lambda a, b, u: 1.0 * (a > -0.3) * (b > 0.2)),
    "band": Design(lambda a, b, u: 1.0 * (np.abs(a - 0.2) < 0.8), units=500),
    "largest": Design(lambda a, b, u: np.maximum(a, b), noise_columns=4),
    "bump": Design(lambda a, b, u: np.exp(-(a**2)) + 0.2 * u * b, units=2000),
    "radius-binary": Design(lambda a, b, u: np.hypot(a, b), binary=True, dropout=True),
    "switch-dropout": Design(lambda a, b, u: np.where(u > 0, a, -a), dropout=True),
}
DESIGNS = TUNING | SET_ASIDE


@cache
def _moments(design: Design) -> tuple[float, float]:
    values = design.shape(*np.random.default_rng(0).normal(size=(3, 100_000)))
    return values.mean(), values.std()


def _confounder(design: Design, *covariates: np.ndarray) -> np.ndarray:
    mean, sd = _moments(design)
    return (design.shape(*covariates) - mean) / sd


def _base_risk(confounder: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return 0.1 + 0.4 * expit(2 * confounder + unit)


def simulate(design: Design, seed: int) -> pd.DataFrame:
    """Three waves. Treatment follows the confounder, the last outcome, and K, which it raises.

    The effects at lags 0, 1 and 2 are 1, 0.5 and 0.25, or log risk ratios of 0.4, 0.2 and 0.
    """
    rng, n = np.random.default_rng(seed), design.units
    u, unit, *state = rng.normal(size=(4 + design.noise_columns, n))
    k, treated, y = np.zeros((3, n))
    present, waves = np.ones(n, dtype=bool), []
    for time in (1, 2, 3):
        state = [0.6 * values + 0.8 * rng.normal(size=n) for values in state]
        k = 0.5 * k + 0.5 * treated + rng.normal(size=n)
        confounder, earlier = _confounder(design, state[0], state[1], u), treated
        treated = rng.binomial(1, expit(0.6 * confounder + 0.2 * k + 0.3 * earlier + 0.1 * y - 0.3))
        if design.binary:
            risk = _base_risk(confounder, unit) * np.exp(0.4 * treated + 0.2 * earlier)
            y = rng.binomial(1, risk)
        else:
            y = treated + confounder + k + 0.5 * (u + unit) + rng.normal(size=n)
        columns = {"id": range(n), "time": time, "U": u, "K": k, "A": treated, "Y": y}
        columns |= dict(zip(["L", "M", *"abcdef"], state, strict=False))
        waves.append(pd.DataFrame(columns)[present])
        if design.dropout:
            leaving = expit(-2.3 + 0.5 * confounder + (0.6 if design.binary else 0.15) * y)
            present = present & (rng.random(n) > leaving)
    return pd.concat(waves, ignore_index=True)


@cache
def truths(design: Design) -> tuple[list[float], float]:
    """The effects by lag, and that of always against never treating on the last outcome's mean."""
    if not design.binary:
        return [1, 0.5, 0.25], 1.75
    *covariates, unit = np.random.default_rng(1).normal(size=(4, 2_000_000))
    return [0.4, 0.2, 0], _base_risk(_confounder(design, *covariates), unit).mean() * np.expm1(0.6)


def replicate(name: str, seed: int, nuisance: str) -> pd.DataFrame:
    """The scores of `gest`'s first lag and sustained effect, and of `ltmle`, on one data set."""
    data, (lags, always) = simulate(DESIGNS[name], seed), truths(DESIGNS[name])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # doubtful fits are scored like the others
        options: dict[str, Any] = {"id": "id", "time": "time", "nuisance": nuisance, "seed": seed}
        by_lag, regimes = gest("Y ~ . | A", data, **options), ltmle("Y ~ . | A", data, **options)
        tables = [by_lag.confint().iloc[:1], by_lag.sustained().to_frame(), regimes.confint()]
    table = pd.concat(tables).set_axis(["lag 0", "sustained", "ltmle"])
    return pd.concat({name: score(table, [lags[0], sum(lags), always])})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(DESIGNS), help=", ".join(DESIGNS))
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000, help="tuning used those below")
    parser.add_argument("--nuisance", default="flexible")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.replications)
    print(average([replicate(n, seed, given.nuisance) for n in given.names for seed in seeds]))
