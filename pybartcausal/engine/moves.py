"""Proposals for a tree. Each edits a copy below one node, and returns that node with the
proposal ratio, q(old | new) / q(new | old). A ratio of zero proposes nothing.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import as_int, inline
from pybartcausal.engine.rules import (
    below,
    draw_column,
    draw_rule,
    is_spent,
    nearby_rule,
    rule_chance,
)
from pybartcausal.engine.trees import LEAF, MAX_NODES, reach_at, right_child

Proposal = tuple[int, float]

LEAVES, TWIGS, SPLITS = (1, 1), (3, 3), (3, MAX_NODES)
"""Kinds of node, by the least and greatest size of the subtree. A twig splits into two leaves."""


@inline
def propose(tree: NDArray, columns: NDArray, settings: np.void, rng: Generator) -> Proposal:
    """Make one random move. A lone leaf always grows; one split changes instead of swapping."""
    size = tree[0]["size"]
    pick = rng.random()
    if size == 1 or pick < settings["grow"]:
        return _grow(tree, columns, settings, rng)
    if pick < settings["prune"]:
        return _prune(tree, columns, settings, rng)
    if pick >= settings["nudge"] and size > 3:
        return _swap(tree, rng)
    node = _nth_of_size(tree, below(rng, size >> 1), SPLITS)
    if settings["change"] <= pick < settings["nudge"]:
        return _nudge(tree, node, columns, rng)
    before = _offered(tree, node, columns)
    after = _new_rule(tree, node, columns, rng)
    return node, before / after if after else 0.0


@inline
def _grow(tree: NDArray, columns: NDArray, settings: np.void, rng: Generator) -> Proposal:
    size = as_int(tree[0]["size"])
    if size == MAX_NODES:
        settings["full"] += 1
        return 0, 0.0
    node = _nth_of_size(tree, below(rng, (size + 1) >> 1), LEAVES)
    offered = _new_rule(tree, node, columns, rng)
    if offered == 0.0:
        return 0, 0.0
    for index in range(size - 1, node, -1):
        tree[index + 2] = tree[index]
    _resize(tree, node, as_int(2))
    for child in range(node + 1, node + 3):
        tree[child]["column"] = LEAF
        tree[child]["size"] = 1
    return node, 1.0 / _growth_odds(size, _count_twigs(tree), offered, settings)


@inline
def _prune(tree: NDArray, columns: NDArray, settings: np.void, rng: Generator) -> Proposal:
    size = as_int(tree[0]["size"]) - 2
    twigs = _count_twigs(tree)
    node = _nth_of_size(tree, below(rng, twigs), TWIGS)
    offered = _offered(tree, node, columns)
    _resize(tree, node, as_int(-2))
    for index in range(node + 1, size):
        tree[index] = tree[index + 2]
    tree[node]["column"] = LEAF
    return node, _growth_odds(size, twigs, offered, settings)


@inline
def _growth_odds(size: int, twigs: int, offered: float, settings: np.void) -> float:
    """q(grow) / q(prune) between a tree of `size` nodes and the larger one with `twigs` twigs."""
    grow = 1.0 if size == 1 else settings["grow"]
    prune = settings["prune"] - settings["grow"]
    return grow * offered * twigs / (prune * ((size + 1) >> 1))


@inline
def _nudge(tree: NDArray, node: int, columns: NDArray, rng: Generator) -> Proposal:
    rule = nearby_rule(columns[tree[node]["column"]], as_int(tree[node]["rule"]), rng)
    tree[node]["rule"] = rule
    return node, 1.0 if rule >= 0 else 0.0


@inline
def _swap(tree: NDArray, rng: Generator) -> Proposal:
    """Trade a split's rule with its parent's, and its sibling's too if that is the same rule."""
    child = _nth_of_size(tree, 1 + below(rng, (tree[0]["size"] >> 1) - 1), SPLITS)
    parent = child - 1
    while tree[parent]["depth"] >= tree[child]["depth"]:
        parent -= 1
    column, rule = tree[child]["column"], tree[child]["rule"]
    for side in range(2):
        node = tree[right_child(tree, parent) if side else parent + 1]
        if node["column"] == column and node["rule"] == rule:
            node["column"], node["rule"] = tree[parent]["column"], tree[parent]["rule"]
    tree[parent]["column"], tree[parent]["rule"] = column, rule
    return parent, 1.0


@inline
def _new_rule(tree: NDArray, node: int, columns: NDArray, rng: Generator) -> float:
    """Give a node a random rule. Return the chance of that rule, or zero for a spent column."""
    index = draw_column(columns, rng)
    column, reach = columns[index], reach_at(tree, node, columns, index)
    if is_spent(column, reach):
        return 0.0
    rule = draw_rule(column, reach, rng)
    tree[node]["column"], tree[node]["rule"] = index, rule
    return column["offer"] * rule_chance(column, reach, rule)


@inline
def _offered(tree: NDArray, node: int, columns: NDArray) -> float:
    """The chance that `_new_rule` gives a node the rule it has."""
    index = as_int(tree[node]["column"])
    reach = reach_at(tree, node, columns, index)
    return columns[index]["offer"] * rule_chance(columns[index], reach, as_int(tree[node]["rule"]))


@inline
def _nth_of_size(tree: NDArray, nth: int, sizes: tuple[int, int]) -> int:
    node = seen = 0
    for index in range(tree[0]["size"]):
        seen += (sizes[0] <= tree[index]["size"]) & (tree[index]["size"] <= sizes[1])
        node += seen <= nth
    return node


@inline
def _count_twigs(tree: NDArray) -> int:
    twigs = 0
    for index in range(tree[0]["size"]):
        twigs += tree[index]["size"] == 3
    return twigs


@inline
def _resize(tree: NDArray, node: int, change: int) -> None:
    """Change the size of a node and of its ancestors."""
    for index in range(node + 1):
        tree[index]["size"] += change * (index + tree[index]["size"] > node)
