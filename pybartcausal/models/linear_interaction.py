"""The linear baseline: a regression with every treatment-by-covariate interaction."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.models.learners import refuse_moderators
from pybartcausal.models.outcome import Outcome
from pybartcausal.models.priors import check_preset
from pybartcausal.models.propensity import ensure_propensity
from pybartcausal.models.reading import Reading
from pybartcausal.results.causal import CausalFit, causal_surfaces
from pybartcausal.results.linear import LinearColumn, design_matrix, regression_columns
from pybartcausal.results.parts import LinearPart
from pybartcausal.results.surface import Surface
from pybartcausal.sampling.chains import Sampler, SamplerOptions


def linear_interaction(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    preset: str = "default",
    **options: Unpack[SamplerOptions],
) -> CausalFit:
    """Least squares in each arm, which is `y ~ x * z` with a noise variance per arm.

    The draws are independent, from the posterior under a flat prior, and their mean is the least
    squares fit. A two-valued outcome gets a linear probability model, and a covariate with gaps an
    indicator of them. The propensity serves only the overlap check and the doubly robust estimate;
    `preset`, `burn` and `thin` have no effect. Other arguments are as for `bcf`.
    """
    sampler = Sampler.of(options)
    check_preset(preset)
    weights = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    reading = Reading(formula, data, z, True, propensity=propensity, **weights)
    refuse_moderators(reading, "linear_interaction")
    columns = regression_columns(reading.rows()[0], reading.recipe.confounders)
    means, scalars = [], {}
    for arm, (name, seed) in enumerate(zip(("control", "treated"), sampler.seeds(2), strict=True)):
        table, outcome = reading.rows(reading.arm(arm))
        if table.rows < len(columns) + 4:
            raise DataError(
                f"The {name} arm of {reading.treatment!r} has {table.rows:,} rows, too few for "
                f"{len(columns) + 1:,} coefficients. Use fewer covariates, or bcf."
            )
        rng, draws = np.random.default_rng(seed), sampler.chains * sampler.draws
        slopes, scalars[f"sigma ({name})"] = _posterior(columns, table, outcome, draws, rng)
        means.append(Surface.of([LinearPart(columns, True, slopes)]))
    ensure_propensity(reading, sampler)
    fields = reading.fields("linear_interaction", sampler)
    del fields["call"].options["burn"], fields["call"].options["thin"]
    fit = CausalFit(
        title="Linear model with interactions",
        surfaces=causal_surfaces(means[0], means[1], reading.treatment),
        scalars=scalars,
        forests={},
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
) -> tuple[NDArray, NDArray]:
    """Draws of the coefficients and of σ. Directions that the data leave open stay at zero."""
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
    return slopes + errors - errors.mean(axis=0), sigma
