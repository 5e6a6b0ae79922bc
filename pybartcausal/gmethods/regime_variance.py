"""The covariance of `ltmle`'s means, and its degrees of freedom.

The plain influence curve understates the error when a few followers carry the weight: targeting
fits their residuals away, the weights need not add up to the sample, and the variance is itself
estimated from those few.
"""

import numpy as np

from pybartcausal.design.units import Units
from pybartcausal.gmethods.groups import Groups, degrees_of_freedom, left_out, totals
from pybartcausal.gmethods.targeting import Targeted


def influence_curve(arms: list[Targeted], groups: Groups) -> tuple[np.ndarray, int]:
    """R's `variance.method="ic"`, with normal intervals from 100 independent units on."""
    influence = np.array([arm.influence for arm in arms])
    sums = (totals(level, influence) / influence.shape[1] for level in groups.divisions)
    covariance = groups.covariance([s * np.sqrt(len(s.T) / (len(s.T) - 1)) for s in sums])
    count = groups.levels[0].count
    return covariance, count - 1 if count < 100 else 0


def corrected(arms: list[Targeted], groups: Groups) -> tuple[np.ndarray, int]:
    """An approximate jackknife, raised where the outcome models expect more noise than it saw.

    The degrees of freedom are Satterthwaite's, from the variance expected of each unit.
    """
    covariance = groups.covariance(
        [np.array([_jackknife(arm, level) for arm in arms]) for level in groups.divisions]
    )
    expected = np.zeros(len(arms[0].spread))
    for at, arm in enumerate(arms):
        expected += arm.spread.var() / len(expected) ** 2
        for update in arm.updates:
            expected += (own := update.weight**2 * update.noise / update.total**2)
            seen = left_out(update.weight * update.residual / update.total, update.share)
            covariance[at, at] += max(own.sum() - seen @ seen, 0.0)
    return covariance, degrees_of_freedom(groups.effective(expected).item())


def _jackknife(arm: Targeted, level: Units) -> np.ndarray:
    units = len(arm.spread)
    change = left_out(level.totals(arm.spread), np.bincount(level.of_row) / units) / units
    for update in arm.updates:
        terms = level.totals(update.weight * update.residual) / update.total
        change += left_out(terms, level.totals(update.share))
    return change
