"""The propensity of a causal model in R, if none is given."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import BINARY
from pybartcausal.families.base import Outcome
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.adapters.fits import linked
from r_compat.adapters.inputs import Coding
from r_compat.adapters.priors import checked
from r_compat.adapters.r_dbarts import Regression

TREES = 75


@dataclass(frozen=True, eq=False)
class _Chance:
    """The posterior mean of a probit in dbarts, as a part of a `Surface` with one draw."""

    regression: Regression

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.regression.coding.inputs)

    def at(self, table: Table) -> NDArray:
        return linked(self.regression.latent(table), BINARY)["outcome"].mean(axis=0, keepdims=True)


def ensure_propensity(
    reading: CrossSectionReading, sampler: Sampler, prior: BartPrior, package: str
) -> str:
    """Estimate the propensity by dbarts unless it was given. Returns its name among the inputs."""
    if "propensity" not in reading.row_options:
        z = reading.table[reading.treatment.name]
        table, outcome = reading.table.take(~np.isnan(z)), Outcome(z[~np.isnan(z)], BINARY)
        coding = Coding.of(package, table, (column.name for column in reading.recipe.columns))
        short = sampler.inner(0, chains=2, burn=500, draws=125, thin=4)
        regression = Regression.of(coding, table, outcome, TREES, checked(prior, "dbarts"), short)
        model = PropensityModel(Surface.of([_Chance(regression)]), 1)  # type: ignore[list-item]
        reading.add("propensity", model, model.mean(reading.table))
    return reading.row_options["propensity"].name
