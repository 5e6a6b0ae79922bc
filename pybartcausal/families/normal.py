"""Normal noise: y = η + σ · ε."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import wild_values
from pybartcausal.families.base import Family, Outcome, Parameters
from pybartcausal.families.noise_prior import NoisePrior, noise_of, residual_sd
from pybartcausal.families.wild_values import draw_wild_weight
from pybartcausal.sampling.model import Augmentation, Model, Term
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.state import Data, NoiseState

ODDS, WILD = range(2)
"""The step's parameters: the prior odds of a wild value, and how many there are."""
MOST_AT_AN_END, BOUNDED_SDS = 0.1, 8.0


class Normal(Family):
    name = adjective = "normal"
    description = "identity link"
    noise = "sigma"
    parameters = ("sigma",)
    has_variance = True

    def check_weights(self, weights: NDArray, name: str) -> None:
        pass

    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        """To mean 0 and sd 1, or to the range −½ to ½."""
        net = outcome.tamed(outcome.y - outcome.offset)
        if by_range:
            return net.min() + np.ptp(net) / 2, np.ptp(net)
        if net.ndim > 1:
            return np.nanmean(net), np.nanstd(net, ddof=1)
        centre = np.average(net, weights=outcome.weights)
        variance = np.average((net - centre) ** 2, weights=outcome.weights)
        return centre, np.sqrt(variance * len(net) / max(len(net) - 1, 1))

    def standard(self, outcome: Outcome) -> NDArray:
        return (outcome.y - outcome.offset - outcome.centre) / outcome.spread

    def learns_variance(self, outcome: Outcome) -> bool:
        """Not for a bounded score with many rows at one end, nor if most rows share an inner value.

        Such rows have next to no noise and no effect, and would draw the others' effects to zero.
        """
        y = outcome.y[~np.isnan(outcome.y)]
        shares = np.unique(y, return_counts=True)[1] / len(y)
        piled = max(shares[0], shares[-1]) >= MOST_AT_AN_END and np.ptp(y) < BOUNDED_SDS * y.std()
        return not piled and bool(shares[1:-1].max(initial=0.0) < 0.5)

    def typical_sd(self, outcome: Outcome) -> float:
        return outcome.tamed(self.standard(outcome)).std()

    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        by_arm: bool = False,
    ) -> Model:
        standard, (weights, unit) = self.standard(outcome), _unit_weights(outcome)
        tame = outcome.tamed(standard)
        guess, variance = 1.0, 1.0  # a panel's waves have no one regression
        if tame.ndim == 1:
            variance = tame.var(ddof=len(tame) > 1)
        if prior.guess is not None:
            guess = prior.guess / outcome.spread / unit
        elif tame.ndim == 1:
            guess = residual_sd(tame, regressors, regressors.names, weights)
        noise = noise_of(prior, guess, variance, by_arm)
        model = Model(np.atleast_2d(standard), terms, noise, weights)
        if outcome.doubtful is None:
            return model
        start = (wild_values.ODDS, 0.0)
        wild = Augmentation(draw_wild_units, np.zeros((0, 0)), start, 2, "units", outcome.doubtful)
        return replace(model, augmentation=wild)

    def sigma(self, outcome: Outcome, draws: Draws) -> NDArray:
        """Arms × draws: the noise sd of a row with weight 1. If it varies, its root mean square."""
        unit = outcome.spread * _unit_weights(outcome)[1]
        sds = unit / np.sqrt(draws.precision[:, 0, :1] * draws.arms).T
        return sds * np.sqrt(draws.log_variance.parameters.T) if draws.log_variance else sds

    def scalars(self, outcome: Outcome, model: Model, draws: Draws) -> dict[str, NDArray]:
        control, treated = self.sigma(outcome, draws)
        out = {"sigma": control}
        if model.noise.kind == "by arm":
            out = {"sigma (control)": control, "sigma (treated)": treated}
        return out | ({wild_values.COUNT: draws.parameters[:, WILD]} if model.augmentation else {})

    def variance(self, parameters: Parameters) -> NDArray:
        return parameters["sigma"] ** 2

    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray:
        return normal_log_density(y - parameters["mean"], parameters["sigma"])

    def standardised(self, y: NDArray, parameters: Parameters, rng: Generator) -> NDArray:
        return (y - parameters["mean"]) / parameters["sigma"]

    def simulate(self, parameters: Parameters, rng: Generator) -> NDArray:
        mean = parameters["mean"]
        return mean + rng.standard_normal(mean.shape) * parameters["sigma"]


def normal_log_density(error: NDArray, sd: NDArray) -> NDArray:
    return -0.5 * (error / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def _unit_weights(outcome: Outcome) -> tuple[NDArray | None, float]:
    """The weights with mean 1, which float32 can hold, and the factor that this puts on σ."""
    if outcome.weights is None:
        return None, 1.0
    return outcome.weights / outcome.weights.mean(), float(np.sqrt(outcome.weights.mean()))


def draw_wild_units(data: Data, noise: NoiseState, _: Data, rng: Generator) -> None:
    """Draw the weight of each unit that has an outcome in doubt."""
    (waves, units), own = data.observed.shape, data.parameters
    own[WILD] = 0.0
    for unit in range(units):
        doubtful = False
        for wave in range(waves):
            doubtful |= data.doubtful[wave, unit]
        if doubtful:
            weight, squares = data.given_weights[unit] * data.variance_weights[unit], 0.0
            for wave in range(waves):
                for other in range(waves):
                    error = noise.precision[wave, other] * data.residual[other, unit]
                    squares += error * data.residual[wave, unit]
            squares *= weight * noise.arms[data.treated[0, unit]]
            factor = draw_wild_weight(squares, waves, own[ODDS], rng)
            data.weights[0, unit] = weight * factor
            own[WILD] += factor != 1.0


NORMAL = Normal()
