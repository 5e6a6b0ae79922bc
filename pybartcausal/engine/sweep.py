"""One backfitting sweep over a forest: a Metropolis-Hastings move and new leaves for each tree.

The forest sees a residual per row, and a precision per row: `precision`, times `weights` where
those are not empty.

A tree's largest leaf costs no work on rows. Its sum follows from the total over all rows, and its
change is taken off the other leaves and kept in `offset`: the residual is the stored one plus that.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.forest import ALL_ROWS, Forest
from pybartcausal.engine.jit import as_int, inline, step
from pybartcausal.engine.moves import propose
from pybartcausal.engine.passes import Pass
from pybartcausal.engine.simd import shift_rows
from pybartcausal.engine.stripes import visit
from pybartcausal.engine.trees import LEAF, MAX_NODES, right_child, subtree_prior

RESUM = 16
"""Trees between fresh sums of all rows, which stop float32 rounding adding up in the total."""


@inline
def has_room(forest: Forest) -> bool:
    """Whether the masks will last a sweep, in which a tree gains at most two nodes."""
    return forest.settings[0]["free"] >= 2 * len(forest.nodes) + MAX_NODES


@step
def sweep(
    forest: Forest,
    residual: NDArray,
    weights: NDArray,
    precision: float,
    leaf_variance: float,
    striped: bool | None,
    rng: Generator,
) -> None:
    """Update every tree's shape and leaves, and take the changes off `residual`."""
    proposal, shifts, settings = forest.nodes[-1], forest.shifts, forest.settings[0]
    weighted = len(weights) > 0
    waiting = as_int(0)
    offset = weight = total = 0.0
    for index in range(len(forest.nodes) - 1):
        tree = forest.nodes[index]
        for node in range(tree[0]["size"]):
            proposal[node] = tree[node]
        top, odds = propose(proposal, forest.columns, settings, rng)
        if odds > 0.0:
            odds *= subtree_prior(proposal, top, forest.columns, settings)
        last = top  # the proposal's last leaf, whose sum follows from the others
        if odds > 0.0:
            last += proposal[top]["size"] - 1
            _claim_slots(forest, proposal, top)
            waiting = _queue_levelling(tree, top, shifts, waiting)

        largest = _largest_leaf(tree)
        fresh = index % RESUM == 0
        job = Pass(largest, top, last, waiting, as_int(fresh))
        visit(forest, tree, job, residual, weights, striped)
        if fresh:
            weight = tree[largest]["weight"] if weighted else float(tree[0]["count"])
            total = tree[largest]["total"] + offset * weight
        _complete(tree, as_int(0), largest, offset, weight, total, weighted)

        if odds > 0.0:
            lifted = _level(tree, top)
            if not fresh:
                tree[largest]["total"] += lifted
                total += lifted
            odds *= _target_odds(forest, tree, top, offset, weighted, precision, leaf_variance)
            if rng.random() < odds:
                _release_slots(forest, tree, top)
                _adopt(tree, proposal, top)
                largest = _largest_leaf(tree)
            else:
                _release_slots(forest, proposal, top)

        waiting, common, taken = _draw_leaves(tree, largest, shifts, precision, leaf_variance, rng)
        offset -= common
        total -= taken

    shifts[waiting]["slot"], shifts[waiting]["amount"] = ALL_ROWS, offset
    shift_rows(residual, forest.masks, shifts, waiting + 1, 0, forest.masks.shape[1])


@inline
def _largest_leaf(tree: NDArray) -> int:
    best = 0
    for index in range(tree[0]["size"]):  # count and position in one number: no branch
        best = max(best, (tree[index]["column"] == LEAF) * (tree[index]["count"] << 8 | index))
    return best & 255


@inline
def _claim_slots(forest: Forest, tree: NDArray, top: int) -> None:
    settings = forest.settings[0]
    for index in range(top + 1, top + tree[top]["size"]):
        settings["free"] -= 1
        tree[index]["slot"], tree[index]["count"] = forest.free[settings["free"]], 0


@inline
def _release_slots(forest: Forest, tree: NDArray, top: int) -> None:
    settings = forest.settings[0]
    for index in range(top + 1, top + tree[top]["size"]):
        forest.free[settings["free"]] = tree[index]["slot"]
        settings["free"] += 1


@inline
def _queue_levelling(tree: NDArray, top: int, shifts: NDArray, waiting: int) -> int:
    """Rows below `top` are about to regroup, so move them all to the last leaf's value."""
    last = top + tree[top]["size"] - 1
    for index in range(top, last):
        shifts[waiting]["slot"] = tree[index]["slot"]
        shifts[waiting]["amount"] = tree[index]["value"] - tree[last]["value"]
        waiting += tree[index]["column"] == LEAF
    return waiting


@inline
def _level(tree: NDArray, top: int) -> float:
    """Record the levelling in the leaves; return what it added to the total."""
    last = top + tree[top]["size"] - 1
    lifted = 0.0
    for index in range(top, last):
        node = tree[index]
        lifted += (node["column"] == LEAF) * node["weight"] * (node["value"] - tree[last]["value"])
        node["value"] = tree[last]["value"]
    return lifted


@inline
def _complete(
    tree: NDArray,
    top: int,
    skipped: int,
    offset: float,
    weight: float,
    total: float,
    weighted: bool,
) -> None:
    """Turn the pass's sums below `top` into true ones, given the subtree's weight and total."""
    for index in range(top, top + tree[top]["size"]):
        node = tree[index]
        summed = (node["column"] == LEAF) & (index != skipped)
        node["weight"] = summed * (node["weight"] if weighted else float(node["count"]))
        node["total"] = summed * node["total"] + offset * node["weight"]
        weight -= node["weight"]
        total -= node["total"]
    tree[skipped]["weight"], tree[skipped]["total"] = max(weight, 0.0), total


@inline
def _target_odds(
    forest: Forest,
    tree: NDArray,
    top: int,
    offset: float,
    weighted: bool,
    precision: float,
    leaf_variance: float,
) -> float:
    """The likelihood ratio, with the leaves integrated out, over the old subtree's prior."""
    proposal = forest.nodes[-1]
    prior, weight, total = 1.0, 0.0, 0.0
    for index in range(top, top + tree[top]["size"]):
        node = tree[index]  # a split's weight and total are zero
        share = forest.columns[node["column"]]["share"]
        prior *= node["prior"] * (1.0 if node["column"] == LEAF else share)
        weight += node["weight"]
        total += node["total"]

    level = tree[top + tree[top]["size"] - 1]["value"]
    last = top + proposal[top]["size"] - 1
    for index in range(top, last + 1):
        node = proposal[index]
        node["value"] = level
        if node["column"] != LEAF:
            right = proposal[right_child(proposal, index)]
            right["count"] = node["count"] - proposal[index + 1]["count"]
        elif node["count"] < forest.settings[0]["min_leaf"]:
            return 0.0
    _complete(proposal, top, last, offset, weight, total, weighted)

    old_fit, old_spread = _evidence(tree, top, precision, leaf_variance)
    new_fit, new_spread = _evidence(proposal, top, precision, leaf_variance)
    return math.exp(new_fit - old_fit) * math.sqrt(old_spread / new_spread) / prior


@inline
def _evidence(
    tree: NDArray, top: int, precision: float, leaf_variance: float
) -> tuple[float, float]:
    """The marginal likelihood of the leaves below `top`, as exp(fit) / √spread."""
    fit, spread = 0.0, 1.0
    for index in range(top, top + tree[top]["size"]):
        node = tree[index]
        score = precision * (node["total"] + node["weight"] * node["value"])
        gain = 1.0 + leaf_variance * precision * node["weight"]
        fit += 0.5 * leaf_variance * score * score / gain
        spread *= gain
        if spread > 1e100:  # a large subtree: keep the product finite
            fit, spread = fit - 0.5 * math.log(spread), 1.0
    return fit, spread


@inline
def _adopt(tree: NDArray, proposal: NDArray, top: int) -> None:
    """Take the proposal's shape, keeping the sums of the leaves outside the changed subtree."""
    size, grown = tree[0]["size"], proposal[0]["size"] - tree[0]["size"]
    for index in range(top + tree[top]["size"], size):
        proposal[index + grown] = tree[index]
    for index in range(top):
        tree[index]["size"] = proposal[index]["size"]
    for index in range(top, size + grown):
        tree[index] = proposal[index]


@inline
def _draw_leaves(
    tree: NDArray,
    largest: int,
    shifts: NDArray,
    precision: float,
    leaf_variance: float,
    rng: Generator,
) -> tuple[int, float, float]:
    """Draw the leaves and queue their changes, less the largest leaf's.

    Return the number queued, the largest leaf's change, and what all take off the total.
    """
    common = _draw_leaf(tree[largest], precision, leaf_variance, rng)
    taken = common * tree[largest]["weight"]
    waiting = 0
    for index in range(tree[0]["size"]):
        node = tree[index]
        if (node["column"] == LEAF) & (index != largest):
            change = _draw_leaf(node, precision, leaf_variance, rng)
            taken += change * node["weight"]
            shifts[waiting]["slot"], shifts[waiting]["amount"] = node["slot"], common - change
            waiting += 1
    return waiting, common, taken


@inline
def _draw_leaf(leaf: np.void, precision: float, leaf_variance: float, rng: Generator) -> float:
    before = leaf["value"]
    variance = leaf_variance / (1.0 + leaf_variance * precision * leaf["weight"])
    mean = variance * precision * (leaf["total"] + leaf["weight"] * before)
    leaf["value"] = mean + math.sqrt(variance) * rng.standard_normal()
    return leaf["value"] - before
