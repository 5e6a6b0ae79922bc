"""A chain's fast bookkeeping against plain numpy, on more rows than one block holds."""

import numpy as np
import pytest

from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import MAX_LEAVES
from pybartcausal.sampling.model import Model, Noise, Scale, Term, Trees
from pybartcausal.sampling.run.chain import Chain, Schedule
from tests.sampling.reference_trees import goes_left

N = 2 * 4096 + 131
LEVELS = [0, 0, 5, 70]
SPLITS = 0.95 / (1.0 + np.arange(MAX_LEAVES))


def inputs(rng, gaps):
    x = np.array([*rng.random((2, N)), rng.integers(5, size=N), rng.integers(70, size=N)])
    y = np.sin(6 * x[0]) + x[1] * (x[2] % 2) + (x[3] % 7 == 0) + rng.normal(0, 0.3, N)
    return np.where(rng.random(x.shape) < np.array(gaps)[:, None], np.nan, x), y


def walk(nodes, codes, factor, inside):
    """Each node of one tree with its rows. A node is (column, rule, anything else)."""
    node = next(nodes)
    yield node, inside
    if node[0] >= 0:
        left = np.array([goes_left(code, node[1], factor[node[0]]) for code in range(256)])
        yield from walk(nodes, codes, factor, inside & left[codes[node[0]]])
        yield from walk(nodes, codes, factor, inside & ~left[codes[node[0]]])


def naive_prediction(stored, draw, trees, codes, factor):
    span = slice(*stored.starts[draw : draw + 2])
    fields = (stored.column, stored.payload, stored.value)
    nodes = zip(*(field[span].tolist() for field in fields), strict=True)
    everyone = np.ones(codes.shape[1], bool)
    walked = (pair for _ in range(trees) for pair in walk(nodes, codes, factor, everyone))
    return sum(node[2] * inside for node, inside in walked if node[0] < 0)


@pytest.fixture(scope="module", params=["plain", "weighted", "striped", "weighted and striped"])
def swept(request):
    """Two forests, one on every third row, stopped long after the residual's last rebuild."""
    rng = np.random.default_rng(0)
    x, y = inputs(rng, [0.1, 0, 0, 0.05])
    grid = Grid.of(x, LEVELS, Cuts())
    codes, terms = grid.encode(x), []
    for rows, shares in ((np.arange(N), [1, 1, 1, 1]), (np.arange(0, N, 3), [0, 1, 0, 1])):
        data = grid.select(codes, np.array(shares, float), rows)
        terms.append(Term(rows, trees=Trees(data, 19, SPLITS, Scale(0.2), min_leaf=3)))
    weights = rng.uniform(0.2, 3, N) if "weighted" in request.param else None
    model = Model(y[None], tuple(terms), Noise("shared"), weights)
    with pytest.MonkeyPatch.context() as patch:
        if "striped" in request.param:
            patch.setattr("pybartcausal.engine.forest.STRIPE", 1000)
        chain = Chain(model, Schedule(240, 5, 2), np.random.SeedSequence(0), threads=2)
        chain.advance(250)
        yield model, chain, grid, codes[:, :N]


def test_every_node_has_the_mask_and_count_of_its_rows(swept):
    model, chain, _, _ = swept
    for term, state in zip(model.terms, chain.terms, strict=True):
        forest, rows, slots = state.forest, len(term.rows), []
        for tree in forest.nodes[:-1]:
            nodes = zip(tree["column"].tolist(), tree["rule"].tolist(), tree, strict=True)
            codes, everyone = forest.codes[:, :rows], np.ones(rows, bool)
            for (_, _, node), inside in walk(nodes, codes, forest.columns["factor"], everyone):
                mask = np.unpackbits(forest.masks[node["slot"]].view(np.uint8), bitorder="little")
                assert np.array_equal(np.flatnonzero(mask), np.flatnonzero(inside))
                assert node["count"] == inside.sum() >= 3
            slots += tree["slot"][1 : tree[0]["size"]].tolist()
        assert len(slots) > 19
        free = forest.free[: forest.settings["free"][0]].tolist()
        assert sorted(slots + free) == list(range(1, len(forest.masks)))


def test_the_residual_is_the_outcome_less_the_stored_trees(swept):
    model, chain, grid, codes = swept
    residual = model.outcome[0].copy()
    for term, pieces in zip(model.terms, chain.draws().forests, strict=True):
        stored = StoredForest.join(pieces)
        residual[term.rows] -= naive_prediction(stored, 4, 19, codes[:, term.rows], grid.factor)
    np.testing.assert_allclose(chain.data.residual[0], residual, atol=1e-4)
    assert residual.std() < 0.6 * model.outcome.std()


def test_stored_trees_predict_new_rows_with_gaps_as_a_plain_walk_does(swept):
    _, chain, grid, _ = swept
    codes = grid.encode(inputs(np.random.default_rng(1), [0.1] * 4)[0])
    stored = StoredForest.join(chain.draws().forests[0])
    fast = stored.predict(codes, grid.factor)
    for draw in (0, 3):
        slow = naive_prediction(stored, draw, 19, codes[:, :N], grid.factor)
        np.testing.assert_allclose(fast[draw, :N], slow, atol=1e-5)
    used = stored.split_counts(len(grid.source)).sum(axis=0)
    assert used.tolist() == np.bincount(stored.column[stored.column >= 0]).tolist()
    assert (used[grid.source == 3] > 0).tolist() == [True] * 3


def test_draws_do_not_depend_on_where_the_chain_pauses(swept):
    model, whole, _, _ = swept
    chain = Chain(model, Schedule(240, 5, 2), np.random.SeedSequence(0))
    for until in (1, 2, 127, 128, 241, 242, 245, 250):
        chain.advance(until)
    ours, theirs = (StoredForest.join(each.draws().forests[1]) for each in (chain, whole))
    assert np.array_equal(ours.payload, theirs.payload)
    assert np.array_equal(chain.draws().precision, whole.draws().precision)


@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_have_their_conditional_distribution_over_several_blocks(weighted):
    """The split is certain, so each leaf is normal about its rows' weighted mean."""
    rng = np.random.default_rng(0)
    x = 1.0 * (rng.random((1, N)) < 0.3)
    y, weights = 2 * x + rng.normal(size=N), rng.uniform(0.1, 4, N) ** weighted
    grid = Grid.of(x, [0], Cuts())
    trees = Trees(grid.select(grid.encode(x), np.ones(1), np.arange(N)), 1, SPLITS, Scale(0.5))
    term = Term(np.arange(N), trees=trees)
    model = Model(y, (term,), Noise("fixed", 2.0), weights if weighted else None)
    chain = Chain(model, Schedule(20, 4000, 1), np.random.SeedSequence(0))
    chain.advance(4020)
    leaves = StoredForest.join(chain.draws().forests[0]).value.reshape(4000, 3)[:, 1:]
    for side, draws in enumerate(leaves.T.astype(float)):
        own = weights * (x[0] == side) / 2.0
        precision = own.sum() + 0.5**-2
        standard = (draws - own @ y[0] / precision) * precision**0.5
        assert abs(standard.mean()) < 4.5 / 4000**0.5
        assert abs(standard.std() - 1) < 4.5 / 8000**0.5


def test_a_tree_stops_at_its_limit_and_says_so():
    x = np.random.default_rng(0).permutation(250).repeat(4)[None] * 1.0
    grid = Grid.of(x, [0], Cuts())
    data = grid.select(grid.encode(x), np.ones(1), np.arange(1000))
    term = Term(np.arange(1000), trees=Trees(data, 1, np.full(MAX_LEAVES, 0.9), Scale(1.0)))
    y = np.sin(x**2)
    chain = Chain(
        Model(y, (term,), Noise("fixed", 1e-3)), Schedule(4000, 1, 1), np.random.SeedSequence(0)
    )
    chain.advance(4001)
    stored = StoredForest.join(chain.draws().forests[0])
    assert chain.draws().full > 0
    assert MAX_LEAVES - 5 <= (stored.column < 0).sum() <= MAX_LEAVES
    fitted = stored.predict(data.codes, grid.factor)[0, :1000]
    np.testing.assert_allclose(chain.data.residual[0], y[0] - fitted, atol=1e-4)
