import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.engine.binning import Cuts, Grid

numbers = st.one_of(st.floats(-1e12, 1e12), st.integers(-3, 3).map(float), st.just(np.nan))
columns = st.lists(numbers, min_size=1, max_size=60).map(np.array)
rules = st.sampled_from(["mixed", "quantile", "uniform", "values"])


@given(columns, columns, rules, st.integers(1, 254))
def test_a_code_counts_the_cuts_below_its_value(values, new, rule, count):
    cuts = Cuts(rule, count).place(values)
    assert len(cuts) <= count
    assert (np.diff(cuts) >= 0).all()
    grid = Grid.of(values[None], [0], Cuts(rule, count))
    new = np.concatenate([new, values, cuts])
    expected = np.where(np.isnan(new), 255, (cuts[:, None] < new).sum(axis=0))
    varies = len(np.unique(values)) > 1
    assert grid.encode(new[None])[:, : len(new)].tolist() == [expected.tolist()] * varies


@given(columns, st.sampled_from(["mixed", "quantile"]))
def test_few_values_each_get_a_bin_even_if_they_are_neighbouring_floats(values, rule):
    values = np.concatenate([values, np.nextafter(values, np.inf)])
    distinct = np.unique(values[~np.isnan(values)])
    bins = np.searchsorted(Cuts(rule).place(values), distinct)
    assert bins.tolist() == list(range(len(distinct)))


def test_bcfs_grid_is_even_from_eight_values_on():
    assert Cuts("values").place(np.arange(7.0) ** 2).tolist() == [0.5, 2.5, 6.5, 12.5, 20.5, 30.5]
    np.testing.assert_allclose(np.diff(Cuts("values").place(np.arange(8.0) ** 2)), 49 / 255)


def test_the_rules_resolve_a_crowded_middle_or_a_long_tail():
    values = np.random.default_rng(0).lognormal(0, 2, 20_000)

    def fullest_and_widest(rule):
        edges = np.concatenate([[0], Cuts(rule).place(values), [values.max()]])
        gaps = np.diff(np.sort(values)).max()
        return np.histogram(values, edges)[0].max() / len(values), np.diff(edges).max() / gaps

    assert fullest_and_widest("quantile")[0] < 1.1 / 254 < 0.5 < fullest_and_widest("uniform")[0]
    assert fullest_and_widest("mixed")[0] < 1.1 / 127
    assert fullest_and_widest("mixed")[1] < 1.1 < fullest_and_widest("quantile")[1]


@given(st.integers(3, 200), st.booleans())
def test_a_factor_of_any_size_keeps_its_levels_apart_and_one_share(levels, gaps):
    factor = np.array([*range(levels), *[np.nan] * gaps], float)
    values = np.array([factor, np.arange(len(factor))])
    grid = Grid.of(values, [levels, 0], Cuts())
    codes, own = grid.encode(values), grid.source == 0
    assert np.unique(codes[own, : len(factor)], axis=1).shape[1] == len(factor)
    for column, bits in zip(codes[own, : len(factor)], grid.bits[own], strict=True):
        assert sum(1 << min(code, 31) for code in set(column.tolist())) == bits
    shares = grid.select(codes, np.ones(2), np.arange(len(factor))).columns["share"]
    assert shares[own].sum() == pytest.approx(0.5)


@given(st.sets(st.integers(0, 129), min_size=1), st.sets(st.integers(0, 2), min_size=1))
def test_a_forest_gets_its_own_rows_and_inputs(rows, inputs):
    values, rows = np.random.default_rng(0).random((3, 130)), np.array(sorted(rows))
    grid = Grid.of(values, [0] * 3, Cuts())
    codes = grid.encode(values)
    data = grid.select(codes, np.isin(range(3), list(inputs)) * 1.0, rows)
    assert data.columns["origin"].tolist() == sorted(inputs)
    assert np.array_equal(data.codes[:, : data.rows], codes[sorted(inputs)][:, rows])


@pytest.mark.parametrize("bad", [{"rule": "even"}, {"count": 0}, {"count": 255}])
def test_impossible_cuts_are_refused(bad):
    with pytest.raises(ValueError, match="cuts"):
        Cuts(**bad)
