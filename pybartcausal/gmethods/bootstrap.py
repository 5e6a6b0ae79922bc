"""Resampling of units or groups, in parallel, with the same result on any number of workers."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from pybartcausal import parallel
from pybartcausal.gmethods.groups import Groups

# Takes how often each unit was drawn. Gives the estimates, NaN where they failed, and the reason.
Statistic = Callable[[np.ndarray], tuple[np.ndarray, str]]
# The estimates, one row per replicate (None without any), and the failed replicates by reason.
Resampled = tuple[np.ndarray | None, dict[str, int]]

_DRAWS_PER_TASK = 50_000  # units resampled in one task: enough work to outweigh sending it


def resample(
    statistic: Statistic,
    groups: Groups,
    replicates: int,
    seed: int | None,
    n_jobs: int | None,
    progress: bool | None,
) -> Resampled:
    """Compute `statistic` on each resample."""
    if replicates == 0:
        return None, {}
    from tqdm import tqdm

    streams = np.random.SeedSequence(seed).spawn(replicates)
    size = max(1, _DRAWS_PER_TASK // len(groups.levels[0].of_row))
    jobs = [(statistic, groups, streams[i : i + size]) for i in range(0, replicates, size)]
    done: list[tuple[np.ndarray, str]] = []
    bar = tqdm(
        total=replicates,
        disable=None if progress is None else not progress,
        desc="Bootstrap",
        delay=1.0,
    )
    with bar:
        for batch in parallel.run(_run, jobs, n_jobs, prefer=None):
            done += batch
            bar.update(len(batch))
    failures = dict(Counter(reason for _, reason in done if reason))
    return np.array([values for values, _ in done]), failures


def describe(resampled: Resampled) -> list[Warning]:
    """A warning for each reason why replicates failed."""
    replicates, failures = resampled
    total = 0 if replicates is None else len(replicates)
    return [
        UserWarning(
            f"{count} of {total} bootstrap replicates failed because {reason}. "
            "Intervals rest on the others, and may be too narrow."
        )
        for reason, count in failures.items()
    ]


def _run(
    statistic: Statistic, groups: Groups, streams: list[np.random.SeedSequence]
) -> list[tuple[np.ndarray, str]]:
    return [statistic(groups.resample(np.random.default_rng(stream))) for stream in streams]
