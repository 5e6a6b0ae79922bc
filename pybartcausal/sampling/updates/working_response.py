"""Drawing cells of the working response: the outcomes that are missing, and families' latents."""

import math

from numpy.random import Generator

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.row_loops import weight_row
from pybartcausal.sampling.state import Data, NoiseState


@inline
def conditional(data: Data, noise: NoiseState, wave: int, unit: int) -> tuple[float, float]:
    """A cell less its mean given the unit's other waves, and the root of its precision."""
    own, gap = noise.precision[wave, wave], 0.0
    for other in range(len(noise.precision)):
        gap += noise.precision[wave, other] * data.residual[other, unit]
    return gap / own, math.sqrt(
        own * data.weights[weight_row(data, wave), unit] * noise.arms[data.treated[0, unit]]
    )


@inline
def move(data: Data, wave: int, unit: int, change: float) -> None:
    data.outcome[wave, unit] += change
    data.residual[wave, unit] += change


@inline
def predictor(data: Data, wave: int, unit: int) -> float:
    """The sum of the terms at a cell."""
    return data.outcome[wave, unit] - data.residual[wave, unit]


@inline
def set_cell(data: Data, wave: int, unit: int, response: float, weight: float) -> None:
    """Write a cell's working response and weight."""
    data.residual[wave, unit] = response - predictor(data, wave, unit)
    data.outcome[wave, unit], data.weights[wave, unit] = response, weight


@step
def draw_missing(data: Data, noise: NoiseState, rng: Generator) -> None:
    for index in range(len(data.missing_outcomes)):
        wave, unit = data.missing_outcomes[index]["wave"], data.missing_outcomes[index]["unit"]
        gap, root = conditional(data, noise, wave, unit)
        move(data, wave, unit, rng.standard_normal() / root - gap)
