"""Evaluating a formula's expressions. Only what is listed here can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from pybartcausal.advice import reading_option
from pybartcausal.design.columns.conversion import (
    Vector,
    as_codes,
    as_factor,
    as_numbers,
    decoded,
    read,
    read_factor,
)
from pybartcausal.design.columns.frames import Source
from pybartcausal.design.columns.labels import NO_ANSWER, label_numbers
from pybartcausal.design.errors import DataError, FormulaError, in_rows, suggestion
from pybartcausal.design.formula import operators
from pybartcausal.design.formula.syntax import COMPARISONS, Node
from pybartcausal.design.panel.layout import Panel

Rows = np.ndarray | bool

FACTORS = ("factor", "as.factor", "ordered", "as.ordered")
_MATH: dict[str, Callable] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
# Each function's parameters, and how many of them are required.
_SIGNATURES: dict[str, tuple[tuple[str, ...], int]] = {
    **dict.fromkeys((*_MATH, *FACTORS, "I", "as.numeric", "is.na"), (("x",), 1)),
    "log": (("x", "base"), 1),
    "scale": (("x", "center", "scale"), 1),
    "ifelse": (("test", "yes", "no"), 3),
    "lag": (("x", "k"), 1),
}
_EXTREMES: dict[str, Callable] = {"pmin": np.minimum, "pmax": np.maximum}
_CONSTANTS = {"TRUE": 1.0, "FALSE": 0.0, "NA": np.nan}


@dataclass(frozen=True)
class Learnt:
    """What one expression took from the fitted data, so that new data are treated alike."""

    source: str
    numbers: tuple[float, ...] = ()
    levels: tuple[str, ...] | None = None


def arguments(call: Node) -> dict[str, Node]:
    """Match a call's arguments to an allowed function's parameters: by name, then by position."""
    function = call.value
    if function == "offset":
        raise FormulaError(f"{call.source} cannot be in the formula: use the offset= keyword.")
    if function not in _SIGNATURES:
        allowed = sorted([*_SIGNATURES, *_EXTREMES], key=str.lower)
        raise FormulaError(
            f"{function}() is not available in formulas.{suggestion(function, allowed)} Add the "
            f"column to the data first, or use: {', '.join(allowed)}."
        )
    parameters, required = _SIGNATURES[function]
    bound = {arg.value: arg.args[0] for arg in call.args if arg.kind == "keyword"}
    free = (name for name in parameters if name not in bound)
    bound |= dict(zip(free, (arg for arg in call.args if arg.kind != "keyword"), strict=False))
    if len(bound) < len(call.args) or not {*parameters[:required]} <= {*bound} <= {*parameters}:
        raise FormulaError(f"{call.source} does not fit {function}({', '.join(parameters)}).")
    return bound


def _lag_length(call: Node) -> int:
    k = arguments(call).get("k", Node("number", "1"))
    if k.kind != "number" or not float(k.value).is_integer() or float(k.value) < 1:
        raise FormulaError(f"In {call.source}, the lag must be a whole number of waves, 1 or more.")
    return int(float(k.value))


def columns_read(node: Node, lag: int = 0) -> Iterator[tuple[str, int]]:
    """The raw columns that an expression reads, each with how many waves back it looks."""
    if node.kind == "name":
        yield node.value, lag
    if node[:2] == ("call", "lag"):
        lag += _lag_length(node)
    for arg in node.args:
        yield from columns_read(arg, lag)


class Evaluator:
    """Computes expressions on one frame: learning from it, or applying what was `learnt`."""

    def __init__(
        self, frame: pd.DataFrame, panel: Panel | None, learnt: Iterable[Learnt] | None = None
    ) -> None:
        if panel is not None and len(panel.unit) != len(frame):
            raise DataError(f"The panel has {len(panel.unit):,} rows, the data {len(frame):,}.")
        self.source, self.index, self.panel = Source(frame), frame.index, panel
        self.fitting = learnt is None
        self.learnt = {item.source: item for item in learnt or ()}

    def __call__(self, node: Node, used: Rows = True) -> Vector:
        """The value of `node`. Only the rows in `used` must be valid, as under `ifelse`."""
        if node.kind == "name":
            return read(self.source[node.value], node.value)
        with np.errstate(all="ignore"):
            return replace(self._compute(node, used), name=node.label)

    def factor(self, node: Node, used: Rows = True) -> Vector:
        """The value of `node` as a factor."""
        if node.kind == "name":  # not by way of float64, which would merge long integer codes
            return read_factor(self.source[node.value], node.value)
        return as_factor(self(node, used))

    def _compute(self, node: Node, used: Rows) -> Vector:
        rows = len(self.index)
        match node.kind:
            case "number":
                return self._checked(node, np.full(rows, float(node.value)), [], used)
            case "constant":
                return Vector("", np.full(rows, _CONSTANTS[node.value]), logical=True)
            case "text":
                return Vector("", np.zeros(rows), (node.value.strip(),))
            case "group":
                return self(node.args[0], used)
            case "prefix":
                return operators.prefix(node.value, self._numbers(node.args[0], node, used))
            case "chain":
                return self._chain(node, used)
            case "call":
                return self._call(node, used)
        raise FormulaError(f"'{node.source}' cannot be used inside a transform.")

    def _numbers(self, node: Node, within: Node, used: Rows) -> np.ndarray:
        return self._scored(self(node, used), within, used)

    def _scored(self, vector: Vector, within: Node, used: Rows) -> np.ndarray:
        numbers = as_numbers(vector, f"{within.source} needs numbers")
        self._check_answers(vector, within, used)
        return numbers

    def _check_answers(self, factor: Vector, within: Node, used: Rows) -> None:
        """Refuse to count "refused" as a point of a scale."""
        for code, label in enumerate(factor.levels or () if self.fitting else ()):
            if NO_ANSWER.fullmatch(label) and ((factor.values == code) & used).any():
                raise DataError(
                    f"{within.source} would count {str(label)!r} as a point of the scale. Make it "
                    f"missing, with {reading_option('missing', str(label))}; or give it a value, "
                    f'as in ifelse(x == "{label}", 3, as.numeric(x)).'
                )

    def _checked(self, node: Node, out: np.ndarray, inputs: list[np.ndarray], used: Rows) -> Vector:
        """Keep missing inputs missing (NaN^0 is 1), and refuse valid ones that gave no number."""
        missing = reduce(np.logical_or, map(np.isnan, inputs), np.zeros(len(out), dtype=bool))
        invalid = ~np.isfinite(out) & ~missing
        if (invalid & used).any():
            first = np.argmax(invalid & used)
            given = " and ".join(f"{values[first]:g}" for values in inputs) or node.source
            raise DataError(
                f"{node.source} is infinite or undefined in {in_rows(self.index, invalid & used)}"
                f", first for {given}. Change the transform or those values."
            )
        return Vector("", np.where(missing | invalid, np.nan, out))

    def _as_fitted(self, node: Node, vector: Vector, ranked: bool) -> Vector:
        """For uses that depend on the order of levels, give new data the fitted order."""
        if self.fitting and ranked:
            self.learnt[node.source] = Learnt(
                node.source, levels=tuple(map(str, vector.levels or ()))
            )
        levels = self.learnt.get(node.source, Learnt("")).levels
        if levels is None:
            return vector
        return Vector(vector.name, as_codes(vector, levels), levels, ordered=True)

    def _chain(self, node: Node, used: Rows) -> Vector:
        if node.is_chain(*COMPARISONS):
            return self._comparison(node, used)
        left = self(node.args[0], used)
        for op, arg in zip(node.ops, node.args[1:], strict=True):
            if op == "%in%":
                left = operators.member(left, arg, self.fitting)
                continue
            if op in (":", "~"):
                raise FormulaError(f"'{op}' cannot be used inside a transform: {node.source}.")
            a, b = self._scored(left, node, used), self._numbers(arg, node, used)
            if op in ("&", "|"):
                left = operators.logic(op, a, b)
            else:
                left = self._checked(node, operators.ARITHMETIC[op](a, b), [a, b], used)
        return left

    def _comparison(self, node: Node, used: Rows) -> Vector:
        if len(node.ops) > 1:
            raise FormulaError(f"Join the comparisons in '{node.source}' with '&'.")
        op, (left, right) = node.ops[0], node.args
        if left.kind in ("text", "number"):
            op, left, right = operators.MIRRORED[op], right, left
        a, b = self(left, used), self(right, used)
        if op in ("==", "!="):
            if self.fitting and right.kind == "text":
                operators.warn_if_absent(a, [right.value])
            return operators.equality(op, a, b)
        words = label_numbers(decoded(a).levels or ()) is None
        by_rank = a.ordered and (b.levels is not None or words)
        self._check_answers(a, node, used)
        a = self._as_fitted(node, a, by_rank)
        return operators.inequality(op, a, b, by_rank=node.source in self.learnt)

    def _call(self, node: Node, used: Rows) -> Vector:
        function = node.value
        if function in _EXTREMES:
            if not node.args or any(arg.kind == "keyword" for arg in node.args):
                raise FormulaError(f"{node.source} does not fit {function}(a, b, ...).")
            inputs = (self._numbers(arg, node, used) for arg in node.args)
            return Vector("", reduce(_EXTREMES[function], inputs))
        args = arguments(node)
        if function == "ifelse":
            test = self._numbers(args["test"], node, used)
            yes = self(args["yes"], used & (np.abs(test) > 0))
            return operators.choose(test, yes, self(args["no"], used & (test == 0)))
        x = args["x"]
        if function in _MATH or function == "log":
            return self._math(node, args, used)
        if function in FACTORS:
            factor = self.factor(x, used)
            return replace(factor, text=False, ordered=factor.ordered or "ordered" in function)
        if function == "scale":
            return self._scale(node, args)
        if function == "lag":
            return self._lag(node, x)
        vector = self(x, used)
        if function == "is.na":
            return Vector("", np.isnan(vector.values).astype(np.float64), logical=True)
        return self._as_numeric(node, vector, used) if function == "as.numeric" else vector

    def _math(self, node: Node, args: dict[str, Node], used: Rows) -> Vector:
        inputs = [self._numbers(args[name], node, used) for name in ("x", "base") if name in args]
        out = _MATH.get(node.value, np.log)(inputs[0])
        if "base" in args:
            out = np.where(inputs[1] > 0, out / np.log(inputs[1]), np.nan)
        return self._checked(node, out, inputs, used)

    def _as_numeric(self, node: Node, vector: Vector, used: Rows) -> Vector:
        words = label_numbers(decoded(vector).levels or ()) is None
        self._check_answers(vector, node, used)
        vector = self._as_fitted(node, vector, words and not vector.text)
        if node.source in self.learnt:
            return Vector("", vector.values + 1)
        return Vector("", as_numbers(vector, f"{node.source} needs numbers or a factor"))

    def _scale(self, node: Node, args: dict[str, Node]) -> Vector:
        switches = [args.get(name, Node("constant", "TRUE")).source for name in ("center", "scale")]
        if not set(switches) <= {"TRUE", "FALSE", "T", "F"}:
            raise FormulaError(f"In {node.source}, center and scale must be TRUE or FALSE.")
        x = self._numbers(args["x"], node, True)
        if self.fitting:
            known = x[~np.isnan(x)]
            if len(known) == 0 or known.min() == known.max():
                raise DataError(f"{node.source} is undefined: {args['x'].label!r} does not vary.")
            centre = known.mean() if switches[0][0] == "T" else 0.0
            spread = np.sqrt(((known - centre) ** 2).sum() / (len(known) - 1))
            numbers = (float(centre), float(spread) if switches[1][0] == "T" else 1.0)
            self.learnt[node.source] = Learnt(node.source, numbers)
        centre, spread = self.learnt[node.source].numbers
        return self._checked(node, (x - centre) / spread, [x], True)

    def _lag(self, node: Node, x: Node) -> Vector:
        if self.panel is None:
            raise FormulaError(f"{node.source} needs a panel: a model with id= and time=.")
        vector = self(x)
        return replace(vector, values=self.panel.lag(vector.values, _lag_length(node)))
