"""Drawing cells of the working response: the outcomes that are missing, and families' latents."""

import math

from numpy.random import Generator

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.state import Data, NoiseState


@inline
def conditional(data: Data, noise: NoiseState, wave: int, unit: int) -> tuple[float, float]:
    """A cell less its mean given the unit's other waves, and the root of its precision."""
    own, gap = noise.precision[wave, wave], 0.0
    for other in range(len(noise.precision)):
        gap += noise.precision[wave, other] * data.residual[other, unit]
    return gap / own, math.sqrt(own * data.weights[unit] * noise.arms[data.treated[0, unit]])


@inline
def move(data: Data, wave: int, unit: int, change: float) -> None:
    data.outcome[wave, unit] += change
    data.residual[wave, unit] += change


@step
def draw_missing(data: Data, noise: NoiseState, rng: Generator) -> None:
    for index in range(len(data.missing_outcomes)):
        wave, unit = data.missing_outcomes[index]["wave"], data.missing_outcomes[index]["unit"]
        gap, root = conditional(data, noise, wave, unit)
        move(data, wave, unit, rng.standard_normal() / root - gap)
