"""The arrays that make up one chain, as compiled code sees them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest

FIXED, SHARED, BY_ARM, COVARIANCE = range(4)
"""The kinds of noise."""


def _record(integers: str, floats: str = "") -> np.dtype:
    names = [(name, np.int64) for name in integers.split()]
    return np.dtype([*names, *((name, np.float64) for name in floats.split())], align=True)


# `count`, `total`, `squares` and `zeros` tally the values drawn under the prior in this sweep.
SCALE = _record(
    "learnt spike", "variance shape rate cauchy mean mean_sd inclusion count total squares zeros"
)
KEY = _record("", "base weight count exposure")
POOL = _record("start stop", "a b concentration")
TERM = _record("wave weighted leaf_scale stride first_link first_group delayed")
CELL = _record("wave unit")
MISSING_TREATMENT = _record("wave unit", "odds")
NOISE = _record("kind", "df scale")
CLOCK = _record(
    "sweep kept burn thin warm sparse_from sparse_every reshare augment_every every idle delay"
)


class TermState(NamedTuple):
    info: NDArray  # one of TERM
    forest: Forest
    rows: NDArray
    fit: NDArray  # f at each of the rows
    loading: NDArray  # (2, waves), links included
    design: NDArray  # (coefficients, padded rows)
    groups: NDArray
    directions: NDArray  # (links, 2, waves)
    values: NDArray  # slopes; from `first_link` the links; from `first_group` the intercepts
    priors: NDArray  # the scale of each of `values`
    masses: NDArray  # Σ w · x² of each of `values`
    sums: NDArray
    keys: NDArray  # the key of each of the forest's columns


class Log(NamedTuple):
    """Where a term's kept draws go. The trees are emptied out between chunks."""

    values: NDArray  # (draws, values)
    column: NDArray
    payload: NDArray
    ends: NDArray  # (draws + 1), the position after each draw


class Data(NamedTuple):
    observed: NDArray  # (waves, units), as given
    offset: NDArray  # (waves, units), or empty without an augmentation
    doubtful: NDArray  # (waves, units)
    parameters: NDArray  # the family's own
    outcome: NDArray  # (waves, units): the working response, with draws in its gaps
    residual: NDArray
    given_weights: NDArray
    variance_weights: NDArray  # exp(−h), with a model of the log variance
    weights: NDArray  # (1 or waves, units): the working weights
    roots: NDArray  # (waves, units), or empty: what the outcome and all loadings are multiplied by
    missing_outcomes: NDArray  # of CELL
    treated: NDArray  # (waves, units)
    missing_treatments: NDArray  # of MISSING_TREATMENT: the missing treatments


class NoiseState(NamedTuple):
    info: NDArray  # one of NOISE
    precision: NDArray  # (waves, waves)
    arms: NDArray  # a factor on the precision for each arm
    root: NDArray  # (waves, waves): room for the Wishart draw
    factor: NDArray


class Work(NamedTuple):
    """Space that every term uses in turn."""

    wide: NDArray  # a value per unit
    residual: NDArray  # per row of the term
    before: NDArray
    weights: NDArray
    projection: NDArray  # (arms, waves): from a unit's residuals to the term's
    cross: NDArray  # (arms, waves): Σ w · f · residual
    squares: NDArray  # (arms, waves): Σ w · f²
    change: NDArray  # (arms, waves): in the loading
    untreated: NDArray  # one unit's residuals without a treatment
    rebuilt: NDArray  # the residual, worked out afresh
    contrasts: NDArray  # (missing treatments, waves): what each would add to its unit


class Priors(NamedTuple):
    scales: NDArray  # of SCALE
    keys: NDArray  # of KEY
    pools: NDArray  # of POOL


class Trace(NamedTuple):
    """Kept draws of what belongs to no one term."""

    precision: NDArray  # (draws, waves, waves)
    arms: NDArray  # (draws, 2)
    scales: NDArray  # (draws, scales): variances
    parameters: NDArray  # (draws, the family's parameters)
    treated: NDArray  # how often each missing treatment was drawn as 1


class Predictor(NamedTuple):
    """A sum of terms with all that its sweep needs: that of the mean, or of the log variance."""

    terms: Any  # pairs of a TermState and its Log
    data: Data
    noise: NoiseState
    priors: Priors
    work: Work
    trace: Trace
    clock: NDArray  # one of CLOCK
    steps: NDArray  # the addresses of the steps that write its working response and weights
