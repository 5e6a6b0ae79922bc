"""Surfaces at inputs that differ from draw to draw, as a simulated history's do."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.linear import LinearPart
from pybartcausal.predictors.surface import Evaluation, Held, Part, Surface


@dataclass(frozen=True, eq=False)
class MovedTable(Table):
    """A table in which some inputs have `moved`: to a value per row, or per draw and row."""

    moved: dict[str, NDArray] = field(default_factory=dict)

    def __getitem__(self, name: str) -> NDArray:
        return self.moved[name] if name in self.moved else super().__getitem__(name)


class PairedEvaluation(Evaluation):
    """Each draw at its own inputs. An input must be moved before anything that reads it is asked
    for. Parts that read no moved input come from the `observed` evaluation."""

    table: MovedTable

    def __init__(self, observed: Evaluation) -> None:
        super().__init__(MovedTable(observed.table.columns, observed.table.values), observed.draws)
        self.observed = observed
        self._codes: dict[tuple[Coder, str], tuple[NDArray, NDArray]] = {}

    def _source(self, source: Part | Surface, held: Held) -> NDArray:
        if self.table.moved.keys().isdisjoint(source.inputs):
            return self.observed._source(source, held)
        if isinstance(source, TreePart | LinearPart) and (source, held) not in self._known:
            own = self._forest(source) if isinstance(source, TreePart) else self._lines(source)
            self._known[source, held] = own
        return super()._source(source, held)

    def _lines(self, part: LinearPart) -> NDArray:
        total = self.observed._source(part, ()).copy()
        slopes = part.coefficients.T[int(part.intercept) :]
        for column, slope in zip(part.columns, slopes, strict=True):
            if slope.any() and not self.table.moved.keys().isdisjoint(column.inputs):
                total += slope[:, None] * (column(self.table) - column(self.observed.table))
        return total

    def _forest(self, part: TreePart) -> NDArray:
        coder, moved = part.coder, self.table.moved
        own = [self._encoded(coder, name) for name in part.inputs if name in moved]
        columns, codes = map(np.concatenate, zip(*own, strict=True))
        if (coder, ()) not in self._known:
            self._known[coder, ()] = coder.encode(self.observed.table)
        values = part.forest.predict_paired(
            self._known[coder, ()], coder.grid.factor, columns, codes
        )
        return values[:, : self.table.rows]

    def _encoded(self, coder: Coder, name: str) -> tuple[NDArray, NDArray]:
        """The grid's columns for an input, and their codes (columns × draws × rows)."""
        if (coder, name) not in self._codes:
            grid, values = coder.grid, np.atleast_2d(self.table[name])
            at = np.flatnonzero(grid.source == coder.inputs.index(name))
            own = {key: getattr(grid, key)[at] for key in ("first", "count", "bits", "starts")}
            codes = replace(grid, source=0 * at, **own).encode(values.reshape(1, -1))
            codes = codes[:, : values.size].reshape(len(at), *values.shape)
            shape = len(at), self.draws, self.table.rows
            self._codes[coder, name] = at, np.ascontiguousarray(np.broadcast_to(codes, shape))
        return self._codes[coder, name]
