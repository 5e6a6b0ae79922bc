"""Running chains: settings, seeds, threads, progress and interrupts."""

import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

import numpy as np

from pybartcausal import parallel
from pybartcausal.arguments import whole_number
from pybartcausal.engine.jit import on_first_compile
from pybartcausal.files import FilePath
from pybartcausal.sampling.model import Model
from pybartcausal.sampling.run.chain import Chain, Draws, Schedule
from pybartcausal.sampling.run.checkpoints import Place, Snapshot, Snapshots, fingerprint

CHUNK_SECONDS = 0.1
"""How long a chain runs between looks at the stop flag and the progress bar."""
CHECKPOINT_SECONDS = 30.0

Checkpoint = FilePath | Snapshots | None


class SamplerOptions(TypedDict, total=False):
    """The keywords that every sampled estimator takes.

    Attributes:
        chains: The number of chains.
        burn: Sweeps thrown away at the start of each chain.
        draws: Draws kept per chain.
        thin: Sweeps per kept draw.
        seed: A whole number. The draws are the same at any `n_jobs`.
        n_jobs: The cores to use, as in joblib; by default all, or as `joblib.parallel_config` says.
            Chains run at once, and on large data any cores to spare help within the chains.
        progress: Whether to show a bar. By default a terminal or notebook gets one for a fit that
            takes over a second.
    """

    chains: int
    burn: int
    draws: int
    thin: int
    seed: int | None
    n_jobs: int | None
    progress: bool | None


@dataclass(frozen=True)
class Sampler:
    """`SamplerOptions`, checked and completed."""

    chains: int = 4
    burn: int = 1000
    draws: int = 250
    thin: int = 4
    seed: int = 0
    n_jobs: int = field(default_factory=parallel.default_jobs)
    progress: bool | None = None
    stage: tuple[int, ...] = ()
    """Which of a fit's inner models this is, as a path of `SeedSequence.spawn` numbers."""
    snapshots: Snapshots = field(default_factory=Snapshots)
    """Shared with the inner models."""

    @classmethod
    def of(
        cls, options: SamplerOptions, checkpoint: Checkpoint = None, **defaults: int
    ) -> "Sampler":
        for name in options.keys() - SamplerOptions.__annotations__.keys():
            raise TypeError(f"Unexpected keyword {name!r}.")
        given = {name: value for name, value in options.items() if value is not None}
        merged: dict[str, Any] = {**defaults, **given}
        for name, least in (("chains", 1), ("burn", 0), ("draws", 1), ("thin", 1), ("seed", 0)):
            if name in merged:
                merged[name] = whole_number(name, merged[name], least)
        snapshots = Snapshots.of(checkpoint)
        if "seed" not in merged:
            merged["seed"] = snapshots.seed()
        return cls(**merged, snapshots=snapshots)

    @property
    def options(self) -> dict[str, int]:
        """The settings that decide the draws."""
        return {name: getattr(self, name) for name in ("chains", "burn", "draws", "thin", "seed")}

    def inner(self, number: int, **changes: Any) -> "Sampler":
        """The sampler of an inner model, with random streams of its own."""
        return replace(self, stage=(*self.stage, number), **changes)

    def seeds(self, count: int) -> list[np.random.SeedSequence]:
        return np.random.SeedSequence(self.seed, spawn_key=(*self.stage, 2**31)).spawn(count)

    def cores(self) -> int:
        """How many threads of this process may work."""
        return parallel.threads(self.n_jobs)

    def run(self, models: Sequence[Model], label: str) -> list[Draws]:
        """Run `chains` chains of each model, and return each model's pooled draws."""
        schedule, count = Schedule(self.burn, self.draws, self.thin), len(models) * self.chains
        threads = max(self.cores() // count, 1)
        marks = [
            fingerprint(model, self.burn, self.thin, self.seed, self.stage) for model in models
        ]
        names = [f"{marks[job // self.chains]}-{job}" for job in range(count)]
        with _Monitor(count * schedule.sweeps, label, self.progress) as monitor:
            calls = [
                (models[job // self.chains], schedule, seed, threads, place, monitor)
                for job, (seed, place) in enumerate(
                    zip(self.seeds(count), map(self.snapshots.place, names), strict=True)
                )
            ]
            chains, states = zip(*parallel.run(_run_chain, calls, self.n_jobs), strict=True)
        self.snapshots.latest.update(zip(names, states, strict=True))
        return [Draws.pool(chains[at : at + self.chains]) for at in range(0, count, self.chains)]

    def explain_waits(self) -> Any:
        """A context in which compiling is announced, unless progress is off."""
        message = "pybartcausal is compiling its sampler for this machine, once only..."
        return on_first_compile(lambda: self.progress is False or print(message, file=sys.stderr))


class _Monitor:
    """The progress bar and stop flag that chains on threads share. Other processes get neither."""

    def __init__(self, sweeps: int = 0, label: str = "", progress: bool | None = False) -> None:
        self.stopped = False
        self._running = 0
        self._changed = threading.Condition()
        self._bar = None
        if progress or (progress is None and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
            from tqdm import tqdm

            delay = 0 if progress else 1
            self._bar = tqdm(total=sweeps, desc=label, unit=" sweeps", delay=delay, leave=False)

    def __reduce__(self) -> tuple[type, tuple]:
        return _Monitor, ()

    def report(self, sweeps: int = 0, running: int = 0) -> None:
        with self._changed:
            self._running += running
            if self._bar is not None:
                self._bar.update(sweeps)
            self._changed.notify()

    def __enter__(self) -> "_Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        """After an interrupt or a failed chain, see the other chains out."""
        self.stopped = True
        with self._changed:
            self._changed.wait_for(lambda: self._running == 0, timeout=1.0)
            if self._bar is not None:
                self._bar.close()


def _run_chain(
    model: Model,
    schedule: Schedule,
    seed: np.random.SeedSequence,
    threads: int,
    place: Place,
    monitor: _Monitor,
) -> tuple[Draws, Snapshot]:
    monitor.report(running=1)
    try:
        chain, chunk, saved = Chain(model, schedule, seed, threads), 1, time.perf_counter()
        before = place.read()
        if before and before["clock"]["sweep"][0] > schedule.sweeps:
            place = Place(None, None)  # a longer run's snapshot is of no use, and must not be lost
        elif before:
            chain.restore(before)
            monitor.report(chain.sweep)
        while chain.sweep < schedule.sweeps and not monitor.stopped:
            chunk, began = min(chunk, schedule.sweeps - chain.sweep), time.perf_counter()
            chain.advance(chain.sweep + chunk)
            monitor.report(chunk)
            now = time.perf_counter()
            chunk = max(int(chunk * min(CHUNK_SECONDS / (now - began + 1e-9), 50)), 1)
            if place.path and (now > saved + CHECKPOINT_SECONDS or chain.sweep == schedule.sweeps):
                place.write(chain.snapshot())
                saved = time.perf_counter()
        end = chain.snapshot()
        return chain.draws(), end
    finally:
        monitor.report(running=-1)
