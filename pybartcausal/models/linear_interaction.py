"""The linear baseline: a regression with every treatment-by-covariate interaction."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.design.errors import listing
from pybartcausal.families.base import Outcome
from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.learners import refuse_moderators
from pybartcausal.models.priors import BartPrior, check_preset
from pybartcausal.models.propensity import DEFAULT_PROPENSITY, ensure_propensity
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.predictors.linear import (
    LinearColumn,
    LinearPart,
    design_matrix,
    regression_columns,
)
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions


def linear_interaction(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    control: Any = None,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    propensity_prior: BartPrior | None = None,
    preset: str = "default",
    **options: Unpack[SamplerOptions],
) -> CausalFit:
    """Least squares in each arm, which is `y ~ x * z` with a noise variance per arm.

    The draws are independent, from the posterior under a flat prior, and their mean is the least
    squares fit. A two-valued outcome gets a linear probability model, and a covariate with gaps an
    indicator of them. What one arm cannot tell, such as the part of a level that it lacks, it takes
    from the other, and the summary says so. The propensity serves only the overlap check and the
    doubly robust estimate, and `propensity_prior` is the prior of the probit BART that estimates
    it. `preset`, `burn` and `thin` have no effect. Other arguments are as for `bcf`.
    """
    sampler = Sampler.of(options)
    check_preset(preset)
    weights = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    reading = CrossSectionReading(
        formula, data, z, True, control=control, propensity=propensity, **weights
    )
    refuse_moderators(reading, "linear_interaction")
    columns = regression_columns(reading.rows()[0], reading.recipe.confounders)
    slopes, unknown, scalars = [], [], {}
    for arm, (name, seed) in enumerate(zip(("control", "treated"), sampler.seeds(2), strict=True)):
        table, outcome = reading.rows(reading.arm(arm))
        if table.rows < len(columns) + 4:
            raise DataError(
                f"The {name} arm of {reading.treatment.name!r} has {table.rows:,} rows, too few "
                f"for {len(columns) + 1:,} coefficients. Use fewer covariates, or bcf."
            )
        rng, draws = np.random.default_rng(seed), sampler.chains * sampler.draws
        own, scalars[f"sigma ({name})"], lacking = _posterior(columns, table, outcome, draws, rng)
        slopes.append(own)
        unknown.append(lacking)
    means = [
        Surface.of([LinearPart(columns, True, _borrowing(own, other, lacking))])
        for own, other, lacking in zip(slopes, slopes[::-1], unknown, strict=True)
    ]
    ensure_propensity(reading, sampler, propensity_prior or DEFAULT_PROPENSITY)
    defaults = {"propensity_prior": DEFAULT_PROPENSITY}
    fields = reading.fields(
        "linear_interaction", sampler, defaults, propensity_prior=propensity_prior
    )
    del fields["call"].options["burn"], fields["call"].options["thin"]
    fit = CausalFit(
        title="Linear model with interactions",
        surfaces=reading.treatment.quantities(means[0], means[1]),
        scalars=scalars,
        forests={},
        notes=_borrowing_notes(columns, unknown),
        **fields,
    )
    fit.warn_of_poor_overlap()
    return fit


def _posterior(
    columns: tuple[LinearColumn, ...],
    table: Table,
    outcome: Outcome,
    draws: int,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray, NDArray]:
    """Draws of the coefficients and of σ, and the directions that the data leave open."""
    root = 1.0 if outcome.weights is None else np.sqrt(outcome.weights)
    design = design_matrix(columns, table, True)[:, : table.rows].astype(np.float64) * root
    centre = outcome.y.mean()
    y = (outcome.y - centre) * root
    sizes, directions = np.linalg.eigh(design @ design.T)
    kept = sizes > 1e-10 * sizes[-1]
    half = directions[:, kept] / np.sqrt(sizes[kept])
    slopes = half @ (half.T @ (design @ y))
    squares = np.sum((y - slopes @ design) ** 2)
    sigma = np.sqrt(squares / rng.chisquare(table.rows - kept.sum(), draws))
    errors = sigma[:, None] * rng.standard_normal((draws, kept.sum())) @ half.T
    slopes[0] += centre
    return slopes + errors - errors.mean(axis=0), sigma, directions[:, ~kept]


def _borrowing(own: NDArray, other: NDArray, unknown: NDArray) -> NDArray:
    """Move an arm's coefficients, in directions that it leaves open, nearest the other's slopes.

    Left at zero, they would pass the other arm's slope off as an effect of treatment.
    """
    return own + (other - own)[:, 1:] @ (unknown @ np.linalg.pinv(unknown[1:])).T


def _borrowing_notes(columns: tuple[LinearColumn, ...], unknown: list[NDArray]) -> tuple[str, ...]:
    control, treated = (np.sum(directions[1:] ** 2, axis=1) for directions in unknown)
    lacking = np.flatnonzero(np.abs(control - treated) > 1e-6)
    names = dict.fromkeys(columns[at].input for at in lacking)
    note = (
        f"Only one arm can tell all the coefficients of {listing(names)}. The other arm shares "
        "them, so the effect is assumed not to vary there."
    )
    return (note,) if names else ()
