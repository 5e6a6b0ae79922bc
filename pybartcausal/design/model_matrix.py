"""Numeric designs for linear models, coded as R's `model.matrix` codes them."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from pybartcausal.design.columns.frames import as_frame
from pybartcausal.design.columns.table import (
    Column,
    Table,
    check_width,
    indicator_names,
    indicators,
)
from pybartcausal.design.errors import FormulaError
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.terms import FormulaTerm, TermExpansion
from pybartcausal.design.formula.transforms import Evaluator
from pybartcausal.design.intake import check_names, read_covariates
from pybartcausal.design.panel.layout import Panel

# A term's variables, each with the first of its levels that gets an indicator.
Coded = list[tuple[Column, int]]


def matrix(terms: str, frame: Any, panel: Panel | None = None) -> Table:
    """The numeric design of a right-hand side such as "A * L + factor(time)", less its intercept.

    As in R, main effects come first, and a factor loses its first level unless the rest of its
    term is absent from the model. Unlike R, ordered factors get indicators too and booleans are
    numbers. Columns are named like `A:g[b]`. Rows with missing values stay, as NaN.
    `matrix_terms` tells which term each column came from.
    """
    variables, coded = _plan(terms, frame, panel)
    names = [name for term in coded for name in _names(term)]
    values = np.empty((len(names), variables.rows))
    start = 0
    for term in coded:
        block = np.ones((1, variables.rows))
        for column, first in term:
            part = indicators(column, variables[column.name], first)
            block = (part[:, None] * block).reshape(len(part) * len(block), variables.rows)
        values[start : start + len(block)] = block
        start += len(block)
    return Table(tuple(map(Column, names)), values)


def matrix_terms(terms: str, frame: Any, panel: Panel | None = None) -> tuple[tuple[str, ...], ...]:
    """For each column of `matrix(terms, frame, panel)`, the variables of the term it came from.

    "A * factor(t)" with three times gives `("A",)`, then `("factor(t)",)` twice, then
    `("A", "factor(t)")` twice.
    """
    _, coded = _plan(terms, frame, panel)
    return tuple(tuple(column.name for column, _ in term) for term in coded for _ in _names(term))


def _plan(text: str, frame: Any, panel: Panel | None) -> tuple[Table, list[Coded]]:
    tree = parse(text.strip().removeprefix("~").strip() or "1" if isinstance(text, str) else text)
    if tree.is_chain("~", "|"):
        raise FormulaError(f"Give only the terms, as in 'a + b', not {text!r}.")
    expansion = TermExpansion(None, interactions=True)
    terms = sorted(expansion.terms(tree), key=len)
    if not expansion.intercept:
        raise FormulaError(f"These models keep their intercept: remove '- 1' or '0' in {text!r}.")
    evaluate = Evaluator(as_frame(frame), panel)
    check_names(expansion.mentioned, evaluate.source)
    used = FormulaTerm().union(*terms)
    nodes = [node for node in expansion.mentioned if node in used]
    variables = read_covariates(evaluate, nodes)
    place = {node: position for position, node in enumerate(nodes)}
    coded = []
    for count, term in enumerate(terms):
        columns = [(variables.columns[p], nodes[p]) for p in sorted(map(place.__getitem__, term))]
        coded.append(
            [
                (column, int(column.levels is not None and _spanned(term - {node}, terms[:count])))
                for column, node in columns
            ]
        )
    width = sum(prod(len(indicator_names(*variable)) for variable in term) for term in coded)
    check_width(width, "The regression design")
    return variables, coded


def _spanned(margin: FormulaTerm, earlier: list[FormulaTerm]) -> bool:
    """R's marginality rule: is the margin the intercept, or part of an earlier term?"""
    return not margin or any(margin <= term for term in earlier)


def _names(term: Coded) -> list[str]:
    names = indicator_names(*term[0])
    for variable in term[1:]:
        names = [f"{left}:{right}" for right in indicator_names(*variable) for left in names]
    return names
