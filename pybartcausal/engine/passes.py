"""The one pass over the rows that each tree takes, a cache-sized block at a time.

It applies the previous tree's changes to the residual, builds the proposal's masks and adds up
the leaves of both trees.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import ALL_ROWS, Forest
from pybartcausal.engine.jit import as_int, inline, kernel
from pybartcausal.engine.rules import split_rows
from pybartcausal.engine.simd import masked_add, masked_dot, masked_sum, shift_rows
from pybartcausal.engine.trees import LEAF, right_child

BLOCK = 64
"""Words per block: 16 kB of residual, which stays in the first-level cache."""


class Pass(NamedTuple):
    """What one pass over the rows is to do."""

    skipped: int  # the tree's leaf that is not summed
    first: int  # the proposal's first node to visit
    stop: int  # the node after its last
    shifts: int  # how many changes to the residual are waiting
    everything: int  # whether the skipped leaf takes the sums of all rows


@inline
def visit_rows(
    forest: Forest,
    trees: tuple[NDArray, NDArray],
    job: Pass,
    words: tuple[int, int],
    residual: NDArray,
    weights: NDArray,
) -> None:
    """Make a pass over some `words`, summing into the leaves of a tree and of its proposal."""
    (tree, proposal), masks = trees, forest.masks
    for start in range(words[0], words[1], BLOCK):
        block, later = (start, min(start + BLOCK, words[1])), start > words[0]
        shift_rows(residual, masks, forest.shifts, job.shifts, block[0], block[1])
        for index in range(tree[0]["size"]):
            node = tree[index]
            if (node["column"] == LEAF) & ((index != job.skipped) | (job.everything != 0)):
                slot = ALL_ROWS if index == job.skipped else node["slot"]
                _add_up(node, later, masks[slot], block, residual, weights)
        for index in range(job.first, job.stop):
            node = proposal[index]
            if node["column"] == LEAF:
                _add_up(node, later, masks[node["slot"]], block, residual, weights)
            else:
                proposal[index + 1]["count"] += _split(forest, proposal, index, block[0], block[1])


@inline
def _split(forest: Forest, tree: NDArray, index: int, start: int, stop: int) -> int:
    node, left, right = tree[index], tree[index + 1], tree[right_child(tree, index)]
    slots = (as_int(node["slot"]), as_int(left["slot"]), as_int(right["slot"]))
    codes, factor = forest.codes[node["column"]], forest.columns[node["column"]]["factor"]
    return split_rows(codes, factor, as_int(node["rule"]), forest.masks, slots, start, stop)


@inline
def _add_up(
    leaf: np.void,
    later: bool,
    mask: NDArray,
    block: tuple[int, int],
    residual: NDArray,
    weights: NDArray,
) -> None:
    if len(weights):
        total, weight = masked_dot(residual, weights, mask, block[0], block[1])
    else:
        total, weight = masked_sum(residual, mask, block[0], block[1]), 0.0
    leaf["total"] = total + (leaf["total"] if later else 0.0)
    leaf["weight"] = weight + (leaf["weight"] if later else 0.0)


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
