"""Threads that help one chain with its passes over the rows.

They are plain Python threads that live for one chunk of sweeps. numba's own thread pools are not
used, since none of them is safe both from several threads and across a fork on every platform.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine import atomics
from pybartcausal.engine.jit import compact_kernel
from pybartcausal.engine.stripes import assist
from pybartcausal.sampling.state import Work


@contextmanager
def helping(terms: Any, work: Work, threads: int) -> Iterator[None]:
    """Keep `threads` - 1 helpers at work during the block."""
    stop, started = np.ones(1, np.int64), []
    if threads > 1:
        _help(terms, work, 0.0, stop)  # compiles here, where Ctrl-C and errors are seen
    stop[0] = 0
    try:
        for number in range(1, threads):
            helper = threading.Thread(target=_help, args=(terms, work, number / threads, stop))
            helper.start()
            started.append(helper)
        yield
    finally:
        stop[0] = 1
        for helper in started:
            helper.join()


@compact_kernel
def _help(terms: Any, work: Work, start: float, stop: NDArray) -> None:
    while not atomics.read(stop):
        for term, _ in terms:
            weights = work.weights[: len(work.weights) * term.info[0]["weighted"]]
            assist(term.forest, start, work.residual, weights)
