"""What a formula's operators mean: its parts, and the terms each part expands to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pybartcausal.design.columns.table import MAX_COLUMNS
from pybartcausal.design.errors import FormulaError
from pybartcausal.design.formula.syntax import COMPARISONS, Node, parse

FormulaTerm = frozenset[Node]
Terms = dict[FormulaTerm, None]  # an ordered set

_MAX_PRODUCTS = 50 * MAX_COLUMNS


class Parts(NamedTuple):
    """`outcome ~ confounders | treatment | moderators`."""

    outcome: Node
    confounders: Node
    treatment: Node | None = None
    moderators: Node | None = None


def split(formula: str, causal: bool) -> Parts:
    """Cut a formula at `~` and `|`, and check that it has the parts the estimator needs."""
    shape = "'y ~ x1 + x2 | z'" if causal else "'y ~ x1 + x2'"
    tree = None if isinstance(formula, str) and formula.lstrip()[:1] == "~" else parse(formula)
    if tree is None or tree.ops != ("~",):
        raise FormulaError(f"The formula needs an outcome, then one '~', as in {shape}.")
    outcome, right = tree.args
    parts = right.args if right.is_chain("|") else (right,)
    if not causal and len(parts) > 1:
        raise FormulaError(
            f"This model has no treatment, so its formula takes no '|': write {shape}."
        )
    if causal and len(parts) == 1:
        raise FormulaError(f"The formula needs the treatment after a '|', as in {shape}.")
    if len(parts) > 3:
        raise FormulaError("The formula has too many '|': write 'y ~ x | z | moderators'.")
    _check_single(outcome, "outcome", ("+", "|", ":"))
    if causal:
        _check_single(parts[1], "treatment", ("+", "-", "*", "/", ":"))
    return Parts(outcome, *parts)


def _check_single(node: Node, role: str, refused: tuple[str, ...]) -> None:
    if node.kind == "group":
        _check_single(node.args[0], role, refused)
    elif node.is_chain(*refused):
        raise FormulaError(
            f"The {role} must be one column, not '{node.source}'. Covariates go between '~' and "
            "the first '|'; arithmetic goes inside I(...)."
        )
    elif next(node.names(), None) is None:
        raise FormulaError(f"The {role} must name a column, not '{node.source}'.")


@dataclass
class TermExpansion:
    """Expands a right-hand side by R's rules for `+ - * / : ^` and `.`.

    Without `interactions`, a product is just its variables, since trees find interactions
    themselves. That also keeps `.^2` linear in the number of columns.
    """

    dot: Sequence[str] | None
    interactions: bool
    mentioned: dict[Node, None] = field(default_factory=dict)
    intercept: bool = True

    def terms(self, node: Node, removing: bool = False) -> Terms:
        """The terms of `node`, in order of first appearance."""
        if node.kind in ("name", "call"):
            self.mentioned[node] = None
            return {frozenset([node]): None}
        if node.kind == "dot":
            if self.dot is None:
                raise FormulaError("'.' cannot be used here: name the columns.")
            return {frozenset([Node("name", name)]): None for name in self.dot}
        if node.kind == "number" and node.value in ("0", "1"):
            self.intercept = (node.value == "1") != removing
            return {}
        if node.kind == "group" or node[:2] == ("prefix", "+"):
            return self.terms(node.args[0], removing)
        if node[:2] == ("prefix", "-") and node.args[0].kind == "number":
            return self.terms(node.args[0], not removing)
        if node.is_chain("^"):
            return self._power(node, removing)
        if node.is_chain("+", "-", "*", "/", ":"):
            return self._chain(node, removing)
        raise FormulaError(_not_a_term(node))

    def _chain(self, node: Node, removing: bool) -> Terms:
        terms = self.terms(node.args[0], removing)
        for op, arg in zip(node.ops, node.args[1:], strict=True):
            if op == "-":
                for term in self.terms(arg, not removing):
                    terms.pop(term, None)
                continue
            other = self.terms(arg, removing)
            if op == "+" or not (self.interactions or removing):
                terms |= other
            elif op == ":":
                terms = _products(terms, other)
            elif op == "*":
                terms = terms | other | _products(terms, other)
            else:
                terms |= _products({FormulaTerm().union(*terms): None}, other)
        return terms

    def _power(self, node: Node, removing: bool) -> Terms:
        base, power = node.args
        if base.kind in ("name", "call") or power.kind != "number" or not power.value.isdigit():
            raise FormulaError(
                f"In a formula '^' crosses terms, as in (a + b)^2. For a power write "
                f"I({node.source})."
            )
        terms = singles = self.terms(base, removing)
        if self.interactions or removing:
            for _ in range(min(int(power.value), len(singles)) - 1):
                terms = terms | _products(terms, singles)
        return terms


def _products(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) <= _MAX_PRODUCTS:
        products = dict.fromkeys(a | b for a in left for b in right)
        if len(products) <= MAX_COLUMNS:
            return products
    raise FormulaError(f"The formula expands to more than {MAX_COLUMNS:,} terms, the limit.")


def _not_a_term(node: Node) -> str:
    if node.is_chain("|"):
        return f"'({node.source})' is not a term: random effects are not written in the formula."
    if node.kind in ("number", "text", "constant"):
        return (
            f"{node.source} is not a term. A column of that name goes in backticks, as in "
            f"`{node.value}`; arithmetic goes inside I(...)."
        )
    if node[:2] == ("prefix", "-"):
        return f"'{node.source}' has nothing to remove from: write '. - {node.args[0].source}'."
    kind = "A comparison" if node.is_chain(*COMPARISONS) else "An expression"
    return f"{kind} among the covariates goes inside I(...): write I({node.source})."


def variables_of(terms: Iterable[FormulaTerm]) -> list[Node]:
    """The variables of terms that were expanded without interactions."""
    return [variable for term in terms for variable in term]
