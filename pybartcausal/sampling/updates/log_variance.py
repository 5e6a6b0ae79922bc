"""A noise variance for each unit, exp(h), where h is a sum of terms like the mean's.

A standardised residual u has log u² = h + log χ²(1). That last is a mixture of ten normals, to
within 0.0004 in density (Omori, Chib, Shephard and Nakajima 2007). Given each residual's
component, h has a normal working response, so its forest needs no kernel of its own.
"""

import math

import numpy as np
from numpy.random import Generator

from pybartcausal.engine.jit import inline
from pybartcausal.sampling.row_loops import weight_row
from pybartcausal.sampling.state import BY_ARM, Data, NoiseState
from pybartcausal.sampling.updates.working_response import predictor, set_cell

EVERY = 6
"""Sweeps of the mean per sweep of the log variance, whose rows each cost a logarithm."""
LEAST = 1e-3
"""A soft floor under exp(h), added to each u². Without it, tied outcomes would have no noise."""
LIMIT = 9.0
"""The most that h counts for, either way: float32 sums would lose the lighter rows."""

SHARES, MEANS, VARIANCES = np.array(
    [
        (0.00609, 1.92677, 0.11265),
        (0.04775, 1.34744, 0.17788),
        (0.13057, 0.73504, 0.26768),
        (0.20674, 0.02266, 0.40611),
        (0.22715, -0.85173, 0.62699),
        (0.18842, -1.97278, 0.98583),
        (0.12047, -3.46788, 1.57469),
        (0.05591, -5.55246, 2.54498),
        (0.01575, -8.68384, 4.16591),
        (0.00115, -14.65000, 7.33342),
    ]
).T.copy()
_PRECISIONS = 1 / VARIANCES
_LOW, _HIGH, _STEPS = -20.0, 3.75, 16
"""The span of the table below, and its rows per unit. A larger error counts as `_HIGH`."""


def _cumulative_chances() -> np.ndarray:
    """For errors on a grid, the chance that their component is at most each one."""
    errors = _LOW + np.arange((_HIGH - _LOW) * _STEPS + 2)[:, None] / _STEPS
    densities = SHARES * np.exp(-0.5 * (errors - MEANS) ** 2 / VARIANCES) / np.sqrt(VARIANCES)
    return np.cumsum(densities, axis=1) / densities.sum(axis=1, keepdims=True)


_CHANCES = _cumulative_chances()


def draw_log_squares(own: Data, noise: NoiseState, mean: Data, rng: Generator) -> None:
    """Write the working response of h, from the residuals of the `mean`."""
    (waves, units), root = mean.residual.shape, noise.root
    for wave in range(waves):  # Ω = root · rootᵀ, so rootᵀ · residual has independent entries
        for other in range(wave + 1):
            rest = noise.precision[wave, other]
            for inner in range(other):
                rest -= root[wave, inner] * root[other, inner]
            root[wave, other] = rest / root[other, other] if other < wave else math.sqrt(rest)
    for unit in range(units):
        total = weight = 0.0
        for wave in range(waves):
            error = 0.0
            for other in range(wave, waves):
                error += root[other, wave] * mean.residual[other, unit]
            square = (
                error**2
                * mean.weights[weight_row(mean, wave), unit]
                * noise.arms[mean.treated[0, unit]]
            )
            error = min(math.log(square + LEAST * mean.variance_weights[unit]), _HIGH)
            component = _draw_component(error, rng)
            total += (error - MEANS[component]) * _PRECISIONS[component]
            weight += _PRECISIONS[component]
        set_cell(own, 0, unit, _limited(own, unit) + total / weight, weight)


@inline
def _draw_component(error: float, rng: Generator) -> int:
    place = max(error - _LOW, 0.0) * _STEPS
    row, pick, component = int(place + rng.random()), rng.random(), 0
    for index in range(len(SHARES) - 1):
        component += _CHANCES[row, index] < pick
    return component


@inline
def _limited(own: Data, unit: int) -> float:
    return min(max(predictor(own, 0, unit), -LIMIT), LIMIT)


def reweight(mean: Data, noise: NoiseState, own: Data, rng: Generator) -> None:
    """Carry a new h over to the weights of the `mean`, and note exp(h)'s mean in each arm."""
    total = treated_total = treated = 0.0
    units = len(mean.variance_weights)
    for unit in range(units):
        weight = math.exp(-_limited(own, unit))
        for row in range(len(mean.weights)):
            mean.weights[row, unit] *= weight / mean.variance_weights[unit]
        mean.variance_weights[unit] = weight
        total += 1.0 / weight
        treated_total += mean.treated[0, unit] / weight
        treated += mean.treated[0, unit]
    by_arm = noise.info[0]["kind"] == BY_ARM
    own.parameters[0] = (total - treated_total) / (units - treated) if by_arm else total / units
    own.parameters[1] = treated_total / treated if by_arm else total / units
