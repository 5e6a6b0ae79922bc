"""From `bartc`'s data arguments, and later new rows, to the matrices of its two models."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table, as_frame, build, from_arrays, row_labels
from pybartcausal.design.errors import in_rows
from pybartcausal.design.formula.syntax import quote
from pybartcausal.design.row_options import checked_values
from pybartcausal.models.reading import unused_name
from r_compat.bartCause.rows import Units
from r_compat.dbarts import Bart
from r_compat.spelling.arguments import subset_rows
from r_compat.spelling.matrices import Coding, outcome_as_given, refuse_gaps

GROUP = "(group)"


@dataclass(frozen=True)
class Inputs:
    """How rows are read. `group` is the groups' column, if they came as one."""

    coding: Coding
    treatment: str
    score: str | None
    """The propensity's name, if it is a column of the response's matrix."""
    group: str | None
    fixed_groups: bool

    def matrix(self, x: Table, score: NDArray | None, z: NDArray) -> pd.DataFrame:
        """The response's matrix: the confounders, the propensity and the treatment."""
        added = ({} if self.score is None else {self.score: score}) | {self.treatment: z}
        return x.to_frame().assign(**added)

    def units(
        self,
        fits: tuple[Bart, Any],
        x: Table,
        groups: Any,
        score: NDArray | None,
        observed: tuple[NDArray, NDArray, NDArray],
    ) -> Units:
        """Rows with their `observed` treatment, outcome and weight, ready to be evaluated."""
        (response, treatment), (z, y, weights) = fits, observed
        table = native_inputs(response, self.matrix(x, score, z), groups)
        sampled = isinstance(treatment, Bart)
        own = (
            (treatment.native, native_inputs(treatment, x.to_frame(), groups)) if sampled else None
        )
        return Units(response.native, table, self.treatment, y, weights, score, own)


def native_inputs(fit: Bart, frame: pd.DataFrame, groups: Any) -> Table:
    given = {"group": groups} if "group" in fit.native.row_options else {}
    return fit.native.inputs(frame, fit.native.surface("outcome").inputs, **given)


@dataclass(frozen=True, eq=False)
class Study:
    """The rows under `subset`. `score` is a propensity that was given."""

    inputs: Inputs
    x: Table
    z: NDArray
    y: NDArray
    weights: NDArray | None
    groups: pd.Categorical | None
    score: NDArray | None


def read(given: dict[str, Any], score: Any, with_score: bool) -> Study:
    """Read the arguments of `bartc`."""
    sides, frame = _sides(
        given["response"], given["treatment"], given["confounders"], given["data"]
    )
    source = frame if given["data"] is None else as_frame(given["data"])
    weights, group = given["weights"], given["group_by"]
    kept = subset_rows(source, given["subset"])
    labels = None if group is None else row_labels(source, group, "group_by")
    if labels is not None and (gaps := labels.isna().to_numpy() & kept).any():
        raise DataError(f"group_by is missing in {in_rows(source.index, gaps)}.")
    fixed = labels is not None and not given["use_ranef"]
    if labels is not None and fixed:
        frame = frame.assign(**{GROUP: pd.Categorical(labels)})
        sides[1] += f" + {quote(GROUP)}"
    named = [spec for spec in (weights, group) if isinstance(spec, str)]
    frame = frame if kept.all() else frame[kept]
    design = build(
        "{} ~ {} | {}".format(*sides), frame, causal=True, exclude=[*named, GROUP], dot="everything"
    )
    assert design.treatment is not None and design.recipe.treatment is not None  # noqa: PT018
    z = checked_values(frame, design.treatment, "treatment")
    refuse_gaps(design.covariates, frame.index, "The data")
    coding = Coding.as_dbarts(design.recipe, design.covariates, drop_constant=True)
    name = unused_name(design.recipe.treatment.name, coding.names)
    weights, score = (
        None if spec is None else checked_values(source, spec, option, kept)[kept]
        for option, spec in (("weights", weights), ("propensity", score))
    )
    if weights is not None and not weights.all():
        raise DataError(f"weights is 0 in {in_rows(frame.index, weights == 0)}. Use subset.")
    score_name = unused_name("ps", [*coding.names, name]) if with_score else None
    inputs = Inputs(coding, name, score_name, group if isinstance(group, str) else None, fixed)
    groups = None if labels is None else pd.Categorical(labels[kept]).remove_unused_categories()
    y = outcome_as_given(design, frame)[0]
    return Study(inputs, coding.matrix(design.covariates), z, y, weights, groups, score)


def _sides(response: Any, treatment: Any, confounders: Any, data: Any) -> tuple[list, pd.DataFrame]:
    """The formula's three parts, and a frame that has their columns."""
    if not isinstance(confounders, str):
        y, z = (
            row_labels(as_frame(data), v, "bartc") if isinstance(v, str) else v
            for v in (response, treatment)
        )
        frame = from_arrays(confounders, y, z)[1]
        return [quote(frame.columns[-2]), ".", quote(frame.columns[-1])], frame
    if data is None:
        raise TypeError("Confounders as text, such as 'x1 + x2', need data.")
    frame, names = as_frame(data), []
    for role, own in (("y", response), ("z", treatment)):
        if not isinstance(own, str):
            if isinstance(own, pd.Series) and own.name in frame and frame[own.name].equals(own):
                own = str(own.name)  # so that "." leaves it out
            else:
                name = unused_name(role, frame.columns)
                frame, own = frame.assign(**{name: row_labels(frame, own, role)}), name
        names.append(quote(own) if own in map(str, frame.columns) else own)
    return [names[0], confounders, names[1]], frame
