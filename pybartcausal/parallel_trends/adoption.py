"""When each unit of a panel adopts a treatment, and the inputs of a model of that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Panel, Recipe, Table
from pybartcausal.design.errors import listing
from pybartcausal.design.panel.history import by_wave


@dataclass(frozen=True, eq=False)
class Adoption:
    """Masks are waves × units. A row whose treatment is missing is in neither, unless the unit's
    other rows settle it."""

    panel: Panel
    treated: NDArray
    untreated: NDArray
    covariates: Table
    """For each unit, the first value seen before adoption, which treatment cannot have changed."""
    varying: tuple[str, ...]
    """The covariates that have other values too."""

    @classmethod
    def read(cls, recipe: Recipe, frame: pd.DataFrame, panel: Panel) -> "Adoption":
        assert recipe.treatment is not None
        z, present = by_wave(recipe.read_treatment(frame, panel), panel), panel.row_of >= 0
        since = np.logical_or.accumulate(z == 1)
        if (stops := (since & (z == 0)).any(axis=0)).any():
            raise DataError(
                f"Column {recipe.treatment.name!r} switches off again for {panel.id} "
                f"{listing(panel.units[stops].tolist())}. did needs it to stay on from adoption: "
                "mark every later row as treated, or use lbcf."
            )
        until = np.logical_or.accumulate(z[::-1] == 0)[::-1]
        long, units = recipe.covariates(frame, panel), np.arange(len(panel.units))
        first, varying = np.empty((len(long.names), len(units))), []
        for name, out in zip(long.names, first, strict=True):
            wide = by_wave(long[name], panel)
            before = np.where(since, np.nan, wide)
            out[:] = before[np.argmax(~np.isnan(before), axis=0), units]
            varying += [name] * bool((np.abs(wide - out) > 0).any())
        covariates = Table(long.columns, first)
        return cls(panel, since & present, until & present, covariates, tuple(varying))

    @cached_property
    def cohort(self) -> NDArray:
        """The wave of each unit's first treated row; if it has none, the number of waves."""
        return np.where(self.treated.any(axis=0), self.treated.argmax(axis=0), len(self.treated))

    @cached_property
    def rows(self) -> NDArray:
        """The positions of the treated rows."""
        return np.flatnonzero(self.treated[self.panel.wave, self.panel.unit])

    @property
    def cells(self) -> tuple[NDArray, NDArray]:
        """Their waves and units."""
        return self.panel.wave[self.rows], self.panel.unit[self.rows]

    @property
    def names(self) -> tuple[str, str, str, str]:
        """Those of the inputs for the wave, the cohort, the waves since adoption and the score."""
        out = list(self.covariates.names)
        for name in (self.panel.time, "cohort", "since", "propensity"):
            while name in out:
                name += "_"
            out.append(name)
        return out[-4], out[-3], out[-2], out[-1]

    def effect_inputs(self) -> Table:
        """At the treated rows."""
        wave, unit = self.cells
        own = wave, self.cohort[unit], wave - self.cohort[unit]
        return self.covariates.take(unit).with_columns(dict(zip(self.names, own, strict=False)))

    def trend_inputs(self, score: NDArray) -> Table:
        """At every unit's step into each wave after the first, wave by wave."""
        waves, units = self.treated.shape
        step, unit = np.divmod(np.arange((waves - 1) * units), units)
        own = {self.names[0]: step + 1, self.names[3]: score[unit]}
        return self.covariates.join(self.squares).take(unit).with_columns(own)

    @cached_property
    def squares(self) -> Table:
        """Of the numeric covariates, about their means. Adopters often lie where few others do,
        and a forest alone runs flat there."""
        table = self.covariates
        mark = "²" * (1 + max(name.count("²") for name in (*table.names, *self.names)))
        numeric = (own.name for own in table.columns if own.levels is None)
        names = [name for name in numeric if pd.Series(table[name]).nunique() > 2]
        squares = {name + mark: (table[name] - np.nanmean(table[name])) ** 2 for name in names}
        return table.select([]).with_columns(squares)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A panel's outcomes, as waves × units."""

    y: NDArray
    weights: NDArray
    """Precisions. A gap has its unit's mean."""
    known: NDArray
    """The untreated outcomes."""
    estimable: NDArray
    """The treated outcomes that can be compared with them."""

    @classmethod
    def of(cls, adoption: Adoption, y: NDArray, weights: NDArray | None) -> "Outcomes":
        """From a value per row. An outcome with no weight counts as missing."""
        y = by_wave(y if weights is None else np.where(weights > 0, y, np.nan), adoption.panel)
        seen, wide = ~np.isnan(y), np.ones(y.shape)
        if weights is not None:
            wide = np.where(seen, by_wave(weights, adoption.panel), 0.0)
            wide /= wide[seen].mean()
            typical = wide.sum(axis=0) / seen.sum(axis=0).clip(1)
            wide = np.where(seen, wide, np.where(typical > 0, typical, 1.0))
        known = adoption.untreated & seen
        return cls(y, wide, known, adoption.treated & seen & _linked_waves(known))


def _linked_waves(known: NDArray) -> NDArray:
    """Waves × units: the waves that untreated outcomes (`known`) tie to each unit's own."""
    from scipy.sparse.csgraph import connected_components

    shared = known.astype(np.float32) @ known.T
    _, part = connected_components(shared > 0, directed=False)
    return (part[:, None] == part[known.argmax(axis=0)]) & known.any(axis=0)
