import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import pybartcausal as pbc
from r_compat import dbarts as db

SMALL = {"n_trees": 20, "n_burn": 60, "n_samples": 40, "n_chains": 2, "n_threads": 1, "seed": 1}
ONE = {"ntree": 20, "nskip": 60, "ndpost": 40, "seed": 1}


def test_bart_is_the_native_published_model(study):
    x = study[["a", "b", "z"]]
    fit = db.bart(x, study.y, x[:7], **ONE)
    options = {"chains": 1, "burn": 60, "draws": 40, "thin": 1, "seed": 1}
    native = pbc.bart(x, study.y, trees=20, preset="paper", **options)
    np.testing.assert_array_equal(fit.sigma, native.scalars["sigma"])
    np.testing.assert_allclose(fit.yhat_train, native.predict().draws[0])
    np.testing.assert_allclose(fit.yhat_test, fit.yhat_train[:, :7])
    np.testing.assert_allclose(fit["yhat.test.mean"], fit.yhat_test.mean(axis=0))


def test_r_columns_shapes_and_thinning(study):
    fit = db.bart2("y ~ .", study.assign(same=1.0), study[:5], **SMALL, **{"n.thin": 3})
    assert fit.varnames == ["a", "f.u", "f.v", "f.w", "g.yes", "b", "z"]
    assert fit.varcount.shape == (2, 13, 7)
    assert (fit.sigma.shape, fit.first_sigma.shape) == ((2, 13), (2, 20))
    assert (fit.yhat_train.shape, fit.yhat_test.shape) == ((2, 13, 150), (2, 13, 5))
    np.testing.assert_array_equal(db.extract(fit), fit.yhat_train.reshape(26, 150))
    np.testing.assert_allclose(db.residuals(fit), study.y - fit.yhat_train_mean)
    again = pickle.loads(pickle.dumps(fit))
    np.testing.assert_array_equal(db.predict(again, study[::-1]), db.extract(fit)[:, ::-1])


def test_first_sigma_is_the_start_of_the_same_chain(study):
    fit = db.bart2("y ~ .", study, **SMALL)
    whole = db.bart2("y ~ .", study, **SMALL | {"n_burn": 0, "n_samples": 100})
    np.testing.assert_array_equal(np.hstack([fit.first_sigma, fit.sigma]), whole.sigma)


def test_only_0_and_1_are_binary(study):
    fit = db.bart2("z ~ a + b", study, offset=0.3, **SMALL)
    assert fit.sigma is fit.yhat_train_mean is None
    assert fit.k.shape == (2, 40)
    assert fit.native.call.options["prior"].k_df == 1.5
    np.testing.assert_allclose(db.predict(fit, study), ndtr(fit.yhat_train.reshape(80, -1)))
    assert set(np.unique(db.extract(fit, "ppd"))) == {0, 1}
    other = db.bart2("I(z + 5) ~ a + b", study, **SMALL)
    assert other.sigma is not None
    assert other.yhat_train_mean.mean() == pytest.approx(study.z.mean() + 5, abs=0.1)


def test_a_probit_takes_no_weights_but_0_and_1(study):
    assert db.bart2("z ~ a", study, weights=study.b.round(), **SMALL).weights.min() == 0
    with pytest.raises(ValueError, match=r"^weights with a binary response"):
        db.bart2("z ~ a", study, weights=study.b, **SMALL)


def test_a_vector_is_one_row_unless_the_model_has_one_column(study):
    x = study[["a", "b", "z"]].to_numpy()
    fit = db.bart(x, study.y, x[4], **ONE)
    np.testing.assert_allclose(fit.yhat_test, fit.yhat_train[:, 4:5])
    np.testing.assert_allclose(db.predict(fit, list(x[4])), fit.yhat_test)
    np.testing.assert_array_equal(fit.data["x.test"], x[4:5])
    assert db.bart(x[:, 0], study.y, x[:3, 0], **ONE).yhat_test.shape == (40, 3)


def test_further_arguments_go_to_the_control(study):
    fit = db.bart2("y ~ a", study, **SMALL | {"seed": None}, rngSeed=1, updateState=False)
    np.testing.assert_array_equal(fit.sigma, db.bart2("y ~ a", study, **SMALL).sigma)
    for option in ("rngSeed", "ntree"):
        with pytest.raises(TypeError, match=option):
            db.bart2("y ~ a", study, **SMALL, **{option: 2})


def test_offsets_are_counted_once_and_never_forgotten(study):
    shifted = study.assign(y=study.y + 100 * study.b, o=100 * study.b)
    fit = db.bart2("y ~ a + z", shifted, shifted[:9], offset="o", **SMALL)
    np.testing.assert_allclose(fit.yhat_test, fit.yhat_train[..., :9])
    np.testing.assert_allclose(db.predict(fit, shifted, 0) + shifted.o.to_numpy(), db.extract(fit))
    assert db.residuals(fit).std() < 1
    by_array = db.bart2("y ~ a + z", shifted, offset=shifted.o, **SMALL)
    with pytest.raises(pbc.DataError, match="has an offset"):
        db.predict(by_array, study)


def test_predictive_draws_follow_the_weights(study):
    weights = np.resize([1.0, 100.0], 150)
    fit = db.bart2("y ~ .", study, weights=weights, **SMALL)
    noise = (db.extract(fit, "ppd") - db.extract(fit)) / fit.sigma.reshape(-1, 1)
    for side in (0, 1):
        scaled = noise[:, side::2] * np.sqrt(weights[side])
        assert scaled.std() == pytest.approx(1, abs=4 / np.sqrt(2 * scaled.size))


def test_incomplete_rows_are_left_out_with_a_warning(study):
    holed = study.assign(a=study.a.mask(study.index == 1003))
    with pytest.warns(UserWarning, match="row 1003: no 'a'"):
        fit = db.bart2("y ~ .", holed, subset=study.index < 1100, **SMALL)
    kept = study[(study.index < 1100) & (study.index != 1003)]
    np.testing.assert_array_equal(fit.yhat_train, db.bart2("y ~ .", kept, **SMALL).yhat_train)
    with pytest.raises(pbc.DataError, match="lacks 'a' in row 1003"):
        db.predict(fit, holed)


def test_split_probabilities_by_name(study):
    fit = db.bart2("y ~ .", study, split_probs={"f": 0, ".default": 1}, **SMALL)
    assert (fit.varcount.sum(axis=(0, 1)) > 0).tolist() == [1, 0, 0, 0, 1, 1, 1]


def test_the_tree_frame_reproduces_the_fit(study):
    fit = db.bart2("y ~ a + b + z", study, **SMALL)
    x, total = study[["a", "b", "z"]].to_numpy(), np.zeros(150)
    waiting = []
    for node in db.extract(fit, "trees", chainNums=2, sampleNums=7).itertuples():
        rows = waiting.pop() if waiting else np.arange(150)
        assert len(rows) == node.n
        if node.var == -1:
            total[rows] += node.value
        else:
            left = x[rows, node.var - 1] <= node.value
            waiting += [rows[~left], rows[left]]
    expected = (total + 0.5) * np.ptp(study.y) + study.y.min()
    np.testing.assert_allclose(fit.yhat_train[1, 6], expected, atol=1e-4)


def test_group_effects_are_apart_from_yhat(study):
    fit = db.rbart_vi("y ~ a + z", study, study[:4], group_by="f", n_thin=1, **SMALL)
    assert (fit.ranef.shape, fit.tau.shape, fit.first_tau.shape) == ((2, 40, 3), (2, 40), (2, 60))
    assert fit.ranef_mean.idxmax() == "v"
    whole = fit.yhat_train + fit.ranef[..., fit.group_by.codes]
    np.testing.assert_allclose(db.extract(fit, combineChains=False), whole)
    np.testing.assert_allclose(db.extract(fit, sample="test"), db.extract(fit)[:, :4])
    np.testing.assert_allclose(db.predict(fit, study, group_by=study.f), db.extract(fit))
    np.testing.assert_allclose(db.fitted(fit, "ranef"), fit.ranef_mean)
    with pytest.raises(TypeError, match="by name"):
        db.predict(fit, study, study.z)


@pytest.mark.parametrize(
    ("function", "option"),
    [
        (db.bart2, {"n_cuts": 1000}),
        (db.bart2, {"n_cuts": [10, 20]}),
        (db.bart2, {"split_probs": [1, 2, 3]}),
        (db.bart2, {"sigquant": 2}),
        (db.bart2, {"sigest": True}),
        (db.bart2, {"k": "chi(1.25, Inf)"}),
        (db.bart2, {"rngKind": "Knuth-TAOCP"}),
        (db.bart2, {"proposal_probs": [0.5, 0.1, 0.4]}),
        (db.rbart_vi, {"prior": "gamma"}),
        (db.rbart_vi, {"callback": print}),
        (db.xbart, {"loss": print}),
        (db.xbart, {"loss": "mcr"}),
    ],
)
def test_refusals_name_the_argument(study, function, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        function("y ~ a + b", study, **option)


def test_xbart_lays_out_losses_by_setting(study):
    quick = {"n_reps": 2, "n_test": 3, "n_burn": 40, "n_samples": 20, "n_threads": 1, "seed": 1}
    loss = db.xbart("y ~ .", study, n_trees=[10, 20], k=[2, 3, 500], drop=False, **quick)
    assert loss.shape == (2, 2, 3, 1, 1)
    assert (loss[:, :, :2] < 0.6 * study.y.std()).all()
    assert (loss[:, :, 2] > 0.9 * study.y.std()).all()
    shrunk = db.xbart("z ~ a", study, k=500, weights=np.ones(150), **quick)
    np.testing.assert_allclose(shrunk, np.log([2, 2]), atol=0.01)
    quick |= {"method": "random subsample", "n_test": 30}
    assert db.xbart("z ~ a", study, loss="mcr", **quick) * 30 % 1 == pytest.approx([0, 0])


def test_pdbart_averages_predictions_over_the_rows(study, pyplot):
    x = study[["a", "g", "z"]]
    result = db.pdbart(x, study.y, xind=[1, "z"], **ONE)
    assert (result.xlbs, [fd.shape for fd in result.fd]) == (["a", "z"], [(40, 11), (40, 2)])
    expected = db.predict(result.bart, x.assign(a=result.levs[0][3])).mean(axis=1)
    np.testing.assert_allclose(result.fd[0][:, 3], expected, atol=1e-4)
    assert (len(result.plot.axes), result["yhat.train"].shape) == (2, (40, 150))
    sampler = db.bart(x, study.y, sampleronly=True, **ONE)
    np.testing.assert_array_equal(db.pdbart(sampler, xind=1, pl=False).fd[0], result.fd[0])


def test_odd_column_names_stay_names(study):
    x = pd.DataFrame({"a b": study.a, "y": study.b, "(offset)": study.z, "x`+": study.f})
    fit = db.bart2(x, study.y.to_numpy(), offset=1.0, **SMALL)
    plain = db.bart2(x.set_axis(list("pqrs"), axis=1), study.y, offset=1.0, **SMALL)
    np.testing.assert_array_equal(fit.yhat_train, plain.yhat_train)
