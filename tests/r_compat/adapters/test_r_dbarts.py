from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from r_compat import adapters
from r_compat.comparison.monte_carlo import Moments, gaps
from validation.r_report.data import study

pytestmark = pytest.mark.r

FORMULA = "y ~ x1 + x2 + x3 + x4 + x5 + z"
PAPER = pbc.BartPrior.of("paper")
SMALL = {"trees": 20, "chains": 2, "burn": 100, "draws": 40, "thin": 2, "seed": 1}


def least_p_value(one, other, rows):
    pairs = [(one.predict(rows), other.predict(rows))]
    pairs += [] if one.binary else [(one.parameters(), other.parameters())]
    return min(gap.p_value for pair in pairs for gap in gaps(*map(Moments.of, pair)))


@pytest.mark.parametrize("binary", [False, True])
def test_means_sds_and_sigma_are_as_near_to_dbarts_as_its_own_runs(binary):
    data = study(300, binary=binary)
    train, rows = data[:200], data[150:]
    long = {"trees": 50, "chains": 8, "burn": 500, "draws": 100, "thin": 15}
    ours = pbc.bart(FORMULA, train, preset="paper", seed=1, n_jobs=1, **long)
    wrong = pbc.bart(FORMULA, train, prior=replace(PAPER, k=3), seed=1, n_jobs=1, **long)
    theirs, again = (
        adapters.dbarts(FORMULA, train, change_move=False, seed=seed, **long) for seed in (2, 3)
    )
    assert least_p_value(theirs, again, rows) > 0.001
    assert least_p_value(ours, theirs, rows) > 0.001
    assert least_p_value(wrong, theirs, rows) < 0.001


@pytest.mark.parametrize("binary", [False, True])
def test_test_error_is_within_five_percent_of_dbarts_at_equal_sweeps(binary):
    errors = np.zeros(2)
    for seed in range(3):
        data = study(1300, seed, binary)
        train, test = data[:300], data[300:]
        equal = {"chains": 2, "burn": 300, "draws": 100, "thin": 4, "seed": seed, "n_jobs": 1}
        fits = (
            pbc.bart(FORMULA, train, preset="paper", **equal),
            adapters.dbarts(FORMULA, train, **equal),
        )
        errors += [np.linalg.norm(fit.predict(test).mean() - test["mean"]) for fit in fits]
    assert errors[0] < 1.05 * errors[1]


def test_odd_names_factors_and_missing_outcomes_cross_intact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = study(120, factors=True)[["y", "x1", "x4", "x5"]].set_axis(range(500, 380, -1))
    plain.loc[[499, 450], "y"] = np.nan
    names = {"x1": "file.create('ran')", "x4": "région ~ 2", "x5": "if"}
    odd = plain.rename(columns=names)
    fit, reference = (adapters.dbarts("y ~ .", frame, **SMALL) for frame in (odd, plain))
    pd.testing.assert_frame_equal(fit.predict().to_frame(), reference.predict().to_frame())
    np.testing.assert_allclose(fit.predict(odd.iloc[:1, ::-1]).draws, fit.predict().draws[..., :1])
    assert fit.predict().draws.shape == (2, 40, 120)
    assert set(fit.importance().index) == set(names.values())
    assert "Rows used: 118 of 120" in str(fit.summary())
    assert not list(tmp_path.iterdir())


def test_sigma_belongs_to_its_own_chain_and_draw():
    data = study(200)
    fit = adapters.dbarts(FORMULA, data, **SMALL | {"burn": 0, "thin": 1, "trees": 2, "chains": 4})
    residual = np.sqrt(((fit.predict().draws - data["y"].to_numpy()) ** 2).mean(axis=2))
    assert np.std(fit.parameters().draws[..., 0] / residual) < 1.5 / np.sqrt(2 * 200)


def test_an_offset_is_counted_once():
    data = study(100).assign(known=lambda d: 100 * d["x3"])
    shifted = data.assign(y=data["y"] + data["known"])
    fit = adapters.dbarts("y ~ x1 + x2", shifted, offset="known", **SMALL)
    assert abs(np.mean(fit.predict().mean() - shifted["y"])) < 0.2
    moved = fit.predict(shifted, offset=0.0).mean() + data["known"]
    np.testing.assert_allclose(moved, fit.predict().mean())


def test_what_dbarts_would_drop_or_ignore_is_refused():
    data = study(50)
    with pytest.raises(pbc.DataError, match="1 rows lack 'x2'"):
        adapters.dbarts(FORMULA, data.assign(x2=data["x2"].mask(data.index == 3)))
    with pytest.raises(ValueError, match="no counterpart of min_leaf=5, sparse=True"):
        adapters.dbarts(FORMULA, data, prior=replace(PAPER, sparse=True, min_leaf=5))
