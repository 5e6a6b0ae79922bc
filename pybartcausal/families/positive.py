"""Skewed outcomes that cannot be negative: log y = η + error, beside a probit of whether y > 0.

The error is N(0, σ²) or, for a learnt share of rows, N(shift, ratio · σ²). So it can be skewed as
a gamma's logarithm is, or heavy-tailed. The mean of a positive outcome is exp(η + σ² / 2) times
Duan's smearing factor, which takes up whatever the error's shape adds.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import wild_values
from pybartcausal.families.base import Family, Outcome, Parameters, normal_scores
from pybartcausal.families.binary import BINARY
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.families.normal import NORMAL, normal_log_density
from pybartcausal.families.wild_values import draw_wild_weight
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import Augmentation, Model, Term
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.state import Data, NoiseState
from pybartcausal.sampling.updates.scales import draw_gamma
from pybartcausal.sampling.updates.working_response import predictor, set_cell

ODDS, WILD, SHARE, SHIFT, RATIO, SHIFT_SD, SPREAD, SMEARING = range(8)
"""The step's parameters: those of wild values; the tail's, with the prior sd of its shift; the
log outcome's units in one of the sampler's; and the smearing factor."""
SHARE_PRIOR = 1.0, 5.0
"""Beta."""
RATIO_PRIOR = 3.0, 5.0
"""Inverse gamma: shape and rate."""
MOST_VARIANCE = 2.5
"""The most that σ² counts for in the mean. A larger one comes of tiny outcomes, not huge ones."""
_PENDING = -1.0
"""In place of a weight: a cell of the tail, until the tail's parameters have been drawn."""
ANY = "above zero"
_TAIL = "tail share", "tail shift", "tail variance ratio"


class Positive(Family):
    name = adjective = "positive"
    description = "log link, with a probit for any zeros"
    link = "log"
    range_link = "non-negative"
    noise = "sigma"
    parameters = ("sigma", "latent", "chance", *_TAIL)
    has_variance = True
    model_title = "Log-link BART"

    def refusal(self, outcome: Outcome) -> str | None:
        if (outcome.y < 0).any():
            return "has negative values"
        return (
            "has under two values above zero"
            if len(np.unique(outcome.y[outcome.y > 0])) < 2
            else None
        )

    def parts(self, outcome: Outcome) -> dict[str, Outcome]:
        y = outcome.y
        amounts = {"": replace(outcome, y=np.where(y > 0, y, np.nan))}
        return amounts | ({ANY: Outcome(np.sign(y), BINARY)} if (y == 0).any() else {})

    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        centre, spread = NORMAL.scale(_logged(outcome), by_range, centred)
        return centre, spread or 1.0

    def typical_sd(self, outcome: Outcome) -> float:
        return NORMAL.typical_sd(_logged(outcome))

    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        by_arm: bool = False,
    ) -> Model:
        """The arms share σ: two estimates of it would pass their error off as an effect."""
        model = NORMAL.model(_logged(outcome), terms, prior, regressors)
        wild = wild_values.ODDS, 0.0
        start = (*wild, 0.1, 0.0, 2.0, math.sqrt(model.noise.start), outcome.spread, 1.0)
        errors = Augmentation(draw_errors, np.zeros((0, 0)), start, 2, "cells", outcome.doubtful)
        return replace(model, augmentation=errors)

    def scalars(self, outcome: Outcome, model: Model, draws: Draws) -> dict[str, NDArray]:
        own = draws.parameters.T
        tail = own[SHARE], own[SHIFT] * outcome.spread, own[RATIO]
        out = {"sigma": NORMAL.sigma(outcome, draws)[0], **dict(zip(_TAIL, tail, strict=True))}
        return out | ({} if outcome.doubtful is None else {wild_values.COUNT: own[WILD]})

    def surfaces(
        self, outcome: Outcome, latent: Surface, log_variance: Surface | None, draws: Draws
    ) -> dict[str, Surface]:
        added = Surface.of([None], np.log(draws.parameters[:, SMEARING]))
        share = outcome.spread**2 / draws.precision[:, 0, 0] / MOST_VARIANCE
        if log_variance:
            typical = min(float(np.median(share)), 1.0)
            tangent = typical * (1 - math.log(typical)), typical
            log_share = log_variance + Surface.of([None], np.log(share))
            added += Surface(log_share.addends, "capped log", tangent).scaled(MOST_VARIANCE / 2)
        else:
            added += Surface.of([None], np.minimum(share, 1.0) * MOST_VARIANCE / 2)
        mean = outcome.mean(latent + added)
        return {"outcome": mean, "latent": latent, "chance": Surface.of([None])}

    def join(self, outcome: Outcome, parts: dict[str, dict[str, Surface]]) -> dict[str, Surface]:
        from scipy.special import ndtri

        if ANY not in parts:
            return parts[""]
        rate = float(np.nanmean(np.sign(outcome.y)))
        probit = float(ndtri(rate))
        slope = math.exp(-(probit**2) / 2) / math.sqrt(2 * math.pi) / rate
        tangent = math.log(rate) - slope * probit, slope
        log_chance = Surface(parts[ANY]["latent"].addends, "log probit", tangent)
        mean = outcome.mean(Surface(parts[""]["outcome"].addends) + log_chance)
        return parts[""] | {"outcome": mean, "chance": parts[ANY]["outcome"]}

    def variance(self, parameters: Parameters) -> NDArray:
        """The tail's variance counts as at most 4, since its fourth moment is beyond the data."""
        first, second = (
            sum(
                share * np.exp(power * shift + power**2 * np.minimum(sd, 2) ** 2 / 2)
                for share, shift, sd in _components(parameters)
            )
            for power in (1, 2)
        )
        return parameters["mean"] ** 2 * (second / first**2 / parameters["chance"] - 1)

    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray:
        log_y, chance = np.log(np.where(y == 0, 1.0, y)), parameters["chance"]
        main, tail = (
            np.log(share) + normal_log_density(log_y - parameters["latent"] - shift, sd)
            for share, shift, sd in _components(parameters)
        )
        amount = np.where(y == 0, 0.0, np.logaddexp(main, tail) - log_y)
        return amount + BINARY.log_density(np.sign(y), {"mean": chance})

    def standardised(self, y: NDArray, parameters: Parameters, rng: Generator) -> NDArray:
        from scipy.special import ndtr

        error, chance = (
            np.log(np.where(y == 0, 1.0, y)) - parameters["latent"],
            parameters["chance"],
        )
        below = sum(
            share * ndtr((error - shift) / sd) for share, shift, sd in _components(parameters)
        )
        return normal_scores((y != 0) * (1 - chance + chance * below), (y == 0) * (1 - chance), rng)

    def simulate(self, parameters: Parameters, rng: Generator) -> NDArray:
        latent, (_, (share, shift, sd)) = parameters["latent"], _components(parameters)
        tail, error = rng.random(latent.shape) < share, rng.standard_normal(latent.shape)
        amount = np.exp(latent + np.where(tail, shift + sd * error, parameters["sigma"] * error))
        return amount * (rng.random(latent.shape) < parameters["chance"])


def _logged(outcome: Outcome) -> Outcome:
    return replace(outcome, y=np.log(outcome.y), family=NORMAL)


def _components(parameters: Parameters) -> list[tuple[NDArray, NDArray | float, NDArray]]:
    """The share, mean and sd of each of the error's two normals."""
    share, shift, ratio = (parameters[name] for name in _TAIL)
    return [(1 - share, 0.0, parameters["sigma"]), (share, shift, parameters["sigma"] * ratio**0.5)]


def draw_errors(data: Data, noise: NoiseState, _: Data, rng: Generator) -> None:
    """Draw each cell's normal, the smearing factor, and then the tail's parameters."""
    (waves, units), own = data.observed.shape, data.parameters
    odds = own[SHARE] / (1.0 - own[SHARE]) / math.sqrt(own[RATIO])
    # Errors are held to about what so many normal ones would reach, or one could set the factor.
    reach, centre = 1.15 * math.sqrt(2.0 * math.log(2.0 + waves * units)), own[SHARE] * own[SHIFT]
    within, between = 1.0 + own[SHARE] * (own[RATIO] - 1.0), centre * (own[SHIFT] - centre)
    total = count = own[WILD] = 0.0
    tails = mass = sums = squares = 0.0
    for wave in range(waves):
        for unit in range(units):
            y = data.observed[wave, unit]
            if math.isnan(y):
                continue
            error, weight = y - predictor(data, wave, unit), data.variance_weights[unit]
            precision = noise.precision[wave, wave] * weight
            main, tail = precision * error**2, precision * (error - own[SHIFT]) ** 2 / own[RATIO]
            against = 1.0 + odds * math.exp(min(main - tail, 1000.0) / 2)
            if data.doubtful[wave, unit]:
                factor = draw_wild_weight(main, 1, own[ODDS] / (1.0 - own[SHARE]) / against, rng)
                if factor != 1.0:
                    set_cell(data, wave, unit, y, weight * factor)
                    own[WILD] += 1.0
                    continue
            if rng.random() * against < 1.0:
                set_cell(data, wave, unit, y, weight)
            else:
                data.weights[wave, unit] = _PENDING
                tails, mass = tails + 1.0, mass + precision
                sums, squares = sums + precision * error, squares + main
            error = min(error, centre + reach * math.sqrt(within / precision + between))
            variance = min(own[SPREAD] ** 2 / precision, MOST_VARIANCE)
            total += math.exp(own[SPREAD] * error - variance / 2)
            count += 1.0
    own[SMEARING] = total / count

    inside = draw_gamma(SHARE_PRIOR[0] + tails, rng)
    own[SHARE] = inside / (inside + draw_gamma(SHARE_PRIOR[1] + count - tails, rng))
    precision = mass / own[RATIO] + own[SHIFT_SD] ** -2
    own[SHIFT] = sums / own[RATIO] / precision + rng.standard_normal() / math.sqrt(precision)
    squares += own[SHIFT] * (own[SHIFT] * mass - 2.0 * sums)
    own[RATIO] = (RATIO_PRIOR[1] + squares / 2) / draw_gamma(RATIO_PRIOR[0] + tails / 2, rng)
    for wave in range(waves):
        for unit in range(units):
            if data.weights[wave, unit] == _PENDING:
                response = data.observed[wave, unit] - own[SHIFT]
                set_cell(data, wave, unit, response, data.variance_weights[unit] / own[RATIO])


POSITIVE = Positive()
