"""A new process's time to its first fit, against the time to import pandas and numba."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import pandas as pd

BASELINE = "import pandas, numba"
FIRST_FIT = """
import numpy as np, pandas as pd, pybartcausal as pbc
data = pd.DataFrame(np.random.default_rng(0).random((100, 11))).add_prefix("x")
pbc.bart("x0 ~ .", data, seed=0)
"""


def _run(code: str, environment: dict[str, str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, done.stderr.strip()


def run(repeats: int) -> pd.DataFrame:
    """A default fit of 100 rows, on all cores: with an empty compile cache, then a full one."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        cold, said = _run(FIRST_FIT, environment)
        pairs = [
            [_run(code, environment)[0] for code in (BASELINE, FIRST_FIT)]
            for _ in range(max(repeats, 5))
        ]
    baseline, warm = map(statistics.median, zip(*pairs, strict=True))
    table = pd.DataFrame({"s": [baseline, warm, cold]}, [BASELINE, "first fit", "with no cache"])
    return table.assign(**{"×": table["s"] / baseline, "prints": ["", "", said]})
