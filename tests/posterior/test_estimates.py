import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pybartcausal.posterior.estimates import Estimates

POINT = pd.Series([1.0, 2.0], ["a", "b"])
ANALYTIC = Estimates(POINT, np.array([[4.0, 1.0], [1.0, 9.0]]), df=20)
RESAMPLED = Estimates(POINT, np.eye(2), np.linspace([0, 0], [100, 200], 101))


@given(st.floats(0.5, 0.999))
def test_analytic_intervals_are_t_intervals(level):
    expected = stats.t.interval(level, 20, loc=POINT, scale=[2, 3])
    np.testing.assert_allclose(ANALYTIC.to_frame(level)[["lower", "upper"]].T, expected)


@pytest.mark.parametrize(
    ("options", "bounds"),
    [
        ({}, [10, 90]),
        ({"bonferroni": True}, [5, 95]),
        ({"side": "lower"}, [20, np.inf]),
        ({"side": "upper", "bonferroni": True}, [-np.inf, 90]),
    ],
)
def test_percentile_intervals(options, bounds):
    np.testing.assert_allclose(RESAMPLED.to_frame(0.8, **options).loc["a", "lower":], bounds)


def test_a_combination_uses_covariances_and_replicates():
    weights, index = np.array([[1.0, -1.0]]), pd.Index(["gap"])
    assert ANALYTIC.combine(weights, index).to_frame().iloc[0, :2].tolist() == [-1, np.sqrt(11)]
    assert RESAMPLED.combine(weights, index).to_frame(0.8)["lower"].item() == pytest.approx(-90)


@pytest.mark.parametrize("options", [{"level": 95}, {"side": "left"}, {"method": "bootstrap"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"level|side|bootstrap"):
        ANALYTIC.to_frame(**options)
