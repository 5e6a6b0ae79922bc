"""From gesttools' arguments to the native estimator's arrays, keeping to R's choice of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal import design
from pybartcausal.design import DataError, FormulaError, Panel
from pybartcausal.design.formula.syntax import quote
from pybartcausal.gmethods import grid, problem, regression
from pybartcausal.gmethods.problem import Columns, Nuisance, Problem
from r_compat.spelling import arguments


@dataclass(frozen=True)
class Call:
    """A translated call. `names` are R's names for the causal parameters."""

    frame: pd.DataFrame
    panel: Panel
    problem: Problem
    names: pd.Index
    levels: list[str]


def translate(
    single: bool,
    data: Any,
    idvar: str,
    timevar: str,
    Yn: str,
    An: str,
    Cn: str | None,
    outcomemodels: Sequence[str] | str | None,
    propensitymodel: str | None,
    censoringmodel: str | None,
    type: int | None,
    EfmVar: str | None,
    cutoff: int | None,
) -> Call:
    """Check the arguments of `gestSingle` (if `single`) or `gestMultiple`, and lay out the data."""
    grid.check_choice("type", type, 1, 2, 3, 4)
    frame = design.as_frame(data)
    panel = Panel.of(frame, idvar, timevar)
    waves, pooled = len(panel.times), type in (1, 2)
    count = (
        waves if single or arguments.optional(cutoff) is None else arguments.count("cutoff", cutoff)
    )
    grid.check_choice("cutoff", count, *range(1, waves + 1))

    outcome = design.row_values(frame, Yn, "The outcome Yn")
    exposure = design.matrix(quote(An), frame, panel)
    confounders = design.matrix(_right_side(propensitymodel, "propensitymodel"), frame, panel)
    panel = grid.in_order_of_data(panel, outcome, exposure.values, confounders.values)
    y = grid.on_grid(panel, outcome)
    if not grid.varies(y[-1] if single else y.ravel(), 0):
        raise DataError(f"The outcome {Yn!r} is constant or missing{' at the last time' * single}.")
    treatment = grid.on_grid(panel, exposure.values)
    levels = [name[len(An) + 1 : -1] for name in exposure.names]  # "A[b]" gives "b", and "A" ""
    modifier = _modifier(frame, panel, EfmVar) if type in (2, 4) else np.empty((0, *y.shape))
    effects = [(An,), *([(An, str(EfmVar))] if len(modifier) else [])]

    family = regression.logistic if _is_binary(treatment) else regression.linear
    propensity = Nuisance.of("exposure", grid.on_grid(panel, confounders.values), treatment, family)
    censoring = _censoring(frame, panel, Cn, censoringmodel)
    # As in R, a treatment counts only if its own row has an outcome.
    usable = propensity.columns.rows & (single | np.isfinite(y))
    models = _per_step(outcomemodels, count)
    by_model = {m: _outcome_columns(m, effects, frame, panel, usable) for m in set(models)}
    columns = [by_model[model] for model in models]
    outcomes = np.arange(waves - 1 if single else 0, waves)
    steps = problem.steps_of(columns[::-1] if single else columns, outcomes, single, pooled)
    laid_out = Problem.of(
        y=y,
        pooled=pooled,
        binary=_is_binary(y),
        treatment=treatment,
        modifiers=modifier,
        linked=np.ones(y.shape, bool) if censoring is None else censoring.columns.rows,
        propensity=propensity,
        losses=(censoring, None),
        steps=steps,
        outcomes=outcomes,
    )
    names = [":".join([An + level, *effect[1:]]) for level in levels for effect in effects]
    if not pooled:
        names = [
            f"{'t' if single else 'c'}={i + 1}.{name}" for i in range(len(steps)) for name in names
        ]
    return Call(frame, panel, laid_out, pd.Index(names), levels)


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _right_side(formula: Any, argument: str) -> str:
    if isinstance(formula, list | tuple) and len(formula) == 1:  # R's c("A ~ L")
        (formula,) = formula
    if not isinstance(formula, str) or "~" not in formula:
        raise FormulaError(f"{argument} needs a formula as text, such as 'A ~ L', not {formula!r}.")
    return formula.partition("~")[2]


def _regressors(formula: str | None, argument: str, frame: Any, panel: Panel) -> np.ndarray:
    return grid.on_grid(panel, design.matrix(_right_side(formula, argument), frame, panel).values)


def _modifier(frame: pd.DataFrame, panel: Panel, name: str | None) -> np.ndarray:
    if not isinstance(name, str):
        raise ValueError("Types 2 and 4 need EfmVar, the name of the effect modifier.")
    return grid.on_grid(panel, design.row_values(frame, name, "EfmVar")[None])


def _censoring(frame: Any, panel: Panel, name: str | None, model: str | None) -> Nuisance | None:
    if name is None or pd.isna(name):
        if model is not None:
            raise ValueError("censoringmodel needs Cn, the name of the censoring indicator.")
        return None
    x = _regressors(model, "censoringmodel", frame, panel)
    return Nuisance.of(
        "censoring", x, grid.censoring_of(frame, name, panel)[None], regression.logistic
    )


def _per_step(models: Sequence[str] | str | None, count: int) -> list[str]:
    models = [models] * count if isinstance(models, str) else list(models or ())
    if len(models) < count:
        raise ValueError(
            f"outcomemodels needs {count} formulas (or one as text), not {len(models)}."
        )
    return models[:count]


def _outcome_columns(
    model: str, effects: list[tuple[str, ...]], frame: Any, panel: Panel, usable: np.ndarray
) -> Columns:
    """An outcome model's columns, less those of the causal parameters, which it must contain."""
    text = _right_side(model, "outcomemodels")
    terms, causal = (
        [set(t) for t in design.matrix_terms(text, frame, panel)],
        [set(e) for e in effects],
    )
    for effect in effects:
        if set(effect) not in terms:
            raise FormulaError(
                f"Every outcome model needs the term {':'.join(effect)}; {model!r} lacks it."
            )
    x = _regressors(model, "outcomemodels", frame, panel)
    return Columns.of(x[[term not in causal for term in terms]], usable)
