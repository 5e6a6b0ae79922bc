"""A quantity such as the effect, as a weighted sum of a model's parts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearPart

Part = TreePart | LinearPart | GroupPart
Held = tuple[tuple[str, float], ...]

LinkName = Literal[
    "identity",
    "probit",
    "log",
    "capped log",
    "log probit",
    "logit",
    "log odds",
    "bounded",
    "non-negative",
]
"""The inverse of `"capped log"` is at most 1, that of `"log probit"` is log Φ, and that of
`"log odds"` is a chance's logit. The last two hold a sum within 0 to 1, or above 0."""

BLOCK_CELLS = 1_000_000
"""Draws × rows computed at once."""


@dataclass(frozen=True, eq=False)
class Addend:
    """`weight` (one number, or one per draw) × the inputs named in `times` × `source`."""

    source: "Part | Surface | None"
    """None stands for the number 1."""
    weight: NDArray | float = 1.0
    times: tuple[str, ...] = ()
    held: Held = ()
    """Inputs that the source sees at a set value, such as the treatment of an S-learner."""
    averaged: bool = False
    """Whether the source's posterior mean stands in for its draws."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A sum of addends, passed through the inverse of a link."""

    addends: tuple[Addend, ...] = ()
    link: LinkName = "identity"
    tangent: tuple[float, float] = (0.0, 1.0)
    """The intercept and slope of the line that stands for the link, where a sum must be had."""

    @classmethod
    def of(
        cls, sources: "Iterable[Part | Surface | None]", weight: NDArray | float = 1.0
    ) -> "Surface":
        return cls(tuple(Addend(source, weight) for source in sources))

    def _flat(self) -> tuple[Addend, ...]:
        return (Addend(self),) if self.link != "identity" else self.addends

    def __add__(self, other: "Surface") -> "Surface":
        """The sum. What cancels is gone, and with it the need for its inputs."""
        merged: dict[tuple, Addend] = {}
        for addend in self._flat() + other._flat():
            key = (id(addend.source), addend.times, addend.held, addend.averaged)
            if key in merged:
                addend = replace(addend, weight=merged[key].weight + addend.weight)
            merged[key] = addend
        return Surface(tuple(addend for addend in merged.values() if np.any(addend.weight)))

    def __sub__(self, other: "Surface") -> "Surface":
        return self + other.scaled(-1.0)

    def scaled(self, weight: NDArray | float) -> "Surface":
        return Surface(tuple(replace(a, weight=a.weight * weight) for a in self._flat()))

    def times(self, name: str) -> "Surface":
        return Surface(tuple(replace(a, times=(*a.times, name)) for a in self._flat()))

    def holding(self, name: str, value: float) -> "Surface":
        """The surface as its parts would have it with one input set to `value`."""
        held = ((name, value),)
        addends = (a if a.source is None else replace(a, held=a.held + held) for a in self.addends)
        return replace(self, addends=tuple(addends))

    def averaged(self) -> "Surface":
        return Surface((Addend(self, averaged=True),))

    def with_groups(
        self, change: Callable[[GroupPart], GroupPart | None], made: "dict[Surface, Surface]"
    ) -> "Surface":
        """The surface with each of its groups' parts changed, or left out for None.

        `made` keeps the results, so that what surfaces share is still computed once.
        """
        if self not in made:
            addends = []
            for addend in self.addends:
                source: Part | Surface | None = addend.source
                if isinstance(source, Surface):
                    source = source.with_groups(change, made)
                elif isinstance(source, GroupPart) and (source := change(source)) is None:
                    continue
                same = source is addend.source
                addends.append(addend if same else replace(addend, source=source))
            same = tuple(addends) == self.addends
            made[self] = self if same else replace(self, addends=tuple(addends))
        return made[self]

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names of the inputs that it depends on."""
        names: dict[str, None] = {}
        for addend in self.addends:
            own = () if addend.source is None else addend.source.inputs
            held = dict(addend.held)
            names.update(dict.fromkeys([*(n for n in own if n not in held), *addend.times]))
        return tuple(names)

    def blocks(self, table: Table, draws: int) -> Iterator[tuple[slice, NDArray]]:
        """The draws at the rows of `table`, a block at a time."""
        for rows in row_blocks(table.rows, draws):
            yield rows, Evaluation(table.take(rows), draws).of(self)

    def mean(self, table: Table, draws: int) -> NDArray:
        """The posterior mean at each row of `table`."""
        return np.concatenate([[], *(block.mean(axis=0) for _, block in self.blocks(table, draws))])


def row_blocks(rows: int, draws: int) -> Iterator[slice]:
    size = max(BLOCK_CELLS // draws // 256, 1) * 256
    return (slice(start, start + size) for start in range(0, rows, size))


def inverse_link(link: LinkName, values: NDArray) -> NDArray:
    match link:
        case "identity":
            return values
        case "log":
            return np.exp(values)
        case "capped log":
            return np.exp(np.minimum(values, 0.0))
        case "bounded" | "non-negative":
            return values.clip(0.0, 1.0 if link == "bounded" else None)
    from scipy.special import expit, log_ndtr, logit, ndtr

    if link in ("logit", "log odds"):
        return expit(values) if link == "logit" else logit(values)
    return ndtr(values) if link == "probit" else log_ndtr(values)


class Evaluation:
    """Surfaces at one block of rows. Each part is computed once, however many surfaces use it."""

    def __init__(self, table: Table, draws: int) -> None:
        self.table, self.draws = table, draws
        self._known: dict[tuple[object, Held], NDArray] = {}

    def of(self, surface: Surface, held: Held = ()) -> NDArray:
        """The draws (draws × rows) of a surface."""
        total = np.zeros((self.draws, self.table.rows))
        for addend in surface.addends:
            factor = np.reshape(addend.weight, (-1, 1))
            for name in addend.times:
                factor = factor * self.table[name]
            if addend.source is not None:
                values = self._source(addend.source, held + addend.held)
                factor = factor * (values.mean(axis=0) if addend.averaged else values)
            total += factor
        return inverse_link(surface.link, total)

    def _source(self, source: Part | Surface, held: Held) -> NDArray:
        if (source, held) in self._known:
            return self._known[source, held]
        table = self.table
        for name, value in held:
            table = table.with_values(name, value)
        if isinstance(source, Surface):
            values = self.of(source, held)
        elif isinstance(source, TreePart):
            if (source.coder, held) not in self._known:
                self._known[source.coder, held] = source.coder.encode(table)
            values = source.at(self._known[source.coder, held], table.rows)
        else:
            values = source.at(table)
        self._known[source, held] = values
        return values
