"""A forest as a constant plus steps on boxes.

Each split adds a step to the rows that reach its left child, a box. So a tree needs one box fewer
than it has leaves, and a box that recurs in other trees and draws is worked on once.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.jit import kernel
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import LEAF


class Boxes(NamedTuple):
    """A box is the left side of a rule, inside one side of its parent's rule, and so on up."""

    column: NDArray
    rule: NDArray
    parent: NDArray  # -1 at a root
    left: NDArray  # whether it lies on its parent's left


@dataclass(frozen=True)
class BoxSum:
    """Draw d is `constant[d]` plus `step` on `box`, over entries `starts[d]` to `starts[d + 1]`."""

    boxes: Boxes
    box: NDArray
    step: NDArray
    starts: NDArray
    constant: NDArray

    @classmethod
    def of(cls, forest: StoredForest) -> "BoxSum":
        parent, depth, rightmost, step = _links(forest.column, forest.value)
        splits = np.flatnonzero(forest.column != LEAF)
        box, firsts = np.full(len(parent) + 1, -1), [splits[:0]]
        rules = np.unique(
            forest.column[splits].astype(np.int64) << 32 | forest.payload[splits],
            return_inverse=True,
        )[1]
        for level in range(depth[splits].max(initial=-1) + 1):
            chosen = depth[splits] == level
            nodes = splits[chosen]
            sides = 2 * box[parent[nodes]] + (parent[nodes] == nodes - 1)
            keys, number = np.unique(sides * len(rules) + rules[chosen], return_inverse=True)
            box[nodes] = number + sum(map(len, firsts))
            firsts.append(np.empty(len(keys), np.int64))
            firsts[-1][number] = nodes
        node = np.concatenate(firsts)
        rule = forest.payload[node].astype(np.int64)
        boxes = Boxes(forest.column[node], rule, box[parent[node]], parent[node] == node - 1)
        constant = np.add.reduceat(rightmost * (parent < 0), forest.starts[:-1])
        starts = np.searchsorted(splits, forest.starts)
        return cls(boxes, box[splits], step[splits], starts, constant)

    @property
    def draw(self) -> NDArray:
        """The draw of each entry."""
        return np.repeat(np.arange(len(self.constant)), np.diff(self.starts))

    def scaled(self, weight: NDArray) -> "BoxSum":
        """Each draw times its weight."""
        return replace(self, step=self.step * weight[self.draw], constant=self.constant * weight)

    def mean(self, pieces: int) -> "BoxSum":
        """Draws whose sum is the mean forest. Short float32 sums keep rounding small."""
        count, draws = len(self.boxes.rule), len(self.constant)
        step = np.bincount(self.box, self.step, count).astype(np.float64) / draws
        starts = np.arange(pieces + 1) * count // pieces
        constant = np.full(pieces, self.constant.mean() / pieces)
        return BoxSum(self.boxes, np.arange(count), step, starts, constant)

    def totals(self, values: NDArray) -> NDArray:
        """For each draw, the sum of its steps times `values`, which has a number per box."""
        return np.bincount(self.draw, self.step * values[self.box], len(self.constant))


def touching(boxes: Boxes, columns: NDArray) -> NDArray:
    """Which boxes have a rule on one of the `columns` marked."""
    touched, above = columns[boxes.column], boxes.parent
    while (inside := above >= 0).any():
        touched = touched | (inside & columns[boxes.column[above]])
        above = np.where(inside, boxes.parent[above], -1)
    return touched


def divide(forest: StoredForest, columns: NDArray) -> tuple[StoredForest, StoredForest]:
    """The trees that split on none of the `columns` marked, and the others."""
    tree = np.cumsum(_links(forest.column, forest.value)[0] < 0) - 1
    moving = np.bincount(tree, np.append(columns, False)[forest.column])[tree] > 0
    still, rest = (
        StoredForest(forest.column[at], forest.payload[at], np.searchsorted(at, forest.starts))
        for at in (np.flatnonzero(~moving), np.flatnonzero(moving))
    )
    return still, rest


def nested_pairs(forest: StoredForest, labels: NDArray, count: int) -> NDArray:
    """How many trees split on one label below another: a symmetric `count` × `count` matrix."""
    parent = _links(forest.column, forest.value)[0]
    tree, nodes = np.cumsum(parent < 0), np.flatnonzero(forest.column != LEAF)
    above, keys = parent[nodes], [nodes[:0]]
    while (inside := above >= 0).any():
        nodes, above = nodes[inside], above[inside]
        low, high = np.sort(labels[forest.column[[nodes, above]]], axis=0)
        keys.append((tree[nodes] * count + low) * count + high)
        above = parent[above]
    pairs = np.unique(np.concatenate(keys)) % count**2
    upper = np.bincount(pairs, minlength=count**2).reshape(count, count)
    return upper + np.triu(upper, 1).T


@kernel
def _links(column: NDArray, value: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Each node's parent, depth, rightmost leaf value, and step from right child to left."""
    size = len(column)
    parent, depth = np.empty(size, np.int64), np.empty(size, np.int64)
    rightmost, step = np.empty(size), np.empty(size)
    stack, top = np.empty(size, np.int64), 0
    for node in range(size - 1, -1, -1):
        parent[node], rightmost[node], step[node] = -1, value[node], 0.0
        if column[node] != LEAF:
            top -= 2
            right, left = stack[top], stack[top + 1]
            parent[left] = parent[right] = node
            rightmost[node], step[node] = rightmost[right], rightmost[left] - rightmost[right]
        stack[top] = node
        top += 1
    for node in range(size):
        depth[node] = 0 if parent[node] < 0 else depth[parent[node]] + 1
    return parent, depth, rightmost, step
