"""Speed: `python -m validation.gmethods.benchmark bootstrap|scaling|waves`, with one BLAS thread.

`bootstrap` times R's gestboot in the same run, and needs R with gesttools.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from r_compat.gesttools import gestboot, gestMultiple
from validation.files import seconds
from validation.gmethods.record import run_gesttools
from validation.gmethods.table2 import arguments


def bootstrap() -> None:
    """1,000 resamples of 500 units, under the paper's call."""
    call = arguments(0)
    call.update(bn=1000, seed=0)
    ours = seconds(partial(gestboot, gestMultiple, **call, n_jobs=1), 1)
    theirs = run_gesttools("gestMultiple", arguments(0), 1000).seconds
    print(f"ours {ours:.2f} s, R {theirs:.1f} s, ratio {theirs / ours:.0f}")


def long_panel(units: int, waves: int = 10, leaving: float = 0.03) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, units * waves))
    z = (x[0] / 2 + rng.logistic(size=units * waves) > 0).astype(int)
    y = z + x.sum(axis=0) + rng.normal(size=units * waves)
    unit, wave = np.divmod(np.arange(units * waves), waves)
    frame = pd.DataFrame(
        {"id": unit, "wave": wave, "a": x[0], "b": x[1], "c": x[2], "z": z, "y": y}
    )
    return frame[wave < rng.geometric(leaving, size=units)[unit]] if leaving else frame


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def scaling() -> None:
    """Default fits, with their intervals, on ten waves with 3% drop-out a wave."""
    warnings.filterwarnings("ignore", "The .* rests on")
    for units in (12_500, 100_000):
        panel = long_panel(units)
        for estimator in (gest, ltmle):
            fit = partial(estimator, "y ~ a + b + c | z", panel, id="id", time="wave")
            tracemalloc.start()
            took = cpu_seconds(fit)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"{estimator.__name__:6}{units:8,} units {took:6.2f} s {peak:6.0f} MB")


def waves() -> None:
    """Default fits of `gest` on 500 units, a third of whom leave, with and without `max_lag`."""
    for count in (25, 50, 100, 200):
        panel = long_panel(500, count, leaving=0.4 / count)
        fit = partial(gest, "y ~ a + b + c | z", panel, id="id", time="wave")
        few, all_lags = (cpu_seconds(partial(fit, max_lag=lag)) for lag in (3, None))
        print(f"{count:4} waves: {few:6.2f} s with max_lag=3, {all_lags:6.2f} s without")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["bootstrap", "scaling", "waves"])
    {"bootstrap": bootstrap, "scaling": scaling, "waves": waves}[parser.parse_args().which]()
