import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pybartcausal.design import DataError, Panel

cells = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(2001, 2005)), min_size=1, unique=True
)


@given(cells, st.integers(1, 3))
def test_lags_stay_in_the_unit_and_never_jump_a_gap(rows, k):
    panel = Panel.of(pd.DataFrame(rows, columns=["who", "year"]), "who", "year")
    years = sorted({year for _, year in rows})
    assert (list(panel.times), list(panel.units)) == (years, sorted({who for who, _ in rows}))
    before = dict(zip(years[k:], years, strict=False))
    position = {row: i for i, row in enumerate(rows)}
    expected = [position.get((who, before.get(year)), np.nan) for who, year in rows]
    assert_array_equal(panel.lag(np.arange(len(rows)), k), expected)
    assert (panel.row_of >= 0).sum() == len(rows)


def one_unit(values, **options):
    return Panel.of(pd.DataFrame({"i": 1, "t": values}), "i", "t", **options)


@pytest.mark.parametrize(
    "times",
    [
        ["wave10", "Wave1", "wave2"],
        ["wave-10", "wave-1", "wave-2"],
        ["10", "-1", "2.5"],
        [10, "1", 2],
        ["2021-01-05", "2020-02-01", "2020-11-30"],
        ["2021Q1", "2020Q2", "2020Q4"],
        pd.to_datetime(["2021-01-05", "2020-02-01", "2020-11-30"]),
        pd.Categorical(["late", "pre", "post"], ["pre", "post", "unused", "late"], ordered=True),
        pd.Categorical([30, 10, 20], [30, 20, 10]),
    ],
)
def test_times_in_natural_order(times):
    panel = one_unit(times)
    assert panel.wave.tolist() == [2, 0, 1]
    assert one_unit(times[:1], times=panel.times).wave.tolist() == [2]


@pytest.mark.parametrize(
    "times",
    [
        ["pre", "post"],
        ["w1", "w01"],
        ["t-1", "t-2"],
        ["w1.5", "w1.12"],
    ],
)
def test_ambiguous_times(times):
    with pytest.raises(DataError, match=r"'t' is not clear.*ordered categorical"):
        one_unit(times)


def test_new_data_use_the_fitted_waves():
    fitted = pd.Index([2001, 2002, 2003])
    assert np.isnan(one_unit([2001.0, 2003.0], times=fitted).lag([1, 2])).all()
    with pytest.raises(DataError, match="time 2004"):
        one_unit([2004], times=fitted)


def test_ids_typed_in_different_ways_and_in_the_index():
    frame = pd.DataFrame({"i": [7, "7 ", "x"], "t": [1, 2, 1]})
    assert Panel.of(frame, "i", "t").unit.tolist() == [0, 0, 1]
    assert Panel.of(frame.set_index(["i", "t"]), "i", "t").wave.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("ids", "times", "message"),
    [
        (["a", "b", "a"], [1, 1, 1], r"duplicates: \('a', 1\), in 2 rows \(0, 2\)"),
        (["a", ""], [1, 2], "'i' is missing in row 1"),
        ([1, 1], [np.nan, 2], "'t' is missing in row 0"),
        (1, range(201), "limit is 200 waves"),
        (range(250_001), np.arange(250_001) % 200, "limit of 50,000,000"),
    ],
)
def test_refused_panels(ids, times, message):
    with pytest.raises(DataError, match=message):
        Panel.of(pd.DataFrame({"i": ids, "t": times}), "i", "t")


def test_ids_that_differ_only_in_letter_case_are_named():
    with pytest.warns(UserWarning, match="'i'.*letter case.*'P1', 'p1'"):
        assert len(Panel.of({"i": ["P1", "p1", "P2"], "t": [1, 2, 1]}, "i", "t").units) == 3
