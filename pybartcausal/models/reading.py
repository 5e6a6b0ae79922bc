"""Reading an estimator's arguments: the formula, the data and the per-row options."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import (
    DataError,
    Panel,
    Table,
    as_frame,
    build,
    from_arrays,
    row_labels,
    row_values,
)
from pybartcausal.design.grouping import Grouping, group_columns
from pybartcausal.design.plausible_values import outcome_variable, plausible_columns, with_outcome
from pybartcausal.design.row_options import (
    RowModel,
    RowOption,
    array_column,
    checked_values,
    group_labels,
    group_options,
)
from pybartcausal.design.survey import replicate_columns, survey_design
from pybartcausal.design.sweeping import Dot
from pybartcausal.families import family_of
from pybartcausal.families.base import Outcome
from pybartcausal.fits.call import Call
from pybartcausal.models.footprint import check_footprint
from pybartcausal.models.group_terms import Level
from pybartcausal.posterior.convergence import Chains
from pybartcausal.sampling.run.sampler import Sampler
from pybartcausal.treatments import Treatment, treatment_of

LEAST_ARM = 5
"""The fewest rows for a model that is fitted to one arm alone, noise and all."""

SURVEY_OPTIONS = ("replicate_weights", "replicate_scale", "strata", "psu")

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


def own_frame(data: Any, per_row: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A copy of the data that holds the options given as arrays, and each option's column.

    An option that is one number stays a number, if it is a propensity or an offset.
    """
    frame = as_frame(data).copy(deep=not _COPY_ON_WRITE)
    options: dict[str, Any] = {}
    for option, spec in per_row.items():
        if option == "group" and (columns := group_columns(spec)):
            for name in columns:
                if name not in frame and ":" in name:
                    frame[name] = group_labels(frame, name)
            options[option] = columns[0] if len(columns) == 1 else tuple(columns)
        elif option == "replicate_weights" and spec is not None:
            options[option] = replicate_columns(frame, spec)
        elif spec is None or isinstance(spec, str) or option == "replicate_scale":
            options[option] = spec
        elif np.isscalar(spec) and option in ("propensity", "offset"):
            options[option] = float(checked_values(frame, spec, option)[0])
        else:
            read = row_labels if option in ("group", "strata", "psu") else row_values
            options[option] = array_column(option)
            frame[options[option]] = read(frame, spec, option)
    return frame, options


def option_columns(options: dict[str, Any]) -> list[str]:
    """The columns that `.` leaves out: those of the options, now or in an earlier fit's data."""
    arrays = ("propensity", "survey_weights", "precision_weights", "offset", "group")
    named = [name for spec in options.values() for name in group_columns(spec)]
    joined = [
        part.strip() for name in group_columns(options.get("group")) for part in name.split(":")
    ]
    return [*named, *joined, *map(array_column, (*arrays, "strata", "psu"))]


def chains_for(plausible_values: Any) -> dict[str, int]:
    """The default number of chains: with plausible values, one for each."""
    return {} if plausible_values is None else {"chains": 1}


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


class Reading:
    """A formula and its data, checked, with the options that have a value per row.

    `frame` and `options` are those of `own_frame`. `.` leaves out the columns in `exclude`.
    """

    used: NDArray
    """Which rows enter the likelihood."""

    def __init__(
        self,
        formula: str,
        frame: pd.DataFrame,
        options: dict[str, Any],
        causal: bool,
        exclude: Sequence[str] = (),
        panel: Panel | None = None,
        dot: Dot = "screened",
        control: Any = None,
    ) -> None:
        self.frame, self.options = frame, options
        named = [*option_columns(options), *exclude]
        self.design = build(
            formula, frame, causal=causal, exclude=named, panel=panel, dot=dot, control=control
        )
        self.recipe, self.table = self.design.recipe, self.design.covariates
        self.formula, self.control = self.recipe.formula, control
        self.family = self.published_family = family_of(self.recipe.outcome.levels is not None)
        self.doubtful: NDArray | None = None
        """Which rows' outcomes may be wild values, if any."""
        self.family_given: str | None = None
        """The `family` option, for the estimators that have it."""

    def pooled_rows(self) -> tuple[Table, Outcome]:
        """The rows used as one regression, which is enough to choose a family by."""
        raise NotImplementedError

    def name_of(self, option: str) -> str | None:
        return None

    @property
    def treatment(self) -> Treatment:
        return treatment_of(self.recipe)

    def _values(self, option: str, needed: NDArray | bool = True) -> NDArray | None:
        spec = self.options.get(option)
        return None if spec is None else checked_values(self.frame, spec, option, needed)

    def fields(
        self,
        estimator: str,
        sampler: Sampler,
        defaults: dict[str, Any] | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """What any fit to these data is made with. `defaults` stood in for options left out."""
        given = {k: v for k, v in self.options.items() if v is not None or k not in SURVEY_OPTIONS}
        options, defaults = {**given, **options, **sampler.options}, defaults or {}
        options |= {} if self.control is None else {"control": self.control}
        if self.family_given:
            options["family"] = None if self.family_given == "auto" else self.family_given
            defaults = defaults | {"family": self.family.name}
        return {
            "call": Call.of(estimator, self.formula, options, defaults),
            "recipe": self.recipe,
            "family_name": self.family.name,
            "data": self.frame,
            "used": self.used,
            "chains": Chains(sampler.chains, sampler.draws),
        }


class CrossSectionReading(Reading):
    """A cross-section, with the rows that enter the likelihood picked out."""

    def __init__(
        self,
        formula: Any,
        data: Any,
        z: Any,
        causal: bool,
        control: Any = None,
        plausible_values: Sequence[str] | None = None,
        **per_row: Any,
    ) -> None:
        dot: Dot = "screened" if isinstance(formula, str) else "listed"
        if not isinstance(formula, str):
            if causal and z is None:
                raise TypeError("Give a formula and data, or the arrays x, y and z.")
            formula, data = from_arrays(formula, data, z)
        elif z is not None:
            raise TypeError("With a formula, name the treatment in it: 'y ~ x | z'.")
        frame, options = own_frame(data, per_row)
        values = [name for name in plausible_columns(frame, plausible_values) if name]
        if values:
            options["plausible_values"] = tuple(values)
            if outcome_variable(formula, causal) not in values:
                frame = with_outcome(frame, formula, values[0], causal)
        super().__init__(formula, frame, options, causal, dot=dot, control=control)
        design, self.row_options = self.design, dict[str, RowOption]()

        self.used = ~np.isnan(design.outcome)
        if design.treatment is not None:
            self.used &= ~np.isnan(design.treatment)
        self.weights = self._values("precision_weights", self.used)
        if self.weights is not None:
            self.used &= self.weights > 0
            self.family.check_weights(self.weights[self.used], self.recipe.outcome.name)
        self.survey_weights = self._values("survey_weights")
        survey_design(frame, options)
        self._check_variety()

        for option in ("offset", "propensity"):
            if (given := self._values(option)) is not None:
                self.add(option, self.options[option], given)
        columns = group_columns(self.options.get("group"))
        self._levels = {}
        for own in group_options(self.frame, columns, self.used):
            self.add(own.option, own.source, own.read(self.frame), own.groups)
            self._levels[str(own.source)] = own.option
        self.grouping = Grouping.read(self.frame, columns, design.treatment)
        self.grouping.warn_of_reused_labels()
        if design.treatment is not None:
            self.table = self.table.with_values(self.treatment.name, design.treatment)
        self.versions = [unused_name(name, self.table.names) for name in values]
        """The inputs that hold the outcome under each plausible value."""
        for name, column in zip(self.versions, values, strict=True):
            y = self.recipe.read_outcome(with_outcome(self.frame, formula, column, causal))
            self.table = self.table.with_values(name, y)

    def family_name(self, family: str) -> str:
        """The `family` option. Plausible values are scores, or else lie above or below a mark."""
        if not self.versions or family == self.family.name:
            return family
        if family != "auto":
            raise ValueError(f"With plausible_values, the family must be {self.family.name!r}.")
        return self.family.name

    def levels(self, multilevel: bool = True) -> list[Level]:
        """The levels of `group`. Unless `multilevel`, they have plain intercepts and no more."""
        levels, randomised = [], isinstance(self.options.get("propensity"), float)
        for column, option in self._levels.items():
            level = Level(self.row_options[option].name, option.removeprefix("group"))
            if multilevel and self.recipe.treatment and column not in self.grouping.whole:
                codes = self.table[level.input][self.used].astype(np.intp)
                treated = np.bincount(codes, self.table[self.treatment.name][self.used])
                shares = treated / np.bincount(codes)
                alike = randomised or np.ptp(shares) == 0
                level = replace(level, has_effects=True, shares=None if alike else shares)
            levels.append(level)
        return levels

    def _check_variety(self) -> None:
        columns = {self.recipe.outcome.name: self.design.outcome}
        if self.design.treatment is not None:
            columns[self.treatment.name] = self.design.treatment
        for name, values in columns.items():
            if not self.used.any() or np.ptp(values[self.used]) == 0:
                raise DataError(
                    f"Column {name!r} does not vary over the {self.used.sum():,} rows that have "
                    "everything the likelihood needs."
                )

    def arm(self, arm: int) -> NDArray:
        """Which rows are controls (0) or treated (1), for a model of that arm alone."""
        rows = self.table[self.treatment.name] == arm
        if (count := (rows & self.used).sum()) < LEAST_ARM:
            raise DataError(
                f"The {self.treatment.arms[arm]} arm of {self.treatment.name!r} has {count} of the "
                f"{LEAST_ARM} rows that a model of its own needs. bcf pools the arms."
            )
        return rows

    def add(
        self,
        option: str,
        source: str | float | RowModel | None,
        values: NDArray,
        groups: tuple[str, ...] | None = None,
    ) -> None:
        """Make an option an input."""
        taken = [*self.table.names, *([self.treatment.name] if self.recipe.treatment else [])]
        self.row_options[option] = RowOption(option, unused_name(option, taken), source, groups)
        self.table = self.table.with_values(self.row_options[option].name, values)

    def name_of(self, option: str) -> str | None:
        """An option's name among the inputs, if it was given."""
        return self.row_options[option].name if option in self.row_options else None

    def rows(self, chosen: NDArray | None = None) -> tuple[Table, Outcome]:
        """The inputs and outcome of the rows used, or of those among them that are `chosen`."""
        rows = self.used if chosen is None else self.used & chosen
        table = self.table if rows.all() else self.table.take(rows)
        offset = self.table[name] if (name := self.name_of("offset")) else 0.0
        outcome = Outcome(
            self.design.outcome, self.family, offset, self.weights, doubtful=self.doubtful
        )
        return table, outcome.take(rows)

    def pooled_rows(self) -> tuple[Table, Outcome]:
        table, outcome = self.rows()
        given = {*map(self.name_of, [*self._levels.values(), "propensity"]), *self.versions}
        return table.select(name for name in table.names if name not in given), outcome

    def check_footprint(self, sampler: Sampler, trees: int) -> None:
        """Refuse a fit with so many `trees` that memory cannot hold."""
        values = 3 * len(self.table.names)
        values += 2 * sum(len(own.groups or ()) for own in self.row_options.values())
        sets = len(self.versions) or 1
        check_footprint(sampler, self.table.values.size, self.table.rows, trees, values, sets)

    def fields(self, *args: Any, **options: Any) -> dict[str, Any]:
        fields, sets = super().fields(*args, **options), len(self.versions) or 1
        chains = Chains(fields["chains"].count * sets, fields["chains"].draws, sets)
        return fields | {"row_options": self.row_options, "chains": chains}
