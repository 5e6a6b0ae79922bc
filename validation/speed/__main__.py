"""Time whole fitting calls beside peers, on one core: `python -m validation.speed 342 startup`.

Needs R with dbarts (and bcf for its cases), and `pip install ".[benchmarks]"`. In a table, "×" is a
time over ours, "cores" is CPU time over wall time, and RMSE and coverage are against the truth at
5,000 new rows.
"""

import argparse
import os
import sys
import warnings

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def main() -> None:
    os.environ.update(ONE_THREAD)  # read when the libraries load, hence the late imports
    if sys.platform == "linux":  # XLA sizes its own thread pool by the cores it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.filterwarnings("ignore", "bcf: A low")  # its advice on the number of sweeps
    from validation.speed import startup, timing
    from validation.speed.cases import CASES

    peers = sorted({name for case in CASES.values() for name in list(case.contenders)[1:]})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=[*CASES, "startup"])
    parser.add_argument("--peers", nargs="*", choices=peers, help="by default all of a case's")
    parser.add_argument("--sweeps", type=int, help="in place of each case's own number")
    parser.add_argument("--repeats", type=int, default=1, help="data sets per case")
    options = parser.parse_args()
    for name in options.cases:
        if name == "startup":
            heading, table = "startup", startup.run(options.repeats)
        else:
            schedule = timing.schedule_of(options.sweeps or CASES[name].sweeps)
            heading = f"{name}: {schedule.sweeps:,} sweeps, {schedule.draws} kept"
            table = timing.run(CASES[name], schedule, options.peers, options.repeats)
        print(f"\n{heading}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
