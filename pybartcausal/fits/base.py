"""What every fitted tree model has."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Panel, Recipe, row_values
from pybartcausal.files import FilePath
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.predictors.forest import TreePart
from pybartcausal.storage.saving import save

if TYPE_CHECKING:
    from pybartcausal.explain.shapley import Shap


@dataclass(frozen=True)
class Call:
    """How to fit the same model again: `estimator(formula, data, **options)`.

    An option that was given as an array is here the name of a column added to the fit's `data`.
    """

    estimator: str
    formula: str
    options: dict[str, Any]
    """With the priors that were used, so that the model stays the same if defaults change."""
    from_preset: tuple[str, ...] = ()
    """The options that the user left out, and whose values the preset supplied."""

    @classmethod
    def of(
        cls, estimator: str, formula: str, options: dict[str, Any], defaults: dict[str, Any]
    ) -> "Call":
        """The call with the preset's `defaults` in place of options that are None."""
        filled = {name: value for name, value in defaults.items() if options.get(name) is None}
        return cls(estimator, formula, options | filled, tuple(filled))

    @property
    def given(self) -> dict[str, Any]:
        """The options as the user gave them, with None for what the preset supplied."""
        return self.options | dict.fromkeys(self.from_preset)

    def changed(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The options with `changes`. Naming a preset replaces what the earlier one supplied."""
        return (self.given if "preset" in changes else self.options) | changes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A fitted model: its draws, and how it read its data."""

    title: str
    call: Call
    recipe: Recipe
    data: pd.DataFrame
    """The data as given."""
    used: NDArray
    """Which rows entered the likelihood."""
    chains: Chains
    scalars: dict[str, NDArray]
    """Draws of the noise sd and the like."""
    forests: dict[str, TreePart]
    notes: tuple[str, ...] = ()

    @property
    def layout(self) -> Panel | None:
        """Where each row sits in the panel, if the data are one."""
        return None

    @cached_property
    def y(self) -> NDArray:
        """The outcome of each row of the data; 0 or 1 if it is two-valued."""
        return self.recipe.read_outcome(self.data, self.layout)

    @property
    def binary(self) -> bool:
        """Whether the outcome is two-valued."""
        return self.recipe.outcome.levels is not None

    def parameters(self) -> Posterior:
        """The noise sd (`sigma`) and the model's other single numbers."""
        draws = np.reshape(list(self.scalars.values()), (-1, self.chains.total)).T
        return Posterior.of(draws, self.scalars, self.chains, "parameters")

    def importance(self) -> pd.DataFrame:
        """The share of each forest's splits that are on each input (inputs × forests)."""
        counts = {name: forest.split_counts().sum() for name, forest in self.forests.items()}
        return split_shares(pd.DataFrame(counts))

    def shap(self: Any, newdata: Any = None, of: str | None = None, **options: Any) -> "Shap":
        """Exact SHAP values of each row's effect (for `bart`, outcome), or of the quantity `of`.

        `options` are `background` (rows to compare with; by default the data), for a panel
        `by_wave`, and those of `predict`.
        """
        from pybartcausal.explain.shapley import Shap

        return Shap(self, newdata, of, **options)

    def summary(self, level: float = 0.95) -> Summary:
        """The main results, with intervals at `level`."""
        raise NotImplementedError

    def save(self, path: FilePath, columns: Iterable[str] = ()) -> None:
        """Write the whole analysis to one file, which `pybartcausal.load` reads.

        The file holds the training rows: the index, the columns that the fit uses, and `columns`.
        """
        save(self, path, columns)

    def to_arviz(self, rows: bool = False) -> Any:
        """The draws of the average effects and parameters, for ArviZ.

        With `rows`, also each row's effect and mean outcome, and what `az.loo` needs.
        """
        from pybartcausal.fits.inference_data import to_arviz

        return to_arviz(self, rows)

    def column(self, option: str) -> NDArray | None:
        """The values in the data of a per-row option such as `survey_weights`, if it was given."""
        name = self.call.options.get(option)
        return row_values(self.data, name, option) if isinstance(name, str) else None

    def _outcome_words(self) -> str:
        outcome = self.recipe.outcome
        return f"P({outcome.name} = {outcome.levels[1]})" if outcome.levels else outcome.name

    def _rows_line(self) -> str:
        missing = np.isnan(self.y)
        causes = {"no outcome": missing}
        if (weights := self.column("precision_weights")) is not None:
            causes["zero weight"] = ~missing & (weights == 0)
        causes["no treatment"] = ~self.used & ~np.any(list(causes.values()), axis=0)
        left = [f"{rows.sum():,} with {cause}" for cause, rows in causes.items() if rows.any()]
        line = f"Rows used: {self.used.sum():,} of {len(self.used):,}"
        return line + (f" (left out of the likelihood: {', '.join(left)})" if left else "")

    def _sampling_line(self) -> str:
        options = self.call.options
        if "burn" not in options:
            return f"Draws: {self.chains.total:,}, independent; seed {options['seed']}"
        return (
            f"Draws: {self.chains.count} × {self.chains.draws:,}, one every {options['thin']} "
            f"sweeps after {options['burn']:,}; preset {options['preset']!r}; "
            f"seed {options['seed']}"
        )

    def __repr__(self) -> str:
        return f"{self.title}: {self.call.formula}\n{self._rows_line()}; see .summary()"


def split_shares(counts: pd.DataFrame) -> pd.DataFrame:
    """Counts of splits (inputs × forests) as shares, with the most used input first."""
    shares = counts / counts.sum().clip(lower=1)
    order = np.argsort(-shares.sum(axis=1).to_numpy(), kind="stable")
    return shares.iloc[order].rename_axis("input")
