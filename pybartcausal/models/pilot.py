"""A short, small regression, by which an estimator takes a first look at its outcome."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome, Parameters
from pybartcausal.families.noise_prior import RELATIVE_SD
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.regression import regress
from pybartcausal.predictors.surface import Evaluation
from pybartcausal.sampling.run.sampler import Sampler

PILOT_ROWS, INPUTS, TREES, DRAWS = 600, 60, 20, 20


def pilot(
    table: Table, outcome: Outcome, offset: str | None, train: NDArray, test: NDArray
) -> Parameters:
    """The distributions of the `test` rows. It has its own random numbers: no seed changes it."""
    sampler = Sampler(chains=1, burn=120, draws=DRAWS, thin=6, n_jobs=1, progress=False)
    seen, own = table.take(train), outcome.take(train)
    rows = seen, _leading([name for name in table.names if name != offset], seen, own.y), own
    fitted = regress(*rows, TREES, BartPrior.of("default"), sampler, "Pilot", offset=offset)
    evaluate = Evaluation(table.take(test), DRAWS).of
    parameters = {name: draws[:, None] for name, draws in fitted.scalars.items()}
    parameters |= {name: evaluate(surface) for name, surface in fitted.arms[0].items()}
    if RELATIVE_SD in parameters:
        parameters["sigma"] = parameters["sigma"] * parameters[RELATIVE_SD]
    return parameters | {"mean": parameters["outcome"]}


def _leading(names: list[str], table: Table, y: NDArray) -> list[str]:
    """Of many inputs, those whose ranks go most with the outcome's."""
    if len(names) <= INPUTS:
        return names
    ranks = pd.DataFrame(table.select(names).values.T).rank(pct=True).fillna(0.5).to_numpy() - 0.5
    strengths = np.abs(
        (pd.Series(y).rank(pct=True).to_numpy() - 0.5) @ (ranks - ranks.mean(axis=0))
    )
    return [names[at] for at in np.sort(np.argsort(-strengths)[:INPUTS])]
