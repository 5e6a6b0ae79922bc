"""The linear baseline: a regression with every treatment-by-covariate interaction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.design.errors import listing
from pybartcausal.families.base import Outcome
from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.group_terms import Level
from pybartcausal.models.learners import refuse_moderators
from pybartcausal.models.linear_groups import (
    clustered_errors,
    linear_surface,
    unit_influence,
    with_shares,
)
from pybartcausal.models.priors import BartPrior, check_preset
from pybartcausal.models.propensity import DEFAULT_PROPENSITY, ensure_propensity
from pybartcausal.models.reading import CrossSectionReading, chains_for
from pybartcausal.predictors.linear import (
    LinearColumn,
    design_matrix,
    regression_columns,
)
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
    group: Any = None,
    plausible_values: Sequence[str] | None = None,
    replicate_weights: Sequence[str] | str | None = None,
    replicate_scale: float | None = None,
    strata: Any = None,
    psu: Any = None,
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
    it. `preset`, `burn` and `thin` have no effect. With `group`, the arms are compared within any
    groups that have both, and the errors are cluster-robust. Other arguments are as for `bcf`.
    """
    sampler = Sampler.of(options, None, **chains_for(plausible_values))
    check_preset(preset)
    reading = CrossSectionReading(
        formula,
        data,
        z,
        True,
        control=control,
        propensity=propensity,
        survey_weights=survey_weights,
        precision_weights=precision_weights,
        group=group,
        plausible_values=plausible_values,
        replicate_weights=replicate_weights,
        replicate_scale=replicate_scale,
        strata=strata,
        psu=psu,
    )
    refuse_moderators(reading, "linear_interaction")
    levels = [level for level in reading.levels() if level.shares is not None]
    names = [*reading.recipe.confounders, *(level.input for level in levels)]
    columns = regression_columns(with_shares(reading.rows()[0], levels), names)
    rngs, draws = [*map(np.random.default_rng, sampler.seeds(3))], sampler.chains * sampler.draws
    sets = [
        _both_arms(reading, columns, levels, version, draws, rngs)
        for version in reading.versions or [""]
    ]
    slopes, sigmas = (np.concatenate([own[part] for own in sets], axis=1) for part in (0, 1))
    unknown = sets[0][2]
    scalars = {
        f"sigma ({arm})": own for arm, own in zip(reading.treatment.arms, sigmas, strict=True)
    }
    means = [
        linear_surface(columns, _borrowing(own, other, lacking), levels)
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


def _both_arms(
    reading: CrossSectionReading,
    columns: tuple[LinearColumn, ...],
    levels: Sequence[Level],
    version: str,
    draws: int,
    rngs: list[np.random.Generator],
) -> tuple[NDArray, NDArray, list[NDArray]]:
    """Each arm's part of `_posterior`, for the outcome or for one of its plausible values."""
    arms, units = [], next(iter(reading.grouping.sampled), None)
    for arm, name in enumerate(reading.treatment.arms):
        table, outcome = reading.rows(rows := reading.arm(arm))
        if table.rows < len(columns) + 4:
            raise DataError(
                f"The {name} arm of {reading.treatment.name!r} has {table.rows:,} rows, too few "
                f"for {len(columns) + 1:,} coefficients. Use fewer covariates, or bcf."
            )
        outcome = replace(outcome, y=table[version]) if version else outcome
        groups = (units.of_row[rows & reading.used], units.count) if units else None
        table = with_shares(table, levels)
        arms.append(_posterior(columns, table, outcome, draws, rngs[arm], groups))
    slopes, sigmas, unknown, influence = zip(*arms, strict=True)
    drawn = np.array(slopes)
    if units:  # a group's rows may be in both arms, so their errors are drawn together
        errors = np.hsplit(clustered_errors(np.vstack(influence), draws, rngs[2]), 2)
        drawn = drawn.mean(axis=1, keepdims=True) + errors
    return drawn, np.array(sigmas), list(unknown)


def _posterior(
    columns: tuple[LinearColumn, ...],
    table: Table,
    outcome: Outcome,
    draws: int,
    rng: np.random.Generator,
    groups: tuple[NDArray, int] | None,
) -> tuple[NDArray, NDArray, NDArray, NDArray | None]:
    """Draws of the coefficients and of σ, the directions that the data leave open, and the
    influence of any `groups`: each row's, and their number."""
    root = 1.0 if outcome.weights is None else np.sqrt(outcome.weights)
    design = design_matrix(columns, table, True)[:, : table.rows].astype(np.float64) * root
    centre = outcome.y.mean()
    y = (outcome.y - centre) * root
    sizes, directions = np.linalg.eigh(design @ design.T)
    kept = sizes > 1e-10 * sizes[-1]
    half = directions[:, kept] / np.sqrt(sizes[kept])
    slopes = half @ (half.T @ (design @ y))
    residuals = y - slopes @ design
    squares, influence = (
        np.sum(residuals**2),
        groups and unit_influence(design, half, residuals, *groups),
    )
    sigma = np.sqrt(squares / rng.chisquare(table.rows - kept.sum(), draws))
    errors = sigma[:, None] * rng.standard_normal((draws, kept.sum())) @ half.T
    slopes[0] += centre
    return slopes + errors - errors.mean(axis=0), sigma, directions[:, ~kept], influence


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
