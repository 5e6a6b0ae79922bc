"""The errors' variance, or their covariance across waves."""

import math

from numpy.random import Generator

from pybartcausal.engine.jit import step
from pybartcausal.sampling.row_loops import dot_by_arm, weight_row
from pybartcausal.sampling.state import (
    BY_ARM,
    SHARED,
    Data,
    NoiseState,
)
from pybartcausal.sampling.updates.scales import FLOOR, draw_gamma


@step
def update_variance(data: Data, noise: NoiseState, rng: Generator) -> None:
    info, residual = noise.info[0], data.residual
    waves, units = residual.shape
    prior = info["df"] * info["scale"] + FLOOR * units
    if info["kind"] == SHARED:
        squares = 0.0
        for wave in range(waves):
            sums = dot_by_arm(
                residual[wave],
                residual[wave],
                data.weights[weight_row(data, wave)],
                data.treated[0],
            )
            squares += sums[0] + sums[1]
        precision = 2.0 * draw_gamma((info["df"] + waves * units) / 2, rng) / (prior + squares)
        for wave in range(waves):
            noise.precision[wave, wave] = precision
    elif info["kind"] == BY_ARM:
        sums = dot_by_arm(residual[0], residual[0], data.weights[0], data.treated[0])
        treated = 0
        for unit in range(units):
            treated += data.treated[0, unit]
        for arm in range(2):
            count = treated if arm else units - treated
            noise.arms[arm] = 2.0 * draw_gamma((info["df"] + count) / 2, rng) / (prior + sums[arm])


@step
def update_covariance(data: Data, noise: NoiseState, rng: Generator) -> None:
    """Draw the precision from its Wishart conditional, by Bartlett's decomposition."""
    info, residual, precision = noise.info[0], data.residual, noise.precision
    waves, units = residual.shape
    root, draw = noise.root, noise.factor
    for wave in range(waves):  # the Cholesky root of the scatter plus the prior's diagonal
        for other in range(wave + 1):
            sums = dot_by_arm(residual[wave], residual[other], data.weights[0], data.treated[0])
            rest = sums[0] + sums[1]
            if other == wave:
                rate = info["df"] * precision[wave, wave] + 1.0 / info["scale"]
                rest *= 1.0 + 1e-6  # more than float32 rounding, so the root always exists
                rest += 2.0 * info["df"] * draw_gamma((info["df"] + waves) / 2, rng) / rate
            for inner in range(other):
                rest -= root[wave, inner] * root[other, inner]
            root[wave, other] = rest / root[other, other] if other < wave else math.sqrt(rest)

    df = info["df"] + waves - 1 + units
    for column in range(waves):  # solve rootᵀ · draw = Bartlett's triangle
        for wave in range(waves - 1, -1, -1):
            rest = rng.standard_normal() if wave > column else 0.0
            if wave == column:
                rest = math.sqrt(2.0 * draw_gamma((df - wave) / 2, rng))
            for inner in range(wave + 1, waves):
                rest -= root[inner, wave] * draw[inner, column]
            draw[wave, column] = rest / root[wave, wave]
    for wave in range(waves):
        for other in range(waves):
            total = 0.0
            for column in range(waves):
                total += draw[wave, column] * draw[other, column]
            precision[wave, other] = total
