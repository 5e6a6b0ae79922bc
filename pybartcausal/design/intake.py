"""From a formula and a frame to the arrays that a tree model is fitted to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design.columns import coding, screening
from pybartcausal.design.columns.conversion import Vector
from pybartcausal.design.columns.frames import LEFT_OUT, Source, as_frame
from pybartcausal.design.columns.table import Column, Table, check_width
from pybartcausal.design.errors import DataError, FormulaError, UnknownColumnError
from pybartcausal.design.formula.syntax import Node, quote
from pybartcausal.design.formula.terms import Parts, TermExpansion, split, variables_of
from pybartcausal.design.formula.transforms import FACTORS, Evaluator, columns_read
from pybartcausal.design.panel.layout import Panel
from pybartcausal.design.recipe import Recipe
from pybartcausal.design.sweeping import Dot, Sweep


@dataclass(frozen=True, eq=False)
class Design:
    """Every row of the data, as arrays. NaN is missing; the caller decides which rows to use."""

    recipe: Recipe
    index: pd.Index
    outcome: np.ndarray
    treatment: np.ndarray | None
    covariates: Table


def build(
    formula: str,
    data: Any,
    *,
    causal: bool,
    exclude: Iterable[str] = (),
    panel: Panel | None = None,
    binary_treatment: bool = True,
    control: object = None,
    dot: Dot = "screened",
) -> Design:
    """Read `y ~ x`, or if `causal` then `y ~ x | z` with an optional `| moderators`.

    `exclude` names columns that `.` leaves out, as it does the panel's id and time. Without
    `binary_treatment`, the treatment may also be a dose or a factor of three or more levels.
    `control` is the value of the treatment that becomes its first level.

    Where `.` passes over an id, the recipe's formula says so, as in `y ~ . - id`.
    """
    parts, frame = split(formula, causal), as_frame(data)
    if len(frame) == 0:
        raise DataError("The data have no rows.")
    evaluate = Evaluator(frame, panel)
    left_out = {exclude} if isinstance(exclude, str) else set(map(str, exclude))
    left_out |= {panel.id, panel.time} if panel else set()
    confounders, moderators, named = _choose_covariates(parts, evaluate.source, left_out)
    nodes = list(dict.fromkeys(confounders + moderators))
    check_width(len(nodes), "The formula")

    outcome = coding.outcome(evaluate(parts.outcome))
    treatment = None
    if parts.treatment is not None:
        treatment = coding.treatment(evaluate(parts.treatment), binary_treatment, control)
    sweep = Sweep(outcome, treatment, panel, dot)
    covariates = read_covariates(evaluate, nodes, lambda n, v: n in named or sweep.admits(v))
    sweep.check_sums(covariates, {node.label for node in named})
    if sweep.amendments:
        formula = _amended(parts, sweep.amendments, confounders, moderators)
        nodes, confounders, moderators = (
            [node for node in side if node.label in covariates]
            for side in (nodes, confounders, moderators)
        )
    if not nodes and not causal:
        raise FormulaError(f"The formula {formula!r} leaves no covariates.")
    used = filter(None, (parts.outcome, parts.treatment, *nodes))
    raw = dict.fromkeys(name for node in used for name in node.names())
    screening.warn_of_missing_codes(evaluate(Node("name", name)) for name in raw)
    recipe = Recipe(
        formula=formula,
        outcome=_column(outcome),
        treatment=_column(treatment) if treatment else None,
        confounders=tuple(node.label for node in confounders),
        moderators=tuple(node.label for node in moderators),
        variables=tuple(dict.fromkeys(name for node in nodes for name in node.names())),
        columns=covariates.columns,
        sources=tuple(node.source for node in nodes),
        outcome_source=parts.outcome.source,
        treatment_source=parts.treatment.source if parts.treatment else None,
        learnt=tuple(evaluate.learnt.values()),
    )
    treated = treatment.values.copy() if treatment else None
    return Design(recipe, frame.index, outcome.values.copy(), treated, covariates)


def read_covariates(
    evaluate: Evaluator,
    nodes: list[Node],
    admits: Callable[[Node, Vector], bool] = lambda *_: True,
) -> Table:
    """Evaluate and check covariates, one at a time, straight into their table."""
    values = np.empty((len(nodes), len(evaluate.index)))
    columns: list[Column] = []
    for node in nodes:
        if next(node.names(), None) is None:
            evaluate(node)  # an unknown function is the better thing to report
            raise FormulaError(f"The term {node.source} uses no column of the data.")
        vector = screening.covariate(evaluate(node))
        if admits(node, vector):
            screening.check_levels(vector)
            values[len(columns)] = vector.values
            columns.append(_column(vector))
    return Table(tuple(columns), values[: len(columns)])


def _column(vector: Vector) -> Column:
    return Column(vector.name, vector.levels and tuple(map(str, vector.levels)), vector.ordered)


def _amended(parts: Parts, signs: dict[str, str], *sides: list[Node]) -> str:
    """The formula with these columns added or removed, so that a refit to some rows reads alike."""
    texts = [part.source for part in parts if part]
    for at, side in zip(range(1, len(texts), 2), sides, strict=False):
        names = (node.label for node in side if node.label in signs)
        texts[at] += "".join(f" {signs[name]} {quote(name)}" for name in names)
    return f"{texts[0]} ~ {' | '.join(texts[1:])}"


def check_names(nodes: Iterable[Node], source: Source) -> None:
    """Refuse a formula that mentions a column the data lack, even only to remove it."""
    for node in nodes:
        for name in node.names():
            if name not in source and name not in source.frame.attrs.get(LEFT_OUT, ()):
                raise UnknownColumnError(source.absent(name))


def _choose_covariates(
    parts: Parts, source: Source, left_out: set[str]
) -> tuple[list[Node], list[Node], set[Node]]:
    """The confounders, the moderators, and which of them were named rather than swept in."""
    roles = {"outcome": parts.outcome} | ({"treatment": parts.treatment} if parts.treatment else {})
    left_out = left_out | {name for node in roles.values() for name in node.names()}
    dot = [name for name in source.labels if name not in left_out]
    sides, named = [], set[Node]()
    for side in filter(None, (parts.confounders, parts.moderators)):
        expansion = TermExpansion(dot, interactions=False)
        nodes = variables_of(expansion.terms(side))
        check_names(expansion.mentioned, source)
        # In ". + factor(x)" the factor stands in for x rather than beside it.
        recast = {arg for n in nodes if n.kind == "call" and n.value in FACTORS for arg in n.args}
        sides.append([n for n in nodes if n not in recast or n in expansion.mentioned])
        named |= set(expansion.mentioned) & set(nodes)
    check_names(roles.values(), source)
    _check_roles(roles, [node for side in sides for node in side if node in named])
    return sides[0], sides[-1], named


def _check_roles(roles: dict[str, Node], covariates: list[Node]) -> None:
    """A column behind the outcome or treatment may be a covariate only from an earlier wave."""
    reads = {role: set(columns_read(node)) for role, node in roles.items()}
    if reads["outcome"] <= reads.get("treatment", set()):
        raise FormulaError(
            f"The treatment {roles['treatment'].label!r} is computed from the outcome "
            f"{roles['outcome'].label!r}. They must be different columns."
        )
    for role, pairs in reads.items():
        latest = dict(sorted(pairs, reverse=True))
        for node in covariates:
            for name, lag in columns_read(node):
                if lag <= latest.get(name, -1):
                    term = "" if node.kind == "name" else f" (in {node.source})"
                    raise FormulaError(
                        f"Column {name!r} gives the {role}, so it cannot also be a "
                        f"covariate{term}. Remove it from the covariates."
                    )
