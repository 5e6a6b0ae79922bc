"""From named inputs and priors to the sampler's terms, and from its draws back to named parts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.errors import suggestion
from pybartcausal.engine.binning import Cuts
from pybartcausal.engine.simd import aligned
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import MAX_LEAVES
from pybartcausal.models.priors import TreePrior
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearColumn, LinearPart, design_matrix, linear_columns
from pybartcausal.predictors.surface import Part, Surface
from pybartcausal.sampling.model import Model, Scale, Sparsity, Term, Trees
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.start import scales_of

WIDE = 10.0
"""The prior sd of an intercept, in sds of the outcome: flat, for all that the data can tell."""


def sparse_slopes(scale: float = 0.2) -> Scale:
    """The prior of linear terms: many are zero, and the size of the rest is learnt."""
    return Scale(scale, "half-cauchy", spike=True)


@dataclass(frozen=True)
class Piece:
    """One term after sampling: its parts, and its loading (draws × arms × waves)."""

    parts: tuple[Part, ...]
    loading: NDArray

    def at(self, arm: int = 0, wave: int = 0) -> Surface:
        """What the term adds to a unit in that arm at that wave."""
        weight = self.loading[:, arm, wave]
        return Surface.of(self.parts if weight.any() else (), weight)

    def step(self, arm: int, wave: int) -> Surface:
        """How much more that is than at the wave before."""
        weight = self.loading[:, arm, wave] - self.loading[:, arm, wave - 1]
        return Surface.of(self.parts if np.abs(weight).max() > 1e-12 else (), weight)


class TermBuilder:
    """One term in the making. Each method adds a part and returns the builder."""

    def __init__(self, assembly: "Assembly", term: Term) -> None:
        self.assembly, self.term = assembly, term
        self.inputs: tuple[str, ...] = ()
        self.columns: tuple[LinearColumn, ...] = ()
        self.has_intercept = False
        self.mixing: NDArray | None = None
        self.group, self.stream = "", 0

    def forest(
        self,
        shares: Mapping[str, float],
        trees: int,
        prior: TreePrior,
        scale: Scale,
        pool: Sparsity | None = None,
        keys: Mapping[str, int] | None = None,
    ) -> "TermBuilder":
        """Add a forest that splits on the inputs in `shares`.

        If the prior is sparse, forests given one `pool` learn together which inputs matter; inputs
        with the same number in `keys` count as one.
        """
        coder, grid = self.assembly.coder, self.assembly.coder.grid
        self.inputs = tuple(name for name, share in shares.items() if share > 0)
        weights = np.array([shares.get(name, 0.0) for name in coder.inputs])
        data = grid.select(self.assembly.codes, weights, self.term.rows)
        labels = None
        if keys is not None and len(grid.source):
            origin = data.columns["origin"]
            numbers = np.array([keys.get(name, 0) for name in coder.inputs])[grid.source[origin]]
            labels = numbers << 32 | grid.first[origin] + 1  # the parts of a factor stay apart
        sparsity = (pool or Sparsity()) if prior.sparse else None
        forest = Trees(
            data, trees, prior.splits(), scale, prior.min_leaf, prior.moves, sparsity, labels
        )
        self.term = replace(self.term, trees=forest)
        return self

    def intercept(self, scale: Scale) -> "TermBuilder":
        self.has_intercept = True
        self.term = replace(self.term, scales=(scale, *self.term.scales))
        return self

    def linear(
        self,
        names: Sequence[str],
        scale: Scale,
        unless: str | None = None,
        log_shift: float | None = None,
    ) -> "TermBuilder":
        """Add linear terms; with `unless`, only for the rows in which that input is missing.

        With `log_shift`, they are linear in the logarithm of an input plus that.
        """
        if unless and np.isnan(self.assembly.table[unless][self.term.rows]).mean() in (0, 1):
            return self
        table = self._table(names)
        if log_shift is not None:
            table = Table(table.columns, np.log(table.values + log_shift))
        columns = tuple(
            replace(c, unless=unless, log_shift=log_shift) for c in linear_columns(table, names)
        )
        self.columns += columns
        self.term = replace(self.term, scales=self.term.scales + (scale,) * len(columns))
        return self

    def indices(
        self, columns: tuple[LinearColumn, ...], mixing: NDArray, scales: tuple[Scale, ...]
    ) -> "TermBuilder":
        """Add a slope on each row of `mixing` @ `columns`, as the term's only linear terms."""
        self.columns, self.mixing = columns, mixing
        self.term = replace(self.term, scales=self.term.scales + scales)
        return self

    def groups(self, name: str, scale: Scale, stream: int = 0) -> "TermBuilder":
        """Add a normal value for each code of the input `name`; `stream` is a `GroupPart`'s."""
        self.group, self.stream = name, stream
        codes = self.assembly.table[name][self.term.rows].astype(np.intp)
        self.term = replace(self.term, groups=codes, group_scale=scale)
        return self

    def _table(self, names: Iterable[str]) -> Table:
        table = self.assembly.table.select(dict.fromkeys(names))
        return table if len(self.term.rows) == table.rows else table.take(self.term.rows)

    def build(self) -> Term:
        if not self.term.scales:
            return self.term
        table = self._table(name for column in self.columns for name in column.inputs)
        design = design_matrix(self.columns, table, self.has_intercept)
        if self.mixing is not None:
            level, lines = np.split(design, [int(self.has_intercept)])
            design = aligned((len(self.term.scales), design.shape[1]), np.float32)
            design[:] = np.vstack([level, np.einsum("ic,cr->ir", self.mixing, lines)])
        return replace(self.term, design=design)

    def piece(self, forests: Sequence[StoredForest], values: NDArray, sds: dict) -> Piece:
        term, parts = self.term, list[Part]()
        slopes, links, intercepts = np.split(
            values, np.cumsum([len(term.scales), len(term.links)]), axis=1
        )
        if term.trees:
            parts.append(TreePart(self.assembly.coder, self.inputs, StoredForest.join(forests)))
        if self.mixing is not None:
            level, indices = np.split(slopes, [int(self.has_intercept)], axis=1)
            slopes = np.hstack([level, (indices @ self.mixing).astype(slopes.dtype)])
        if term.scales:
            parts.append(LinearPart(self.columns, self.has_intercept, slopes.copy()))
        if self.group:
            sd = sds[term.group_scale]
            parts.append(GroupPart(self.group, intercepts.copy(), sd, self.stream))
        directions = np.reshape([link.direction for link in term.links], (-1, *term.loading.shape))
        return Piece(tuple(parts), term.loading + np.tensordot(links, directions, 1))


@dataclass(frozen=True)
class Sampled:
    """A model's draws, by the names of its terms."""

    pieces: dict[str, Piece]
    sds: dict[Scale, NDArray]
    draws: Draws

    @property
    def forests(self) -> dict[str, TreePart]:
        parts = ((name, part) for name, piece in self.pieces.items() for part in piece.parts)
        return {name: part for name, part in parts if isinstance(part, TreePart)}

    @property
    def notes(self) -> tuple[str, ...]:
        note = f"Some trees reached the limit of {MAX_LEAVES} leaves. Use more trees."
        return (note,) if self.draws.full else ()


class Assembly:
    """The terms of one model, over a table with one row per unit."""

    def __init__(self, table: Table, split_on: Iterable[str], cuts: Cuts) -> None:
        self.table, self.cuts = table, cuts
        inputs = table.select(dict.fromkeys(split_on))
        self.coder = Coder.of(inputs, cuts)
        self.codes = self.coder.encode(inputs)
        self.builders: dict[str, TermBuilder] = {}

    def term(self, name: str, rows: NDArray | None = None, **basis: Any) -> TermBuilder:
        """Start a term for the units marked in `rows`; `basis` is as for the sampler's `Term`."""
        chosen = np.arange(self.table.rows) if rows is None else np.flatnonzero(rows)
        self.builders[name] = TermBuilder(self, Term(chosen, **basis))
        return self.builders[name]

    def terms(self) -> tuple[Term, ...]:
        return tuple(builder.build() for builder in self.builders.values())

    def collect(self, model: Model, draws: Draws) -> Sampled:
        sds = {scale: np.sqrt(draws.scales[:, at]) for scale, at in scales_of(model).items()}
        kept = zip(self.builders.items(), draws.forests, draws.values, strict=True)
        pieces = {name: term.piece(forests, values, sds) for (name, term), forests, values in kept}
        return Sampled(pieces, sds, draws)


def split_shares(names: Sequence[str], prior: TreePrior) -> dict[str, float]:
    """Each input's relative chance of being split on."""
    for name in prior.split_weights.keys() - set(names):
        raise ValueError(
            f"split_weights names {name!r}, which is no input of that forest."
            f"{suggestion(name, names)}"
        )
    return {name: prior.split_weights.get(name, 1.0) for name in names}
