"""The models that `gest` fits unless told otherwise: lags, wave intercepts and drop-out."""

from dataclasses import replace

import numpy as np

from pybartcausal.design import DataError, row_values
from pybartcausal.gmethods import problem, regression
from pybartcausal.gmethods.grid import PanelArrays, check_model, check_size, filled, on_grid, varies
from pybartcausal.gmethods.problem import Columns, Nuisance, Problem


def adjusters(grid: PanelArrays, history: int) -> np.ndarray:
    """What is known before each wave's treatment: (columns, waves, units)."""
    waves, units = grid.y.shape
    changing = grid.covariates[varies(grid.covariates, 1).any(axis=1)]
    outcome = filled(grid.y[None]) if np.isfinite(grid.y[:-1]).any() else grid.covariates[:0]
    treatment = np.where(np.isnan(grid.treatment).all(axis=2, keepdims=True), 0.0, grid.treatment)
    past = np.concatenate([treatment, outcome, changing])
    lags = range(1, min(history, waves - 1) + 1)
    columns = len(grid.covariates) + len(lags) * len(past)
    check_size(columns, grid.panel)
    check_model(columns + 2 * len(treatment) * len(grid.modifiers), len(treatment), grid.y.size)
    # Before the first wave nobody is treated; the rest take their means, which scales well.
    start = np.nanmean(past, axis=(1, 2), keepdims=True)
    start[: len(treatment)] = 0.0
    parts = [grid.covariates]
    for k in lags:
        parts.append(
            np.concatenate([np.broadcast_to(start, (len(past), k, units)), past[:, :-k]], 1)
        )
    return np.concatenate(parts)


def assemble(
    grid: PanelArrays,
    x: np.ndarray,
    *,
    final: bool,
    pooled: bool,
    max_lag: int | None,
    wave_effects: bool,
    propensity: object,
    propensity_terms: str | None,
    censoring_terms: str | None,
) -> Problem:
    """The problem whose outcome model has the columns `x`."""
    used = slice(grid.first, None)
    treatment_model = _treatment_model(grid, x, propensity, propensity_terms, wave_effects)
    dropout_x = (
        np.concatenate([x, grid.treatment])
        if censoring_terms is None
        else grid.terms(censoring_terms)
    )
    dropout_x, y = dropout_x[:, used], grid.y[used]
    columns = Columns.of(
        x[:, used], treatment_model.columns.rows & np.isfinite(dropout_x).all(axis=0), wave_effects
    )
    outcomes = np.array([len(y) - 1]) if final else np.flatnonzero(varies(y, 1))
    own = {"given": censoring_terms is not None, "wave_effects": wave_effects}

    lost = np.isnan(y) & np.isin(np.arange(len(y)), outcomes)[:, None]
    if grid.lost is not None:
        lost |= grid.lost[used]
    before = _dropout_model("missing outcomes", dropout_x, columns.rows, lost, **own)
    leaves = np.zeros_like(lost)
    leaves[:-1] = ~columns.rows[1:]
    if censoring_terms is None and leaves.any():
        dropout_x = np.concatenate([dropout_x, _latest_outcome(y)])
    after = _dropout_model("drop-out", dropout_x, columns.rows & ~lost, leaves, **own)

    count = 1 + (outcomes[-1] if max_lag is None else min(max_lag, outcomes[-1]))
    return Problem.of(
        y=y,
        pooled=pooled,
        binary=grid.binary_outcome,
        treatment=grid.treatment[:, used],
        modifiers=grid.modifiers[:, used],
        linked=columns.rows,
        propensity=treatment_model,
        losses=(before, after),
        steps=problem.steps_of([columns] * count, outcomes, final, pooled),
        outcomes=outcomes,
    )


def _latest_outcome(y: np.ndarray) -> np.ndarray:
    """The wave's outcome as a regressor, at its mean where it was not measured."""
    return np.nan_to_num(y - np.nanmean(y))[None]


def _treatment_model(
    grid: PanelArrays, x: np.ndarray, known: object, terms: str | None, wave_effects: bool
) -> Nuisance:
    used = slice(grid.first, None)
    family = regression.logistic if grid.treatment_levels else regression.linear
    if terms is not None:
        if known is not None:
            raise ValueError("Give propensity or propensity_terms, not both.")
        grid.check_precedes(terms)
        x, wave_effects = grid.terms(terms), False
    if known is None:
        model = Nuisance.of("treatment", x[:, used], grid.treatment[:, used], family, wave_effects)
        return replace(model, given=terms is not None)
    if len(grid.treatment) > 1:
        raise ValueError(
            "propensity holds one value per row, so it needs a two-level treatment or a dose."
        )
    values = row_values(grid.frame, known, "propensity")
    if family is regression.logistic and ((values < 0) | (values > 1)).any():
        raise DataError("propensity must lie between 0 and 1.")
    mean = on_grid(grid.panel, values[None])[:, grid.first : len(grid.y)]
    model = Nuisance.of("treatment", mean, grid.treatment[:, used], family)
    return replace(model, known=np.nan_to_num(mean))


def _dropout_model(
    name: str, x: np.ndarray, at_risk: np.ndarray, lost: np.ndarray, given: bool, wave_effects: bool
) -> Nuisance | None:
    """A pooled logistic model over the waves in which anybody is lost."""
    at_risk = at_risk & (at_risk & lost).any(axis=1, keepdims=True)
    if not at_risk.any():
        return None
    y = np.where(at_risk, lost, np.nan)[None]
    model = Nuisance.of(name, x, y, regression.logistic, wave_effects and not given)
    return replace(model, given=given)
