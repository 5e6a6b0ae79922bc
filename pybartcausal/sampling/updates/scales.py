"""Normal priors whose variance, mean and share of zeros may be learnt."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest
from pybartcausal.engine.jit import inline, step
from pybartcausal.engine.trees import LEAF

FLOOR = 1e-14
"""The least variance: smaller ones mean nothing beside a float32 residual."""


@step
def draw_gamma(shape: float, rng: Generator) -> float:
    return rng.standard_gamma(shape)


@inline
def tally(scale: np.void, value: float) -> None:
    zero = scale["spike"] and value == 0.0
    scale["zeros"] += zero
    scale["count"] += not zero
    scale["total"] += value
    scale["squares"] += value * value


@step
def draw_coefficient(scale: np.void, precision: float, score: float, rng: Generator) -> float:
    """Draw b, whose log likelihood is score·b − precision·b²/2, and tally it."""
    variance = scale["variance"]
    gain = 1.0 + variance * precision
    if scale["spike"]:
        against = math.sqrt(gain) * math.exp(-0.5 * variance * score * score / gain)
        included = scale["inclusion"]
        if rng.random() * (included + (1.0 - included) * against) > included:
            tally(scale, 0.0)
            return 0.0
    mean = (scale["mean"] + variance * score) / gain
    value = mean + math.sqrt(variance / gain) * rng.standard_normal()
    tally(scale, value)
    return value


@inline
def tally_leaves(forest: Forest, scale: np.void) -> None:
    for tree in range(len(forest.nodes) - 1):
        for index in range(forest.nodes[tree, 0]["size"]):
            node = forest.nodes[tree, index]
            leaf = node["column"] == LEAF
            scale["count"] += leaf
            scale["squares"] += leaf * node["value"] ** 2


@step
def update_scales(scales: NDArray, rng: Generator) -> None:
    """Draw each prior's parameters from this sweep's tallies, and clear those."""
    for index in range(len(scales)):
        scale = scales[index]
        count, total = scale["count"], scale["total"]
        if scale["mean_sd"] > 0.0:
            precision = count / scale["variance"] + scale["mean_sd"] ** -2
            centre = total / scale["variance"] / precision
            scale["mean"] = centre + rng.standard_normal() / math.sqrt(precision)
        if scale["learnt"] and count + scale["zeros"] > 0.0:
            if scale["cauchy"] > 0.0:  # a half-Cauchy sd is an inverse gamma with a gamma rate
                rate = 1.0 / scale["variance"] + scale["cauchy"] ** -2
                scale["rate"] = draw_gamma(1.0, rng) / rate
            squares = scale["squares"] - scale["mean"] * (2.0 * total - count * scale["mean"])
            variance = (scale["rate"] + squares / 2) / draw_gamma(scale["shape"] + count / 2, rng)
            scale["variance"] = min(max(variance, FLOOR), 1.0 / FLOOR)
        if scale["spike"]:
            kept = draw_gamma(1.0 + count, rng)
            scale["inclusion"] = kept / (kept + draw_gamma(1.0 + scale["zeros"], rng))
        scale["count"] = scale["total"] = scale["squares"] = scale["zeros"] = 0.0
