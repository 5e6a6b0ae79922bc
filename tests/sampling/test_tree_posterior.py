"""On tiny data the chain visits each tree as often as the posterior found by listing them all."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pytest

from pybartcausal.engine.forest import Moves
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import MAX_LEAVES
from pybartcausal.sampling.model import Model, Noise, Scale, Term, Trees
from tests.sampling.monte_carlo import assert_chances, binned, run
from tests.sampling.reference_trees import (
    Input,
    Prior,
    count_leaves,
    depth_of,
    leaf_of,
    read_forests,
)

NA = np.nan
TWO, OTHER_TWO = [0, 1, 0, 1, 1, 0, 1, 0], [0, 0, 1, 1, 0, 0, 1, 1]
THREE, FOUR = [0, 0, 0, 1, 1, 1, 2, 2], [0, 0, 1, 1, 2, 2, 3, 3]
GAPPY = [0, NA, 1, NA, 2, 0, 1, 2]
Y = np.array([-0.9, 0.3, -0.4, 1.1, 0.8, -0.2, 1.9, 0.6])
WEIGHTS = np.array([0.2, 3.0, 1.0, 0.5, 2.0, 0.1, 1.5, 0.7])
MOVES = {
    "grow and prune": Moves(0.3, 0.6, 0, 0, 0),
    "change": Moves(0.1, 0.1, 0.8, 0, 0),
    "nudge": Moves(0.1, 0.1, 0, 0.8, 0),
    "swap": Moves(0.15, 0.1, 0, 0, 0.75),
    "all": Moves(),
}


@dataclass
class Case:
    """The variances are not 1, and deep trees are likely, so that no factor can hide."""

    inputs: list
    factors: tuple = ()
    shares: list | None = None
    weights: np.ndarray | None = None
    y: np.ndarray = field(default_factory=Y.copy)
    min_leaf: int = 1
    max_depth: int = MAX_LEAVES
    trees: int = 1
    leaf_sd: float = 0.7
    variance: float = 0.45

    @property
    def splits(self):
        depth = np.arange(MAX_LEAVES)
        return np.where(depth < self.max_depth, 0.85 * (1.0 + depth) ** -0.6, 0.0)

    @property
    def prior(self):
        inputs = [Input.of_values(x, at in self.factors) for at, x in enumerate(self.inputs)]
        return Prior(inputs, self.shares or [1] * len(inputs), self.splits, self.min_leaf)

    def model(self, moves):
        levels = [int(np.nanmax(x) + 1) * (at in self.factors) for at, x in enumerate(self.inputs)]
        data = binned(self.inputs, levels, self.shares)
        trees = Trees(data, self.trees, self.splits, Scale(self.leaf_sd), self.min_leaf, moves)
        term = Term(np.arange(len(self.y)), trees=trees)
        return Model(self.y[None], (term,), Noise("fixed", self.variance), self.weights)

    def posterior(self):
        """Each forest's chance, with the likelihood as one multivariate normal over the rows."""
        prior, seen = self.prior, np.flatnonzero(~np.isnan(self.y))
        trees, together = prior.every_tree(), {}
        for tree in trees:
            leaves = np.array([leaf_of(tree, prior.inputs, row) for row in seen])
            together[tree] = leaves[:, None] == leaves
        forests = list(product(trees, repeat=self.trees))
        weights = np.ones(len(seen)) if self.weights is None else self.weights[seen]
        shared = np.array([sum(together[tree] * 1.0 for tree in forest) for forest in forests])
        covariance, y = self.leaf_sd**2 * shared + np.diag(self.variance / weights), self.y[seen]
        chances = (
            np.exp(-0.5 * np.linalg.inv(covariance) @ y @ y) / np.linalg.det(covariance) ** 0.5
        )
        chances *= [np.prod([trees[tree] for tree in forest]) for forest in forests]
        return dict(zip(forests, chances / chances.sum(), strict=True))


def traits(forest):
    """What a forest is counted under: itself, and classes that pool many rare ones."""
    tree = forest[-1]
    below = [side and side[:2] for side in tree[2:]] if tree else []
    return {
        ("forest", forest),
        ("leaves", *map(count_leaves, forest)),
        ("depth", depth_of(tree)),
        ("root", tree and tree[:2]),
        *(("child", *pair) for pair in enumerate(below)),
    }


def assert_exact(case, moves):
    exact = case.posterior()
    stored = StoredForest.join(run(case.model(moves), 20_000, 30).forests[0])
    forests, which = read_forests(stored, case.prior.inputs)
    assert set(forests) <= set(exact), "the chain visited a forest that the prior rules out"
    expected = Counter()
    for forest, chance in exact.items():
        expected.update(dict.fromkeys(traits(forest), chance))
    visited = [traits(forest) for forest in forests]
    common = [trait for trait, chance in expected.items() if chance > 0.01]
    events = {trait: np.array([trait in own for own in visited])[which] for trait in common}
    assert_chances(events, expected, sharpness=0.02)  # a root under a deep tree is slow to change


EACH_MOVE = {
    "ordered": Case([FOUR, TWO], shares=[1, 3]),
    "weights": Case([THREE, TWO], weights=WEIGHTS),
    "missing values": Case([GAPPY, TWO], max_depth=3),
    "factor": Case([FOUR, TWO], factors=(0,), max_depth=2),
}
SPECIAL = {
    "one two-valued input": Case([TWO[:6]], y=Y[:6]),
    "one four-valued input": Case([FOUR]),
    "minimum leaf size": Case([[0, 1, 2, 3, 3, 4, 5, 5], TWO], min_leaf=2),
    "empty leaves allowed": Case([THREE, [0, 0, 0, 0, 0, 1, 1, 1]], min_leaf=0),
    "only missingness to split on": Case([[1, NA, 1, NA, NA, 1, NA, 1], THREE]),
    "factor with gaps": Case([GAPPY], factors=(0,), weights=WEIGHTS),
    "spent inputs with unequal shares": Case([TWO, OTHER_TWO, THREE], shares=[6, 1, 2]),
    "stumps only": Case([FOUR, GAPPY], max_depth=1),
    "nudges of several bins": Case([range(24)], y=np.sin(np.arange(24.0) / 4), max_depth=1),
    "missing outcomes": Case([THREE, TWO], y=np.where(np.arange(8) % 3, Y, NA), weights=WEIGHTS),
    "a large noise variance": Case([FOUR], y=30 * Y, leaf_sd=40.0, variance=250.0),
    "two trees": Case([TWO, OTHER_TWO], trees=2),
    "two trees with weights": Case([THREE], trees=2, weights=WEIGHTS),
    "three trees": Case([THREE], trees=3),
    "likelihood off": Case([FOUR, TWO], variance=1e12),
}


@pytest.mark.parametrize("moves", MOVES)
@pytest.mark.parametrize("case", EACH_MOVE)
def test_each_move_keeps_the_posterior(case, moves):
    assert_exact(EACH_MOVE[case], MOVES[moves])


@pytest.mark.parametrize("case", SPECIAL)
def test_special_cases(case):
    assert_exact(SPECIAL[case], Moves())


@pytest.mark.parametrize("case", EACH_MOVE.values(), ids=EACH_MOVE)
def test_the_reference_prior_sums_to_one(case):
    prior = Prior(case.prior.inputs, case.prior.shares, case.splits, min_leaf=0)
    assert sum(prior.every_tree().values()) == pytest.approx(1)
