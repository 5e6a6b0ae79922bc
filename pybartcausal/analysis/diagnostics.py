"""Whether to trust a fit: its chains, overlap, balance, and unmeasured confounding."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal import plots
from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import waves_of, weights_of
from pybartcausal.analysis.scores import scored
from pybartcausal.analysis.strengths import covariate_strengths
from pybartcausal.design import Table
from pybartcausal.design.columns.table import indicator_names, indicators
from pybartcausal.fits.base import Fit
from pybartcausal.plots import assessment, charts
from pybartcausal.plots.checks import monitored
from pybartcausal.plots.labels import causal, quantity
from pybartcausal.posterior.convergence import warn_if_poor

BALANCED = 0.1
"""The customary limit of a standardised difference."""


def convergence(fit: Fit, level: float = 0.95) -> Result:
    """R-hat and effective size of the ATE (for `bart`, the mean prediction) and the parameters.

    The result has `quantities` and their `posterior`; `plot(name)` draws that one's trace.
    """
    posterior = monitored(fit)
    table = posterior.table(level)
    return Result(
        title=f"Convergence of {fit.heading}",
        lines=(fit._sampling_line(),),
        tables={"quantities": table},
        notes=tuple(warn_if_poor(table["r_hat"].iloc[:1], fit._mixing_cause)),
        details={"posterior": posterior},
        drawings={name: partial(plots.trace, fit, name) for name in table.index},
    )


def _inverse_weights(fit: Any) -> tuple[NDArray, NDArray]:
    """Each row's weight in each arm (2 × rows), as sampled and over its chance of that arm."""
    z, chance = fit.z[fit.effect_rows], fit.propensity.fillna(0.5).to_numpy()
    inverse = fit.treatment.inverse_weights(z, chance)
    return weights_of(fit) * (inverse > 0), weights_of(fit) * inverse


def overlap(fit: Fit) -> Result:
    """The propensity in each arm, and the effective number of rows after inverse weighting.

    The result has `arms`, and `rows`, which is `fit.overlap()`.
    """
    fit = causal(fit)
    rows, weights = fit.overlap(), _inverse_weights(fit)[1]
    arms = rows[fit.estimable].groupby("treatment")
    table = arms["propensity"].agg(rows="size", lowest="min", median="median", highest="max")
    table["poor"] = arms["poor"].sum()
    table["effective"] = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    return Result(
        title=f"Overlap in {fit.heading}",
        tables={"arms": table.set_axis(causal(fit).treatment.labels)},
        captions={"arms": "Propensity by arm"},
        notes=tuple(fit._overlap_notes()),
        details={"rows": rows},
        drawings={"propensity": partial(plots.overlap, fit)},
    )


def balance(fit: Fit) -> Result:
    """Standardised differences between the arms, raw and after inverse-propensity weighting.

    Both are over the unweighted pooled sd. Each level of a factor, and a covariate's being missing,
    has a row of `differences`; in a panel, so has each wave.
    """
    fit = causal(fit)
    table, weights, wave = fit._effect_covariates(), np.array(_inverse_weights(fit)), waves_of(fit)
    parts = []
    for number in np.unique(wave[fit.estimable]):
        part = _differences(table.take(wave == number), weights[..., wave == number])
        parts.append(part.rename(partial(fit._at_wave, wave=number)))
    result = pd.concat(parts).sort_values("raw", key=abs, ascending=False, kind="stable")
    over = (result.abs() > BALANCED).sum()
    shown = result.set_axis(["Raw", "Weighted by the inverse propensity"], axis=1)
    words = (
        "Standardised difference: {1} less {0}".format(*causal(fit).treatment.labels),
        "Covariate",
    )
    return Result(
        title=f"Balance in {fit.heading}",
        lines=(
            f"Beyond ±{BALANCED}: {over['raw']} raw, {over['weighted']} weighted, of {len(result)}",
        ),
        tables={"differences": result},
        captions={"differences": "Standardised differences, treated less control"},
        drawings={
            "differences": partial(charts.dots, shown, *words, (-BALANCED, BALANCED), top=30)
        },
    )


def _differences(table: Table, weights: NDArray) -> pd.DataFrame:
    """`weights` is (raw, weighted) × arms × rows. What does not vary is left out."""
    rows = {}
    for column, own in zip(table.columns, table.values, strict=True):
        first, known = int(len(column.levels or ()) == 2), ~np.isnan(own)
        named = zip(indicator_names(column, first), indicators(column, own, first), strict=True)
        for name, values in [*named, (f"{column.name} is missing", 1.0 * ~known)]:
            seen = ~np.isnan(values)
            if seen.any() and np.ptp(values[seen]) > 0:
                mass, values = weights[..., seen], values[seen]
                with np.errstate(invalid="ignore", divide="ignore"):
                    mass = mass / mass.sum(axis=2, keepdims=True)
                    means = mass @ values
                    spread = np.sqrt(np.sum(mass[0] * (values - means[0, :, None]) ** 2) / 2)
                    rows[name] = (means[:, 1] - means[:, 0]) / spread
    frame = pd.DataFrame.from_dict(rows, "index", columns=["raw", "weighted"], dtype=float)
    return frame.rename_axis("covariate")


def _worst_bias(scale: float, treatment: Any, outcome: Any) -> Any:
    return scale * np.sqrt(outcome * treatment / (1 - treatment))


def _towards_zero(estimate: float, scale: float, treatment: NDArray, outcome: NDArray) -> NDArray:
    return estimate - np.copysign(_worst_bias(scale, treatment, outcome), estimate)


def sensitivity(
    source: Fit | Result,
    strengths: Sequence[float] = (0.01, 0.02, 0.05, 0.1, 0.2),
    *,
    level: float = 0.95,
    **options: Any,
) -> Result:
    """The most that an unmeasured confounder could bias the ATE (Chernozhukov et al.'s bound).

    Its strength with the outcome is the share of residual variance that it would explain. Its
    strength with the treatment is the share of the mean of 1 / (e(1 − e)) that it would account
    for, e being the propensity. `source` is as for `heterogeneity_test`.

    The result has `bounds` at equal `strengths`, and `robustness`: the equal strength that could
    bring the estimate, or its interval, to zero. `covariates` has, for comparison, about the
    strength that each observed covariate would have had it been left out.
    """
    strength = np.atleast_1d(np.asarray(strengths, float))
    if not ((strength >= 0) & (strength < 1)).all():
        raise ValueError(f"strengths must be shares from 0 to under 1, not {strengths!r}")
    held = scored(source, options)
    scores, ate = held.scores, held.fit.ate().to_frame(level).iloc[0]
    moments = scores["residual"] ** 2, 1 / (scores["propensity"] * (1 - scores["propensity"]))
    scale = float(np.sqrt(np.average(moments, 1, scores["weight"]).prod()))
    bias = _worst_bias(scale, strength, strength)
    columns = {"bias": bias, "least": ate["estimate"] - bias, "most": ate["estimate"] + bias}
    columns |= {"lower": ate["lower"] - bias, "upper": ate["upper"] + bias}
    gaps = np.array([abs(ate["estimate"]), max(ate["lower"], -ate["upper"], 0)]) / scale
    robustness = pd.Series((np.hypot(gaps**2, 2 * gaps) - gaps**2) / 2, ["estimate", "interval"])
    bound = partial(_towards_zero, ate["estimate"], scale)
    covariates = covariate_strengths(held)
    return Result(
        title=f"Sensitivity of {held.fit.heading} to an unmeasured confounder",
        lines=(
            "A confounder of strength {:.3f} with both treatment and outcome could explain the "
            "estimate away; one of {:.3f} could make the interval hold zero.".format(*robustness),
        ),
        tables={
            "bounds": pd.DataFrame(columns, pd.Index(strength, name="strength")),
            "covariates": covariates,
        },
        captions={
            "bounds": f"{quantity(held.fit)}: range of the ATE and its {100 * level:g}% interval",
            "covariates": "Strength of observed covariates, had each been left out",
        },
        details={"robustness": robustness, "scale": scale, "held_out": held},
        drawings={
            "contours": partial(
                assessment.contours, bound, robustness.iloc[0], covariates, held.fit
            )
        },
    )
