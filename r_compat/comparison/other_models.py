"""Models that R lacks, beside what an R user would fit in their place. They get no verdict."""

from typing import Any

import numpy as np

from pybartcausal.design import Column, Table
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.panel import LongitudinalFit
from r_compat import adapters
from r_compat.adapters.inputs import aliased
from r_compat.comparison.monte_carlo import Moments
from r_compat.comparison.shared_data import SharedData
from r_compat.comparison.sides import Side, average_moments

Beside = tuple[dict[str, Moments], Side, tuple[str, ...]]
"""The fit's quantities, R's, and notes."""


def binary_bcf(fit: CausalFit, **sampling: Any) -> Beside:
    """A probit `bcf` beside bartCause."""
    covariates = fit.training_inputs.select(column.name for column in fit.recipe.columns)
    data = SharedData.of(covariates, y=fit.y, z=fit.z, p=fit.propensity.to_numpy())
    theirs = adapters.bartCause(f"y ~ {data.terms()} | z", data.frame, propensity="p", **sampling)
    survey = fit.column("survey_weights")
    weights = np.ones(len(fit.data)) if survey is None else survey
    ours, in_r = (
        {"ATE": average_moments(effects, weights), "row effects": Moments.of(effects)}
        for effects in (fit.effects(), theirs.effects())
    )
    note = "R's bcf has no probit model. R's side is bartCause, given your fit's propensity."
    return ours, Side(theirs.seconds, in_r), (note, *_for_r_alone(data))


def longitudinal(fit: LongitudinalFit, **sampling: Any) -> Beside:
    """`lbcf` beside R's bcf on each wave's change in the outcome, as in the longitudinal paper."""
    panel, effects = fit.layout, fit.effects()
    covariates, survey = fit.recipe.covariates(fit.data, panel), fit.column("survey_weights")
    ours, theirs, seconds, notes = {}, {}, 0.0, dict[str, None]()
    for wave, label in enumerate(panel.times[1:], 1):
        rows = fit.effect_rows
        before = panel.row_of[wave - 1, panel.unit[rows]]
        known = np.isfinite(fit.y[rows] + fit.y[before] + fit.z[rows]) & fit.estimable
        chosen = (panel.wave[rows] == wave) & (before >= 0) & known
        rows, before = rows[chosen], before[chosen]
        if len(set(fit.z[rows])) < 2:
            continue
        data = SharedData.of(
            _history(covariates.take(rows), covariates.take(before), fit.y[before]),
            y=fit.y[rows] - fit.y[before],
            z=fit.z[rows],
            p=fit.propensity.to_numpy()[chosen],
        )
        model = adapters.bcf(
            f"y ~ {data.terms()} | z", data.frame, propensity="p", keep_trees=False, **sampling
        )
        weights = chosen * (1.0 if survey is None else survey[fit.effect_rows])
        ours[f"ATE, {panel.time} {label}"] = average_moments(effects, weights)
        theirs[f"ATE, {panel.time} {label}"] = average_moments(model.effects(), weights[chosen])
        seconds += model.seconds
        notes |= dict.fromkeys(_for_r_alone(data))
    note = (
        "R has no package for longitudinal BCF. R's side is its bcf on each wave's change in the "
        "outcome, given this wave's and the last one's covariates, the last outcome and your fit's "
        "propensity. Both averages are over the rows that have a change and a treatment."
    )
    return ours, Side(seconds, theirs), (note, *notes)


def _history(now: Table, earlier: Table, outcome: np.ndarray) -> Table:
    """This wave's covariates, those that were different at the last one, and the last outcome."""
    changed = [n for n in now.names if not np.array_equal(now[n], earlier[n], equal_nan=True)]
    columns = [
        Column(f"earlier {c.name}", c.levels, c.ordered) for c in earlier.select(changed).columns
    ]
    past = Table(tuple(columns), earlier.select(changed).values)
    return aliased(now).join(past).with_values("earlier", outcome)


def _for_r_alone(data: SharedData) -> list[str]:
    return ["R got factors as indicators, and any gaps filled and flagged."] * bool(data.notes)
