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
MOST_OFFSET = 20.0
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
    deviation = outcome.tamed(y) - outcome.tamed(y).mean()
    skew = np.mean(deviation**3) / np.mean(deviation**2) ** 1.5
    return bool((y > 0).sum() >= LEAST_POSITIVE and skew > LEAST_SKEW)


def best_family(table: Table, outcome: Outcome, offset: str | None = None) -> Family:
    """The normal family, unless another's held-out log score is higher by a standard error.

    A density cannot be weighed against a chance of exactly zero, so amounts are judged without
    their zeros. The choice has its own random numbers: no seed changes it.
    """
    counted = not COUNT.refusal(outcome) and bool(outcome.tamed(outcome.y).max() < MOST_COUNTED)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(counted | (outcome.y > 0)))[: 2 * PILOT_ROWS]
    rows = rows[np.argsort(outcome.y[rows] > 0, kind="stable")]  # each half gets its share of zeros
    scores = {}
    ties = np.unique(outcome.y[outcome.y > 0], return_counts=True)[1]
    smooth = bool(ties.max() < MOST_TIED * ties.sum())
    for family in (NORMAL, *[COUNT] * counted, *[POSITIVE] * (smooth or not counted)):
        own, halves = replace(outcome, family=family, weights=None), (rows[::2], rows[1::2])
        found = [_log_scores(table, own, offset, *pair) for pair in (halves, halves[::-1])]
        scores[family] = np.concatenate(found).clip(None, 0.0 if counted else np.inf)
    gains = {family: (own - scores[NORMAL]).clip(-5, 5) for family, own in scores.items()}
    return max(gains, key=lambda family: gains[family].mean() - _error(gains[family]))


def _error(values: NDArray) -> float:
    return values.std() / np.sqrt(len(values))


def _log_scores(
    table: Table, outcome: Outcome, offset: str | None, train: NDArray, test: NDArray
) -> NDArray:
    from scipy.special import logsumexp

    densities = outcome.family.log_density(
        outcome.y[test], pilot(table, outcome, offset, train, test)
    )
    return logsumexp(densities, axis=0, b=1 / len(densities))
