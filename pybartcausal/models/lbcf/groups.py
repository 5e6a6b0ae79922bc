"""A panel's groups, in the outcome's model and in the propensity's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.grouping import Grouping
from pybartcausal.design.panel_inputs import PanelInputs
from pybartcausal.design.units import Units
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import Assembly, Sampled
from pybartcausal.models.group_terms import Level
from pybartcausal.sampling.model import Scale

SDS = {"baseline": 0.5, "growth": 0.2, "effect": 0.2}
"""The prior median of the sd of the groups' parts in each kind of term, in sds of the outcome."""
NAMES = {"baseline": "group sd", "growth": "group growth sd", "effect": "group effect sd"}


class PanelGroups:
    """The first level has its own baseline and, at each wave, its own growth and effect."""

    def __init__(self, reader: PanelInputs, grouping: Grouping) -> None:
        self.grouping = grouping
        self.inputs = {str(own.source): reader.group(own) for own in reader.groups}
        self.scales: dict[Assembly, dict[str, Scale]] = {}

    @property
    def mixed(self) -> Sequence[Level]:
        """The levels in whose groups both arms occur."""
        named = self.inputs.items()
        return [Level(name, name) for column, name in named if column not in self.grouping.whole]

    def assigned(self, table: Table) -> Units | None:
        """The group of each unit, if groups are treated whole."""
        level = self.grouping.assigned
        return level and Units(table[self.inputs[str(level.column)]].astype(np.int64))

    def add_to(self, assembly: Assembly) -> None:
        """Give each of the assembly's terms a part for each group."""
        scales = self.scales[assembly] = {}
        for column, name in list(self.inputs.items())[:1]:
            for stream, (term, builder) in enumerate(assembly.builders.items()):
                kind = term.split()[0]
                if kind in SDS and not (kind == "effect" and column in self.grouping.whole):
                    prior = Scale(SDS[kind], "half-cauchy")
                    builder.groups(name, scales.setdefault(kind, prior), stream)

    def sds(self, assembly: Assembly, outcome: Outcome, sampled: Sampled) -> dict[str, NDArray]:
        scales = self.scales[assembly].items()
        return {NAMES[kind]: outcome.spread * sampled.sds[scale] for kind, scale in scales}
