"""Time every public function on one core, beside its fastest peer where it has one.

    python -m validation.everything [group ...] [--sizes small large] [--only TEXT] [--no-peers]

Small is 500 rows and 1,000 sweeps, large 50,000 rows and 100 sweeps, on one chain. Methods and
analyses work on 250 kept draws, a quarter of the default. "×" is the peer's time over ours; chains
this short understate it for fits, for which see `validation.speed`. Each call is timed once, after
a tiny run has compiled it. Peers, and the group `bridge`, need R with its packages and
`pip install ".[benchmarks]"`.
"""

import argparse
import os

from validation.speed.__main__ import ONE_THREAD, one_core


@one_core()
def main() -> None:
    os.environ.update(ONE_THREAD, MPLBACKEND="Agg")  # read on loading, hence the late imports
    from validation.everything.groups import GROUPS, run
    from validation.everything.jobs import SIZES, WARM_UP

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--only", default="", help="just the calls with this in their names")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    given = parser.parse_args()
    for unknown in set(given.groups) - GROUPS.keys():
        parser.error(f"There is no group {unknown!r}, only {', '.join(GROUPS)}.")

    timings = []
    for group in given.groups or GROUPS:
        list(run(group, WARM_UP, given.only, given.peers))
        for size in given.sizes:
            print(f"\n{group}, {size}")
            for timing in run(group, SIZES[size], given.only, given.peers):
                print(timing, flush=True)
                timings.append(timing._replace(job=f"{timing.job} ({size})"))
    slowest = sorted(timings, key=lambda timing: -timing.seconds)
    raced = sorted((timing for timing in timings if timing.peer), key=lambda timing: timing.ratio)
    print("\nThe slowest", *slowest[:5], sep="\n")
    if raced:
        print("\nThe lowest ratios", *raced[:5], sep="\n")


if __name__ == "__main__":
    main()
