"""Time whole fitting calls beside peers: `python -m validation.speed 342 startup`.

Needs R with dbarts (and bcf for its cases), and `pip install ".[benchmarks]"`. All cases but
startup, threads and rows run on one core. In a table, "×" is a time over ours and "cores" is CPU
time over wall time. RMSE and coverage are against the truth at 5,000 new rows, and ESS is the mean
effective number of draws there.
"""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


@contextmanager
def one_core() -> Iterator[None]:
    """XLA sizes its own thread pool by the cores that it may use."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def main() -> None:
    os.environ.update(ONE_THREAD)  # read when the libraries load, hence the late imports
    warnings.filterwarnings("ignore", "bcf: A low")  # its advice on the number of sweeps
    warnings.filterwarnings("ignore", "Poor overlap")
    from validation.speed import causal, scaling, startup, timing
    from validation.speed.cases import CASES

    on_all_cores = {"startup": startup.run, "threads": scaling.threads, "rows": scaling.rows}
    own = {"dgp1": causal.dgp1, "hsls": causal.hsls, "waves": causal.waves, **on_all_cores}
    peers = sorted({name for case in CASES.values() for name in list(case.contenders)[1:]})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=[*CASES, *own, "acic"])
    parser.add_argument("--peers", nargs="*", choices=peers, help="by default all of a case's")
    parser.add_argument("--sweeps", type=int, help="in place of each case's own number")
    parser.add_argument("--repeats", type=int, default=1, help="data sets per case")
    parser.add_argument("--data", type=Path, help="for acic, as in validation.accuracy")
    options = parser.parse_args()
    if "acic" in options.cases and not options.data:
        parser.error("acic needs --data.")
    own["acic"] = partial(causal.acic, folder=options.data)
    for name in options.cases:
        with nullcontext() if name in on_all_cores else one_core():
            if name in own:
                heading, table = name, own[name](options.repeats)
            else:
                schedule = timing.schedule_of(options.sweeps or CASES[name].sweeps)
                heading = f"{name}: {schedule.sweeps:,} sweeps, {schedule.draws} kept"
                table = timing.run(CASES[name], schedule, options.peers, options.repeats)
        print(f"\n{heading}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
