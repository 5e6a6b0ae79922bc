"""The schools, clinics or sites that rows come in: how they nest, and which are treated whole."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.errors import DataError
from pybartcausal.design.panel.history import first_rows
from pybartcausal.design.panel.layout import Panel
from pybartcausal.design.row_options import read_groups
from pybartcausal.design.units import Units

LEAST_SAMPLED = 10
"""Fewer groups are taken as fixed, like strata, unless they are treated whole."""
WHOLE = 0.05
"""Groups are treated whole if less than this share of the treatment's variance is within them."""
MOST_MOVERS = 0.2
"""Beyond this share, the first groups of a panel's units no longer tell who is dependent."""


def group_columns(group: Any) -> list[str]:
    """The columns that `group=` names: none if it holds the rows' labels, which repeat."""
    if isinstance(group, str):
        return [group]
    names = isinstance(group, list | tuple) and all(isinstance(name, str) for name in group)
    return list(group) if names and len(set(group)) == len(group) else []


@dataclass(frozen=True, eq=False)
class Grouping:
    """Divisions of the rows, nested or crossed, by the columns that name them."""

    levels: dict[str, Units]
    labelled: NDArray
    """Which rows have a label at every level. Only those tell how the levels nest."""
    whole: tuple[str, ...] = ()
    """The levels whose groups are treated whole."""

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        columns: Sequence[str],
        z: NDArray | None,
        panel: Panel | None = None,
    ) -> "Grouping":
        """Rows without a label make one group. In a panel, a unit stays in its first group."""
        levels, labelled = {}, np.ones(len(frame), bool)
        for column in columns:
            codes, _ = read_groups(frame, column, needed=False)
            if panel is not None:
                first = codes[first_rows(panel)]
                movers = np.bincount(panel.unit, (codes >= 0) & (codes != first[panel.unit])) > 0
                check_movers(column, movers, panel.id)
                codes = first[panel.unit]
            labelled &= codes >= 0
            levels[column] = Units(pd.factorize(codes)[0], column)
        if z is None:
            return cls(levels, labelled)
        wave = 0 if panel is None else panel.wave
        whole = (name for name, own in levels.items() if _is_whole(own, z, wave))
        return cls(levels, labelled, tuple(whole))

    def around(self, column: str) -> list[str]:
        """The levels that one is nested in, the nearest first. Of equal levels, the earlier."""
        own, order = self.levels[column].take(self.labelled), self._coarsest_first
        coarser = order[: order.index(column)][::-1]
        others = {name: self.levels[name].of_row[self.labelled] for name in coarser}
        return [name for name, labels in others.items() if not own.are_divided_by(labels)]

    @cached_property
    def _coarsest_first(self) -> list[str]:
        return sorted(self.levels, key=lambda name: self.levels[name].count)

    @property
    def assigned(self) -> Units | None:
        """The coarsest groups that are treated whole."""
        return next((self.levels[n] for n in self._coarsest_first if n in self.whole), None)

    @cached_property
    def sampled(self) -> tuple[Units, ...]:
        """The outermost levels that count as a sample: several only if they are crossed.

        The first is the independent unit: one that is treated whole, or else the coarsest.
        """
        many = [
            name
            for name in self._coarsest_first
            if name in self.whole or self.levels[name].count >= LEAST_SAMPLED
        ]
        outer = [name for name in many if not set(self.around(name)) & set(many)]
        return tuple(self.levels[name] for name in sorted(outer, key=lambda n: n not in self.whole))

    def shared_by(self, values: pd.Series) -> Units | None:
        """The coarsest level of which these values are a trait."""
        codes = pd.factorize(values)[0]
        levels = (self.levels[name] for name in self._coarsest_first)
        return next((own for own in levels if not own.are_divided_by(codes)), None)

    def warn_of_reused_labels(self) -> None:
        """Classes that are numbered afresh in each school look like a few that cross schools."""
        for outer, inner in pairwise(self.levels):
            count, outside = self.levels[inner].count, self.levels[outer].count
            if count < min(LEAST_SAMPLED, outside) and inner not in self.around(outer):
                warnings.warn(
                    f"Column {inner!r} has {count} labels, which recur in several groups of "
                    f"{outer!r}, so the two are taken as crossed. If its labels start afresh in "
                    f"each {outer}, name that level '{outer}:{inner}'.",
                    stacklevel=4,
                )

    def describe(self, column: str) -> str:
        """Such as `classroom (330, within school, treated whole)`."""
        order, around = self._coarsest_first, self.around(column)
        crossed = [name for name in order[: order.index(column)] if name not in around]
        count = len(np.unique(self.levels[column].of_row[self.labelled]))
        words = [f"{count:,}", *(f"within {name}" for name in around[:1])]
        words += [f"crossed with {name}" for name in crossed]
        return f"{column} ({', '.join(words + ['treated whole'] * (column in self.whole))})"


def check_movers(column: str | None, movers: NDArray, id: str) -> None:
    """Refuse a level of a panel if too many of the units are `movers` between its groups."""
    if movers.mean() > MOST_MOVERS:
        raise DataError(
            f"Column {column!r} (group) changes between waves for {movers.sum():,} of "
            f"{len(movers):,} units of {id!r}. Name a level that units stay in, such as the "
            "school and not the year's class."
        )


def _is_whole(level: Units, z: NDArray, wave: Any) -> bool:
    rows = pd.DataFrame({"z": z, "group": level.of_row, "wave": wave}).dropna()
    within, overall = (
        np.sum((rows["z"] - rows.groupby(keys)["z"].transform("mean")) ** 2)
        for keys in (["group", "wave"], ["wave"])
    )
    return bool(within < WHOLE * overall)
