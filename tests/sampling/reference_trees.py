"""The tree prior as documented, in plain Python. It shares no code or constant with the engine.

A tree is `None` for a leaf, or `(input, codes that go left, left tree, right tree)`.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np

GAP = 255


@dataclass(frozen=True)
class Input:
    codes: tuple[int, ...]
    options: frozenset[int]
    """The bins or levels, and `GAP` if the input has missing values."""
    factor: bool

    @classmethod
    def of_values(cls, values, factor):
        known = sorted({value for value in values if not np.isnan(value)})
        codes = tuple(GAP if np.isnan(value) else known.index(value) for value in values)
        return cls(codes, frozenset(codes), factor)

    @classmethod
    def all_of(cls, data):
        """The inputs of a `Binned`, whose grid may have bins that none of its rows are in."""
        inputs = []
        for codes, column in zip(data.codes, data.columns, strict=True):
            bits = int(column["bits"])
            levels = [level for level in range(31) if bits >> level & 1]
            options = [*(levels if column["factor"] else range(column["top"] + 1))]
            options = frozenset(options + [GAP] * (bits >> 31))
            inputs.append(cls(tuple(codes[: data.rows].tolist()), options, bool(column["factor"])))
        return inputs


@cache
def open_rules(options, factor, reach):
    """The chance of each rule, given the input and the codes that can reach the node."""
    if factor:
        sizes = range(1, len(reach))
        subsets = [frozenset(left) for size in sizes for left in combinations(reach, size)]
        return {left: 0.5 / len(subsets) + 0.5 * (len(left) == 1) / len(reach) for left in subsets}
    bins = sorted(reach - {GAP})
    cuts = [frozenset(code for code in options if code <= cut) for cut in bins[:-1]]
    if GAP in options:
        cuts += [left | {GAP} for left in cuts]
    on_gaps = 0.0 if GAP not in reach or not bins else 0.2 if cuts else 1.0
    rules = {left: (1 - on_gaps) / len(cuts) for left in cuts}
    return rules | ({options - {GAP}: on_gaps} if on_gaps else {})


@dataclass(frozen=True)
class Prior:
    """A tree with a leaf of under `min_leaf` rows is ruled out.

    Fixed shares are renormalised over the inputs that have a rule open. Learnt ones are not, and a
    tree that picks a spent input is ruled out too.
    """

    inputs: list[Input]
    shares: list[float]
    splits: list[float]
    min_leaf: int = 1
    learnt: bool = False

    @property
    def root(self):
        return 0, range(len(self.inputs[0].codes)), [each.options for each in self.inputs]

    def _choices(self, depth, reaches):
        """The chance of a split, then of each input, and each input's rules."""
        pairs = zip(self.inputs, reaches, strict=True)
        rules = [open_rules(each.options, each.factor, reach) for each, reach in pairs]
        if not any(rules):
            return 0.0, [0.0] * len(rules), rules
        pairs = zip(self.shares, rules, strict=True)
        shares = np.array([share if own or self.learnt else 0.0 for share, own in pairs])
        return self.splits[depth], shares / shares.sum(), rules

    def _children(self, depth, rows, reaches, index, left):
        for side in (reaches[index] & left, reaches[index] - left):
            inside = [row for row in rows if self.inputs[index].codes[row] in side]
            yield depth + 1, inside, [*reaches[:index], side, *reaches[index + 1 :]]

    def every_tree(self, node=None):
        """Each tree that is not ruled out, with its chance before that is taken into account."""
        depth, rows, reaches = node = node or self.root
        if len(rows) < self.min_leaf:
            return {}
        split, shares, rules = self._choices(depth, reaches)
        trees = {None: 1 - split}
        for index, own in enumerate(rules if split else []):
            for left, chance in own.items():
                sides = [self.every_tree(c).items() for c in self._children(*node, index, left)]
                for (one, first), (other, second) in product(*sides):
                    trees[index, left, one, other] = split * shares[index] * chance * first * second
        return trees

    def draw_leaves(self, rng, node=None):
        """The rows and the path of inputs of each leaf of a random tree; empty if ruled out."""
        depth, rows, reaches = node = node or self.root
        if depth and len(rows) < self.min_leaf:
            return []
        split, shares, rules = self._choices(depth, reaches)
        if rng.random() >= split:
            return [(rows, ())]
        index = _pick(rng, shares)
        if not rules[index]:
            return []
        left = list(rules[index])[_pick(rng, list(rules[index].values()))]
        sides = [self.draw_leaves(rng, child) for child in self._children(*node, index, left)]
        return [(own, (index, *path)) for side in sides for own, path in side] if all(sides) else []


def _pick(rng, chances):
    totals = np.cumsum(chances)
    return int(np.searchsorted(totals, rng.random() * totals[-1], "right"))


def leaf_of(tree, inputs, row):
    """The turns from the root to a row's leaf."""
    if tree is None:
        return ""
    index, left, one, other = tree
    if inputs[index].codes[row] in left:
        return "l" + leaf_of(one, inputs, row)
    return "r" + leaf_of(other, inputs, row)


def count_leaves(tree):
    return 1 if tree is None else count_leaves(tree[2]) + count_leaves(tree[3])


def depth_of(tree):
    return 0 if tree is None else 1 + max(depth_of(tree[2]), depth_of(tree[3]))


def goes_left(code, rule, factor):
    """The documented meaning of a stored rule's bits."""
    if factor:
        return bool(rule >> (31 if code == GAP else code) & 1)
    return bool(rule >> 8) if code == GAP else code <= rule & 255


def read_forests(stored, inputs):
    """The distinct forests among a `StoredForest`'s draws, and which of them each draw is."""

    def read(nodes):
        index, rule = next(nodes)
        if index < 0:
            return None
        own = inputs[index]
        left = frozenset(code for code in own.options if goes_left(code, rule, own.factor))
        return index, left, read(nodes), read(nodes)

    rules = np.where(stored.column < 0, 0, stored.payload)
    raw, ends = np.column_stack([stored.column, rules]).astype(np.int64).tobytes(), stored.starts
    numbers = {}
    spans = zip((16 * ends[:-1]).tolist(), (16 * ends[1:]).tolist(), strict=True)
    which = np.array([numbers.setdefault(raw[a:b], len(numbers)) for a, b in spans])
    forests = []
    for key in numbers:
        nodes = np.frombuffer(key, np.int64).reshape(-1, 2)
        trees, walk = 2 * (nodes[:, 0] < 0).sum() - len(nodes), iter(nodes.tolist())
        forests.append(tuple(read(walk) for _ in range(trees)))
    return forests, which
