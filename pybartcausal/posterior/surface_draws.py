"""Means over draws, and sums over rows, without evaluating every draw at every row.

A chain keeps most of its splits from one draw to the next, so the draws share their boxes. Where
a quantity is a plain sum of its parts, each box need be visited once only.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.engine.explain.coalitions import INSIDE, OUTSIDE, Roles, Shares, shares, worth
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.draws import Blocks, Posterior
from pybartcausal.predictors.expansion import (
    Curve,
    Product,
    ProductExpansion,
    Rows,
    Steps,
    has_link,
)
from pybartcausal.predictors.surface import Surface

LEAST_ROWS = 5000
"""With fewer rows, finding the boxes takes longer than it saves."""
LEAST_PER_CELL = 500
_BLOCK = 16384


class SurfacePosterior(Posterior):
    """The posterior of a surface at the rows of a table."""

    def __init__(
        self, surface: Surface, table: Table, index: pd.Index, chains: Chains, name: str
    ) -> None:
        super().__init__(partial(surface.blocks, table, chains.total), index, chains, name)
        self._surface, self._table = surface, table

    def _with_blocks(self, blocks: Blocks, name: str) -> Posterior:
        return Posterior(blocks, self.index, self.chains, name).comparing(self.comparison)

    def has_shortcut(self, cells: int = 1) -> bool:
        """Whether `total` can be had, and is the quicker way to sums in this many cells."""
        enough = len(self) >= max(LEAST_ROWS, LEAST_PER_CELL * cells)
        return enough and not has_link(self._surface)

    @cached_property
    def _products(self) -> list[Product]:
        return ProductExpansion([self._table], self.chains.total, lambda _: 0).products(
            self._surface
        )

    def _blocks(self, table: Table) -> Iterator[tuple[slice, Rows]]:
        for start in range(0, table.rows, _BLOCK):
            yield (at := slice(start, start + _BLOCK)), Rows(table.take(at))

    def mean(self) -> pd.Series:
        """The posterior mean of each item."""
        if not self.has_shortcut():
            return super().mean()
        out, products = np.zeros(len(self)), [product.mean() for product in self._products]
        for at, rows in self._blocks(self._table):
            for product in products:
                out[at] += _values(product, rows) * _factor(product, rows)
        return pd.Series(out, self.index, name=self.name)

    def total(self, items: NDArray, weights: NDArray) -> NDArray:
        """The weighted sum over these items, for each draw."""
        sums: list = [0.0] * len(self._products)
        for at, rows in self._blocks(self._table.take(items)):
            for number, product in enumerate(self._products):
                sums[number] += _sums(product, rows, weights[at] * _factor(product, rows))
        out = np.zeros(self.chains.total)
        for product, own in zip(self._products, sums, strict=True):
            piece = product.piece
            out += own if isinstance(piece, Curve) else piece.draws(piece.forest.totals(own))
        return out


def _factor(product: Product, rows: Rows) -> NDArray:
    return np.prod([one(rows.table) for one in product.times], axis=0)


def _together(steps: Steps, place: int) -> Roles:
    """Every column as one player."""
    factor = steps.coder.grid.factor
    return Roles(np.zeros(len(factor), np.int64), np.array([place]), factor)


def _values(product: Product, rows: Rows) -> NDArray:
    """The piece of a product that has one draw, at each row."""
    if isinstance(piece := product.piece, Curve):
        return piece.part.at(product.seen(rows.table))[0]
    count = len(piece.forest.boxes.rule)
    whole, codes = Shares(np.arange(count + 1), np.ones(count)), rows.codes(product, piece.coder)
    values = worth(piece.forest, _together(piece, INSIDE), whole, codes)
    return piece.draws(values)[0, : rows.table.rows]


def _sums(product: Product, rows: Rows, weights: NDArray) -> NDArray:
    """For a curve, each draw's weighted sum; for a forest, the weight in each box."""
    if isinstance(piece := product.piece, Curve):
        return piece.total(product.seen(rows.table), weights)
    codes = rows.codes(product, piece.coder)
    return shares(piece.forest.boxes, _together(piece, OUTSIDE), codes, weights).values
