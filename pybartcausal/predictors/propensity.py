"""A fitted model of the chance of treatment."""

from dataclasses import dataclass

from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.imputation import Imputation, with_filled
from pybartcausal.predictors.surface import Surface


@dataclass(frozen=True, eq=False)
class PropensityModel:
    """A probability that a model of its own supplies."""

    surface: Surface
    draws: int
    fills: tuple[Imputation, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.surface.inputs

    def mean(self, table: Table) -> NDArray:
        return self.surface.mean(with_filled(table, self.fills), self.draws)
