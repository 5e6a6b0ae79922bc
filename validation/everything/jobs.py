"""One timed call, and the sizes at which calls are made."""

import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from matplotlib import pyplot
from matplotlib.axes import Axes

from pybartcausal.explain.shapley import Shap
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.sampling.run.chain import Schedule
from validation.speed.timing import schedule_of

Peer = Callable[[], float]
"""Does the same work in another package, and returns its seconds."""


@dataclass(frozen=True)
class Size:
    rows: int
    sweeps: int
    """Of a fit that is timed, on one chain."""
    draws: int
    """Kept by a fit whose methods are timed."""

    @property
    def schedule(self) -> Schedule:
        return schedule_of(self.sweeps)

    @property
    def short(self) -> dict[str, Any]:
        """The sampler's keywords for a fit that is timed."""
        own = self.schedule
        lengths = {"burn": own.burn, "draws": own.draws, "thin": own.thin}
        return {"chains": 1, "n_jobs": 1, "seed": 0, **lengths}

    @property
    def kept(self) -> dict[str, Any]:
        """Those for a fit whose methods are timed."""
        return self.short | {"draws": self.draws}

    @property
    def large(self) -> bool:
        """Whether R's bcf, bartMachine, gesttools and ltmle would take minutes."""
        return self.rows > 5000


WARM_UP = Size(240, 20, 10)
SIZES = {"small": Size(500, 1000, 250), "large": Size(50_000, 100, 250)}


class Job:
    """A call of `function`, with whatever lazy result it gives worked out in full."""

    def __init__(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        self.function, self._work = function, partial(function, *arguments, **keywords)
        self.name: str = getattr(function, "__name__", "")
        self.peers: dict[str, Peer] = {}
        self._finish: Callable[[Any], object] = finish

    def named(self, pattern: str) -> Self:
        """In `pattern`, `{}` is the name so far."""
        self.name = pattern.format(self.name)
        return self

    def beside(self, peer: str, seconds: Peer, *, unless: bool = False) -> Self:
        self.peers |= {} if unless else {peer: seconds}
        return self

    def then(self, use: Callable[[Any], object]) -> Self:
        """Time this use of the result, in place of `finish`."""
        self._finish = use
        return self

    @cached_property
    def value(self) -> Any:
        """The result, for later jobs to use whether or not this one was timed."""
        return self._work()

    def run(self) -> None:
        self._finish(self.value)


def finish(value: Any) -> None:
    if isinstance(value, Posterior | Shap):
        value.to_frame()
    elif isinstance(value, Summary):
        str(value)
    elif isinstance(value, Axes):
        value.figure.canvas.draw()
    pyplot.close("all")


def methods(
    owner: Any, label: str, without: Collection[str] = (), **arguments: tuple
) -> Iterator[Job]:
    """A job for each public method of `owner`; `arguments` are for those that need some."""
    for name, _ in inspect.getmembers(type(owner), inspect.isfunction):
        if not name.startswith("_") and name not in without:
            yield Job(getattr(owner, name), *arguments.get(name, ())).named(f"{label}.{{}}")
