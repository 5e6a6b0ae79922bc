"""What every fitted tree model has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Panel, Recipe, row_labels, row_values
from pybartcausal.design.grouping import Grouping, group_columns
from pybartcausal.design.survey import SurveyDesign, survey_design
from pybartcausal.design.units import Units
from pybartcausal.explain.row_sets import RowSet
from pybartcausal.explain.shapley import Shap
from pybartcausal.families import FAMILIES, Family
from pybartcausal.files import FilePath
from pybartcausal.fits.call import Call
from pybartcausal.fits.inference_data import to_arviz
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.predictors.forest import TreePart
from pybartcausal.printing import printable
from pybartcausal.storage.saving import save


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A fitted model: its draws, and how it read its data."""

    title: str
    call: Call
    recipe: Recipe
    family_name: str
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
        return self._read_outcome(self.data)

    @property
    def family(self) -> Family:
        """How the outcome is spread about its mean. Its `name` is such as `"normal"`."""
        return FAMILIES[self.family_name]

    @property
    def binary(self) -> bool:
        """Whether the outcome is two-valued."""
        return self.recipe.outcome.levels is not None

    @cached_property
    def units(self) -> Units:
        """What is independent: each row, a panel's unit, or one of the outermost groups."""
        return self.grouping.sampled[0] if self.grouping.sampled else self._individuals

    @cached_property
    def grouping(self) -> Grouping:
        """The levels of `group`, and a survey's sampling units."""
        options, treatment = self.call.options, self.recipe.treatment
        columns = group_columns(options.get("group"))
        if (psu := options.get("psu")) is not None:
            columns.append(psu if options.get("strata") is None else f"{options['strata']}:{psu}")
        z = self.recipe.read_treatment(self.data, self.layout) if treatment and columns else None
        return Grouping.read(self.data, columns, z, self.layout)

    @cached_property
    def survey_design(self) -> SurveyDesign | None:
        """The replicate weights, or the strata and sampling units, if the fit has them."""
        return survey_design(self.data, self.call.options)

    def predict(self, newdata: Any = None, **given: Any) -> Posterior:
        """The mean outcome of each row; for a two-valued outcome, the chance of the event."""
        raise NotImplementedError

    def posterior(self, of: str, newdata: Any = None, **given: Any) -> Posterior:
        """Any of the fit's quantities, for each row."""
        raise NotImplementedError

    def parameters(self) -> Posterior:
        """The noise sd (`sigma`) and the model's other single numbers."""
        draws = np.reshape(list(self.scalars.values()), (-1, self.chains.total)).T
        return Posterior.of(draws, self.scalars, self.chains, "parameters")

    def importance(self) -> pd.DataFrame:
        """The share of each forest's splits that are on each input (inputs × forests)."""
        counts = {name: forest.split_counts().sum() for name, forest in self.forests.items()}
        return split_shares(pd.DataFrame(counts))

    def shap(self: Any, newdata: Any = None, of: str | None = None, **options: Any) -> Shap:
        """Exact SHAP values of each row's effect (for `bart`, outcome), or of the quantity `of`.

        `options` are `background` (rows to compare with; by default the data), for a panel
        `by_wave`, and those of `predict`.
        """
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
        return to_arviz(self, rows)

    def column(self, option: str) -> NDArray | None:
        """The values in the data of a per-row option such as `survey_weights`, if it was given."""
        name = self.call.options.get(option)
        return row_values(self.data, name, option) if isinstance(name, str) else None

    # How the rows are laid out. These answers suit one wave; a panel's fit has its own.

    @property
    def _individuals(self) -> Units:
        return Units.rows(len(self.data))

    @property
    def _waves(self) -> NDArray:
        return np.zeros(len(self.data), int)

    @property
    def _row_of(self) -> NDArray:
        """Waves × individuals: each one's position in the data, or -1."""
        return np.arange(len(self.data))[None]

    @property
    def _keys(self) -> list[str]:
        """The columns that tell the rows apart, if the index does not."""
        return []

    def _frame(self, newdata: Any) -> pd.DataFrame:
        return self.data if newdata is None else self.recipe.frame(newdata)

    def _read_outcome(self, frame: pd.DataFrame) -> NDArray:
        return self.recipe.read_outcome(frame)

    def _carried_forward(self, values: pd.Series) -> pd.Series:
        """A value per row, with each gap filled from the same individual's earlier rows."""
        return values

    def _labels_of(self, spec: Any, what: str) -> pd.Series:
        """A column's name or a value per row, as a Series under the data's index.

        As in the model, a value that never changes within an individual holds from when it is seen.
        """
        return row_labels(self.data, spec, what)

    def _filled_data(self) -> pd.DataFrame:
        """The data, with the columns of the covariates as `_labels_of` gives them."""
        return self.data

    def _at_wave(self, variable: str, wave: int) -> str:
        """The input that holds a variable at a wave."""
        return variable

    def _variable_of(self, name: str) -> str:
        """The variable behind an input."""
        return name

    @property
    def _indicators(self) -> dict[str, str]:
        """For each indicator that the surfaces multiply by, the input that it follows from."""
        return {}

    def _forest_kinds(self) -> dict[str, Sequence[TreePart]]:
        return {name: [forest] for name, forest in self.forests.items()}

    def _innovations(self, residual: NDArray) -> NDArray:
        """Each residual less what the individual's earlier ones foretell."""
        return residual

    # What the toolkit and the explanations ask of any fit.

    @property
    def _quantities(self) -> Collection[str]:
        raise NotImplementedError

    @property
    def _main_quantity(self) -> str:
        return "outcome"

    def _row_sets(
        self, of: str, newdata: Any = None, **given: Any
    ) -> tuple[pd.Index, dict[int, RowSet]]:
        """The index of the rows that have the quantity `of`, and those of each estimable wave."""
        raise NotImplementedError

    def _row_weights(self, newdata: Any, rows: int) -> NDArray:
        """The survey weights of the fit's own rows, and ones for any others."""
        survey = self.column("survey_weights") if newdata is None else None
        return np.ones(rows) if survey is None else survey

    def _mean_prediction(self) -> NDArray:
        """Draws of the mean over the rows used."""
        everyone = np.zeros(len(self.used), int)
        return ratio(*weighted_sums(self.predict(), everyone, 1, 1.0 * self.used))

    def _headlines(self) -> dict[str, NDArray]:
        return {"mean": self._mean_prediction()}

    def _row_quantities(self) -> dict[str, tuple[str, Posterior]]:
        """What ArviZ gets for each row, with the name of those rows."""
        return {"outcome": ("row", self.predict())}

    def _scalar_by_row(self, name: str, frame: pd.DataFrame) -> tuple[NDArray, NDArray]:
        """Draws × kinds of one of the family's parameters, and each row's kind."""
        return self.scalars[name][:, None], np.zeros(len(frame), int)

    def _log_likelihood(self) -> NDArray | None:
        """Draws × rows used, if those are independent."""
        return None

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

    def _mixing_cause(self) -> str | None:
        """What in the data may keep the chains apart, and what to do about it."""
        sds = [draws.mean() for name, draws in self.scalars.items() if name.startswith("sigma")]
        if not sds or max(sds) > 0.05 * np.nanstd(self.y):
            return None
        return (
            "the outcome has almost no noise, and each chain finds its own exact fit. Look for a "
            "covariate that is computed from the outcome"
        )

    @property
    def heading(self) -> str:
        """The formula, and the contrast if the treatment's labels do not make it plain."""
        return self.call.formula + self._contrast_aside()

    def _contrast_aside(self) -> str:
        arms = (self.recipe.treatment.levels if self.recipe.treatment else None) or ()
        plain = len(arms) != 2 or tuple(arms) in (("0", "1"), ("False", "True"))
        return "" if plain else f" ({arms[1]} against {arms[0]})"

    def __repr__(self) -> str:
        return printable(f"{self.title}: {self.call.formula}\n{self._rows_line()}; see .summary()")


def split_shares(counts: pd.DataFrame) -> pd.DataFrame:
    """Counts of splits (inputs × forests) as shares, with the most used input first."""
    shares = counts / counts.sum().clip(lower=1)
    order = np.argsort(-shares.sum(axis=1).to_numpy(), kind="stable")
    return shares.iloc[order].rename_axis("input")
