import numpy as np
import pytest

import pybartcausal as pbc
from r_compat import bcf as port

SMALL = {"nburn": 80, "nsim": 40, "n_chains": 2, "n_threads": 1, "random_seed": 1}
SMALL |= {"ntree_control": 20, "ntree_moderate": 10}


def fit_of(study, **options):
    x, y = study[["a", "f"]], options.pop("y", study.y)
    return port.bcf(y, study.z, x, options.pop("m", x), 0.3 + 0.4 * study.a, **SMALL | options)


def test_it_is_the_native_published_model(study):
    x, score = study[["a", "b"]], 0.3 + 0.4 * study.a
    fit = port.bcf(study.y, study.z, x, pihat=score, **SMALL)
    options = {"chains": 2, "burn": 80, "draws": 40, "thin": 1, "seed": 1, "trees": (20, 10)}
    native = pbc.bcf(x, study.y, study.z, propensity=score, preset="paper", **options)
    np.testing.assert_allclose(fit.tau, native.effects().draws.reshape(80, 150), atol=1e-5)
    np.testing.assert_allclose(fit.yhat, fit.mu + fit.tau * study.z.to_numpy())
    assert (fit.muy, fit.sdy) == pytest.approx((study.y.mean(), study.y.std()))
    assert (np.diff(study.z.to_numpy()[fit.perm - 1]) <= 0).all()
    np.testing.assert_array_equal(fit.raw_chains[1].tau, fit.tau[40:])


def test_predict_keeps_the_two_matrices_apart_and_takes_one_arm(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit, x = fit_of(study), study[["a", "f"]]
    new = port.predict(fit, x, x[::-1], 0.3 + 0.4 * study.a, np.ones(150))
    np.testing.assert_allclose(new.tau, fit.tau[:, ::-1])
    np.testing.assert_allclose(new.yhat, new.mu + new.tau)
    assert not list(tmp_path.iterdir())


def test_summary_averages_by_the_weights_whatever_their_total(study):
    w = np.resize([1.0, 3.0], 150)
    fit = fit_of(study, w=w, m=study[["b"]])
    table = port.summary(fit).statistics
    assert list(table.index) == ["sigma", "tau_bar", "mu_bar", "yhat_bar"]
    assert table.Mean["tau_bar"] == pytest.approx(np.average(fit.tau.mean(axis=0), weights=w))
    assert abs(table.Mean["tau_bar"] - 2) < 4 * table.SD["tau_bar"]
    np.testing.assert_allclose(fit_of(study, w=w / 1024, m=study[["b"]]).tau, fit.tau, atol=1e-5)


def test_priors_are_on_rs_scales(study):
    for option in ({"lambda": 0.25}, {"sighat": 0.5}):
        fit = fit_of(study, nu=1e7, w=np.resize([1.0, 9.0], 150), **option)
        assert fit.sigma.mean() == pytest.approx(0.5 * fit.sdy, rel=0.01)
    fit = fit_of(study, sd_moderate=1e-3, use_tauscale=False, use_muscale=False)
    assert fit.tau.std() == pytest.approx(1e-3, rel=0.3)  # 80 draws from the prior
    assert (set(fit.tau_scale), set(fit.mu_scale)) == ({1}, {1})


def test_a_binary_outcome_is_a_regression(study):
    assert fit_of(study, y=1.0 * (study.y > 3)).sigma.mean() < 0.5


def test_bad_input_is_named(study):
    with pytest.raises(TypeError, match="pihat"):
        port.bcf(study.y, study.z, study[["a"]], nburn=1, nsim=1)
    with pytest.raises(pbc.DataError, match="z must be 0"):
        fit_of(study.assign(z=study.z + 1))
    with pytest.raises(pbc.DataError, match="x_moderate lacks 'b'"):
        fit_of(study, m=study[["b"]].where(study.b > 0.1))
