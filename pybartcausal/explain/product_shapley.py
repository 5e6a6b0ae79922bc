"""Shapley values of one product of a surface, against a background.

The inputs that multiply a product are players too. Each way of putting them inside or outside the
coalition leaves a plain piece, with a factor for each row and a weight for each background row.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product as every

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.explain.coalitions import (
    FREE,
    INSIDE,
    OUTSIDE,
    Roles,
    shapley,
    shapley_weight,
    shares,
)
from pybartcausal.predictors.expansion import Curve, Product, Rows, Steps
from pybartcausal.predictors.surface import Held


class Players:
    """The player that each input belongs to. One more, the last, takes inputs that do nothing."""

    def __init__(self, names: list[str], of_input: Mapping[str, str]) -> None:
        self.names = names
        positions = {name: position for position, name in enumerate(names)}
        self._numbers = {name: positions[player] for name, player in of_input.items()}

    @classmethod
    def of(cls, variables: list[str], of_input: Mapping[str, str]) -> "Players":
        """These variables, and then those of any other inputs."""
        names = list(dict.fromkeys([*variables, *of_input.values()]))
        return cls(names, {name: name for name in names} | dict(of_input))

    def number(self, name: str, held: Held = ()) -> int:
        idle = len(self.names)
        return idle if name in dict(held) else self._numbers.get(name, idle)


class ProductShapley:
    """One product, with each of its multiplying players settled inside or outside."""

    def __init__(
        self,
        product: Product,
        players: Players,
        inside: dict[int, bool],
        background: Rows,
        weights: NDArray,
    ) -> None:
        self.product, self.players, self.inside = product, players, inside
        self.factors = [one for one in product.times if inside[players.number(one.input)]]
        for factor in product.times:
            weights = weights if factor in self.factors else weights * factor(background.table)
        self.mass, piece = weights.sum(), product.piece
        if isinstance(piece, Curve):
            self.outside = piece.total(product.seen(background.table), weights)
        else:
            place = np.full(len(players.names) + 1, FREE)
            place[list(inside)] = [INSIDE if member else OUTSIDE for member in inside.values()]
            own = np.array([players.number(name, product.held) for name in piece.coder.inputs], int)
            self.roles = Roles(own[piece.coder.grid.source], place, piece.coder.grid.factor)
            codes = background.codes(product, piece.coder)
            self.known = shares(piece.forest.boxes, self.roles, codes, weights)
            empty = self.known.values[self.known.starts[:-1]]
            self.outside = piece.draws(piece.forest.totals(empty))

    @property
    def base(self) -> NDArray | float:
        """Its share of the empty coalition's worth, for each draw."""
        return 0.0 if self.factors else self.outside

    def add_to(self, out: NDArray, rows: Rows) -> None:
        """Add its share of the Shapley values to `out` (draws × players × rows)."""
        piece, table = self.product.piece, rows.table
        factor = np.prod([one(table) for one in self.factors], axis=0)
        if isinstance(piece, Steps):
            codes = rows.codes(self.product, piece.coder)
            values = piece.draws(shapley(piece.forest, self.roles, self.known, codes))
            values = values[:, :-1, : table.rows]
            if self.factors:
                values *= factor
            out += values
            return
        own = None if piece.input in (None, *dict(self.product.held)) else piece.input
        player = None if own is None else self.players.number(own)
        if player is None and not self.inside:
            return
        counts: dict[int, NDArray] = defaultdict(lambda: np.zeros(2))
        for member in [self.inside[player]] if player in self.inside else {False, own is not None}:
            coalition = self.inside if player is None else self.inside | {player: member}
            size = sum(coalition.values())
            for number, belongs in coalition.items():
                counts[number][int(member)] += shapley_weight(size, len(coalition), belongs)
        for number, (absent, present) in counts.items():
            values = piece.affine(table, present * self.mass, absent * self.outside, out.dtype)
            if self.factors:
                values *= factor
            out[:, number] += values


def product_shapleys(
    product: Product, players: Players, background: Rows, weights: NDArray
) -> list[ProductShapley]:
    """The games whose values add up to the product's. The `weights` add up to one."""
    numbers = list(dict.fromkeys(players.number(factor.input) for factor in product.times))
    return [
        ProductShapley(
            product, players, dict(zip(numbers, places, strict=True)), background, weights
        )
        for places in every((False, True), repeat=len(numbers))
    ]
