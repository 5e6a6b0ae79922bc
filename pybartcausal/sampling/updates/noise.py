"""The errors: their variance or covariance, and the outcomes that were not seen."""

import math

from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.state import (
    ABOVE,
    BY_ARM,
    OBSERVED,
    SHARED,
    UNOBSERVED,
    Data,
    NoiseState,
)
from pybartcausal.sampling.updates.loadings import dot_by_arm
from pybartcausal.sampling.updates.scales import FLOOR, draw_gamma


@step
def update_variance(data: Data, noise: NoiseState, rng: Generator) -> None:
    info, residual = noise.info[0], data.residual
    waves, units = residual.shape
    prior = info["df"] * info["scale"] + FLOOR * units
    if info["kind"] == SHARED:
        squares = 0.0
        for wave in range(waves):
            sums = dot_by_arm(residual[wave], residual[wave], data.weights, data.treated[0])
            squares += sums[0] + sums[1]
        precision = 2.0 * draw_gamma((info["df"] + waves * units) / 2, rng) / (prior + squares)
        for wave in range(waves):
            noise.precision[wave, wave] = precision
    elif info["kind"] == BY_ARM:
        sums = dot_by_arm(residual[0], residual[0], data.weights, data.treated[0])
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
    root, draw = noise.scratch[0], noise.scratch[1]
    for wave in range(waves):  # the Cholesky root of the scatter plus the prior's diagonal
        for other in range(wave + 1):
            sums = dot_by_arm(residual[wave], residual[other], data.weights, data.treated[0])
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


@step
def draw_hidden(data: Data, precision: NDArray, rng: Generator) -> None:
    """Draw missing outcomes and probit latents, each given the unit's other waves."""
    waves, units = data.status.shape
    for wave in range(waves):
        own = precision[wave, wave]
        for unit in range(units):
            status = data.status[wave, unit]
            if status == OBSERVED:
                continue
            gap = 0.0  # the cell's value less its conditional mean
            for other in range(waves):
                gap += precision[wave, other] * data.residual[other, unit]
            gap /= own
            root = math.sqrt(own * data.weights[unit])
            if status == UNOBSERVED:
                error = rng.standard_normal()
            else:
                side = 1.0 if status == ABOVE else -1.0
                bound = (data.threshold[unit] - data.outcome[wave, unit] + gap) * root
                error = side * normal_above(side * bound, rng)
            data.outcome[wave, unit] += error / root - gap
            data.residual[wave, unit] += error / root - gap


@inline
def normal_above(bound: float, rng: Generator) -> float:
    """A standard normal given that it exceeds `bound`, by rejection; exact in any tail."""
    if bound < 0.6:
        while True:
            value = rng.standard_normal()
            value = abs(value) if bound > 0.0 else value
            if value > bound:
                return value
    rate = (bound + math.sqrt(bound * bound + 4.0)) / 2.0
    while True:
        value = bound + rng.standard_exponential() / rate
        if not rng.standard_exponential() < (value - rate) ** 2 / 2.0:
            return value
