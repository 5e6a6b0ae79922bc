"""How time and memory change with rows and threads."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from validation.designs import smooth
from validation.speed.problems import regression
from validation.study import row_scores

PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def apart(prepare: Callable[..., Callable[[], Any]], rows: int, *rest: Any) -> dict[str, float]:
    """Time `prepare(rows, *rest)()` in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, prepare, rows, *rest).result()


def _measure(prepare: Callable[..., Callable[[], Any]], rows: int, *rest: Any) -> dict[str, float]:
    prepare(300, *rest)()  # compiles
    work = prepare(rows, *rest)
    start = time.perf_counter()
    scores = work()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT / 1e9
    return {"s": seconds, "peak GB": peak, **(scores if isinstance(scores, dict) else {})}


def _effects(rows: int) -> Callable[[], dict[str, float]]:
    data, effect = smooth(np.random.default_rng(0), rows)

    def work() -> dict[str, float]:
        start = time.perf_counter()
        fit = pbc.bcf("y ~ . | z", data, seed=0)
        fitting = {"of it fitting": time.perf_counter() - start}
        return fitting | row_scores("effect", fit.effects().to_frame(), effect)

    return work


def rows(_: int) -> pd.DataFrame:
    """The default `bcf` on 20 columns and a smooth effect, with every row's interval."""
    return pd.DataFrame({count: apart(_effects, count) for count in (100_000, 1_000_000)}).T


def threads(repeats: int) -> pd.DataFrame:
    """Seconds of the whole `bart` call on one thread and on two."""
    table = {}
    for count, chains, sweeps in ((1000, 4, 2000), (10_000, 4, 2000), (1_000_000, 1, 400)):
        problem, seconds = regression(count, 0), {1: [], 2: []}  # type: ignore[var-annotated]
        options: dict[str, Any] = {"chains": chains, "seed": 0, "thin": 1}
        pbc.bart(problem.formula, problem.train[:40_000], burn=1, draws=1, n_jobs=2, **options)
        for n_jobs in [1, 2] * repeats:
            start = time.perf_counter()
            pbc.bart(
                problem.formula, problem.train, burn=sweeps - 50, draws=50, n_jobs=n_jobs, **options
            )
            seconds[n_jobs].append(time.perf_counter() - start)
        one, two = map(np.median, seconds.values())
        table[f"{chains} × {count:,} rows"] = {"one": one, "two": two, "×": one / two}
    return pd.DataFrame(table).T
