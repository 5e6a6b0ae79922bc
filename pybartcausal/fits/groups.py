"""The part of a fit that concerns its groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pybartcausal.design.errors import listing
from pybartcausal.design.grouping import group_columns
from pybartcausal.fits.base import Fit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior
from pybartcausal.predictors.surface import Surface


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupedFit(Fit):
    """A fit whose model may have a part for each group."""

    def groups(self: Any, of: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row for each group of the level `of`, by default the first that `group=` named.

        Its `intercept` is what being in it adds to its rows' mean outcome as controls (or as they
        are, if groups are treated whole), and its `effect` is that of `ate(by=of)`. Each has an
        sd and an interval, as in `effect_sd`, `effect_lower` and `effect_upper`.
        """
        column, causal = self._level_named(of), self.recipe.treatment is not None
        labels = self._labels_of(column, "group")
        cell, index = pd.factorize(labels, sort=True)
        index, known = index.rename(column), cell >= 0
        table = pd.DataFrame(
            {"rows": np.bincount(cell[known], self.used[known]).astype(int)}, index
        )
        mixed = causal and column not in self.grouping.whole
        quantity, rows = ("control", self.effect_rows) if mixed else ("outcome", slice(None))
        gap = self._group_gap(self._without_groups([column]), quantity)
        draws = -ratio(*weighted_sums(gap, cell[rows], len(index), 1.0 * known[rows]))
        found = {"intercept": Posterior.of(draws, index, self.chains, "")}
        if causal:
            z = pd.Series(self.z[self.effect_rows]).groupby(cell[self.effect_rows]).mean()
            table["treated"] = z.reindex(range(len(index))).to_numpy()
            found["effect"] = self.ate(by=column)
        for name, posterior in found.items():
            own = posterior.to_frame(level).reindex(index)
            for part, values in own.items():
                table[name if part == "estimate" else f"{name}_{part}"] = values.to_numpy()
        return table

    def _level_named(self, of: str | None) -> str:
        columns = self._modelled_levels
        if not group_columns(self.call.options.get("group")):
            raise ValueError("This fit has no groups: it was made without group=.")
        if not columns:
            raise ValueError(f"{self.call.estimator} has no part for each group. bcf does.")
        if of is not None and of not in columns:
            raise ValueError(f"This model has no part for {of!r}, only for {listing(columns)}.")
        return columns[0] if of is None else of

    @property
    def _levels_read(self) -> dict[str, str]:
        """The input of each level that the model reads, by its column."""
        raise NotImplementedError

    def _changing_surfaces(self, change: Callable[[Surface], Surface]) -> Self:
        raise NotImplementedError

    @property
    def _modelled_levels(self) -> list[str]:
        """The columns of the groups that have intercepts in the model."""
        return [] if self.call.estimator == "linear_interaction" else list(self._levels_read)

    @property
    def _pools_effects(self) -> bool:
        """Whether the model's effect varies by group, where both arms occur in a group."""
        apart = self.call.estimator in ("bart_ite", "x_learner")
        return apart or any(name.startswith("group effect sd") for name in self.scalars)

    def _without_groups(self, columns: Sequence[str]) -> Self:
        """The fit without the parts of some levels."""
        if not (names := {self._levels_read[column] for column in columns}):
            return self
        made: dict[Surface, Surface] = {}
        other = self._changing_surfaces(
            lambda own: own.with_groups(lambda part: None if part.input in names else part, made)
        )
        other.__dict__["training_inputs"] = self.training_inputs  # type: ignore[attr-defined]
        return other

    def _group_gap(self, other: Self, of: str) -> Posterior:
        """How much more a quantity is in `other`, which has some of this fit's parts."""
        return other.posterior(of) - self.posterior(of)
