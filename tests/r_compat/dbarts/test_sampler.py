import pickle

import numpy as np
import pytest

from r_compat import dbarts as db
from r_compat.dbarts import state


def sampler_of(study, formula="y ~ a + b + z", chains=1, trees=20, keep=False, **options):
    control = db.dbartsControl(
        n_chains=chains, n_trees=trees, rngSeed=1, keepTrees=keep, n_threads=1
    )
    return db.dbarts(formula, study, control=control, **options)


def assert_consistent(sampler, x):
    """The chain's residuals are those of its trees at its data."""
    fitted = sampler.predict(x, sampler.offset)
    squares = np.sum((sampler.data.y - fitted) ** 2)
    assert sampler.getSumsOfSquaredResiduals() == pytest.approx([squares], rel=1e-4)


@pytest.mark.parametrize("formula", ["y ~ .", "z ~ a + f"])
def test_runs_continue_the_chain_of_a_whole_fit(study, formula):
    fit = db.bart2(formula, study, n_chains=2, n_trees=20, n_burn=30, n_samples=150, seed=1)
    sampler = sampler_of(study, formula, 2, test=study[:3])
    assert sampler.run(30, 0) is None
    runs = [sampler.run(0, 2), sampler.run(0, 148)]
    train = np.concatenate([run.train for run in runs], axis=1)
    np.testing.assert_allclose(train, fit.yhat_train.T, atol=1e-6)
    np.testing.assert_array_equal(runs[1].varcount, fit.varcount[:, 2:].T)
    np.testing.assert_allclose(runs[1].test, runs[1].train[:3], atol=1e-6)
    name = "sigma" if formula == "y ~ ." else "k"
    np.testing.assert_allclose(runs[1][name], fit[name][:, 2:].T)
    np.testing.assert_allclose(fit.fit.predict(study), fit.yhat_train.T, atol=1e-6)
    assert fit.fit.getTrees().equals(db.extract(fit, "trees"))


@pytest.mark.parametrize("formula", ["y ~ a + b + z", "z ~ a + b"])
def test_single_steps_are_the_draws_of_one_run(study, formula):
    weights = np.resize([0, 1, 3.0], 150) if formula[0] == "y" else None
    whole, stepped = (
        sampler_of(study, formula, 2, test=study[:3], weights=weights, offset="b") for _ in range(2)
    )
    expected, steps = whole.run(0, 200), [stepped.run(0, 1) for _ in range(200)]
    for name, draws in vars(expected).items():
        if draws is not None:  # the chain's own float32 sums are rebuilt every 128 sweeps
            ours = np.concatenate([step[name] for step in steps], axis=-2)
            np.testing.assert_allclose(ours, draws, atol=1e-5 * np.ptp(study.y))


def test_threads_give_the_same_draws(study, monkeypatch):
    alone = sampler_of(study, chains=2).run(25, 30)
    monkeypatch.setattr(state, "THREADED_CELLS", 3000)
    threaded = sampler_of(study, chains=2).run(25, 30, numThreads=2)
    np.testing.assert_array_equal(threaded.train, alone.train)


def test_one_leaf_has_the_exact_posterior_after_every_setter(study):
    """With no split possible, the leaf is a normal mean."""
    rng, prior = np.random.default_rng(1), db.cgm(base=1e-12)
    sampler = sampler_of(study, trees=1, tree_prior=prior, resid_prior=db.fixed(1), weights=study.a)
    sampler.run(3, 0)
    y, offset, w = 10 * rng.normal(size=150), rng.normal(size=150), rng.choice([0, 0.5, 4.0], 150)
    sampler.setResponse(y)
    sampler.setOffset(offset)
    sampler.setWeights(w)
    sampler.setSigma(300.0)
    run = sampler.run(0, 4000)
    centre, precision = (y.max() + y.min()) / 2, w.sum() / 300**2 + (4 / np.ptp(y)) ** 2
    mean = centre + w @ (y - offset - centre) / 300**2 / precision
    scores = (run.train[0] - offset[0] - mean) * np.sqrt(precision)
    assert scores.mean() == pytest.approx(0, abs=4 / np.sqrt(4000))
    assert scores.std() == pytest.approx(1, abs=4 / np.sqrt(8000))
    np.testing.assert_allclose(run.sigma, 300.0)


def test_rows_of_weight_zero_do_not_count_for_sigma(study):
    sampler = sampler_of(study, trees=1, tree_prior=db.cgm(base=1e-12), sigma=1.0)
    w = np.resize([0, 0, 2.0], 150)
    sampler.setWeights(w)
    run = sampler.run(5, 2000)
    squares = w @ (study.y.to_numpy()[:, None] - run.train) ** 2 + 0.584375  # χ²(3)'s 10% point
    chi_squares = squares / run.sigma**2
    assert chi_squares.mean() == pytest.approx(53, abs=4 * np.sqrt(2 * 53 / 2000))


def test_a_new_response_rescales_the_trees_but_not_sigma(study):
    sampler = sampler_of(study)
    sampler.run(50, 0)
    before, sigma = sampler.predict(study), sampler.getSigmas()
    sampler.setResponse(100 * study.y)
    np.testing.assert_allclose(sampler.predict(study), 100 * before)
    np.testing.assert_allclose(sampler.getSigmas(), sigma)
    assert_consistent(sampler, study)


def test_latents_agree_with_the_response_and_survive_an_offset(study):
    sampler = sampler_of(study, "z ~ a", offset=-8.0)
    assert ((sampler.getLatents() > 0) == study.z).all()
    sampler.run(5, 1)
    latents = sampler.getLatents()
    sampler.setOffset(study.b)
    np.testing.assert_allclose(sampler.getLatents(), latents, atol=1e-5)
    sampler.setResponse(1 - study.z)
    assert ((sampler.getLatents() > 0) != study.z).all()
    sampler.run(5, 1)
    assert ((sampler.getLatents() > 0) != study.z).all()


def test_a_predictor_that_would_empty_a_leaf_is_turned_down_unless_forced(study):
    sampler = sampler_of(study)
    sampler.run(50, 0)
    trees = sampler.getTrees()
    assert sampler.setPredictor(np.full(150, 0.5), 1) is False
    assert sampler.getTrees().equals(trees)
    assert_consistent(sampler, study)
    assert sampler.setPredictor(study.a + 1e-12, "a") is True
    shuffled = study.assign(a=study.a.to_numpy()[::-1])
    assert sampler.setPredictor(shuffled) is None
    assert_consistent(sampler, shuffled)
    assert sampler.run(200, 50).sigma.mean() > 0.9  # a no longer explains anything
    assert_consistent(sampler, shuffled)
    assert (sampler.getTrees().n > 0).all()


def test_cuts_follow_a_predictor_only_on_request(study):
    sampler = sampler_of(study)
    sampler.run(50, 0)
    before, wide = sampler.predict(study), study.assign(a=8 * study.a)
    assert sampler.setPredictor(wide.a, 1, updateCutPoints=True)
    np.testing.assert_array_equal(sampler.predict(wide), before)
    sampler.setCutPoints(np.linspace(1, 2, 100), "a")
    assert sampler.getTrees().query("`var` == 1").value.between(1, 2).all()
    assert_consistent(sampler, wide)
    with pytest.raises(ValueError, match="100 cuts"):
        sampler.setCutPoints([1.0, 2.0], "a")


def test_test_rows_and_their_offset(study):
    sampler = sampler_of(study, test=study[:4])
    sampler.setTestPredictor(np.ones(4), "z")
    sampler.setTestOffset(np.arange(4))
    test = sampler.run(20, 1).test[:, 0]
    np.testing.assert_allclose(test, sampler.predict(study[:4].assign(z=1)) + np.arange(4))
    sampler.setTestPredictorAndOffset(study[:2], None)
    assert sampler.run(0, 3).test.shape == (2, 3)
    sampler.setTestPredictor(None)
    assert sampler.run(0, 1).test is None


def test_draws_from_the_prior(study):
    sampler = sampler_of(study, "y ~ a + b", trees=400, tree_prior=db.cgm(base=0.5))
    sampler.run(5, 0)
    sigma = sampler.getSigmas()
    sampler.sampleTreesFromPrior()
    assert_consistent(sampler, study)
    lone = (sampler.getTrees().groupby("tree").size() == 1).mean()
    assert lone == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(400))
    sampler.sampleNodeParametersFromPrior()
    leaves = sampler.getTrees().query("`var` == -1").value / (0.25 / np.sqrt(400))
    assert leaves.std() == pytest.approx(1, abs=4 / np.sqrt(2 * len(leaves)))
    assert_consistent(sampler, study)
    assert sampler.getSigmas() == sigma


def test_copies_and_pickles_stand_alone(study):
    sampler = sampler_of(study)
    sampler.run(20, 0)
    copied, loaded = sampler.copy(), pickle.loads(pickle.dumps(sampler))
    np.testing.assert_array_equal(copied.predict(study), sampler.predict(study))
    own = copied.run(0, 5).sigma
    copied.setPredictor(study.assign(a=study.b))
    np.testing.assert_array_equal(loaded.run(0, 5).sigma, draws := sampler.run(0, 5).sigma)
    assert (own != draws).all()
    with pytest.raises(ValueError, match="setModel is not supported"):
        sampler.setModel(None)


def test_the_callers_data_are_never_changed(study):
    x, y = np.array(study[["a", "b"]], order="F"), np.array(study.y)
    sampler = db.bart(x, y, ntree=5, sampleronly=True)
    sampler.setPredictor(y, 1, forceUpdate=True)
    sampler.setResponse(2 * y)
    sampler.run(2, 2)
    np.testing.assert_array_equal(np.column_stack([x, y]), study[["a", "b", "y"]])
