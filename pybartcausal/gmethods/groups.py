"""The schools, clinics or sites within which a panel's units may be dependent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import DataError, Panel
from pybartcausal.design.grouping import check_movers, group_columns
from pybartcausal.design.panel.history import first_rows
from pybartcausal.design.row_options import array_column, read_groups
from pybartcausal.design.units import Units

LEAST_GROUPS = 4
_CORRELATION = 0.1  # within groups, as assumed for degrees of freedom only


@dataclass(frozen=True)
class Groups:
    """Divisions of the panel's units, the coarsest first; several only if they are crossed."""

    levels: tuple[Units, ...]
    movers: int = 0  # units that change group, and count in their first
    spent: float = 0.0  # the share of the groups' degrees of freedom that their traits use up

    @classmethod
    def none(cls, units: int) -> "Groups":
        """Every unit on its own."""
        return cls((Units.rows(units),))

    @classmethod
    def read(cls, frame: pd.DataFrame, group: Any, panel: Panel) -> "Groups":
        """From a column, a list of columns, or a label per row."""
        if group is None:
            return cls.none(len(panel.units))
        named = group_columns(group)
        specs = {name: name for name in named} or {array_column("group"): group}
        by_row = [Units(read_groups(frame, spec)[0], name) for name, spec in specs.items()]
        outer: list[Units] = []
        for level in sorted(by_row, key=lambda level: level.count):
            if all(level.are_divided_by(other.of_row) for other in outer):
                outer.append(level)
        first_row = first_rows(panel)
        levels, movers = [], np.zeros(len(first_row), bool)
        for level in outer:
            own = level.of_row[first_row]
            movers[panel.unit[own[panel.unit] != level.of_row]] = True
            levels.append(Units(pd.factorize(own)[0], level.column))
            _check(levels[-1], movers, panel.id)
        return cls(tuple(levels), int(movers.sum()))

    @property
    def given(self) -> bool:
        """Whether there are groups, and not only units."""
        return self.levels[0].column is not None

    @cached_property
    def divisions(self) -> tuple[Units, ...]:
        """The levels and, last, if they are crossed, the cells in which they meet."""
        if len(self.levels) == 1:
            return self.levels
        codes = [level.of_row for level in self.levels]
        return *self.levels, Units(np.unique(codes, axis=1, return_inverse=True)[1].ravel())

    def take(self, units: np.ndarray) -> "Groups":
        """The groups of some units, numbered anew."""
        levels = (Units(pd.factorize(own.of_row[units])[0], own.column) for own in self.levels)
        return replace(self, levels=tuple(levels))

    def with_traits(self, covariates: np.ndarray, treatment: np.ndarray) -> "Groups":
        """Allow for `covariates` (columns, units) that are traits of groups, at one wave.

        As far as the `treatment` goes by group too, the models fit away their share of the noise.
        """
        spent = 0.0
        for level in self.levels if self.given else ():
            traits = sum(_between_share(level, column) > 0.99 for column in covariates)
            by_group = max(_between_share(level, column) for column in treatment)
            spent = max(spent, min(traits * by_group, level.count - 2) / level.count)
        return replace(self, spent=spent)

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        """How often each unit is in one bootstrap sample. Crossed levels are drawn separately."""
        return np.prod([level.resample(rng) for level in self.levels], axis=0, dtype=float)

    def covariance(self, influences: Sequence[np.ndarray]) -> np.ndarray:
        """From the influence (estimates, groups) of the groups of each of the `divisions`.

        Crossed levels each add their excess over the cells' covariance (Cameron, Gelbach and
        Miller 2011), except in directions where that is negative.
        """
        known = np.isfinite(np.hstack(influences)).all(axis=1)
        *levels, cells = (own[known] @ own[known].T for own in influences)
        sd = np.sqrt(cells.diagonal()) + 1e-150
        total, scale = cells.copy(), np.outer(sd, sd)
        for level in levels:
            values, vectors = np.linalg.eigh((level - cells) / scale)
            total += (vectors * np.maximum(values, 0.0)) @ vectors.T * scale
        covariance = np.full((len(known), len(known)), np.nan)
        covariance[np.ix_(known, known)] = total / (1 - self.spent)
        return covariance

    def effective(self, shares: np.ndarray) -> np.ndarray:
        """How many equal groups would match these units' `shares` (..., units) of a variance.

        A large group counts for more than its units do, because their errors are correlated.
        """
        variances = (
            (1 - _CORRELATION) * totals(level, shares)
            + _CORRELATION * totals(level, shares**0.5) ** 2
            for level in self.levels
        )
        return np.min([effective_number(own) for own in variances], axis=0) * (1 - self.spent)


def totals(level: Units, values: np.ndarray) -> np.ndarray:
    """The sums of `values` (..., units) within each group."""
    return np.apply_along_axis(level.totals, -1, values)


def effective_number(shares: np.ndarray) -> np.ndarray:
    """Kish's effective size, along the last axis."""
    return shares.sum(axis=-1) ** 2 / np.maximum((shares**2).sum(axis=-1), 1e-300)


def left_out(influence: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """The change on leaving each group out. It is NaN for one on which all depends."""
    return influence / np.where(leverage < 0.999, 1 - leverage, np.nan)


def degrees_of_freedom(effective: float) -> int:
    """For a variance that is estimated from so many effective groups."""
    return max(1, round(float(effective)) - 1)


def _between_share(level: Units, values: np.ndarray) -> float:
    """The share of the variance that lies between groups, beyond what chance puts there."""
    seen = np.isfinite(values)
    if not seen.any() or np.ptp(values[seen]) == 0:
        return 0.0
    level, values = level.take(seen), values[seen] - values[seen].mean()
    sizes = np.bincount(level.of_row)
    share = (level.totals(values) ** 2 / np.maximum(sizes, 1)).sum() / (values @ values)
    chance = (np.count_nonzero(sizes) - 1) / (len(values) - 1)
    return max(share - chance, 0.0) / (1 - chance) if chance < 1 else 0.0


def _check(level: Units, movers: np.ndarray, id: str) -> None:
    check_movers(level.column, movers, id)
    if level.count < LEAST_GROUPS:
        raise DataError(
            f"Column {level.column!r} (group) has {level.count} groups, and a standard error "
            f"needs at least {LEAST_GROUPS}. Make so few a factor among the covariates instead."
        )
