"""The CPU time and memory of corrected averages on 100,000 rows, beside the time of the fit."""

import time
import tracemalloc
from dataclasses import replace

import numpy as np

import pybartcausal as pbc
from validation.designs import smooth

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    data = smooth(rng, 100_000).data
    pbc.bcf("y ~ . | z", data[:300], progress=False).ate(by="z")  # compiles
    began = time.process_time()
    fit = pbc.bcf("y ~ . | z", data, seed=0, n_jobs=1, progress=False)
    print(f"The fit: {time.process_time() - began:.1f} s")
    for count in (5, 50, 1000):
        labels, began = rng.integers(count, size=len(data)), time.process_time()
        replace(fit).ate(by=labels)  # a copy has nothing cached
        seconds = time.process_time() - began
        tracemalloc.start()
        replace(fit).ate(by=labels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"ate(by=), {count:,} groups: {seconds:.1f} s, {peak / 1e9:.2f} GB beyond the fit")
