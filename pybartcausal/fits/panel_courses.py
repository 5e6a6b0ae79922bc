"""The effects of whole courses of treatment, for a fit to a panel."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.arguments import check_choice
from pybartcausal.courses.mediators import Mediators
from pybartcausal.courses.regimes import Regime, read_regime
from pybartcausal.courses.simulation import Simulation
from pybartcausal.courses.treatments import Treatments
from pybartcausal.design import DataError, Table
from pybartcausal.design.panel.history import by_wave, entry_waves
from pybartcausal.fits.panel_rows import PanelRows
from pybartcausal.posterior.averages import Average, ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior
from pybartcausal.predictors.surface import Surface

_BLOCK_CELLS = 30_000_000
"""The numbers that a block of units may hold, over all its draws, waves and variables."""


class PanelCourses(PanelRows):
    """G-computation over a model of each wave's outcome given the history."""

    covariance: NDArray

    def _wave_models(self) -> list[tuple[Table, dict[str, tuple[Surface | None, ...]]]]:
        """For each version of the outcome, its wide inputs and its quantities by wave."""
        raise NotImplementedError

    def sustained(
        self, estimand: str = "ate", by: Any = None, *, regime: Any = None, reference: Any = None
    ) -> Average:
        """The average effect of a whole course of treatment, over the waves' outcomes.

        It includes what treatment does through later outcomes and through the covariates that it
        changes. Survey weights, if the fit has them, weight the average.

        Args:
            estimand: `"ate"` compares treatment at every wave with treatment at none, over all
                rows. `"att"` compares the treated rows' actual course with none.
            by: As for `ate`. The time column gives the effect on each wave's outcome.
            regime: Another course to put first: an arm's label, a rule as text such as
                `"x > 0"` or `"lag(y) < 2"`, or a list with one of these for each wave.
            reference: The course to compare it with, in place of none.
        """
        effects, weights = self._course_effects(estimand, regime, reference)
        name = estimand.upper()
        cell, index = self._groups(by, name, self._course_rows)
        draws = ratio(*weighted_sums(effects, cell, len(index), weights))
        counted = pd.Series(weights > 0, effects.index, name="averaged")
        average = Average(draws, index, self.chains, f"the sustained {name}", counted)
        if by is None:
            self._warn_if_unmixed(draws, index, False)
        return average.comparing(effects.comparison)

    def sustained_effects(
        self, estimand: str = "ate", *, regime: Any = None, reference: Any = None
    ) -> Posterior:
        """The effect of the course so far on each row's outcome; see `sustained`."""
        return self._course_effects(estimand, regime, reference)[0]

    @cached_property
    def _treatments(self) -> Treatments:
        panel, (_, surfaces) = self.layout, self._wave_models()[0]
        estimable = np.array([own is not None for own in surfaces["effect"]])
        return Treatments(self.reader, by_wave(self.z, panel), entry_waves(panel), estimable)

    @cached_property
    def _course_rows(self) -> NDArray:
        """The rows whose outcome a course can change."""
        if self._treatments.from_first_row:
            return np.arange(len(self.data))
        return self.effect_rows[self.layout.wave[self.effect_rows] >= self._treatments.start]

    @cached_property
    def _simulations(self) -> list[Simulation]:
        models, panel, out = self._wave_models(), self.layout, []
        weights = self.column("precision_weights")
        if weights is not None:
            weights = weights[panel.row_of[entry_waves(panel), np.arange(len(panel.units))]]
        covariances = np.split(self.covariance, len(models))
        for (table, surfaces), covariance in zip(models, covariances, strict=True):
            mediators = Mediators(self._treatments, table, weights, len(covariance))
            levels = [own or Surface() for own in surfaces["outcome"]]
            cells = self._roots, panel.row_of >= 0
            out.append(Simulation(mediators, levels, self.family, covariance, *cells))
        return out

    def _course_effects(
        self, estimand: str, regime: Any, reference: Any
    ) -> tuple[Posterior, NDArray]:
        """Each row's effect, and its weight in the average."""
        check_choice("estimand", estimand, ("ate", "att"))
        treatment, panel, rows = self.treatment, self.layout, self._course_rows
        if estimand == "att" and regime is not None:
            raise ValueError("'att' is of the course that was taken, so it has no regime.")
        read = partial(read_regime, treatments=self._treatments, data=self.data, panel=panel)
        second = read("reference", treatment.control if reference is None else reference)
        first = None
        if estimand == "ate":
            first = read("regime", treatment.treated if regime is None else regime)
        waves = min(own.horizon for own in (first, second) if own)
        keep = (panel.wave[rows] < waves) & ((self.z[rows] == 1) | (estimand == "ate"))
        if not keep.any():
            raise DataError(
                f"No rows are left for the sustained {estimand.upper()}: nobody had the "
                f"{treatment.name} that it asks for at {panel.time} "
                f"{self.reader.history.label(min(waves, len(panel.times) - 1))}."
            )
        item_of = np.full(panel.row_of.shape, -1)
        item_of[panel.wave[rows], panel.unit[rows]] = np.arange(len(rows))
        blocks = partial(self._course_blocks, item_of, first, second, waves)
        course = first.description if first else "as taken"
        comparison = f"{treatment.name} = ({course}) against ({second.description})"
        effects = Posterior(blocks, self.data.index[rows], self.chains, "sustained effect")
        return effects.comparing(comparison), keep * self._course_weights()

    def _course_weights(self) -> NDArray:
        """A first row needs no survey weight, and then has the mean of its unit's others."""
        weights = pd.Series(self._row_weights(None, len(self.data)))
        weights = weights.fillna(weights.groupby(self.layout.unit).transform("mean"))
        return np.nan_to_num(weights.to_numpy()[self._course_rows] / weights.max())

    def _course_blocks(
        self, item_of: NDArray, regime: Regime | None, reference: Regime, waves: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        simulations = self._simulations
        draws = self.chains.total // len(simulations)
        held = len(item_of) * (20 + 4 * len(simulations[0].mediators.moving))
        size = max(_BLOCK_CELLS // (draws * held) // 64, 1) * 64
        for start in range(0, item_of.shape[1], size):
            units = slice(start, start + size)
            items = item_of[:, units]
            block = np.full((len(simulations), draws, *items.shape), np.nan)
            for own, out in zip(simulations, block, strict=True):
                for wave, effects in enumerate(own.effects(units, regime, reference, waves)):
                    out[:, wave] = effects
            yield items[items >= 0], block[:, :, items >= 0].reshape(self.chains.total, -1)

    def _course_tables(self, level: float) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """What leads the summary where treatment is sustained, and notes on it."""
        if not self._treatments.is_sustained:
            return {}, []
        panel, rows = self.layout, self._course_rows
        effects, weights = self._course_effects("ate", None, None)
        sums, masses = weighted_sums(effects, panel.wave[rows], len(panel.times), weights)
        draws = [ratio(sums.sum(axis=1), masses.sum(axis=1)), self.sustained("att").draws.ravel()]
        start, index = self._treatments.start, pd.Index(["ATE", "ATT"])
        by_wave = self._effect_posterior(ratio(sums, masses)[:, start:], panel.times[start:])
        tables = {
            "sustained": self._effect_posterior(np.column_stack(draws), index).table(level),
            "sustained_waves": by_wave.table(level),
        }
        name, notes = self.treatment.name, []
        if self._treatments.from_first_row:
            notes.append(
                f"Each unit has one {name} in all its rows, so its first outcome counts as "
                f"treated. If that was measured before treatment, leave {name} missing there."
            )
        return tables, notes + self._warn_if_unmixed(
            draws[0][:, None], pd.Index(["Sustained ATE"]), False
        )
