"""Which outcomes may be slips: those far beyond the rest, unless their covariates foretell it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.models.pilot import PILOT_ROWS, pilot

NEAR, FAR = 1.25, 25.0
"""In lengths of the bulk: where doubt starts, and where no covariate can excuse an outcome."""
FORETOLD = 0.03
"""An extreme outcome is expected in this share of rows: those predicted to be the most extreme."""
_LEAST_ROWS = 20


def distances(y: NDArray) -> NDArray:
    """How far each outcome is above (+) or below (−) the central 96%, in lengths of that.

    The commonest value counts once, or a mass at zero would leave all else outside.
    """
    values, counts = np.unique(y, return_counts=True)
    counts[counts.argmax()] = 1
    ranked = values.repeat(counts)
    cut = math.ceil(0.02 * len(ranked))
    if len(ranked) < _LEAST_ROWS or (low := ranked[cut]) == (high := ranked[-1 - cut]):
        return np.zeros(len(y))
    return (y - y.clip(low, high)) / (high - low)


def doubtful_outcomes(table: Table, outcome: Outcome) -> NDArray:
    """Each outlying row is predicted by a pilot that has not seen it."""
    distance = distances(outcome.y)
    doubtful = np.abs(distance) > NEAR
    excusable = doubtful & (np.abs(distance) < FAR)
    if not excusable.any():
        return doubtful
    tame = Outcome(replace(outcome, doubtful=doubtful).tamed(outcome.y), NORMAL)
    rng = np.random.default_rng(0)
    others = rng.permutation(np.flatnonzero(~excusable))[: 4 * PILOT_ROWS]
    rows = np.append(rng.permutation(np.flatnonzero(excusable)), others)
    for train, test in ((rows[::2], rows[1::2]), (rows[1::2], rows[::2])):
        predicted = pilot(table, tame, None, train, test)["mean"].mean(axis=0)
        low, high = np.quantile(predicted[~excusable[test]], [FORETOLD, 1 - FORETOLD])
        foretold = np.where(distance[test] > 0, predicted > high, predicted < low)
        doubtful[test] &= ~(foretold & excusable[test])
    return doubtful
