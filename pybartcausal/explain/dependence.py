"""A surface as some of its inputs are moved over a grid: averaged over rows, or row by row."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.explain.boxes import divide, touching
from pybartcausal.engine.explain.coalitions import INSIDE, OUTSIDE, Roles, shares, worth
from pybartcausal.predictors.expansion import (
    Curve,
    Product,
    ProductExpansion,
    Steps,
    TooManyProducts,
    has_link,
    multipliers,
)
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.surface import Evaluation, Held, Part, Surface, row_blocks


class Dependence:
    """A surface at the rows of `table`. A grid is a table of the moved inputs, a row per point."""

    def __init__(self, surface: Surface, table: Table, weights: NDArray, draws: int) -> None:
        self.surface, self.table, self.weights, self.draws = surface, table, weights, draws
        self._codes: dict[tuple[object, Held], NDArray] = {}
        self._unmoved: dict[int, NDArray] = {}

    @cached_property
    def _products(self) -> list[Product] | None:
        if has_link(self.surface):  # the mean of a probability is no sum over parts
            return None
        with suppress(TooManyProducts):
            return ProductExpansion([self.table], self.draws, lambda _: 0).products(self.surface)
        return None

    def total(self, grid: Table) -> NDArray:
        """The weighted sum over rows (draws × points)."""
        out = np.zeros((self.draws, grid.rows))
        if self._products is None or multipliers(self.surface) & {*grid.names}:
            for rows, point, values in self.each(grid, self.table):
                out[:, point] += values @ self.weights[rows]
            return out
        for product in self._products:
            weights = np.prod([self.weights, *(one(self.table) for one in product.times)], axis=0)
            free = grid.select(name for name in grid.names if name not in dict(product.held))
            if isinstance(product.piece, Curve):
                out += self._curve(product, product.piece, free, weights)
            else:
                out += self._steps(product, product.piece, free, weights)
        return out

    def _curve(self, product: Product, curve: Curve, grid: Table, weights: NDArray) -> NDArray:
        if curve.input in grid:
            return curve.part.at(grid) * weights.sum()
        return curve.total(product.seen(self.table), weights)[:, None]

    def _steps(self, product: Product, steps: Steps, grid: Table, weights: NDArray) -> NDArray:
        """Only the boxes with a rule on a moved input are looked at again."""
        coder, forest = steps.coder, steps.forest
        if (coder, product.held) not in self._codes:
            self._codes[coder, product.held] = coder.encode(product.seen(self.table))
        codes, moved = self._codes[coder, product.held], _moved(steps, grid)
        roles = Roles(moved.astype(np.int64), np.array([OUTSIDE, INSIDE]), coder.grid.factor)
        still = roles._replace(player=0 * roles.player)
        key = id(product)
        if key not in self._unmoved:
            self._unmoved[key] = shares(forest.boxes, still, codes, weights).values
        unmoved, touched = self._unmoved[key], touching(forest.boxes, moved)
        known = shares(forest.boxes, roles, codes, weights, touched)
        values = worth(forest, roles, known, coder.encode(grid))[:, : grid.rows]
        return steps.draws(values + forest.totals(unmoved * ~touched)[:, None])

    def each(self, grid: Table, table: Table) -> Iterator[tuple[slice, int, NDArray]]:
        """For each block of rows of `table` and each point, the draws (draws × rows)."""
        halves: dict[TreePart, list[TreePart]] = {}
        for rows in row_blocks(table.rows, self.draws):
            before = Evaluation(table.take(rows), self.draws)
            for point in range(grid.rows):
                yield rows, point, _Moved(before, grid, point, halves).of(self.surface)


def _moved(part: Steps | TreePart, grid: Table) -> NDArray:
    """Which of the forest's columns come from the inputs of the grid."""
    return np.isin(part.coder.inputs, grid.names)[part.coder.grid.source]


class _Moved(Evaluation):
    """An evaluation at one point of a grid, which takes the unchanged trees from `before`."""

    def __init__(
        self, before: Evaluation, grid: Table, point: int, halves: dict[TreePart, list[TreePart]]
    ) -> None:
        table = before.table
        for name, values in zip(grid.names, grid.values, strict=True):
            table = table.with_values(name, values[point])
        super().__init__(table, before.draws)
        self.before, self.grid, self.halves = before, grid, halves

    def _source(self, source: Part | Surface, held: Held) -> NDArray:
        if not any(name in self.grid for name in source.inputs):
            return self.before._source(source, held)
        if not isinstance(source, TreePart):
            return super()._source(source, held)
        if source not in self.halves:
            forests = divide(source.forest, _moved(source, self.grid))
            self.halves[source] = [TreePart(source.coder, source.inputs, one) for one in forests]
        still, moving = self.halves[source]
        return self.before._source(still, held) + super()._source(moving, held)
