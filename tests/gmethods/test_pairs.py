import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.pairs import window_sums
from pybartcausal.gmethods.regressors import Regressors
from validation.gmethods.benchmark import long_panel


@given(st.integers(0, 10**6), st.integers(1, 14), st.integers(1, 14))
def test_window_sums_equal_the_sums_written_out(seed, waves, length):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2, waves, 3))
    links = rng.exponential(size=(waves, 3)) * (rng.random((waves, 3)) < 0.8)
    expected = [
        sum(links[t:e].prod(axis=0) * values[:, e] for e in range(t, min(t + length, waves)))
        for t in range(waves)
    ]
    np.testing.assert_allclose(window_sums(values, links, length), np.stack(expected, axis=1))


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_wave_intercepts_equal_indicator_columns(seed, waves):
    rng = np.random.default_rng(seed)
    x = np.vstack([np.ones(60 * waves), rng.normal(size=(2, 60 * waves))])
    y, weight = rng.random((1, 60 * waves)), rng.exponential(size=60 * waves)
    weight[:60] = 0  # a wave without rows
    dense = np.vstack([np.eye(waves).repeat(60, axis=1), x[1:]])
    ours, theirs = (
        regression.fit(regression.logistic, own, y, weight) for own in (Regressors(x, waves), dense)
    )
    np.testing.assert_allclose(ours.coef, theirs.coef, atol=1e-9)
    np.testing.assert_array_equal(ours.kept, theirs.kept)


def test_a_long_panel_has_no_column_per_wave(monkeypatch):
    widths, fit = [], regression.fit
    monkeypatch.setattr(
        regression,
        "fit",
        lambda family, x, *a, **k: widths.append(len(x.x)) or fit(family, x, *a, **k),
    )
    panel = long_panel(200, 120, leaving=0)
    table = gest("y ~ a + b + c | z", panel, id="id", time="wave", max_lag=2).confint()
    assert (abs(table["estimate"] - [1, 0, 0]) < 3.5 * table["sd"]).all()
    assert max(widths) < 40
