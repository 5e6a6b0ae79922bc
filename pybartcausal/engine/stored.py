"""Kept draws of a forest, and prediction from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest
from pybartcausal.engine.jit import as_int, inline, kernel
from pybartcausal.engine.rules import MISSING_BIT, MISSING_LEFT, split_rows
from pybartcausal.engine.trees import LEAF, MAX_LEAVES, right_child
from pybartcausal.engine.vectors import WORD, aligned, masked_add

_BLOCK = 32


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
        masks = aligned((MAX_LEAVES + 2, _BLOCK), np.uint64)
        masks[0] = np.iinfo(np.uint64).max
        _predict(self.column, self.payload, self.value, self.starts, codes, factor, masks, out)
        return out

    def split_counts(self, columns: int) -> NDArray:
        """The number of splits on each column (draws × columns)."""
        draws = len(self.starts) - 1
        splits = np.flatnonzero(self.column != LEAF)
        cells = (np.searchsorted(self.starts, splits, "right") - 1) * columns + self.column[splits]
        return np.bincount(cells, minlength=draws * columns).reshape(draws, columns)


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
    column: NDArray,
    payload: NDArray,
    value: NDArray,
    starts: NDArray,
    codes: NDArray,
    factor: NDArray,
    masks: NDArray,
    out: NDArray,
) -> None:
    _predict_blocks(column, payload, value, starts, codes, factor, masks, out)


@inline
def _predict_blocks(
    column: NDArray,
    payload: NDArray,
    value: NDArray,
    starts: NDArray,
    codes: NDArray,
    factor: NDArray,
    masks: NDArray,
    out: NDArray,
) -> None:
    """Walk each tree with a stack of masks, whose bottom one holds every row of the block."""
    zero = as_int(0)
    for first in range(0, codes.shape[1], _BLOCK * WORD):
        width = min(_BLOCK, (codes.shape[1] - first) // WORD)
        for draw in range(len(starts) - 1):
            sums = out[draw][first:]
            depth = 0
            for node in range(starts[draw], starts[draw + 1]):
                if column[node] == LEAF:
                    masked_add(sums, masks[depth], zero, width, value[node])
                    depth = max(depth - 1, 0)
                    continue
                right = max(depth, 1)
                split, rule = column[node], as_int(payload[node])
                slots = (depth, right + 1, right)
                split_rows(codes[split][first:], factor[split], rule, masks, slots, zero, width)
                depth = right + 1
