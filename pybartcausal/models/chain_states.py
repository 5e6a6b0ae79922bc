"""Where each fit's chains ended. That lasts as long as the fit, and is no part of its copies."""

from typing import TypeVar
from weakref import WeakKeyDictionary

from pybartcausal.fits.base import Fit
from pybartcausal.sampling.run.checkpoints import Snapshot
from pybartcausal.sampling.run.sampler import Sampler

F = TypeVar("F", bound=Fit)

LAST_STATES: WeakKeyDictionary[Fit, dict[str, Snapshot]] = WeakKeyDictionary()


def remember(fit: F, sampler: Sampler) -> F:
    LAST_STATES[fit] = sampler.snapshots.latest
    return fit
