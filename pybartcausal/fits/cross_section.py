"""Fits to data with one row per unit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import Table
from pybartcausal.design.row_options import RowOption
from pybartcausal.fits.base import Fit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.posterior.surface_draws import SurfacePosterior
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Surface


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossSectionFit(Fit):
    """A fit whose every quantity is a function of one row."""

    surfaces: dict[str, Surface]
    extras: dict[str, RowOption]
    """By option: `offset`, `group` and `propensity`."""

    def predict(self, newdata: Any = None, **given: Any) -> Posterior:
        """The mean outcome of each row; for a two-valued outcome, the chance of the event.

        New rows need the fit's `offset`, `group` or `propensity` too, if it was given one: as a
        column of the same name, or as a keyword here.
        """
        return self.posterior("outcome", newdata, **given)

    def posterior(self, of: str, newdata: Any = None, **given: Any) -> Posterior:
        """Any quantity in `surfaces`, for each row."""
        if newdata is None and not given:
            return self.evaluate(of, self.training_inputs, self.data.index)
        frame = self.data if newdata is None else self.recipe.frame(newdata)
        return self.evaluate(of, self.inputs(frame, self.surface(of).inputs, **given), frame.index)

    def evaluate(self, of: str, table: Table, index: pd.Index) -> Posterior:
        """A quantity at rows that `inputs` has already read."""
        return SurfacePosterior(self.surface(of), table, index, self.chains, of)

    def surface(self, of: str) -> Surface:
        if of not in self.surfaces:
            raise ValueError(f"This fit has no {of!r}, only {', '.join(map(repr, self.surfaces))}.")
        return self.surfaces[of]

    @cached_property
    def training_inputs(self) -> Table:
        """Every input at the rows of the data."""
        names = [column.name for column in self.recipe.columns]
        names += [extra.name for extra in self.extras.values()]
        return self.inputs(self.data, names + [c.name for c in [self.recipe.treatment] if c])

    def inputs(self, frame: pd.DataFrame, names: Iterable[str], **given: Any) -> Table:
        """The named inputs of new rows, and those that they rest on.

        A missing treatment is replaced by its propensity.
        """
        for option in given.keys() - self.extras.keys():
            raise TypeError(f"Unexpected keyword {option!r}: the model was not fitted with it.")
        wanted, treatment, z = set(names), self.recipe.treatment, None
        if treatment and treatment.name in wanted:
            z = self.recipe.read_treatment(frame)
            if np.isnan(z).any():
                wanted.add(self.extras["propensity"].name)
        models = {
            extra.name: extra.source
            for extra in self.extras.values()
            if extra.name in wanted
            and isinstance(extra.source, PropensityModel)
            and given.get(extra.option) is None
        }
        wanted.update(*(model.surface.inputs for model in models.values()))

        covariates = [column.name for column in self.recipe.columns if column.name in wanted]
        read = {
            extra.name: extra.read(frame, given.get(extra.option))
            for extra in self.extras.values()
            if extra.name in wanted - models.keys()
        }
        table = self.recipe.covariates(frame, names=covariates).with_columns(read)
        added = {name: model.mean(table) for name, model in models.items()}
        if treatment and z is not None:
            chance = (read | added).get(self.extras["propensity"].name, 0.0)
            added[treatment.name] = np.where(np.isnan(z), chance, z)
        return table.with_columns(added)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BartFit(CrossSectionFit):
    """A fitted regression. Its quantities are `"outcome"` and, before any link, `"latent"`."""

    def summary(self, level: float = 0.95) -> Summary:
        """The mean prediction, the noise, the fit to the data and the most used inputs."""
        predicted, used = self.predict(), self.used
        mean = ratio(*weighted_sums(predicted, np.zeros(len(used), int), 1, used * 1.0))
        draws = np.column_stack([mean, *self.scalars.values()])
        table = Posterior.of(draws, ["mean", *self.scalars], self.chains, "").table(level)
        y, fitted = self.y[used], predicted.mean().to_numpy()[used]
        error = np.mean((y - fitted) ** 2)
        quality = f"RMSE {np.sqrt(error):.4g}, R² {1 - error / y.var():.3f}"
        if self.binary:
            quality = f"Brier score {error:.4f}, accuracy {np.mean((fitted > 0.5) == y):.3f}"
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(self._rows_line(), f"In sample: {quality}", self._sampling_line()),
            tables={"parameters": table, "importance": self.importance().head(10)},
            # The noise sd is slow to settle in large samples even where predictions are sound.
            notes=(*self.notes, *warn_if_poor(table["r_hat"].iloc[:1])),
            captions={
                "parameters": f"Model of {self._outcome_words()}, with {100 * level:g}% intervals",
                "importance": "Share of splits, for the most used inputs",
            },
        )
