import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import check_estimator

import pybartcausal as pbc
from pybartcausal.optional import require
from pybartcausal.sklearn import BartClassifier, BartRegressor

SMALL = {"trees": 10, "chains": 1, "burn": 60, "draws": 20, "thin": 1}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"y": rng.normal(size=150), "a b": rng.choice(["u", "v", "w"], 150)})
    x["noise"] = np.where(rng.random(150) < 0.1, np.nan, rng.random(150))
    return x, (x["y"] + 3 * (x["a b"] == "v") + rng.normal(0, 0.3, 150)).to_numpy()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [BartRegressor, BartClassifier])
def test_check_estimator(estimator):
    results = check_estimator(estimator(**SMALL))
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_is_bart(data):
    x, y = data
    model = BartRegressor(random_state=3, **SMALL).fit(x, y)
    fit = pbc.bart(x, y, seed=3, **SMALL)
    np.testing.assert_array_equal(model.predict(x), fit.predict().mean())
    assert (
        model.feature_importances_.tolist() == fit.importance().loc[x.columns].iloc[:, 0].tolist()
    )


def test_frames_with_text_and_gaps_cross_validate(data):
    x, y = data
    model = BartRegressor(random_state=0, **SMALL)
    scores = cross_val_score(model, x.assign(empty=np.nan), y, cv=3)
    assert scores.min() > 0.7
    np.testing.assert_array_equal(cross_val_score(model, pl.from_pandas(x), y, cv=3), scores)


def test_a_two_valued_target_is_predicted_in_its_own_units(data):
    x, y = data
    target = np.where(y > 1, 20.0, 10.0)
    assert BartRegressor(random_state=0, **SMALL).fit(x, target).score(x, target) > 0.5


def test_probabilities_follow_the_order_of_classes(data):
    x, y = data
    labels = np.where(y > 1, "treated", "untreated")  # sorted, the event comes first
    model = BartClassifier(random_state=0, **SMALL).fit(x, labels)
    assert model.predict_proba(x)[labels == "treated", 0].mean() > 0.7


def test_more_classes_by_one_against_the_rest(data):
    x, y = data
    thirds = np.digitize(y, [0, 2])
    model = OneVsRestClassifier(BartClassifier(random_state=0, **SMALL)).fit(x, thirds)
    assert model.score(x, thirds) > 0.7


def test_an_absent_library_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match=r'pip install "pybartcausal\[sklearn\]"'):
        require("sklearn", "sklearn", "This")
