"""What the correction of averages balances, and how much each row's residual counts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.fits.effect_rows import EffectRows
from pybartcausal.posterior.averages import moments
from pybartcausal.posterior.balancing import Balancer
from pybartcausal.posterior.correction import Correction
from pybartcausal.predictors.linear import GAPS, LinearColumn, design_matrix, linear_columns

# The prior sd of the model's error along each kind of feature, in sds of the noise: of what the
# arms share, and of what is each arm's own.
COVARIATES = np.array([0.7, 0.1])
"""Of all covariates together. Those that plainly go with outcome or treatment add `TELLING`."""
TELLING = np.array([1.5, 0.1])
WAVES = np.array([1.0, 0.1])
BASELINE = np.array([0.3, 0.05])
LOGIT = np.array([0.12, 0.1])
CURVE = np.array([0.15, 0.15])
"""Of a smooth function of the propensity's logit. It lets the weights approach the inverse
propensities in large samples, and widens the interval where one arm has no rows."""
_BUMPS, _BUMP_WIDTH = np.linspace(-7.5, 7.5, 11), 1.5
MODELLED_ROWS = 20_000
"""With more, the model's variance of each row takes longer than all the rest, and the residuals
themselves tell the noise."""
EVEN_SHARE = 0.5
"""The share of a row's variance that is taken from the mean over rows. A variance that was learnt
from the row's own outcome would otherwise discount the very outcomes that make a mean."""


def correction_of(fit: EffectRows, unbalanced: NDArray | float = 0.0) -> Correction:
    """What corrects the fit's averages. `unbalanced` is a part of the baseline to leave out."""
    rows, (outcome, forecasts) = fit.effect_rows, fit._forecasts()
    forecast, overfit = moments(forecasts)
    propensity = fit.propensity.fillna(0.5).to_numpy()
    means = arm_means(fit, forecast, fit.effects().mean().to_numpy(), propensity)
    seen = fit.used[rows] & fit.estimable & ~np.isnan(fit.z[rows] + outcome - forecast)
    residuals = np.where(seen, outcome - forecast, 0.0)
    squares = np.where(seen, residuals**2 + overfit, np.nan)
    survey, given = seen * fit._survey_weights(rows), fit.column("precision_weights")
    known = np.ones(len(rows)) if given is None else given[rows]
    if len(rows) > MODELLED_ROWS:
        variance = _binned(squares * known, forecast, fit._arms()) / np.where(seen, known, 1.0)
    else:
        variance = fit._noise_variance(squares)
    variance = np.where(seen, variance, variance[seen].mean())
    if np.ptp(survey[seen]) > 0:
        variance *= _weighted_share(survey[seen], squares[seen], variance[seen])
    precision = precisions(survey, fit._arms(), variance, known)
    weigher = balancer(fit, means[0] - unbalanced, propensity, residuals, precision)
    units = fit.units.take(rows)
    return Correction(outcome, forecasts, means, variance, np.nan_to_num(overfit), weigher, units)


def arm_means(fit: EffectRows, forecast: NDArray, effect: NDArray, propensity: NDArray) -> NDArray:
    """Arms × rows: each `forecast` under either treatment, or zero where there is none."""
    z = fit.z[fit.effect_rows]
    dose = np.where(np.isnan(z), propensity, z)
    return np.nan_to_num(forecast + (np.arange(2)[:, None] - dose) * effect)


def balancer(
    fit: EffectRows, baseline: NDArray, propensity: NDArray, residuals: NDArray, precision: NDArray
) -> Balancer:
    """Balance the fit's covariates and waves, the fitted `baseline` and the `propensity`."""
    lines, arm, waves = _lines(fit._effect_covariates()), fit._arms(), fit._waves[fit.effect_rows]
    chance = propensity.clip(1e-3, 1 - 1e-3)
    logit, baseline = np.log(chance / (1 - chance)), _standard(baseline)
    bumps = np.exp(-(((logit - _BUMPS[:, None]) / _BUMP_WIDTH) ** 2))
    shares = _telling_shares(lines, np.array([baseline, _standard(1.0 * (arm == 1))]))
    # Residuals follow the propensity if that knows of a confounder which the model has missed.
    missed = max(np.mean(_standard(logit) * _standard(residuals)) ** 2 - 9 / len(arm), 0)
    blocks = [
        (lines, COVARIATES**2 / max(len(lines), 1) + shares[:, None] * TELLING**2),
        (waves == np.unique(waves)[1:, None], WAVES**2),
        (baseline[None], BASELINE**2),
        (_standard(logit)[None], LOGIT**2 + missed * TELLING**2),
        (bumps / np.sqrt(np.mean(np.sum(bumps**2, axis=0))), CURVE**2),
    ]
    features = np.concatenate([own for own, _ in blocks], dtype=np.float32)
    priors = np.vstack([np.broadcast_to(prior, (len(own), 2)) for own, prior in blocks])
    return Balancer(features, priors, arm, precision, residuals)


def _lines(covariates: Table) -> NDArray:
    """The columns of the linear terms, and an indicator of each covariate's gaps."""
    gaps = (name for name in covariates.names if np.isnan(covariates[name]).any())
    columns = linear_columns(covariates, covariates.names)
    columns += tuple(LinearColumn(name, GAPS, 0.0, 1.0) for name in gaps)
    return design_matrix(columns, covariates, False)[:, : covariates.rows]


def _telling_shares(lines: NDArray, standard: NDArray) -> NDArray:
    """Each line's squared correlations with `standard`, beyond the most that chance would give."""
    count, rows = lines.shape
    spread = np.array([line.std() or 1.0 for line in lines])
    correlations = np.einsum("lr,sr->sl", lines, standard) / rows / spread
    shares = np.maximum(correlations**2 - 2 * np.log(count + 1) / rows, 0).sum(axis=0)
    return shares / max(shares.sum(), 1)


def precisions(
    survey: NDArray, arm: NDArray, variance: NDArray | None = None, known: NDArray | None = None
) -> NDArray:
    """How much each residual counts, where a typical one counts 1.

    `known` are precision weights, which `variance` includes. A row without `survey` weight counts
    for nothing, and the others of an arm for as many as their effective number.
    """
    counted = survey > 0
    out = 1.0 * counted
    if counted.any() and variance is not None and known is not None:
        learnt = variance[counted] * known[counted]
        out[counted] = known[counted] / (EVEN_SHARE * learnt.mean() + (1 - EVEN_SHARE) * learnt)
        out /= out[counted].mean()
    for own in (counted & (arm == z) for z in np.unique(arm[counted])):
        weights = survey[own] / survey[own].max()
        out[own] *= weights * weights.sum() / (weights @ weights)
    return out


def _binned(squares: NDArray, forecast: NDArray, arm: NDArray) -> NDArray:
    """The mean of `squares` among the rows of one arm and one tenth of the forecasts."""
    tenth = pd.Series(forecast).rank(pct=True).mul(10).apply(np.ceil)
    bins, overall = pd.Series(squares).groupby([arm, tenth]), np.nanmean(squares)
    return ((bins.transform("sum") + overall) / (bins.transform("count") + 1)).to_numpy()


def _weighted_share(survey: NDArray, squares: NDArray, variance: NDArray) -> float:
    """How much of the model's variance reaches a weighted sum. It is little where large residuals
    have small weights, as the cases of a case-control study do."""
    return min(float(survey**2 @ squares / (survey**2 @ variance)), 1.0) or 1.0


def _standard(values: NDArray) -> NDArray:
    """With mean 0 and sd 1, or all zero if they differ by rounding alone."""
    centred = values - values.mean()
    spread = centred.std()
    return centred / spread if spread > 1e-6 * np.abs(values).max() else 0 * centred
