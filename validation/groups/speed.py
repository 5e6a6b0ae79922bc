"""What groups cost, in CPU seconds on one core."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from validation.groups.references import in_r
from validation.groups.simulated import Study
from validation.speed.timing import timed

ONE_CHAIN: dict[str, Any] = {"chains": 1, "seed": 0, "n_jobs": 1}
RBART = """
    run <- system.time(dbarts::rbart_vi(
        y ~ . - classroom - school - z, d, group.by = school, n.trees = 200, n.chains = 1,
        n.threads = 1, n.burn = 500, n.samples = 500, n.thin = 5, keepTrees = FALSE, verbose = FALSE
    ))
    data.frame(seconds = run[["user.self"]] + run[["sys.self"]])
"""


def pupils(rows: int) -> pd.DataFrame:
    """Classrooms of 25, four to a school, in which pupils are randomised."""
    rng, classroom = np.random.default_rng(0), np.arange(rows) // 25
    x, z = rng.normal(size=(10, rows)), rng.integers(2, size=rows)
    levels = rng.normal(0, 0.5, (2, rows))
    mean = (
        np.tanh(x[0] * x[1])
        + x[2]
        + z * (1 + x[3] / 2)
        + levels[0, classroom]
        + levels[1, classroom // 4]
    )
    data = pd.DataFrame(x.T).add_prefix("x").assign(school=classroom // 4, classroom=classroom)
    return data.assign(z=z, y=mean + rng.normal(size=rows))


def two_levels(name: str, seeds: range, jobs: int) -> None:
    """A third of a default chain on 100,000 rows, in 4,000 classrooms of 1,000 schools."""
    data, covariates = pupils(100_000), "y ~ . - school - classroom"
    for fit, formula in ((pbc.bcf, f"{covariates} | z"), (pbc.bart, covariates)):
        seconds, third = [], {"burn": 400, "draws": 83, **ONE_CHAIN}
        for group in (None, ["school", "classroom"]):
            fit(formula, data[:40_000], group=group, burn=20, draws=2, **ONE_CHAIN)
            seconds.append(timed(partial(fit, formula, data, group=group, **third))[2])
        print(f"{name}, {fit.__name__}: {seconds[1]:.1f} s, and {seconds[0]:.1f} s without groups")


def rbart(name: str, seeds: range, jobs: int) -> None:
    """1,000 sweeps of 200 trees under the published prior, on 10,000 rows in 100 schools."""
    data, sweeps = pupils(10_000), {"burn": 500, "draws": 100, "thin": 5, **ONE_CHAIN}
    fit = partial(pbc.bart, "y ~ . - classroom - z", data, group="school", preset="paper", **sweeps)
    ours = min(timed(fit)[2] for _ in range(2))
    print(f"{name}: {ours:.2f} s, and {in_r(RBART, data)['seconds'].item():.1f} s for rbart_vi")


STUDIES: dict[str, Study] = {"speed": two_levels, "rbart": rbart}
