"""A two-valued outcome, by a probit: y = 1 where η + ε > 0 (Albert and Chib 1993)."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.jit import inline
from pybartcausal.families.base import Family, Outcome, Parameters
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.sampling.model import Augmentation, Model, Noise, Term
from pybartcausal.sampling.state import Data, NoiseState
from pybartcausal.sampling.updates.working_response import conditional, move

LEAST_CHANCE = 1e-15


class Binary(Family):
    name = "binary"
    adjective = "two-valued"
    description = "probit link"
    link = "probit"
    range_link = "bounded"
    half_range = 3.0
    losses = ("log_loss", "brier", "error_rate", "rmse", "mae")
    model_title = "Probit BART"
    effect_title = "Risk difference"

    def refusal(self, outcome: Outcome) -> str | None:
        return None if np.isin(outcome.y, (0, 1)).all() else "has more than two values"

    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        """If `centred` and there is no offset, about the event's overall rate."""
        rate = (np.nansum(outcome.y) + 0.5) / (np.isfinite(outcome.y).sum() + 1)
        shift = centred and not np.any(outcome.offset)
        return NormalDist().inv_cdf(rate) if shift else 0.0, 1.0

    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        by_arm: bool = False,
    ) -> Model:
        probit = Augmentation(draw_latents, outcome.shift)
        return Model(np.atleast_2d(outcome.y), terms, Noise("fixed"), outcome.weights, probit)

    def variance(self, parameters: Parameters) -> NDArray:
        return parameters["mean"] * (1 - parameters["mean"])

    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray:
        chance = parameters["mean"]
        return np.log(np.where(y == 1, chance, 1 - chance).clip(np.finfo(float).tiny, 1))

    def simulate(self, parameters: Parameters, rng: Generator) -> NDArray:
        return 1.0 * (rng.random(parameters["mean"].shape) < parameters["mean"])

    def counterfactual(self, y: NDArray, mean: NDArray, other: NDArray, rng: Generator) -> NDArray:
        """An event is a uniform number under the chance, and that number stays."""
        place = rng.random(other.shape)
        luck = np.where(y == 1, place * mean, mean + place * (1 - mean))
        return (luck < other) + 0 * y

    def strata(self, y: NDArray) -> NDArray:
        return y == 1

    def scores(self, y: NDArray, predicted: NDArray) -> dict[str, float]:
        events, right = y.sum(), np.where(y == 1, predicted, 1 - predicted)
        ranks = pd.Series(predicted).rank().to_numpy()
        return super().scores(y, predicted) | {
            "brier": np.mean((y - predicted) ** 2),
            "log_loss": -np.mean(np.log(np.maximum(right, LEAST_CHANCE))),
            "error_rate": np.mean((predicted > 0.5) != y),
            "auc": (ranks @ y - events * (events + 1) / 2) / (events * (len(y) - events) or np.nan),
        }

    def confusion(self, y: NDArray, predicted: NDArray) -> NDArray:
        return np.bincount((2 * y + (predicted > 0.5)).astype(int), minlength=4).reshape(2, 2)

    def quality(self, y: NDArray, predicted: NDArray) -> str:
        scores = self.scores(y, predicted)
        return f"Brier score {scores['brier']:.4f}, accuracy {1 - scores['error_rate']:.3f}"


def draw_latents(data: Data, noise: NoiseState, _: Data, rng: Generator) -> None:
    """Draw η + ε on the side of zero that the outcome shows."""
    waves, units = data.observed.shape
    for wave in range(waves):
        for unit in range(units):
            if math.isnan(data.observed[wave, unit]):
                continue
            gap, root = conditional(data, noise, wave, unit)
            side = 1.0 if data.observed[wave, unit] > 0.0 else -1.0
            bound = (-data.offset[wave, unit] - data.outcome[wave, unit] + gap) * root
            move(data, wave, unit, side * _normal_above(side * bound, rng) / root - gap)


@inline
def _normal_above(bound: float, rng: Generator) -> float:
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


BINARY = Binary()
