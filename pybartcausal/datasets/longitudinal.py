"""Simulated panels with known growth and effects, after the longitudinal BCF paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pybartcausal.datasets.gest import gesttools_panel

Seed = int | np.random.Generator | None


@dataclass(frozen=True)
class Simulated:
    """A long panel, and under the same index the truth behind it, kept apart from `y ~ .`."""

    data: pd.DataFrame
    truth: pd.DataFrame


def dgp1(
    n: int = 500,
    seed: Seed = None,
    *,
    noise: float = 3.0,
    unit_sd: float = 0.0,
    select_on_outcome: bool = False,
) -> Simulated:
    """The paper's first design: two waves of ten covariates, and Friedman's function as baseline.

    The data have `id, wave, y, z, x1 .. x10`; the truth has `baseline`, and at the second wave
    `growth`, `effect` and `propensity`. `unit_sd` adds a persistent level per unit, which the
    paper lacks. With `select_on_outcome` treatment follows the first outcome, not the covariates.
    """
    rng = np.random.default_rng(seed)
    first = rng.random((10, n))
    second = first + rng.uniform(0, 0.4, (10, n))
    baseline = 10 * np.sin(np.pi * first[0] * first[1]) + 20 * (first[2] - 0.5) ** 2
    baseline += 10 * first[3] + 5 * first[4]
    growth = baseline / 3 + 3 * second[0] ** 2 + 2 * second[4] ** 2
    effect = -first[3] - second[3] ** 2 - second[4] ** 3
    errors = rng.normal(0, noise, (2, n)) + rng.normal(0, unit_sd, n)
    driver = baseline + (errors[0] if select_on_outcome else growth)
    chance = scipy.special.expit((driver - driver.mean()) / driver.std())
    z = 1.0 * (rng.random(n) < chance)
    none = np.full(n, np.nan)
    data = {"y": np.array([baseline, baseline + growth + z * effect]) + errors, "z": [none, z]}
    data |= {f"x{j + 1}": [first[j], second[j]] for j in range(10)}
    return _long(data, baseline, growth, effect, chance)


def dgp2(n: int = 500, seed: Seed = None) -> Simulated:
    """The paper's second design, gesttools' example: three waves with time-varying confounding.

    The data have `id, U, time, Y, A, L`. The truth has each later row's `effect`, which is 1, and
    its `growth`.
    """
    data = gesttools_panel(n, seed)
    earlier = sum(data.groupby("id")["A"].shift(lag, fill_value=0) for lag in (1, 2))
    truth = pd.DataFrame({"growth": data["L"] - earlier / 2, "effect": 1.0})
    return Simulated(data, truth.where(data["time"] > 1))


def hsls_like(n: int = 21_000, seed: Seed = None, *, covariates: int = 100) -> Simulated:
    """Invented students, shaped like the High School Longitudinal Study of 2009 in the paper.

    Two waves of mathematics achievement come as five plausible values, `math1 .. math5`, and `work`
    is intensive part-time work between them. There are survey weights, drop-out, and gaps in
    covariates and treatment. Work costs about 0.08, but helps students who feel they do not belong,
    and those who start ahead grow more. `covariates` counts seven named ones and survey items.
    """
    if covariates < 7:
        raise ValueError(f"There are at least 7 covariates, not {covariates}.")
    rng = np.random.default_rng(seed)
    ses, belonging, trait = rng.normal(size=(3, n))
    efficacy = 0.3 * ses + 0.95 * rng.normal(size=n)
    private = rng.random(n) < scipy.special.expit(ses - 3)
    degree = np.digitize(ses + rng.normal(0, 0.7, n), [-0.8, 0.6])
    female, language = rng.random(n) < 0.5, rng.choice(3, n, p=[0.82, 0.06, 0.12])
    baseline = 0.4 * ses + 0.35 * efficacy + 0.1 * np.tanh(belonging) + 0.2 * private - 0.07
    growth = 0.63 + 0.3 * baseline + 0.1 * np.maximum(efficacy, 0) - 0.02
    effect = -0.11 + 0.25 * scipy.special.expit(-3 * (belonging + 1.3))
    chance = scipy.special.expit(-1.9 - 0.4 * baseline - 0.2 * belonging - 0.3 * female)
    work = 1.0 * (rng.random(n) < chance)
    ability = np.array([baseline, baseline + growth + work * effect]) + 0.6 * trait
    ability += rng.normal(0, [[0.35], [0.5]], (2, n))

    def asked(values: NDArray, waves: int, gaps: float = 0.02) -> NDArray:
        drift = np.array([0 * values, rng.normal(0, 0.5, n) if waves == 2 else np.full(n, np.nan)])
        return np.where(rng.random((2, n)) < gaps, np.nan, values + drift)

    data = {f"math{k}": ability + rng.normal(0, 0.25, (2, n)) for k in range(1, 6)}
    data["work"] = np.array([np.full(n, np.nan), np.where(rng.random(n) < 0.034, np.nan, work)])
    data["weight"] = rng.lognormal(5, 0.6, n) * np.where(private, 0.4, 1) * np.array([[1], [1.13]])
    data["sex"] = np.tile(np.where(female, "female", "male"), (2, 1))
    data["language"] = np.tile(np.array(["English", "both", "other"])[language], (2, 1))
    data["school"] = np.tile(np.where(private, "private", "public"), (2, 1))
    data["parent_education"] = np.tile(np.array(["school", "college", "degree"])[degree], (2, 1))
    data |= {"ses": asked(ses, 1), "belonging": asked(belonging, 1), "efficacy": asked(efficacy, 2)}
    for item in range(covariates - 7):
        answer = 0.4 * (ses, belonging, efficacy)[item % 3] + rng.normal(size=n)
        data[f"item{item + 1}"] = np.clip(np.round(asked(answer, 1 + item % 2) + 2.5), 1, 4)
    whole = _long(data, baseline, growth, effect, chance)
    stays = rng.random(n) < scipy.special.expit(2.1 + 0.4 * ability[0])
    kept = np.column_stack([np.ones(n, bool), stays]).ravel()
    return Simulated(*(frame[kept].reset_index(drop=True) for frame in (whole.data, whole.truth)))


def _long(
    columns: dict, baseline: NDArray, growth: NDArray, effect: NDArray, chance: NDArray
) -> Simulated:
    """Two waves × units of each column, as one row per unit and wave."""
    n = len(baseline)
    keys = {"id": np.arange(1, n + 1).repeat(2), "wave": np.tile([1, 2], n)}
    data = pd.DataFrame(keys | {name: np.ravel(wide, order="F") for name, wide in columns.items()})
    truth = pd.DataFrame({"growth": growth, "effect": effect, "propensity": chance})
    truth = truth.set_axis(np.arange(1, 2 * n, 2)).reindex(data.index)
    truth.insert(0, "baseline", baseline.repeat(2))
    return Simulated(data, truth)
