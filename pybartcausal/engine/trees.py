"""Trees as arrays of nodes in depth-first order, and their prior.

A split's left child follows it, and the right child follows the left child's subtree.
"""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.jit import as_int, inline
from pybartcausal.engine.rules import Reach, is_spent, narrow, rule_chance

LEAF = -1
MAX_LEAVES = 128
MAX_NODES = 2 * MAX_LEAVES - 1

NODE = np.dtype(
    [
        ("column", np.int32),  # or LEAF
        ("rule", np.uint32),
        ("size", np.int16),  # nodes in the subtree, this one included
        ("depth", np.int16),
        ("spent", np.int32),  # columns on which the ancestors leave no rule
        ("slot", np.int32),  # where the mask of this node's rows is
        ("count", np.int32),  # rows
        ("spent_share", np.float64),  # the spent columns' share of the prior
        ("prior", np.float64),  # this node's factor in the prior, but for its column's share
        ("value", np.float64),
        ("weight", np.float64),  # Σ w over the rows
        ("total", np.float64),  # Σ w · residual
    ],
    align=True,
)

SETTINGS = np.dtype(
    [
        ("splits", np.float64, MAX_LEAVES),  # the prior chance of a split, by depth
        ("min_leaf", np.int64),
        # Learnt shares are not renormalised over the columns open at a node, which keeps their
        # update conjugate: a tree that picks a spent column is simply ruled out.
        ("learnt_shares", np.bool_),
        ("grow", np.float64),  # running totals of the moves' probabilities; swap takes the rest
        ("prune", np.float64),
        ("change", np.float64),
        ("nudge", np.float64),
        ("free", np.int64),  # unused mask slots
        ("full", np.int64),  # growth refused at MAX_LEAVES, so far
    ],
    align=True,
)


@inline
def right_child(tree: NDArray, node: int) -> int:
    return node + 1 + tree[node + 1]["size"]


@inline
def reach_at(tree: NDArray, target: int, columns: NDArray, column: int) -> Reach:
    """What the ancestors of `target` leave of a column."""
    reach = (0, columns[column]["top"], columns[column]["bits"])
    node = as_int(0)
    while node != target:
        right = right_child(tree, node)
        if tree[node]["column"] == column:
            reach = narrow(columns[column], reach, as_int(tree[node]["rule"]), target < right)
        node = node + 1 if target < right else right
    return reach


@inline
def subtree_prior(tree: NDArray, top: int, columns: NDArray, settings: np.void) -> float:
    """Work out the prior of the subtree at `top`, node by node; zero if a rule is not open."""
    product = 1.0
    for index in range(top, top + tree[top]["size"]):
        node = tree[index]
        splits = settings["splits"][node["depth"]] if node["spent"] < len(columns) else 0.0
        if node["column"] == LEAF:
            node["prior"] = 1.0 - splits
            product *= node["prior"]
            continue
        column, rule = columns[node["column"]], as_int(node["rule"])
        reach = reach_at(tree, index, columns, as_int(node["column"]))
        chance = splits * rule_chance(column, reach, rule)
        if chance == 0.0:
            return 0.0
        node["prior"] = chance / (1.0 - node["spent_share"])
        product *= node["prior"] * column["share"]
        share = 0.0 if settings["learnt_shares"] else column["share"]
        for side in range(2):
            child = tree[right_child(tree, index) if side else index + 1]
            spent = is_spent(column, narrow(column, reach, rule, side == 0))
            child["depth"] = node["depth"] + 1
            child["spent"] = node["spent"] + spent
            child["spent_share"] = node["spent_share"] + share * spent
    return product
