import pickle

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.design import build
from pybartcausal.fits.cross_section import BartFit
from r_compat import adapters, from_dbarts
from r_compat.adapters.packages import interface
from r_compat.adapters.session import from_r, to_r
from validation.r_report.data import study

pytestmark = pytest.mark.r

BART2 = "n.samples = 20, n.burn = 100, n.chains = 2, n.threads = 1, seed = 1, verbose = FALSE"


def in_r(body, frame, **others):
    """Runs R code with the frame as `d`."""
    table = build("row ~ .", frame.assign(row=np.arange(len(frame))), causal=False).covariates
    return interface().evalr(f"function(d, fit) {{ {body} }}")(to_r(table), **others)


def bart2(frame, terms, more=""):
    return in_r(f"dbarts::bart2(y ~ {terms}, d, keepTrees = TRUE, {BART2}{more})", frame)


def assert_predicts_as_dbarts(ours, r_fit, new, span):
    theirs = from_r(in_r("predict(fit, d)", new, fit=r_fit))
    draws = ours.predict(new).draws
    np.testing.assert_allclose(draws.reshape(theirs.shape), theirs, rtol=0, atol=1e-6 * span)


@pytest.mark.parametrize("binary", [False, True])
def test_imported_trees_predict_what_dbarts_predicts(binary):
    data = study(900, binary=binary, factors=True)
    data["y"] = data["y"] if binary else 1e6 + 1e3 * data["y"]
    train, new = data[:300], data[300:]
    r_fit = bart2(train, "log(x1) + x2 + x3 + x4 + x5", ", n.trees = 200")
    fit = from_dbarts(r_fit, train)
    assert type(fit) is BartFit
    assert set(fit.importance().index) == {"log(x1)", "x2", "x3", "x4", "x5"}
    assert_predicts_as_dbarts(pickle.loads(pickle.dumps(fit)), r_fit, new, np.ptp(train["y"]))


def test_values_at_a_cut_many_cuts_and_many_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(800), "tied": rng.integers(102, size=800) * 1.0})
    data["g"] = pd.Categorical(rng.integers(70, size=800).astype(str))
    data["y"] = np.sin(30 * data["x"]) + data["tied"] / 50 + data["g"].cat.codes % 3
    probs = ", n.cuts = c(2000L, 100L, rep(1L, 70)), split.probs = c(70, 20, rep(1, 70))"
    r_fit = bart2(data, "x + tied + g", ", n.trees = 250" + probs)
    fit = from_dbarts(r_fit, data)
    grid = fit.forests["forest"].coder.grid
    assert np.bincount(grid.source).tolist()[::2] >= [2, 3]
    assert np.isin(data["tied"], grid.cuts).any()
    assert_predicts_as_dbarts(fit, r_fit, data, np.ptp(data["y"]))


def test_a_saved_matrix_fit_with_combined_chains_and_an_offset(tmp_path):
    data, path = study(100), tmp_path / "fit.rds"
    fitting = """fit <- dbarts::bart(unname(as.matrix(d[1:3])), d$y, binaryOffset = d$x4, ntree = 9,
        ndpost = 30, nchain = 3, keeptrees = TRUE, verbose = FALSE)"""
    r_fit = in_r(fitting, data)
    save = interface().baseenv["saveRDS"]
    save(r_fit, file=str(path))
    with pytest.raises(pbc.DataError, match=r"fit\$fit\$state"):
        from_dbarts(path)
    in_r("fit$fit$state", data, fit=r_fit)
    save(r_fit, file=str(path))

    fit = from_dbarts(path)
    expected = from_r(in_r("fit$yhat.train", data, fit=r_fit)).reshape(3, 30, 100)
    np.testing.assert_allclose(fit.predict().draws, expected, atol=1e-5)
    new = fit.predict(data[["x1", "x2", "x3"]].to_numpy(), offset=data["x4"])
    np.testing.assert_allclose(new.draws, expected, atol=1e-5)
    interleaved = from_r(in_r("fit$sigma", data, fit=r_fit))
    np.testing.assert_array_equal(fit.parameters().draws[1, :, 0], interleaved[1::3])


def test_an_adapters_fit_comes_with_its_formula():
    data = study(100, binary=True, factors=True)
    prior = pbc.BartPrior(cuts=pbc.Cuts("uniform", 50), k_df=3.0)
    options = {"trees": 10, "prior": prior, "chains": 2, "burn": 20, "draws": 10, "seed": 1}
    theirs = adapters.dbarts("y ~ x1 + x4 + x5", data, **options)
    fit = from_dbarts(theirs)
    np.testing.assert_allclose(fit.predict().draws, theirs.predict().draws, atol=1e-6)
    pd.testing.assert_frame_equal(fit.importance(), theirs.importance())
    assert fit.call.options["prior"].k_df == 3
    assert list(fit.shap(data[:3]).to_frame()) == ["x1", "x4", "x5"]
    with pytest.raises(TypeError, match="from_dbarts"):
        theirs.shap()
    assert np.isfinite(fit.predict(data.assign(x1=np.nan, x4=None)).mean()).all()


def test_what_cannot_be_loaded_is_refused():
    data = study(60)
    with pytest.raises(adapters.RError, match="keeptrees = TRUE"):
        from_dbarts(in_r(f"dbarts::bart2(y ~ x1, d, {BART2})", data))
    with pytest.raises(adapters.RError, match="no fit by bart or bart2, but lm"):
        from_dbarts(in_r("lm(y ~ x1, d)", data))
    with pytest.raises(TypeError, match="not dict"):
        from_dbarts({})
    r_fit = bart2(data, "x1 + x2")
    with pytest.raises(pbc.DataError, match="dbarts used 60 rows"):
        from_dbarts(r_fit, data[1:])
    with pytest.raises(pbc.DataError, match="values of dbarts' column 'x1'"):
        from_dbarts(r_fit, data[::-1])
