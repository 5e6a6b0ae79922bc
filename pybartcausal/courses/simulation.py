"""Each unit's history as it would have gone under a regime, one for each posterior draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.courses.mediators import Mediators
from pybartcausal.courses.regimes import Regime, Rule
from pybartcausal.design import DataError
from pybartcausal.design.panel.history import ENTRY
from pybartcausal.families import Family
from pybartcausal.predictors.paired import PairedEvaluation
from pybartcausal.predictors.surface import Evaluation, Surface, inverse_link


@dataclass(frozen=True)
class Simulation:
    """A unit keeps its own noise, in outcomes and covariates, so its actual course gives back its
    actual history."""

    mediators: Mediators
    levels: Sequence[Surface]
    """The mean outcome at each wave."""
    family: Family
    covariance: NDArray
    """Draws × waves × waves, of the noise."""
    roots: NDArray
    """Waves × units: what each error is divided by."""
    present: NDArray
    """Waves × units: where there is a row."""

    def effects(
        self, units: slice, regime: Regime | None, reference: Regime, waves: int
    ) -> Iterator[NDArray]:
        """Draws × `units` at each of the first `waves`. No `regime` is the actual course."""
        observed = Evaluation(self.mediators.table.take(units), len(self.covariance))
        actual = map(observed.of, self.levels[:waves])
        means = actual if regime is None else self._means(observed, units, regime, waves)
        return map(np.subtract, means, self._means(observed, units, reference, waves))

    def _means(
        self, observed: Evaluation, units: slice, regime: Regime, waves: int
    ) -> Iterator[NDArray]:
        mediators, treatments = self.mediators, self.mediators.treatments
        reader, entry, real = treatments.reader, treatments.entry[units], observed.table
        paired, rng = PairedEvaluation(observed), np.random.default_rng([1, units.start])
        moved, name = paired.table.moved, reader.history.name
        first, before = None, np.full(real.rows, np.nan)
        for wave, level in enumerate(self.levels[:waves]):
            mean = observed.of(level)
            if wave not in regime.entries:
                yield mean
                continue
            mediators.move(wave, real, paired.table, rng)
            ruled = entry <= wave if treatments.from_first_row else entry < wave
            if not treatments.estimable[wave] and wave:
                ruled = ruled & treatments.from_first_row
            arm = self._arms(regime, wave, paired, before, ruled & self.present[wave, units])
            before = np.where(ruled, arm, before)
            for column in (name(reader.treatment, wave), treatments.taken(wave)):
                moved[column] = np.where(ruled, arm, real[column])
            if wave:
                dose = reader.dose(wave)
                moved[dose] = np.where(ruled & (entry < wave), arm, real[dose])
            other = paired.of(level)
            if treatments.from_first_row:
                moved[treatments.taken(ENTRY)] = np.where(ruled, before, np.nan)
                if first is None or (entry == wave).any():
                    first = mediators.first_shift(real, paired.table) * ruled
                # The model takes a moved first outcome for noise, which lasts as noise does.
                slope = self.covariance[:, wave, entry] / self.covariance[:, entry, entry]
                roots = self.roots[:, units]
                other = other + first * slope * roots[entry, np.arange(len(entry))] / roots[wave]
            yield other
            outcome = name(mediators.outcome, wave)
            other = inverse_link(self.family.range_link, other)
            moved[outcome] = self.family.counterfactual(real[outcome], mean, other, rng)

    def _arms(
        self, regime: Regime, wave: int, paired: PairedEvaluation, before: NDArray, rows: NDArray
    ) -> NDArray:
        """What the regime gives each unit. At a wave that a unit skipped, a rule repeats itself."""
        treatments, own = self.mediators.treatments, regime.entries[wave]
        history, name = treatments.reader.history, treatments.reader.treatment
        arm = np.full(len(rows), 0.0 if isinstance(own, Rule) else float(own))
        if isinstance(own, Rule):
            arm = own(paired.table, wave, paired.draws)
            if (np.isnan(arm) & rows).any():
                raise DataError(
                    f"The rule {own.text!r} has no value for some units at {history.time} "
                    f"{history.label(wave)}. It may read that wave's covariates, and lag() of "
                    "anything. Fill their gaps, or give that wave an entry of its own."
                )
            arm = np.where(np.isnan(arm), np.nan_to_num(before), arm)
        for after, label in enumerate(treatments.labels):
            switches = (before == 1 - after) & (arm == after) & rows
            if switches.any() and not treatments.was_seen(1 - after, after):
                raise DataError(
                    f"The {regime.name} switches {name} to {label!r}, which no unit did, so "
                    "the data say nothing about it."
                )
        return arm
