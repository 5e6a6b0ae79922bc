"""A short, small regression, by which an estimator takes a first look at its outcome."""

from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome, Parameters
from pybartcausal.families.noise_prior import RELATIVE_SD
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.regression import regress
from pybartcausal.predictors.surface import Evaluation
from pybartcausal.sampling.run.sampler import Sampler

PILOT_ROWS, TREES, DRAWS = 600, 20, 20


def pilot(
    table: Table, outcome: Outcome, offset: str | None, train: NDArray, test: NDArray
) -> Parameters:
    """The distributions of the `test` rows. It has its own random numbers: no seed changes it."""
    sampler = Sampler(chains=1, burn=120, draws=DRAWS, thin=6, n_jobs=1, progress=False)
    rows = table.take(train), [name for name in table.names if name != offset], outcome.take(train)
    fitted = regress(*rows, TREES, BartPrior.of("default"), sampler, "Pilot", offset=offset)
    evaluate = Evaluation(table.take(test), DRAWS).of
    parameters = {name: draws[:, None] for name, draws in fitted.scalars.items()}
    parameters |= {name: evaluate(surface) for name, surface in fitted.arms[0].items()}
    if RELATIVE_SD in parameters:
        parameters["sigma"] = parameters["sigma"] * parameters[RELATIVE_SD]
    return parameters | {"mean": parameters["outcome"]}
