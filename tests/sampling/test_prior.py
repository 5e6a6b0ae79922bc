"""With the likelihood off, the chain draws from the documented priors."""

import numpy as np
import pytest
from scipy import stats

import pybartcausal as pbc
from pybartcausal.engine.stored import StoredForest
from pybartcausal.sampling.model import Model, Noise, Scale, Sparsity, Term, Trees
from pybartcausal.sampling.start import scales_of
from tests.sampling.monte_carlo import assert_chances, assert_distributions, binned, run
from tests.sampling.reference_model import draw_forests
from tests.sampling.reference_trees import Input, count_leaves, depth_of, read_forests

ROWS = np.arange(16)
X = np.array([ROWS % 2, ROWS // 2 % 4, ROWS // 4, ROWS * 7 % 16])
DEAF = Noise("fixed", 1e20)
SPLITS = pbc.BartPrior().splits()


def prior_draws(*terms, draws=20_000, thin=20):
    model = Model(np.zeros((1, len(ROWS))), terms, DEAF)
    kept = run(model, draws, thin)
    return kept, {scale: np.sqrt(kept.scales[:, at]) for scale, at in scales_of(model).items()}


def slopes(scale, count):
    design = np.zeros((count, 64), np.float32)
    design[:, : len(ROWS)] = 1
    return Term(ROWS, design=design, scales=(scale,) * count)


def test_tree_sizes_depths_and_leaves():
    """With 255 bins in each of many inputs, no input runs out and the closed forms hold."""
    x = np.random.default_rng(0).random((20, 300))
    trees = Trees(binned(x), 1, SPLITS, Scale(0.3), min_leaf=0)
    model = Model(np.zeros((1, 300)), (Term(np.arange(300), trees=trees),), DEAF)
    stored = StoredForest.join(run(model, 10_000, 20).forests[0])
    forests, which = read_forests(stored, Input.all_of(trees.data))
    leaves, depth = (np.array([f(t) for (t,) in forests])[which] for f in (count_leaves, depth_of))
    root, child, grandchild = (0.95 / (1 + level) ** 2 for level in range(3))
    twig = child * (1 - grandchild) ** 2
    assert_chances(
        {"1": leaves == 1, "2": leaves == 2, "3": leaves == 3, "shallow": depth <= 2},
        {
            "1": 1 - root,
            "2": root * (1 - child) ** 2,
            "3": root * 2 * (1 - child) * twig,
            "shallow": 1 - root + root * (1 - child + twig) ** 2,
        },
    )
    assert_distributions(leaf=(stored.value[stored.starts[1:] - 1], stats.norm(0, 0.3)))


@pytest.mark.parametrize(
    ("scale", "power", "law"),
    [
        (Scale(0.3, "half-cauchy"), 1, stats.halfcauchy(scale=0.3)),
        (Scale(0.3, "inverse-gamma", 1.5, 0.2), 2, stats.invgamma(1.5, scale=0.2)),
    ],
)
def test_a_scale_shared_by_leaves_slopes_and_groups(scale, power, law):
    forest = Term(ROWS, trees=Trees(binned(X), 1, SPLITS, scale))
    groups = Term(ROWS, groups=ROWS % 2, group_scale=scale)
    kept, sds = prior_draws(forest, slopes(scale, 1), groups)
    stored = StoredForest.join(kept.forests[0])
    assert_distributions(
        scale=(sds[scale] ** power, law),
        leaf=(stored.value[stored.starts[1:] - 1] / sds[scale], stats.norm()),
        slope=(kept.values[1][:, 0] / sds[scale], stats.norm()),
        group=(kept.values[2][:, 1] / sds[scale], stats.norm()),
    )


def test_a_learnt_k_has_its_chi_prior():
    prior = pbc.BartPrior(k_df=3.0, k_scale=1.5)
    scale = prior.leaf_scale(2, 0.5)
    _, sds = prior_draws(Term(ROWS, trees=Trees(binned(X), 2, SPLITS, scale)))
    assert_distributions(k=(0.5 / 2**0.5 / sds[scale], stats.chi(3, scale=1.5)))


def test_a_learnt_mean():
    scale = Scale(1.0, "half-cauchy", mean_sd=0.7)
    kept, sds = prior_draws(slopes(scale, 2), thin=40)
    first, second = kept.values[0].T
    assert_distributions(
        sd=(sds[scale], stats.halfcauchy()),
        total=((first + second) / np.sqrt(4 * 0.7**2 + 2 * sds[scale] ** 2), stats.norm()),
        gap=((first - second) / (2**0.5 * sds[scale]), stats.norm()),
    )


@pytest.mark.parametrize("count", [4, 34], ids=["few", "so many that each waits its turn"])
def test_the_number_of_zeros_under_a_spike_is_uniform(count):
    scale = Scale(0.2, "half-cauchy", spike=True)
    kept, sds = prior_draws(slopes(scale, count), thin=60)
    fifth = (kept.values[0] == 0).sum(axis=1) * 5 // (count + 1)
    assert_chances({each: fifth == each for each in range(5)}, [0.2] * 5)
    assert_distributions(sd=(sds[scale], stats.halfcauchy(scale=0.2)))


@pytest.mark.parametrize("inputs", [2, 10])
def test_sparse_stumps_share_an_input_as_often_as_a_dirichlet_says(inputs):
    x, sparsity = np.random.default_rng(0).random((inputs, len(ROWS))), Sparsity(3.0, 4.0)
    splits = pbc.BartPrior(base=0.9, max_depth=1).splits()
    trees = Trees(binned(x), 4, splits, Scale(1.0), sparsity=sparsity)
    counts = StoredForest.join(prior_draws(Term(ROWS, trees=trees))[0].forests[0])
    counts = counts.split_counts(inputs)
    each = stats.betaprime(sparsity.a, sparsity.b).ppf((np.arange(2000) + 0.5) / 2000)  # α / inputs
    each, n = each[each * inputs >= 0.5], np.arange(1, 5)[:, None]  # the least concentration
    alike = inputs * stats.betabinom.pmf(n, n, each, (inputs - 1) * each).mean(axis=1)
    expected = stats.binom.pmf(range(5), 4, 0.9) @ [1, *alike]
    assert_chances({"alike": counts.max(axis=1) == counts.sum(axis=1)}, {"alike": expected})


def test_pooled_sparsity():
    """Two forests share two of their inputs, one of which is spent after a single split."""
    sparsity = Sparsity(3.0, 4.0)
    forests = [
        Trees(binned(X, shares=shares), 2, SPLITS, Scale(1.0), sparsity=sparsity)
        for shares in ([2, 1, 0, 2], [2, 0, 1, 2])
    ]
    kept, _ = prior_draws(*(Term(ROWS, trees=trees) for trees in forests), thin=40)
    found = [StoredForest.join(pieces).split_counts(4) for pieces in kept.forests]

    rng, expected = np.random.default_rng(0), np.zeros((2, 4000, 4))
    for draw in range(expected.shape[1]):
        drawn = draw_forests(forests, sparsity, rng)
        for trees, forest, counts in zip(forests, drawn, expected, strict=True):
            used = [index for tree in forest for _, path in tree for index in path]
            counts[draw, trees.data.columns["origin"][used]] = 1

    def events(first, second):
        out = {("first uses", at): first[:, at] > 0 for at in (0, 1, 3)}
        out |= {("second uses", at): second[:, at] > 0 for at in (0, 2, 3)}
        out |= {("both use", at): first[:, at] * second[:, at] > 0 for at in (0, 3)}
        return out | {("inputs", k): (first + second > 0).sum(axis=1) == k for k in range(1, 5)}

    assert_chances(events(*found), events(*expected), sharpness=0.015)


def unseen(waves, noise):
    """The noise of two units whose outcomes are all missing."""
    term = Term(np.arange(2), np.zeros((2, waves)))
    model = Model(np.full((waves, 2), np.nan), (term,), noise, np.array([0.5, 3.0]))
    return run(model, 20_000, 15)


def test_noise_variances():
    law = stats.invgamma(2.5, scale=2.5 * 0.3)
    shared = unseen(2, Noise("shared", df=5.0, scale=0.3))
    controls = Model(np.ones((1, 2)), (Term(np.arange(2)),), Noise("by arm", df=5.0, scale=0.3))
    arms = run(controls, 20_000, 1).arms
    assert_distributions(
        shared=(1 / shared.precision[:, 1, 1], law),
        empty_arm=(1 / arms[:, 1], law),
        conjugate=(1 / arms[:, 0], stats.invgamma(2.5 + 1, scale=2.5 * 0.3 + 1)),
    )


def test_the_covariance_has_half_t_sds_and_uniform_correlations():
    covariance = np.linalg.inv(unseen(3, Noise("covariance", df=2.0, scale=0.25)).precision)
    sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    correlation, pairs = covariance / sds[:, None] / sds[:, :, None], {}
    for wave in range(3):
        pairs[f"sd {wave}"] = sds[:, wave] ** 2 / 0.25, stats.f(1, 2)  # the square of a t
        pairs[f"correlation {wave}"] = correlation[:, wave, wave - 1], stats.uniform(-1, 2)
    assert_distributions(**pairs)
