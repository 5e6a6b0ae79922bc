"""The groups of jobs, and running one."""

import math
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from validation.everything import interfaces, native, spelled, toolkit
from validation.everything.jobs import Job, Size
from validation.files import seconds

GROUPS: dict[str, Callable[[Size, Path], Iterator[Job]]] = {
    group.__name__: group
    for group in (
        native.shapes,
        native.estimators,
        native.results,
        native.data,
        toolkit.analyses,
        toolkit.refits,
        toolkit.plots,
        spelled.spelled,
        spelled.bridge,
        interfaces.sklearn,
        interfaces.commands,
    )
}


class Timing(NamedTuple):
    job: str
    function: Callable[..., Any]
    seconds: float
    peer: str = ""
    peer_seconds: float = math.nan

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def __str__(self) -> str:
        line = f"{self.job:<52}{self.seconds:9.4f} s"
        beside = (
            f"  {self.peer:<12}{self.peer_seconds:9.4f} s {self.ratio:7.{1 + (self.ratio < 1)}f}×"
        )
        return line + beside * bool(self.peer)


def run(group: str, size: Size, only: str = "", peers: bool = True) -> Iterator[Timing]:
    """Time the group's jobs whose names hold `only`, each beside its fastest peer."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = (job for job in GROUPS[group](size, Path(folder)) if only in job.name)
        timings = (_timing(job, peers) for job in jobs)
        while timing := _silently(partial(next, timings, None)):
            yield timing


def _timing(job: Job, peers: bool) -> Timing:
    ours = Timing(job.name, job.function, seconds(job.run, 1))
    if not (peers and job.peers):
        return ours
    theirs, peer = min((clock(), name) for name, clock in job.peers.items())
    return ours._replace(peer=peer, peer_seconds=theirs)


def _silently(work: Callable[[], Any]) -> Any:
    with (
        warnings.catch_warnings(action="ignore"),
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        return work()
