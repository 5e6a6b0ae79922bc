"""`family="auto"`: the family whose short pilot fits best predict held-out outcomes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.design.errors import listing, suggestion
from pybartcausal.families import BINARY, COUNT, FAMILIES, NORMAL, POSITIVE, Family
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.models.pilot import PILOT_ROWS, pilot
from pybartcausal.models.reading import Reading
from pybartcausal.models.wild_screening import doubtful_outcomes

LEAST_SKEW = 0.25
LEAST_POSITIVE = 20
"""Outcomes above zero, in all and (a quarter of that) in each arm, that a log link needs."""
MOST_COUNTED = 1000
"""Whole numbers that go higher are taken for amounts."""
MOST_TIED = 0.1
"""Counts of which a larger share have one value above zero are too coarse for a density."""
LEAST_POWER = 0.7
"""The noise sd of a positive outcome must be able to grow as this power of its mean."""
MOST_FLOOR = 0.7
"""If nineteen outcomes in twenty exceed this share of the median, zero is not their origin."""
LEAST_ZEROS, CREDIT_FOR_ZEROS = 0.1, 0.2
"""The share of zeros that calls for a model of them, and what that is worth in log score."""
MOST_OFFSET = 30.0
"""An offset that goes further from zero is not a logarithm."""


def set_family(reading: Reading, name: str, preset: str, noise: NoisePrior) -> None:
    """Give the reading the family of that name, or for `"auto"` the one that suits its outcome.

    Under a `robust` noise prior, also mark the outcomes that may be wild values.
    """
    if name != "auto" and name not in FAMILIES:
        near = suggestion(str(name), FAMILIES)
        raise ValueError(
            f"family must be 'auto' or one of {listing(FAMILIES)}, not {name!r}.{near}"
        )
    table, outcome = reading.pooled_rows()
    reading.family_given, offset = name, reading.name_of("offset")
    if noise.robust and (doubtful := doubtful_outcomes(table, outcome)).any():
        reading.doubtful = np.zeros(len(reading.used), bool)
        reading.doubtful[reading.used] = doubtful
        outcome = replace(outcome, doubtful=doubtful)
    if name != "auto":
        reading.family = FAMILIES[name]
        if cause := reading.family.refusal(outcome):
            column = reading.recipe.outcome.name
            raise DataError(f"Column {column!r} {cause}, which family={name!r} cannot describe.")
        if reading.family.link == "log" and np.abs(outcome.offset).max() > MOST_OFFSET:
            raise DataError(
                f"With family={name!r} the offset is the logarithm of the exposure, and this one "
                f"reaches {np.abs(outcome.offset).max():,.4g}. Take its logarithm."
            )
    elif preset == "paper":
        reading.family = reading.published_family
    elif reading.family is not BINARY and _may_be_multiplicative(reading, table, outcome):
        reading.family = best_family(table, outcome, offset)
    if outcome.weights is not None:
        reading.family.check_weights(outcome.weights, reading.recipe.outcome.name)


def _may_be_multiplicative(reading: Reading, table: Table, outcome: Outcome) -> bool:
    """Precision weights, and a list of the only moderators, both speak of an additive model."""
    recipe, y = reading.recipe, outcome.y
    if recipe.moderators != recipe.confounders or np.abs(outcome.offset).max() > MOST_OFFSET:
        return False
    if (outcome.weights is not None and (outcome.weights != 1).any()) or POSITIVE.refusal(outcome):
        return False
    if recipe.treatment is not None:
        arms = table[recipe.treatment.name][y > 0]
        if min((arms == 0).sum(), (arms == 1).sum()) < LEAST_POSITIVE // 4:
            return False
    if np.quantile(y, 0.05) > MOST_FLOOR * np.median(y):
        return False
    tame = outcome.tamed(y)
    deviation = tame - tame.mean()
    skewed = np.mean(deviation**3) / np.mean(deviation**2) ** 1.5 > LEAST_SKEW
    return bool((y > 0).sum() >= LEAST_POSITIVE and (skewed or _has_zeros_and_amounts(outcome)))


def _has_zeros_and_amounts(outcome: Outcome) -> bool:
    return bool(np.mean(outcome.y == 0) >= LEAST_ZEROS) and not _is_counted(outcome)


def _is_counted(outcome: Outcome) -> bool:
    return not COUNT.refusal(outcome) and bool(outcome.tamed(outcome.y).max() < MOST_COUNTED)


def best_family(table: Table, outcome: Outcome, offset: str | None = None) -> Family:
    """The normal family, unless another's held-out log score is higher by a standard error.

    A density cannot be weighed against a chance of exactly zero, so amounts are judged without
    their zeros, and the positive family gets credit for having a model of those.
    """
    counted, zeros = _is_counted(outcome), _has_zeros_and_amounts(outcome)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(counted | (outcome.y > 0)))
    rows = rows[: 2 * PILOT_ROWS]
    rows = rows[np.argsort(outcome.y[rows] > 0, kind="stable")]  # each half gets its share of zeros

    def held_out(family: Family) -> tuple[NDArray, NDArray]:
        """Each row's log score and predicted mean."""
        own, found = replace(outcome, family=family, weights=None), np.empty((2, len(rows)))
        for half in (0, 1):
            test = rows[half::2]
            parameters = pilot(table, own, offset, rows[1 - half :: 2], test)
            densities = family.log_density(outcome.y[test], parameters)
            found[0, half::2] = np.logaddexp.reduce(densities) - np.log(len(densities))
            found[1, half::2] = parameters["mean"].mean(axis=0)
        return found[0].clip(None, 0.0 if counted else np.inf), found[1]

    (normal, means), ties = held_out(NORMAL), np.unique_counts(outcome.y[outcome.y > 0]).counts
    candidates: list[Family] = [COUNT] * counted
    coarse = counted and ties.max() > MOST_TIED * ties.sum()
    if zeros or (not coarse and _noise_may_be_proportional(outcome.tamed(outcome.y)[rows], means)):
        candidates.append(POSITIVE)
    gains: dict[Family, float] = {NORMAL: 0.0}
    for family in candidates:
        gain = (held_out(family)[0] - normal).clip(-5, 5)
        gains[family] = gain.mean() - gain.std() / np.sqrt(len(gain)) + zeros * CREDIT_FOR_ZEROS
    return max(gains, key=gains.__getitem__)


def _noise_may_be_proportional(y: NDArray, means: NDArray) -> bool:
    """Park's test. Skewed noise alone would raise a log model's score, though its link is wrong.

    An outcome that stays far from zero gets less of the benefit of the doubt.
    """
    x = np.log(means.clip(np.quantile(y[y > 0], 0.05)))
    x, sizes = x - x.mean(), np.log(np.abs(y - means) + 1e-3 * y.std())
    if not x.any():
        return True
    doubt = 2 * sizes.std() / np.sqrt(x @ x) * min(y.std() / y.mean(), 1.0)
    return bool(x @ sizes / (x @ x) + doubt > LEAST_POWER)
