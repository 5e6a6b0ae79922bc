"""Normal noise: y = η + σ · ε."""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.base import Family, Outcome, Parameters
from pybartcausal.families.noise_prior import NoisePrior, noise_of, residual_sd
from pybartcausal.sampling.model import Model, Term
from pybartcausal.sampling.run.chain import Draws


class Normal(Family):
    name = "normal"
    noise = "sigma"

    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        """To mean 0 and sd 1, or to the range −½ to ½."""
        net = outcome.y - outcome.offset
        if by_range:
            return net.min() + np.ptp(net) / 2, np.ptp(net)
        centre = np.average(net, weights=outcome.weights)
        variance = np.average((net - centre) ** 2, weights=outcome.weights)
        return centre, np.sqrt(variance * len(net) / max(len(net) - 1, 1))

    def standard(self, outcome: Outcome) -> NDArray:
        return (outcome.y - outcome.offset - outcome.centre) / outcome.spread

    def typical_sd(self, outcome: Outcome) -> float:
        return self.standard(outcome).std()

    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        treatment: NDArray | None = None,
        by_arm: bool = False,
    ) -> Model:
        standard, (weights, unit) = self.standard(outcome), _unit_weights(outcome)
        if prior.guess is None:
            guess = residual_sd(standard, regressors, regressors.names, weights)
        else:
            guess = prior.guess / outcome.spread / unit
        noise = noise_of(prior, guess, standard.var(ddof=len(standard) > 1), by_arm)
        z = None if treatment is None else treatment[None]
        return Model(standard[None], terms, noise, weights, treatment=z)

    def scalars(self, outcome: Outcome, model: Model, draws: Draws) -> dict[str, NDArray]:
        """The noise sd of a row with weight 1."""
        unit = outcome.spread * _unit_weights(outcome)[1]
        control, treated = unit / np.sqrt(draws.precision[:, 0] * draws.arms).T
        if model.noise.kind == "by arm":
            return {"sigma (control)": control, "sigma (treated)": treated}
        return {"sigma": control}

    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray:
        sd = parameters["sigma"]
        return -0.5 * ((y - parameters["mean"]) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))

    def standardised(self, y: NDArray, parameters: Parameters) -> NDArray:
        return (y - parameters["mean"]) / parameters["sigma"]

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> NDArray:
        mean = parameters["mean"]
        return mean + rng.standard_normal(mean.shape) * parameters["sigma"]


def _unit_weights(outcome: Outcome) -> tuple[NDArray | None, float]:
    """The weights with mean 1, which float32 can hold, and the factor that this puts on σ."""
    if outcome.weights is None:
        return None, 1.0
    return outcome.weights / outcome.weights.mean(), float(np.sqrt(outcome.weights.mean()))


NORMAL = Normal()
