"""Time saving, loading and the command line: `python -m validation.files [ROWS...]`.

Each is set beside the plainest way to do the same: pickle, or `pandas.read_csv`.
"""

import pickle
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from pybartcausal.cli.output import as_csv
from pybartcausal.cli.predictions import predictions
from pybartcausal.cli.report import page

SHORT_RUN = {"burn": 100, "thin": 1}
"""For large data. The number of kept draws, which is what these times depend on, is the default."""


def study(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
    z = rng.random(rows) < 1 / (1 + np.exp(-frame["x0"]))
    y = np.sin(2 * frame["x0"]) + frame["x1"] ** 2 + z * (1 + frame["x2"]) + rng.normal(size=rows)
    region = rng.choice(["north", "south", "east", "west"], rows)
    return frame.assign(region=region, z=np.where(z, "Yes", "No"), y=y)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(rows: int, folder: Path) -> pd.DataFrame:
    table, saved, pickled = folder / "study.csv", folder / "fit.pbc", folder / "fit.pickle"
    study(rows).to_csv(table, index=False)
    options: Any = SHORT_RUN if rows > 10_000 else {}
    fit = pbc.bcf("y ~ . | z", pbc.read(table), seed=0, n_jobs=1, **options)
    fit.save(saved)
    fit = pbc.load(saved)  # without cached values, which pickle would keep
    lines = {
        "save, s": (
            seconds(lambda: fit.save(saved)),
            seconds(lambda: pickled.write_bytes(pickle.dumps(fit))),
        ),
        "load, s": (
            seconds(lambda: pbc.load(saved)),
            seconds(lambda: pickle.loads(pickled.read_bytes())),
        ),
        "size, MB": (saved.stat().st_size / 1e6, pickled.stat().st_size / 1e6),
        "read CSV, s": (
            seconds(lambda: pbc.read(table)),
            seconds(lambda: pd.read_csv(table)),
        ),
        "predict, s": (seconds(lambda: as_csv(predictions(fit, None, (), (), 0.95)), 1), np.nan),
        "report, s": (seconds(lambda: page(fit), 1), np.nan),
    }
    out = pd.DataFrame(lines, ["ours", "plain"]).T
    return out.assign(ratio=out["ours"] / out["plain"])


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    for rows in map(int, sys.argv[1:] or ["1500", "100000"]):
        with tempfile.TemporaryDirectory() as folder:
            results = measure(rows, Path(folder))
        print(f"bcf on {rows:,} rows\n{results.round(3).to_string(na_rep='')}\n")


if __name__ == "__main__":
    main()
