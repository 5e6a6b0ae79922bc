"""Where each fit's chains ended. That lasts as long as the fit, and is no part of its copies."""

from typing import TypeVar
from weakref import WeakKeyDictionary

from pybartcausal.results.fit import Fit
from pybartcausal.sampling.chains import Sampler
from pybartcausal.sampling.snapshots import Snapshot

F = TypeVar("F", bound=Fit)

ENDS: WeakKeyDictionary[Fit, dict[str, Snapshot]] = WeakKeyDictionary()


def remember(fit: F, sampler: Sampler) -> F:
    ENDS[fit] = sampler.snapshots.ends
    return fit
