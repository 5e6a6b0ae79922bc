"""A surface multiplied out, for methods that work on its parts one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Column, Table
from pybartcausal.engine.explain.boxes import BoxSum
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearPart, design_matrix
from pybartcausal.predictors.surface import Addend, Held, Part, Surface

MEAN_PIECES = 16
MAX_PRODUCTS = 2000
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
        scaled = replace(part, intercepts=part.intercepts * column, sd=part.sd * weight)
        return Curve(self.input, scaled)

    def mean(self) -> "Curve":
        part = self.part
        if isinstance(part, LinearPart):
            return Curve(self.input, replace(part, coefficients=part.coefficients.mean(0)[None]))
        return Curve(self.input, GroupPart(part.input, part.intercepts.mean(0)[None], np.zeros(1)))

    def affine(self, table: Table, scale: float, shift: NDArray, dtype: np.dtype) -> NDArray:
        """`scale` × its value, plus each draw's `shift` (draws × rows)."""
        part = self.part
        if not scale:  # then the table need not have the input
            return shift.astype(dtype)[:, None].repeat(table.rows, axis=1)
        if isinstance(part, GroupPart):
            return scale * part.at(table) + shift[:, None]
        # One product of matrices: much quicker than a pass over the result for each step.
        design = design_matrix(part.columns, table, True)[:, : table.rows]
        slopes = part.coefficients.astype(dtype) * scale
        first = shift + (slopes[:, 0] if part.intercept else 0)
        return np.column_stack([first, slopes[:, int(part.intercept) :]]).astype(dtype) @ design

    def total(self, table: Table, weights: NDArray) -> NDArray:
        """The weighted sum over rows, for each draw."""
        part = self.part
        if isinstance(part, LinearPart):
            design = design_matrix(part.columns, table, part.intercept)[:, : table.rows]
            return part.coefficients @ (design @ weights)
        codes, group = np.unique(table[part.input], return_inverse=True)
        return part.at(Table((Column(part.input),), codes[None])) @ np.bincount(group, weights)


class Factor(NamedTuple):
    """An input as a multiplier or, if `missing`, the indicator of its gaps."""

    input: str
    missing: bool = False

    def __call__(self, table: Table) -> NDArray:
        return 1.0 * np.isnan(table[self.input]) if self.missing else table[self.input]


@dataclass(frozen=True)
class Product:
    """`piece`, seeing the `held` inputs at set values, times the factors."""

    piece: Steps | Curve
    times: tuple[Factor, ...] = ()
    held: Held = ()

    def seen(self, table: Table) -> Table:
        for name, value in self.held:
            table = table.with_values(name, value)
        return table

    def mean(self) -> "Product":
        return replace(self, piece=self.piece.mean())


class Rows:
    """A table, and its codes as each forest sees them."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._codes: dict[tuple[Coder, Held], NDArray] = {}

    def codes(self, product: Product, coder: Coder) -> NDArray:
        if (coder, product.held) not in self._codes:
            self._codes[coder, product.held] = coder.encode(product.seen(self.table))
        return self._codes[coder, product.held]


class TooManyProducts(ValueError):
    """A long panel with many patterns of gaps, whose steps multiply out into too many."""


def nested(surface: Surface) -> list[Surface]:
    """The surface and all within it, each once and before those that it contains."""
    done: dict[Surface, None] = {}

    def visit(outer: Surface) -> None:
        for addend in outer.addends:
            if isinstance(addend.source, Surface) and addend.source not in done:
                visit(addend.source)
        done[outer] = None

    visit(surface)
    return list(done)[::-1]


def has_link(surface: Surface) -> bool:
    """Whether anything but sums and products stands between the parts and the value."""
    return any(one.link != "identity" for one in nested(surface))


def _without_link(surface: Surface) -> list[Addend]:
    intercept, slope = surface.tangent
    addends = [replace(addend, weight=addend.weight * slope) for addend in surface.addends]
    return [*addends, Addend(None, intercept)] if intercept else addends


def multipliers(surface: Surface) -> set[str]:
    """The inputs behind the factors of any product."""
    addends = [addend for one in nested(surface) for addend in one.addends]
    linear = (addend.source for addend in addends if isinstance(addend.source, LinearPart))
    gaps = {column.unless for part in linear for column in part.columns if column.unless}
    return gaps.union(*(addend.times for addend in addends))


class _Way(NamedTuple):
    """What lies on the way from a surface down to one within it, or to a part."""

    times: tuple[Factor, ...] = ()
    held: Held = ()
    averaged: bool = False


class ProductExpansion:
    """Multiplies surfaces out, without their links, for the rows of some tables.

    A factor that is 1 in all those rows is dropped, and so is an indicator that another of the same
    `player` implies. Without that, a panel's products would double with each wave.
    """

    def __init__(self, tables: Sequence[Table], draws: int, player: Callable[[str], object]):
        self.tables, self.draws, self.player = tables, draws, player
        self._simple: dict[tuple[Factor, ...], tuple[Factor, ...] | None] = {}

    def products(self, surface: Surface) -> list[Product]:
        """Products that add up to the surface. Each has every draw or, if averaged, one."""
        ways: dict[Any, dict[_Way, NDArray]] = defaultdict(dict)
        ways[surface][_Way()] = np.ones(self.draws)
        for outer in nested(surface):
            for way, weight in ways.pop(outer, {}).items():
                for addend in _without_link(outer):
                    if (
                        times := self._simplified(way.times, map(Factor, addend.times))
                    ) is not None:
                        inner = _Way(times, way.held + addend.held, way.averaged or addend.averaged)
                        own = ways[addend.source]
                        own[inner] = own.get(inner, 0.0) + weight * addend.weight
            if sum(map(len, ways.values())) > MAX_PRODUCTS:
                raise TooManyProducts(
                    f"This quantity multiplies out into over {MAX_PRODUCTS:,} parts, which is the "
                    "limit, because units skip many waves. Explain the effect, or give newdata= "
                    "and background= units with fewer gaps."
                )
        return [one for part, own in ways.items() for one in self._of_part(part, own)]

    def _of_part(self, part: Part | None, ways: dict[_Way, NDArray]) -> Iterator[Product]:
        for piece, factors in _pieces(part, self.draws):
            for way, weight in ways.items():
                if weight.any() and (times := self._simplified(way.times, factors)) is not None:
                    product = Product(piece.scaled(weight), times, way.held)
                    yield product.mean() if way.averaged else product

    def _simplified(self, times: tuple, more: Iterable[Factor]) -> tuple[Factor, ...] | None:
        """The factors that matter, or None if their product is zero throughout."""
        key = tuple(sorted([*times, *more]))
        if key not in self._simple:
            kept = [(one, np.concatenate([one(table) for table in self.tables])) for one in key]
            for at in reversed(range(len(kept))):
                (factor, values), rest = kept[at], kept[:at] + kept[at + 1 :]
                player = self.player(factor.input)
                allies = [own != 0 for other, own in rest if self.player(other.input) == player]
                kept = kept if np.all([values != 1, *allies], axis=0).any() else rest
            idle = not all(values.any() for _, values in kept)
            self._simple[key] = None if idle else tuple(factor for factor, _ in kept)
        return self._simple[key]


def _pieces(part: Part | None, draws: int) -> Iterator[tuple[Steps | Curve, list[Factor]]]:
    if part is None:
        yield Curve.constant(np.ones(draws)), []
    elif isinstance(part, GroupPart):
        yield Curve(part.input, part), []
    elif isinstance(part, TreePart):
        if part not in _BOXES:
            _BOXES[part] = BoxSum.of(part.forest)
        forest = _BOXES[part]
        yield Curve.constant(forest.constant), []
        yield Steps(part.coder, forest), []
    else:
        if part.intercept:
            yield Curve.constant(part.coefficients[:, 0]), []
        numbered = enumerate(part.columns, part.intercept)
        for (name, *unless), run in groupby(numbered, lambda pair: pair[1].inputs):
            at, columns = zip(*((n, replace(c, unless=None)) for n, c in run), strict=True)
            own = LinearPart(columns, False, part.coefficients[:, at])
            yield Curve(name, own), [Factor(other, missing=True) for other in unless]
