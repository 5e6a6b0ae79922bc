"""Fits to data with one row per unit."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.row_options import RowOption
from pybartcausal.explain.product_shapley import Players
from pybartcausal.explain.row_sets import RowSet
from pybartcausal.fits.base import split_shares
from pybartcausal.fits.family_summary import family_lines, shown_scalars
from pybartcausal.fits.group_summary import design_lines
from pybartcausal.fits.groups import GroupedFit
from pybartcausal.fits.predictive import Predictive
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.posterior.surface_draws import SurfacePosterior
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.linear import LinearPart
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Surface

_ROWS_COMPARED = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossSectionFit(GroupedFit):
    """A fit whose every quantity is a function of one row."""

    surfaces: dict[str, Surface]
    row_options: dict[str, RowOption]
    """By option: `offset`, `propensity`, and `group` or, for several levels, `group (school)`."""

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
        frame = self._frame(newdata)
        given = self._unnamed_groups(of, frame) | given
        return self.evaluate(of, self.inputs(frame, self.surface(of).inputs, **given), frame.index)

    def _unnamed_groups(self, of: str, frame: pd.DataFrame) -> dict[str, NDArray]:
        """Rows that name no group have the effect of a new one."""
        levels = (own for own in self.row_options.values() if own.groups and of == "effect")
        return {
            own.option: np.full(len(frame), np.nan) for own in levels if own.is_absent_from(frame)
        }

    @property
    def _levels_read(self) -> dict[str, str]:
        return {str(own.source): own.name for own in self.row_options.values() if own.groups}

    def _changing_surfaces(self, change: Callable[[Surface], Surface]) -> Self:
        return replace(self, surfaces={of: change(own) for of, own in self.surfaces.items()})

    def _group_gap(self, other: Self, of: str) -> Posterior:
        """Without a link, the forests cancel and need no evaluating."""
        gap = other.surface(of) - self.surface(of)
        return SurfacePosterior(gap, self.training_inputs, self.data.index, self.chains, of)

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
        names += [own.name for own in self.row_options.values()]
        return self.inputs(self.data, names + [c.name for c in [self.recipe.treatment] if c])

    def inputs(self, frame: pd.DataFrame, names: Iterable[str], **given: Any) -> Table:
        """The named inputs of new rows, and those that they rest on.

        A missing treatment is replaced by its propensity.
        """
        for option in given.keys() - self.row_options.keys():
            raise TypeError(f"Unexpected keyword {option!r}: the model was not fitted with it.")
        wanted, treatment, z = set(names), self.recipe.treatment, None
        if treatment and treatment.name in wanted:
            z = self.recipe.read_treatment(frame)
            if np.isnan(z).any():
                wanted.add(self.row_options["propensity"].name)
        models = {
            own.name: own.source
            for own in self.row_options.values()
            if own.name in wanted
            and isinstance(own.source, PropensityModel)
            and given.get(own.option) is None
        }
        wanted.update(*(model.surface.inputs for model in models.values()))

        covariates = [column.name for column in self.recipe.columns if column.name in wanted]
        read = {
            own.name: own.read(frame, given.get(own.option))
            for own in self.row_options.values()
            if own.name in wanted - models.keys()
        }
        table = self.recipe.covariates(frame, names=covariates).with_columns(read)
        added = {name: model.mean(table) for name, model in models.items()}
        if treatment and z is not None:
            chance = (read | added).get(self.row_options["propensity"].name, 0.0)
            added[treatment.name] = np.where(np.isnan(z), chance, z)
        return table.with_columns(added)

    @property
    def _quantities(self) -> Collection[str]:
        return self.surfaces

    def _row_sets(
        self, of: str, newdata: Any = None, **given: Any
    ) -> tuple[pd.Index, dict[int, RowSet]]:
        frame, surface = self._frame(newdata), self.surface(of)
        own = newdata is None and not given
        given = self._unnamed_groups(of, frame) | given
        table = self.training_inputs if own else self.inputs(frame, surface.inputs, **given)
        weights = self._row_weights(newdata, len(frame))
        return frame.index, {0: RowSet(np.arange(len(frame)), weights, [surface], [table])}

    def _players(self, inputs: Iterable[str], by_wave: bool) -> Players:
        if by_wave:
            raise ValueError("by_wave needs a panel: a fit from lbcf.")
        score = [own.name for option, own in self.row_options.items() if option == "propensity"]
        return Players.of([*(c.name for c in self.recipe.columns), *score], {n: n for n in inputs})

    def _in_time_order(self, inputs: Iterable[str]) -> list[str]:
        return list(inputs)

    def _log_likelihood(self) -> NDArray | None:
        return Predictive(self).log_density(self.y)[:, self.used]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BartFit(CrossSectionFit):
    """A fitted regression. Its quantities are `"outcome"` and, before any link, `"latent"`."""

    def importance(self) -> pd.DataFrame:
        """Each input's share of each forest (inputs × forests): that of its splits.

        Linear terms beside a forest stand for the splits that they save. Each gets a share in
        proportion to its sd over the rows, and the forest's own sd is shared out by splits.
        """
        shares, rows = super().importance(), np.linspace(0, len(self.data) - 1, _ROWS_COMPARED)
        table = self.training_inputs.take(np.unique(rows.astype(int)))
        for name, forest in self.forests.items():
            if lines := _lines_beside(forest, self.surfaces.values()):
                trees = Surface.of([forest]).mean(table, self.chains.total)
                shares[name] = (shares[name] * trees.std()).add(lines.sds(table), fill_value=0.0)
        return split_shares(shares / shares.sum().replace(0, 1))

    def summary(self, level: float = 0.95) -> Summary:
        """The mean prediction, the noise, the fit to the data and the most used inputs."""
        predicted, used, scalars = self.predict(), self.used, shown_scalars(self)
        draws = np.column_stack([self._mean_prediction(), *scalars.values()])
        table = Posterior.of(draws, ["mean", *scalars], self.chains, "").table(level)
        quality = self.family.quality(self.y[used], predicted.mean().to_numpy()[used])
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(
                self._rows_line(),
                *design_lines(self),
                *family_lines(self),
                f"In sample: {quality}",
                self._sampling_line(),
            ),
            tables={"parameters": table, "importance": self.importance().head(10)},
            # The noise sd is slow to settle in large samples even where predictions are sound.
            notes=(*self.notes, *warn_if_poor(table["r_hat"].iloc[:1], self._mixing_cause)),
            captions={
                "parameters": f"Model of {self._outcome_words()}, with {100 * level:g}% intervals",
                "importance": "Share of the model, for the most used inputs",
            },
        )


def _lines_beside(forest: TreePart, surfaces: Iterable[Surface]) -> LinearPart | None:
    sums = ([addend.source for addend in surface.addends] for surface in surfaces)
    parts = next((own for own in sums if forest in own), [])
    return next((part for part in parts if isinstance(part, LinearPart)), None)
