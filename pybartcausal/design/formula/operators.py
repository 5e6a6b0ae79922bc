"""R's operators on whole columns, with R's rules for missing values."""

from collections.abc import Callable, Sequence

import numpy as np

from pybartcausal.design.columns.conversion import (
    MAX_LEVELS,
    Vector,
    as_codes,
    as_factor,
    as_numbers,
    decoded,
)
from pybartcausal.design.columns.labels import label_numbers, label_of, match_labels
from pybartcausal.design.columns.screening import check_not_spoilt
from pybartcausal.design.errors import FormulaError, listing, suggestion, warn
from pybartcausal.design.formula.syntax import Node

ARITHMETIC: dict[str, Callable] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ORDERINGS: dict[str, Callable] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def _logical(truth: np.ndarray, unknown: np.ndarray) -> Vector:
    return Vector("", np.where(unknown, np.nan, truth), logical=True)


def prefix(op: str, x: np.ndarray) -> Vector:
    """`!x`, `-x` or `+x`."""
    return _logical(x == 0, np.isnan(x)) if op == "!" else Vector("", 0 - x if op == "-" else x)


def logic(op: str, a: np.ndarray, b: np.ndarray) -> Vector:
    """`a & b` or `a | b`. One side can settle the answer though the other is missing."""
    settled = (a == 0) | (b == 0) if op == "&" else (np.abs(a) > 0) | (np.abs(b) > 0)
    return _logical(settled == (op == "|"), ~settled & (np.isnan(a) | np.isnan(b)))


def as_compared(x: Vector, labels: Sequence[str] | None) -> Vector:
    """A variable with value labels meets numbers by its codes, and text by whichever has it."""
    by_code = decoded(x)
    if labels is None or by_code is x:
        return by_code
    own, codes = x.levels or (), as_factor(by_code).levels or ()
    by_label = (match_labels(labels, own) >= 0).any() or (match_labels(labels, codes) < 0).all()
    return x if by_label else by_code


def equality(op: str, a: Vector, b: Vector) -> Vector:
    """`a == b` or `a != b`, by label if either is a factor."""
    a, b = as_compared(a, b.levels), as_compared(b, a.levels)
    if a.levels is None and label_numbers(b.levels or ()) is not None:
        same = a.values == as_numbers(b, "")
    else:
        if a.levels is None or b.levels is None:
            check_not_spoilt(b if a.levels is None else a)
        a, b = as_factor(a), as_factor(b)
        same = a.mapped(match_labels(a.levels or (), b.levels or ())) == b.values
    return _logical(same == (op == "=="), np.isnan(a.values) | np.isnan(b.values))


def inequality(op: str, a: Vector, b: Vector, by_rank: bool) -> Vector:
    """`a < b` and the like, on numbers and dates or on the ranks of an ordered factor `a`."""
    if by_rank:
        x, y = a.values, as_codes(Vector(a.name, b.values, b.levels), a.levels or ())
    else:
        x, y = (as_numbers(v, f"'{op}' needs numbers or an ordered factor") for v in (a, b))
    return _logical(_ORDERINGS[op](x, y), np.isnan(x) | np.isnan(y))


def member(x: Vector, choices: Node, fitting: bool) -> Vector:
    """`x %in% c(...)`. Missing stays missing, where R would say FALSE and so invent a value."""
    labels = _literals(choices)
    numbers = label_numbers(labels)
    bare = all(item.kind != "text" for item in (choices, *choices.args))
    x = as_compared(x, None if bare else labels)
    if x.levels is None and numbers is not None:
        return _logical(np.isin(x.values, numbers), np.isnan(x.values))
    if bare:
        check_not_spoilt(x)
    elif fitting:
        warn_if_absent(x, labels)
    factor = as_factor(x)
    found = factor.mapped(match_labels(factor.levels or (), list(dict.fromkeys(labels))) >= 0)
    return Vector("", found, logical=True)


def _literals(node: Node) -> list[str]:
    if node[:2] == ("call", "c") or node.kind == "group":
        return [label for arg in node.args for label in _literals(arg)]
    if node.kind == "text":
        return [node.value.strip()]
    if node.source in ("TRUE", "FALSE"):
        return [str(int(node.source == "TRUE"))]
    if node.ops == (":",):
        low, high = sorted(map(_number, node.args))
        if high - low < MAX_LEVELS:
            return [label_of(value) for value in np.arange(low, high + 0.5)]
    return [label_of(_number(node))]


def _number(node: Node) -> float:
    if node[:2] == ("prefix", "-"):
        return -_number(node.args[0])
    if node.kind != "number":
        raise FormulaError(
            f'%in% takes fixed values, as in c(1, 2), c("a", "b") or 1:5, not {node.source}.'
        )
    return float(node.value)


def choose(test: np.ndarray, yes: Vector, no: Vector) -> Vector:
    """`ifelse(test, yes, no)`; a factor if either branch is one."""
    if yes.levels is None and no.levels is None:
        values = np.where(np.isnan(test), np.nan, np.where(test != 0, yes.values, no.values))
        return Vector("", values, logical=yes.logical and no.logical)
    yes, no = as_factor(yes), as_factor(no)
    labels = {*(yes.levels or ()), *(no.levels or ())}
    levels = tuple(sorted(labels, key=lambda label: (label.casefold(), label)))
    codes = choose(test, Vector("", as_codes(yes, levels)), Vector("", as_codes(no, levels)))
    return as_factor(Vector("", codes.values, levels, text=yes.text or no.text))


def warn_if_absent(x: Vector, labels: Sequence[str]) -> None:
    """Point out a comparison with a label that never occurs, which is usually a misspelling."""
    x = as_compared(x, labels)
    if x.levels is None and label_numbers(labels) is not None:
        return
    levels = as_factor(x).levels or ()
    absent = [s for s in labels if (match_labels(levels, [s.strip()]) < 0).all()]
    if absent:
        warn(f"Column {x.name!r} is never {listing(absent)}.{suggestion(absent[0], levels)}")
