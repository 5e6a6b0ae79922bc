"""From dbarts' table of nodes to our stored trees, over a grid of the cuts that they use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.engine.binning import ORDERED, OTHER_LEVELS, Grid
from pybartcausal.engine.rules import MAX_CUTS, MAX_LEVELS, MISSING_BIT, MISSING_LEFT
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import LEAF, MAX_LEAVES
from pybartcausal.predictors.forest import Coder, TreePart

BATCH = 200


class Nodes(NamedTuple):
    """Every tree of every draw, depth first. At a split, `value` and less goes left."""

    column: NDArray  # of dbarts' matrix; negative at a leaf
    value: NDArray
    rows: NDArray  # how many training rows reach the node


class Meaning(NamedTuple):
    """A column of dbarts' matrix: an input, or the indicator of one of its levels."""

    input: str
    level: int | None


class _GridBuilder:
    def __init__(self) -> None:
        self.entries: dict[tuple[int, int, int, int, int], int] = {}
        self.cuts: list[float] = []

    def _column(self, *entry: int) -> int:
        return self.entries.setdefault(entry, len(self.entries))  # type: ignore[arg-type]

    def ordered(self, source: int, values: NDArray) -> tuple[NDArray, NDArray]:
        """The column and rule of each cut. An input with too many cuts gets several columns."""
        cuts, rank = np.unique(values, return_inverse=True)
        columns = []
        for start in range(0, len(cuts), MAX_CUTS):
            own = cuts[start : start + MAX_CUTS]
            columns.append(self._column(source, ORDERED, len(own), 0, len(self.cuts)))
            self.cuts.extend(own)
        return np.array(columns)[rank // MAX_CUTS], rank % MAX_CUTS

    def all_but(self, source: int, levels: int, level: int) -> tuple[int, int]:
        """The column and rule that send every level left but one."""
        width = levels if levels <= MAX_LEVELS else OTHER_LEVELS
        first = level // width * width
        count = min(width, levels - first)
        bits = (1 << count) - 1 | (count < levels) << OTHER_LEVELS
        return self._column(source, first, count, bits, 0), bits & ~(1 << level - first)

    def grid(self) -> Grid:
        fields = np.array(list(self.entries), np.int64).reshape(-1, 5).T.copy()
        return Grid(fields[0], fields[1], fields[2], fields[3], fields[4], np.array(self.cuts))


def tree_part(nodes: Nodes, trees: int, meanings: Sequence[Meaning], inputs: Table) -> TreePart:
    """The forest, in dbarts' own scale. As in our trees, a missing value follows most rows."""
    split = nodes.column >= 0
    column = np.full(len(split), LEAF, np.int32)
    payload = nodes.value.astype(np.float32).view(np.uint32)
    gaps_left = np.append(2 * nodes.rows[1:] > nodes.rows[:-1], False)
    builder, splits = _GridBuilder(), np.flatnonzero(split)
    splits = splits[np.argsort(nodes.column[splits], kind="stable")]
    used, starts = np.unique(nodes.column[splits], return_index=True)
    for number, at in zip(used, np.split(splits, starts[1:]), strict=False):
        name, level = meanings[number]
        source = inputs.names.index(name)
        if level is None:
            column[at], rules = builder.ordered(source, nodes.value[at])
            payload[at] = rules + MISSING_LEFT * gaps_left[at]
        else:
            column[at], rule = builder.all_but(
                source, len(inputs.columns[source].levels or ()), level
            )
            payload[at] = rule + MISSING_BIT * gaps_left[at]
    forest = StoredForest(column, payload, _tree_bounds(split)[::trees].copy())
    return TreePart(Coder(inputs.names, builder.grid()), inputs.names, forest)


def _tree_bounds(split: NDArray) -> NDArray:
    """Where each tree starts, and the last ends. A tree is whole once its leaves are ahead."""
    lead = np.maximum.accumulate(np.append(0, np.cumsum(np.where(split, -1, 1))))
    bounds = np.unique(lead, return_index=True)[1]
    if (leaves := (np.diff(bounds).max() + 1) // 2) > MAX_LEAVES:
        raise DataError(f"A tree has {leaves} leaves, and the limit is {MAX_LEAVES}.")
    return bounds


def in_batches(part: TreePart, trees: int) -> list[TreePart]:
    """A large forest as several whose sum it is, so that float32 rounding does not pile up."""
    if trees <= BATCH:
        return [part]
    forest = part.forest
    sizes = np.diff(_tree_bounds(forest.column != LEAF)).reshape(-1, trees)
    batch = np.repeat(np.tile(np.arange(trees) // BATCH, len(sizes)), sizes.ravel())
    parts = []
    for number, first in enumerate(range(0, trees, BATCH)):
        starts = np.append(0, np.cumsum(sizes[:, first : first + BATCH].sum(axis=1)))
        own = StoredForest(forest.column[batch == number], forest.payload[batch == number], starts)
        parts.append(replace(part, forest=own))
    return parts
