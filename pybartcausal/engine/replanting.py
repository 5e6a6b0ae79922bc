"""A forest's trees without their masks, and back."""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest, with_room
from pybartcausal.engine.passes import reroute


def used_nodes(forest: Forest) -> NDArray:
    """The nodes of the trees, one tree after another."""
    trees = forest.nodes[:-1]
    sizes = trees["size"][:, 0]
    return trees[:, : sizes.max(initial=0)][np.arange(sizes.max(initial=0)) < sizes[:, None]]


def replant(forest: Forest, nodes: NDArray) -> Forest:
    """A newly planted forest, given the trees that `used_nodes` listed."""
    nodes, roots = nodes.copy(), nodes["depth"] == 0
    needed = int(np.count_nonzero(~roots))
    forest = with_room(forest, needed)
    forest.settings["free"] -= needed
    nodes["slot"][~roots] = forest.free[forest.settings["free"][0] :][:needed]
    for tree, start in zip(forest.nodes[:-1], np.flatnonzero(roots), strict=True):
        tree[: nodes["size"][start]] = nodes[start : start + nodes["size"][start]]
    reroute(forest)
    return forest
