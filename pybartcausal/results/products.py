"""A surface multiplied out, for methods that work on its parts one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Column, Table
from pybartcausal.engine.explain.boxes import BoxSum
from pybartcausal.results.linear import design_matrix
from pybartcausal.results.parts import Coder, GroupPart, LinearPart, TreePart
from pybartcausal.results.surface import Held, Surface

MEAN_PIECES = 16
_BOXES: WeakKeyDictionary[TreePart, BoxSum] = WeakKeyDictionary()


@dataclass(frozen=True)
class Steps:
    """A forest as steps on boxes. If `pooled`, the rows of `forest` add up to a single draw."""

    coder: Coder
    forest: BoxSum
    pooled: bool = False

    def scaled(self, weight: NDArray) -> "Steps":
        return replace(self, forest=self.forest.scaled(weight))

    def mean(self) -> "Steps":
        return self if self.pooled else Steps(self.coder, self.forest.mean(MEAN_PIECES), True)

    def draws(self, values: NDArray) -> NDArray:
        """Values for each row of `forest`, as values for each draw."""
        return values.sum(axis=0, dtype=np.float64, keepdims=True) if self.pooled else values


@dataclass(frozen=True)
class Curve:
    """A function of one input, or of none: linear terms, group intercepts or a constant."""

    input: str | None
    part: LinearPart | GroupPart

    @classmethod
    def constant(cls, draws: NDArray) -> "Curve":
        return cls(None, LinearPart((), True, draws[:, None]))

    def scaled(self, weight: NDArray) -> "Curve":
        part, column = self.part, weight[:, None]
        if isinstance(part, LinearPart):
            return Curve(self.input, replace(part, coefficients=part.coefficients * column))
        return Curve(self.input, GroupPart(part.input, part.intercepts * column, part.sd * weight))

    def mean(self) -> "Curve":
        part = self.part
        if isinstance(part, LinearPart):
            return Curve(self.input, replace(part, coefficients=part.coefficients.mean(0)[None]))
        return Curve(self.input, GroupPart(part.input, part.intercepts.mean(0)[None], np.zeros(1)))

    def total(self, table: Table, weights: NDArray) -> NDArray:
        """The weighted sum over rows, for each draw."""
        part = self.part
        if isinstance(part, LinearPart):
            design = design_matrix(part.columns, table, part.intercept)[:, : table.rows]
            return part.coefficients @ (design @ weights)
        codes, group = np.unique(table[part.input], return_inverse=True)
        return part.at(Table((Column(part.input),), codes[None])) @ np.bincount(group, weights)


@dataclass(frozen=True)
class Product:
    """`piece`, seeing the `held` inputs at set values, times the inputs named in `times`."""

    piece: Steps | Curve
    times: tuple[str, ...] = ()
    held: Held = ()

    def seen(self, table: Table) -> Table:
        for name, value in self.held:
            table = table.with_values(name, value)
        return table

    def mean(self) -> "Product":
        return replace(self, piece=self.piece.mean())


def has_link(surface: Surface) -> bool:
    """Whether a probit link stands anywhere between the parts and the value."""
    inner = (addend.source for addend in surface.addends)
    return surface.probit or any(isinstance(one, Surface) and has_link(one) for one in inner)


def products(surface: Surface, draws: int, weight: NDArray | float = 1.0) -> Iterator[Product]:
    """Products that add up to the surface without its links. Each has `draws` draws, or one."""
    for addend in surface.addends:
        own = np.broadcast_to(weight * addend.weight, draws)
        if addend.averaged and np.ptp(own) > 0:
            raise ValueError("A posterior mean cannot be multiplied by a weight that varies.")
        if isinstance(addend.source, Surface):
            inner = products(addend.source, draws, own)
        else:
            inner = (Product(piece.scaled(own)) for piece in _pieces(addend.source, draws))
        for one in inner:
            one = Product(one.piece, addend.times + one.times, addend.held + one.held)
            yield one.mean() if addend.averaged else one


def _pieces(part: TreePart | LinearPart | GroupPart | None, draws: int) -> Iterator[Steps | Curve]:
    if part is None:
        yield Curve.constant(np.ones(draws))
    elif isinstance(part, GroupPart):
        yield Curve(part.input, part)
    elif isinstance(part, TreePart):
        if part not in _BOXES:
            _BOXES[part] = BoxSum.of(part.forest)
        forest = _BOXES[part]
        yield Curve.constant(forest.constant)
        yield Steps(part.coder, forest)
    else:
        if part.intercept:
            yield Curve.constant(part.coefficients[:, 0])
        numbered = enumerate(part.columns, part.intercept)
        for name, run in groupby(numbered, lambda pair: pair[1].input):
            at, columns = zip(*run, strict=True)
            yield Curve(name, LinearPart(columns, False, part.coefficients[:, at]))
