"""A causal fit's averages, when its rows come in groups or from a survey's design."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.units import Units
from pybartcausal.fits.balance import correction_of
from pybartcausal.fits.effect_rows import EffectRows
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.clustered import ClusteredCorrection, SurveyCorrection
from pybartcausal.posterior.correction import Correction
from pybartcausal.posterior.draws import Posterior

MOST_AVERAGED = 5000
"""With more units, their rows' mean variance stands in: the draws of all would take much memory."""


def clustered_correction(fit: EffectRows) -> Correction:
    """What corrects the fit's averages.

    Groups in which both arms occur are held fixed, if the model has their intercepts. The noise is
    then that of the groups that are treated whole, or else of the rows.
    """
    grouping, design, rows = fit.grouping, fit.survey_design, fit.effect_rows
    if not grouping.levels and design is None:
        return correction_of(fit)
    modelled = fit._modelled_levels
    marginal = fit._without_groups([name for name in modelled if name in grouping.whole])
    changed, intercepts = ("effect", "control") * (marginal is not fit), np.zeros(len(rows))
    if set(modelled) - set(grouping.whole):
        # An intercept is fitted to few outcomes. Weights that balanced it would follow their noise.
        gap = marginal._group_gap(fit._without_groups(modelled), "control")
        intercepts = -np.nan_to_num(gap.mean())
    plain = correction_of(marginal, intercepts)
    units = (grouping.assigned or fit._individuals) if modelled else fit.units
    units, balancer = units.take(rows), plain.balancer
    counted, shared, overfit = balancer.precision > 0, 0.0, plain.overfit
    clustered = bool(units.column) and units.column != fit._individuals.column
    if clustered:
        overfit, shared = _unit_noise(plain, units, counted)
        sizes = units.totals(counted)
        design_effect = 1 + (sizes @ sizes / sizes.sum() - 1) / (
            1 + plain.variance.mean() / max(shared, 1e-300)
        )
        balancer = replace(balancer, precision=balancer.precision / design_effect)
    elif modelled and not overfit.any():  # an intercept stays uncertain, however many the rows
        overfit = _variances(plain.forecasts)
    given: dict[str, Any] = {field.name: getattr(plain, field.name) for field in fields(plain)}
    given |= {
        "units": units,
        "overfit": overfit,
        "balancer": balancer,
        "shared": shared,
        "clustered": clustered,
    }
    pooled = [name for name in modelled if name in grouping.whole or fit._pools_effects]
    given |= {
        "gaps": {of: fit._group_gap(marginal, of) for of in changed},
        "modelled": tuple(grouping.levels[name].take(rows) for name in pooled),
        "sampled": tuple(level.take(rows) for level in grouping.sampled),
    }
    if design is None:
        return ClusteredCorrection(**given)
    return SurveyCorrection(**given, design=design, rows=rows)


def _unit_noise(plain: Correction, units: Units, counted: NDArray) -> tuple[NDArray, float]:
    """For each row, the posterior variance of its unit's mean forecast; and the variance that
    the rows of a unit share, by the method of moments."""
    unit, found = pd.factorize(units.of_row)
    sizes = np.bincount(unit, counted)
    if len(found) > MOST_AVERAGED:
        overfit = np.bincount(unit, counted * _variances(plain.forecasts)) / np.maximum(sizes, 1)
    else:
        means = ratio(*weighted_sums(plain.forecasts, unit, len(found), 1.0 * counted))
        overfit = np.nan_to_num(means.var(axis=0))
    residual, own = (
        np.bincount(unit, values * counted)[sizes > 0] / sizes[sizes > 0]
        for values in (plain.balancer.residuals, plain.variance)
    )
    squares, own = residual**2 + overfit[sizes > 0], own / sizes[sizes > 0]
    shared = np.average(squares - own, weights=(squares.mean() / (own + squares.mean())) ** 2)
    return overfit[unit], max(float(shared), 0.0)


def _variances(posterior: Posterior) -> NDArray:
    out = np.zeros(len(posterior))
    for positions, block in posterior.blocks():
        out[positions] = block.var(axis=0)
    return np.nan_to_num(out)
