"""Running and scoring the contenders of one case."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from pybartcausal.posterior.convergence import Chains, diagnose
from pybartcausal.sampling.run.chain import Schedule
from validation.speed.cases import Case
from validation.speed.contenders import COMPILED_PER_SHAPE, Contender
from validation.speed.problems import Problem

T = TypeVar("T")
WARM_UP_ROWS = 40_000
"""Enough to compile what large data use."""


def schedule_of(sweeps: int) -> Schedule:
    """Half burn-in, and at most 250 kept draws."""
    half = max(sweeps // 2, 2)
    thin = -(-half // 250)
    return Schedule(half, half // thin, thin)


def timed(work: Callable[[], T]) -> tuple[T, float, float]:
    """The result, the seconds, and the CPU seconds of all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def measure(contender: Contender, problem: Problem, schedule: Schedule, seed: int) -> dict:
    """One fit and one prediction of the test rows, scored against the truth."""
    fitted, wall, cpu = timed(partial(contender, problem, schedule, seed))
    if fitted.predict is None:
        return {"fit s": fitted.seconds or wall, "cores": cpu / wall}
    draws, predicting, predicting_cpu = timed(partial(fitted.predict, problem.test))
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return {
        "fit s": fitted.seconds or wall,
        "predict s": predicting,
        "cores": max(cpu / wall, predicting_cpu / predicting),
        "RMSE": np.sqrt(np.mean((draws.mean(axis=0) - problem.truth) ** 2)),
        "coverage": np.mean((lower <= problem.truth) & (problem.truth <= upper)),
        "ESS": np.mean(diagnose(draws.astype(float), Chains(1, len(draws)))[:, 1]),
    }


def run(
    case: Case, schedule: Schedule, peers: Collection[str] | None, repeats: int
) -> pd.DataFrame:
    """A row per contender: median times, and mean scores over `repeats` data sets."""
    ours = next(iter(case.contenders))
    chosen = [name for name in case.contenders if name == ours or peers is None or name in peers]
    rows = []
    for seed in range(repeats):
        problem = case.problem(seed)
        for name in chosen:
            contender = case.contenders[name]
            if seed == 0 and name in COMPILED_PER_SHAPE:
                measure(contender, problem, schedule, seed)
            elif seed == 0:
                small = replace(problem, train=problem.train[:WARM_UP_ROWS])
                measure(contender, small, schedule_of(4), seed)
            rows.append({"": name, **measure(contender, problem, schedule, seed)})
    ways = {"fit s": "median", "predict s": "median", "cores": "max"}
    ways |= dict.fromkeys(("RMSE", "coverage", "ESS"), "mean")
    table = pd.DataFrame(rows).groupby("", sort=False).agg(ways)
    for position, step in ((1, "fit"), (3, "predict")):
        table.insert(position, f"{step} ×", table[f"{step} s"] / table.loc[ours, f"{step} s"])
    return table
