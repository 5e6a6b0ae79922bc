"""The one pass over the rows that each tree takes, a cache-sized block at a time.

It applies the previous tree's changes to the residual, builds the proposal's masks and adds up
the leaves of both trees.
"""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import ALL_ROWS, Forest
from pybartcausal.engine.jit import as_int, inline, kernel
from pybartcausal.engine.rules import split_rows
from pybartcausal.engine.trees import LEAF, right_child
from pybartcausal.engine.vectors import masked_add, masked_dot, masked_sum, shift_rows

BLOCK = 64
"""Words per block: 16 kB of residual, which stays in the first-level cache."""


@inline
def visit_rows(
    forest: Forest,
    tree: NDArray,
    skipped: int,
    proposed: tuple[int, int],
    waiting: int,
    everything: bool,
    residual: NDArray,
    weights: NDArray,
) -> tuple[float, float]:
    """Sum the leaves of `tree` but `skipped`, and those of the proposal in the range `proposed`.

    With `everything`, return the weight and the total of all rows.
    """
    proposal, masks = forest.nodes[-1], forest.masks
    weight = total = 0.0
    for start in range(0, masks.shape[1], BLOCK):
        stop = min(start + BLOCK, masks.shape[1])
        shift_rows(residual, masks, forest.shifts, waiting, start, stop)
        if everything:
            sums = _add_up(masks[ALL_ROWS], residual, weights, start, stop)
            total, weight = total + sums[0], weight + sums[1]
        for index in range(tree[0]["size"]):
            if (tree[index]["column"] == LEAF) & (index != skipped):
                _add_into(tree[index], masks, residual, weights, start, stop)
        for index in range(proposed[0], proposed[1]):
            node = proposal[index]
            if node["column"] == LEAF:
                _add_into(node, masks, residual, weights, start, stop)
            else:
                proposal[index + 1]["count"] += _split(forest, proposal, index, start, stop)
    return (weight if len(weights) else float(tree[0]["count"])), total


@inline
def _split(forest: Forest, tree: NDArray, index: int, start: int, stop: int) -> int:
    node, left, right = tree[index], tree[index + 1], tree[right_child(tree, index)]
    slots = (as_int(node["slot"]), as_int(left["slot"]), as_int(right["slot"]))
    codes, factor = forest.codes[node["column"]], forest.columns[node["column"]]["factor"]
    return split_rows(codes, factor, as_int(node["rule"]), forest.masks, slots, start, stop)


@inline
def _add_up(
    mask: NDArray, residual: NDArray, weights: NDArray, start: int, stop: int
) -> tuple[float, float]:
    if len(weights):
        return masked_dot(residual, weights, mask, start, stop)
    return masked_sum(residual, mask, start, stop), 0.0


@inline
def _add_into(
    leaf: np.void, masks: NDArray, residual: NDArray, weights: NDArray, start: int, stop: int
) -> None:
    total, weight = _add_up(masks[leaf["slot"]], residual, weights, start, stop)
    leaf["total"] = total + (leaf["total"] if start else 0.0)
    leaf["weight"] = weight + (leaf["weight"] if start else 0.0)


@inline
def add_forest(forest: Forest, out: NDArray) -> None:
    """Add the forest's value at each of its rows to `out`, afresh from the leaves."""
    for start in range(0, forest.masks.shape[1], BLOCK):
        stop = min(start + BLOCK, forest.masks.shape[1])
        for tree in range(len(forest.nodes) - 1):
            for index in range(forest.nodes[tree, 0]["size"]):
                node = forest.nodes[tree, index]
                if node["column"] == LEAF:
                    masked_add(out, forest.masks[node["slot"]], start, stop, node["value"])


@kernel
def reroute(forest: Forest) -> bool:
    """Rebuild every node's rows after `codes` changed. Return whether no leaf is too small."""
    enough = True
    for number in range(len(forest.nodes) - 1):
        tree = forest.nodes[number]
        for index in range(tree[0]["size"]):
            node = tree[index]
            if node["column"] == LEAF:
                enough &= node["count"] >= forest.settings[0]["min_leaf"]
                continue
            left = _split(forest, tree, index, as_int(0), forest.masks.shape[1])
            tree[index + 1]["count"] = left
            tree[right_child(tree, index)]["count"] = node["count"] - left
    return enough
