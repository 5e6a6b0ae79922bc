"""The courses of treatment that a panel's units took, and so which others it can speak to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.history import ENTRY
from pybartcausal.design.panel_inputs import PanelInputs


@dataclass(frozen=True, eq=False)
class Treatments:
    reader: PanelInputs
    z: NDArray
    """Waves × units, as recorded."""
    entry: NDArray
    """The wave of each unit's first row."""
    estimable: NDArray
    """Which waves have an effect in the model."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of the control arm and of the other."""
        column = self.reader.recipe.treatment
        return (column.levels if column else None) or ()

    @cached_property
    def at_entry(self) -> NDArray:
        return self.z[self.entry, np.arange(len(self.entry))]

    @cached_property
    def from_first_row(self) -> bool:
        """Whether units keep one arm throughout, so that their first outcome is already treated."""
        fixed = not (np.fmax.reduce(self.z) > np.fmin.reduce(self.z)).any()
        return fixed and {0.0, 1.0} <= set(self.at_entry)

    @property
    def start(self) -> int:
        """The first wave at which a course can differ from another."""
        return 0 if self.from_first_row else int(np.argmax(self.estimable))

    @property
    def is_sustained(self) -> bool:
        """Whether treatment never switches off, and lasts over several waves."""
        ever = np.fmax.accumulate(self.z)[:-1]
        lasts = ((ever == 1) & (self.z[1:] == 1)).any()
        return bool(lasts and not (ever > self.z[1:]).any())

    def repeats(self, wave: int) -> bool:
        """Whether no unit's treatment differs from that at the wave before."""
        changes = self.z[wave] - self.z[wave - 1]
        return bool((changes == 0).any() and not (np.abs(changes) == 1).any())

    def arms(self, wave: int) -> set[float]:
        """The treatments that were given at a wave."""
        given = self.z[wave] if self.from_first_row else self.z[wave, self.entry < wave]
        return {0.0, 1.0} & set(given)

    def was_seen(self, before: int, after: int) -> bool:
        """Whether any unit went from one arm to the other, past its first row."""
        following = self.entry < np.arange(1, len(self.z))[:, None]
        latest = np.where(following, self.z[1:], np.nan)
        return bool(((latest[:-1] == before) & (latest[1:] == after)).any())

    def taken(self, wave: int) -> str:
        """The input that has a wave's treatment, with no gaps."""
        return f"{self.reader.history.name(self.reader.treatment, wave)} taken {wave}"

    def columns(self, table: Table) -> dict[str, NDArray]:
        """Those inputs. A first treatment that always equals the second is one exposure with it."""
        first = self.z if self.from_first_row or not self.repeats(1) else 0 * self.z
        out = {self.taken(ENTRY): np.nan_to_num(np.fmax.reduce(self.z))}
        for wave, own in enumerate(np.nan_to_num(first)):
            dose = table[self.reader.dose(wave)] if wave else 0.0
            if self.from_first_row:
                own = out[self.taken(ENTRY)] * (self.entry == wave)
            out[self.taken(wave)] = np.where(self.entry < wave, dose, own)
        return out
