import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.analysis.evaluation import scores
from pybartcausal.analysis.folds import splits
from pybartcausal.analysis.repeats import Repeats
from pybartcausal.families import BINARY
from tests.analysis.fits import KINDS, fit_of

analysis = pbc.analysis


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_is_predicted_once_and_better_than_by_the_mean(kind):
    fit = fit_of(kind)
    before = fit.data.copy()
    result = analysis.cross_validate(fit, 3, n_jobs=1)
    pd.testing.assert_index_equal(result.predictions.index, fit.data.index)
    np.testing.assert_array_equal(result.predictions["observed"], fit.y)
    error = np.sqrt(np.nanmean(result.predictions["residual"] ** 2))
    assert result.scores.loc["pooled", "rmse"] == pytest.approx(error)
    assert result.scores.loc["pooled", "r2"] > 0.3
    pd.testing.assert_frame_equal(fit.data, before)


@pytest.mark.parametrize("kind", ["bart", "bcf"])
def test_a_folds_own_outcomes_do_not_reach_its_predictions(kind):
    fit, first = fit_of(kind), fit_of(kind).data["site"] == 0
    changed = pbc.refit(fit, fit.data.assign(y=fit.data["y"] + 50 * first))
    one, other = (analysis.cross_validate(f, "site", n_jobs=1).predictions for f in (fit, changed))
    np.testing.assert_array_equal(one["predicted"][first], other["predicted"][first])
    assert (one["predicted"][~first] != other["predicted"][~first]).all()


@given(folds=st.integers(2, 20), seed=st.integers(0, 1000))
def test_random_folds_are_even_and_keep_units_whole(folds, seed):
    fit = fit_of("lbcf")
    parts = splits(Repeats(fit, {"seed": seed}), folds)
    units = [set(fit.data["id"].iloc[part.rows]) for part in parts]
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(len(fit.data)))
    assert sum(map(len, units)) == 120
    assert np.ptp(list(map(len, units))) <= 1


def test_holdout_and_repeats():
    assert len(analysis.holdout(fit_of("bart")).predictions) == 90
    result = analysis.cross_validate(fit_of("probit"), 2, repeats=2, n_jobs=1)
    folds = result.predictions.pivot(columns="repeat", values="fold")
    assert 0.3 < (folds[1] == folds[2]).mean() < 0.7
    right = np.trace(result.confusion) / 600
    assert result.scores.loc["pooled", "error_rate"] == pytest.approx(1 - right)


def test_classification_scores():
    found = scores(np.array([0, 0, 1, 1, np.nan]), np.array([0.1, 0.6, 0.6, 0.8, 0.5]), BINARY)
    assert found["auc"] == pytest.approx(3.5 / 4)
    assert found["error_rate"] == 0.25
    assert found["log_loss"] == pytest.approx(-np.log(0.9 * 0.4 * 0.6 * 0.8) / 4)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("bart", {"folds": 1}, "at least 2"),
        ("bart", {"folds": 301}, "cannot fill"),
        ("bart", {"folds": "b"}, "folds is missing"),
        ("bart", {"holdout": 30}, "must be a share"),
        ("lbcf", {"folds": "time"}, "same in all rows of each id"),
        ("bcf", {"folds": "z"}, "without fold False"),
    ],
)
def test_bad_folds_are_refused(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        analysis.cross_validate(fit_of(kind), n_jobs=1, **arguments)
