"""Least squares for rows that come in groups."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Column, Table
from pybartcausal.models.group_terms import Level
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearColumn, LinearPart
from pybartcausal.predictors.surface import Part, Surface


def with_shares(table: Table, levels: Sequence[Level]) -> Table:
    """With each level's share treated in place of its codes. Held fixed, the share keeps the
    comparison of the arms within groups (Mundlak 1978)."""
    for level in levels:
        assert level.shares is not None
        table = table.with_values(level.input, level.shares[table[level.input].astype(np.intp)])
    return table


def linear_surface(
    columns: tuple[LinearColumn, ...], slopes: NDArray, levels: Sequence[Level]
) -> Surface:
    """An intercept and `columns`, where the slope on a share is a part for each group."""
    inputs = np.array([None, *(column.input for column in columns)])
    plain, parts = np.ones(len(inputs), bool), list[Part]()
    for number, level in enumerate(levels):
        assert level.shares is not None
        own = inputs == level.input
        line = LinearPart(
            tuple(c for c in columns if c.input == level.input), False, slopes[:, own]
        )
        added = line.at(Table((Column(level.input),), level.shares[None]))
        parts.append(GroupPart(level.input, added, added.std(axis=1), number))
        plain &= ~own
    kept = tuple(column for column, keep in zip(columns, plain[1:], strict=True) if keep)
    return Surface.of([LinearPart(kept, True, slopes[:, plain]), *parts])


def unit_influence(
    design: NDArray, half: NDArray, residuals: NDArray, unit: NDArray, units: int
) -> NDArray:
    """Coefficients × units: how far each unit moves them. `half` is a root of (XᵀX)⁻¹.

    Residuals are scaled up for the leverage of their unit's mean, much as by Bell and McCaffrey.
    """
    whitened = half.T @ design
    totals, scores = (
        np.array([np.bincount(unit, row * values, units) for row in whitened])
        for values in (1.0, residuals)
    )
    leverage = (totals**2).sum(axis=0) / np.maximum(np.bincount(unit, minlength=units), 1)
    return half @ scores / np.sqrt(np.maximum(1 - leverage, 0.1))


def clustered_errors(influence: NDArray, draws: int, rng: np.random.Generator) -> NDArray:
    """Centred draws of the coefficients' errors: t, with the sandwich covariance as its scale."""
    sizes, directions = np.linalg.eigh(influence @ influence.T)
    errors = rng.standard_normal((draws, len(sizes))) @ (directions * np.sqrt(sizes.clip(0))).T
    df = max(int(influence.any(axis=0).sum()) - 2, 3)
    errors *= np.sqrt(df / rng.chisquare(df, (draws, 1)))
    return errors - errors.mean(axis=0)
