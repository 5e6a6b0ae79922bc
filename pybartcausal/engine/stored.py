"""Kept draws of a forest, and prediction from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest
from pybartcausal.engine.jit import as_int, inline, kernel, step
from pybartcausal.engine.rules import MISSING_BIT, MISSING_LEFT, split_rows
from pybartcausal.engine.simd import SHIFT, WORD, aligned, shift_rows
from pybartcausal.engine.trees import LEAF, MAX_NODES, right_child

_BLOCK = 32
_BATCH = 8
"""Leaves that are added to the rows in one pass."""


@dataclass(frozen=True)
class StoredForest:
    """The trees of every draw, one after another, each depth first with the left child first.

    `column` is a column of the grid, or -1 at a leaf. `payload` is a split's rule (see `rules`),
    or the bits of a leaf's float32 value. Draw d has the nodes `starts[d]` to `starts[d + 1]`.
    """

    column: NDArray
    payload: NDArray
    starts: NDArray

    @classmethod
    def join(cls, parts: Sequence["StoredForest"]) -> "StoredForest":
        """The draws of `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(
            np.concatenate([part.column for part in parts]),
            np.concatenate([part.payload for part in parts]),
            np.cumsum(sizes),
        )

    @property
    def value(self) -> NDArray:
        """The leaves' values; meaningless at a split."""
        return self.payload.view(np.float32)

    def predict(self, codes: NDArray, factor: NDArray) -> NDArray:
        """The forest's value (draws × padded rows) at the rows of `codes`."""
        out = aligned((len(self.starts) - 1, codes.shape[1]), np.float32)
        _predict((self.column, self.payload, self.value), self.starts, codes, factor, _work(), out)
        return out

    def predict_paired(
        self, codes: NDArray, factor: NDArray, columns: NDArray, own: NDArray
    ) -> NDArray:
        """The same, where each draw has its `own` codes (`columns` × draws × rows) in some."""
        out = aligned((len(self.starts) - 1, codes.shape[1]), np.float32)
        nodes, current = (self.column, self.payload, self.value), aligned(codes.shape, np.uint8)
        current[:] = codes
        _predict_paired(nodes, self.starts, current, factor, columns, own, _work(), out)
        return out

    def split_counts(self, columns: int) -> NDArray:
        """The number of splits on each column (draws × columns)."""
        draws = len(self.starts) - 1
        splits = np.flatnonzero(self.column != LEAF)
        cells = (np.searchsorted(self.starts, splits, "right") - 1) * columns + self.column[splits]
        return np.bincount(cells, minlength=draws * columns).reshape(draws, columns)


def _work() -> tuple[NDArray, NDArray, NDArray]:
    masks = aligned((MAX_NODES + 2 * _BATCH, _BLOCK), np.uint64)
    masks[0] = np.iinfo(np.uint64).max
    return masks, np.zeros(len(masks), SHIFT), np.zeros(len(masks), np.int64)


@inline
def store(forest: Forest, column: NDArray, payload: NDArray, at: int) -> int:
    """Write the forest from position `at`, and return the position after it.

    Where a column had no gaps in training, gaps in new data will follow the larger child.
    """
    for number in range(len(forest.nodes) - 1):
        tree = forest.nodes[number]
        for index in range(tree[0]["size"]):
            node = tree[index]
            if node["column"] == LEAF:
                column[at], payload[at] = LEAF, np.float32(node["value"]).view(np.uint32)
            else:
                split = forest.columns[node["column"]]
                larger = tree[index + 1]["count"] > tree[right_child(tree, index)]["count"]
                gaps_left = larger & (split["bits"] < MISSING_BIT)
                flag = MISSING_BIT if split["factor"] else MISSING_LEFT
                column[at], payload[at] = split["origin"], node["rule"] + gaps_left * flag
            at += 1
    return at


@kernel
def _predict(
    nodes: tuple[NDArray, NDArray, NDArray],
    starts: NDArray,
    codes: NDArray,
    factor: NDArray,
    work: tuple[NDArray, NDArray, NDArray],
    out: NDArray,
) -> None:
    for first in range(0, codes.shape[1], _BLOCK * WORD):
        for draw in range(len(starts) - 1):
            span = starts[draw], starts[draw + 1]
            _add_draw(nodes, span, codes, first, factor, work, out[draw][first:])


@kernel
def _predict_paired(
    nodes: tuple[NDArray, NDArray, NDArray],
    starts: NDArray,
    codes: NDArray,
    factor: NDArray,
    columns: NDArray,
    own: NDArray,
    work: tuple[NDArray, NDArray, NDArray],
    out: NDArray,
) -> None:
    for draw in range(len(starts) - 1):
        for index in range(len(columns)):
            for row in range(own.shape[2]):
                codes[columns[index], row] = own[index, draw, row]
        for first in range(0, codes.shape[1], _BLOCK * WORD):
            span = starts[draw], starts[draw + 1]
            _add_draw(nodes, span, codes, first, factor, work, out[draw][first:])


@step
def _add_draw(
    nodes: tuple[NDArray, NDArray, NDArray],
    span: tuple[int, int],
    codes: NDArray,
    first: int,
    factor: NDArray,
    work: tuple[NDArray, NDArray, NDArray],
    sums: NDArray,
) -> None:
    """Add one draw's trees at a block of rows, walking each with a stack of masks.

    Slot 0 holds every row. A tree's first leaf goes to all rows, in one sum for the whole draw, and
    the other leaves add their difference from it.
    """
    (column, payload, value), (masks, shifts, stack) = nodes, work
    zero, width = as_int(0), min(_BLOCK, len(sums) // WORD)
    depth = used = waiting = 0
    leading, base, common = True, 0.0, 0.0
    for node in range(span[0], span[1]):
        slot = stack[depth] if depth else zero
        if column[node] != LEAF:
            split, slots = column[node], (slot, used + 1, used + 2)
            rule = as_int(payload[node])
            split_rows(codes[split][first:], factor[split], rule, masks, slots, zero, width)
            depth = max(depth, 1) + 1
            stack[depth], stack[depth - 1], used = used + 1, used + 2, used + 2
            continue
        base = value[node] if leading else base
        shifts[waiting]["slot"], shifts[waiting]["amount"] = slot, value[node] - base
        waiting += not leading
        depth = max(depth - 1, 0)
        leading = depth == 0
        common += leading * base
        if leading and waiting >= _BATCH:
            shift_rows(sums, masks, shifts, waiting, zero, width)
            used = waiting = 0
    shifts[waiting]["slot"], shifts[waiting]["amount"] = 0, common
    shift_rows(sums, masks, shifts, waiting + 1, zero, width)
