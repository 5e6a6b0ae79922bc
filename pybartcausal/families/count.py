"""Counts, as negative binomial: mean μ = exp(η), and variance μ + μ² / dispersion.

Given a Pólya-gamma variable per row, η has a normal working response (Polson, Scott and Windle
2013).
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.jit import inline, step
from pybartcausal.families import wild_values
from pybartcausal.families.base import Family, Outcome, Parameters, normal_scores
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.sampling.model import Augmentation, Model, Noise, Term
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.state import Data, NoiseState
from pybartcausal.sampling.updates.scales import draw_gamma
from pybartcausal.sampling.updates.working_response import predictor, set_cell

ODDS, WILD, DISPERSION = range(3)
"""The step's parameters: the prior odds of a wild value, how many there are, and the dispersion."""
PRIOR_MEAN, PRIOR_SD = 1.5, 1.5
"""Of the log dispersion."""
MOST = 2**24
"""float32 holds whole numbers up to here."""
_NO_WEIGHT = 1e-9


class Count(Family):
    name = adjective = "count"
    description = "negative binomial, log link"
    link = "log"
    range_link = "non-negative"
    half_range = 2.0
    noise = "dispersion"
    parameters = ("dispersion",)
    model_title = "Negative binomial BART"

    def refusal(self, outcome: Outcome) -> str | None:
        if (outcome.y < 0).any() or (outcome.y % 1).any():
            return "has values that are negative or not whole"
        return f"has values over {MOST:,}" if outcome.y.max() > MOST else None

    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        y = outcome.tamed(outcome.y)
        exposure = np.exp(outcome.offset) * np.isfinite(y)
        return math.log((np.nansum(y) + 0.5) / exposure.sum()), 1.0

    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        by_arm: bool = False,
    ) -> Model:
        start = wild_values.ODDS, 0.0, 2.0
        latents = Augmentation(draw_counts, outcome.shift, start, 2, "cells", outcome.doubtful)
        return Model(np.atleast_2d(outcome.y), terms, Noise("fixed"), None, latents)

    def scalars(self, outcome: Outcome, model: Model, draws: Draws) -> dict[str, NDArray]:
        wild = draws.parameters[:, WILD]
        out = {"dispersion": draws.parameters[:, DISPERSION]}
        return out | ({} if outcome.doubtful is None else {wild_values.COUNT: wild})

    def variance(self, parameters: Parameters) -> NDArray:
        return parameters["mean"] + parameters["mean"] ** 2 / parameters["dispersion"]

    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray:
        from scipy.special import gammaln, xlogy

        mean, size = parameters["mean"], parameters["dispersion"]
        ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return ways + xlogy(y, mean / (mean + size)) - size * np.log1p(mean / size)

    def standardised(self, y: NDArray, parameters: Parameters, rng: Generator) -> NDArray:
        from scipy.special import betainc

        mean, size = parameters["mean"], parameters["dispersion"]
        at = np.exp(self.log_density(y, parameters))
        return normal_scores(betainc(size, y + 1, size / (mean + size)) - at, at, rng)

    def simulate(self, parameters: Parameters, rng: Generator) -> NDArray:
        rate = rng.gamma(parameters["dispersion"], parameters["mean"] / parameters["dispersion"])
        return rng.poisson(np.nan_to_num(rate).clip(0, 1e18)) + 0 * rate


def draw_counts(data: Data, noise: NoiseState, _: Data, rng: Generator) -> None:
    """Draw the dispersion with the Pólya-gamma variables integrated out, and then those."""
    (waves, units), own = data.observed.shape, data.parameters
    if rng.random() < 0.3:
        _update_dispersion(data, rng)
    size, own[WILD] = own[DISPERSION], 0.0
    log_size = math.log(size)
    for wave in range(waves):
        for unit in range(units):
            y, shift = data.observed[wave, unit], data.offset[wave, unit] - log_size
            if math.isnan(y):
                continue
            logit = predictor(data, wave, unit) + shift
            if data.doubtful[wave, unit] and _is_wild(y, size, logit, own[ODDS], rng):
                own[WILD] += 1.0
                set_cell(data, wave, unit, 0.0, _NO_WEIGHT)
            else:
                weight = max(polya_gamma(y + size, logit, rng), 1e-6)
                set_cell(data, wave, unit, (y - size) / (2.0 * weight) - shift, weight)


@step
def _is_wild(y: float, size: float, logit: float, odds: float, rng: Generator) -> bool:
    """A wild count has the chance 1 / ((y + 1)(y + 2))."""
    tame = math.lgamma(y + size) - math.lgamma(size) - math.lgamma(y + 1.0)
    tame += y * logit - (y + size) * math.log1p(math.exp(logit))
    return rng.random() * (1.0 + math.exp(tame) * (y + 1.0) * (y + 2.0) / odds) < 1.0


@step
def _update_dispersion(data: Data, rng: Generator) -> None:
    """A Metropolis step on the log scale, of a random size since no one size suits all data."""
    (waves, units), before = data.observed.shape, math.log(data.parameters[DISPERSION])
    after = before + rng.standard_normal() * (16.0 / (16.0 + waves * units)) ** (0.5 * rng.random())
    odds = ((before - PRIOR_MEAN) ** 2 - (after - PRIOR_MEAN) ** 2) / (2 * PRIOR_SD**2)
    old, new = math.exp(before), math.exp(after)
    common = math.lgamma(old) - math.lgamma(new)
    for wave in range(waves):
        for unit in range(units):
            y = data.observed[wave, unit]
            if not math.isnan(y) and data.weights[wave, unit] > 2 * _NO_WEIGHT:
                mean = math.exp(predictor(data, wave, unit) + data.offset[wave, unit])
                odds += (y + old) * math.log(old + mean) - (y + new) * math.log(new + mean)
                odds += new * after - old * before
                if y > 0.0:
                    odds += math.lgamma(y + new) - math.lgamma(y + old) + common
    if rng.random() < math.exp(odds):
        data.parameters[DISPERSION] = new


@inline
def polya_gamma(shape: float, tilt: float, rng: Generator) -> float:
    """The first term of PG(shape, tilt)'s sum of gammas, and one gamma for all the others.

    The mean and variance are exact. Up to a tilt of 5, the third cumulant is within about 1%.
    """
    tilt = max(abs(tilt), 0.02)
    tanh, first = 1.0 - 2.0 / (1.0 + math.exp(tilt)), 2.0 / (math.pi**2 + tilt**2)
    mean = tanh / (2.0 * tilt) - first
    variance = (2.0 * tanh - tilt * (1.0 - tanh**2)) / (4.0 * tilt**3) - first**2
    rest = draw_gamma(shape * mean**2 / variance, rng) * variance / mean
    return first * draw_gamma(shape, rng) + rest


COUNT = Count()
