import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal import DataError, wide_to_long

WIDE = pd.DataFrame(
    {"id": ["b", "a"], "sex": ["f", "m"], "y_1": [1, 2], "y_2": [3, np.nan], "z_2": ["yes", None]}
)


def test_waves_are_stacked_and_a_unit_that_left_has_no_row():
    long = wide_to_long(WIDE, ["y", "z"])
    assert long.fillna("-").to_dict("list") == {
        "id": ["b", "b", "a"],
        "wave": [1, 2, 1],
        "y": [1, 3, 2],
        "z": ["-", "yes", "-"],
        "sex": ["f", "f", "m"],
    }
    pd.testing.assert_frame_equal(wide_to_long(pl.from_pandas(WIDE), ["y", "z"]), long)


@given(
    st.lists(st.integers(0, 2030), min_size=2, max_size=5, unique=True),
    st.sampled_from(["", "_", ".", " ", "_w", "_T"]),
)
def test_it_undoes_a_pivot(times, gap):
    index = pd.MultiIndex.from_product([[1, 2, 3], sorted(times)], names=["id", "year"])
    long = pd.DataFrame({"y": np.arange(len(index))}, index)
    wide = long["y"].unstack()[times].add_prefix(f"y{gap}")
    pd.testing.assert_frame_equal(wide_to_long(wide, "y", time="year"), long.reset_index())


def test_patterns_and_named_columns():
    wide = pd.DataFrame({"X1MATH": [1], "X2MATH": [2], "pre": [3], "post": [4]})
    long = wide_to_long(wide, {"math": "X{}MATH", "y": {2: "post", 1: "pre"}})
    assert long.to_numpy().tolist() == [[1, 1, 1, 3], [1, 2, 2, 4]]


def test_x10_is_not_x1_at_wave_zero():
    wide = pd.DataFrame({"x1_1": [1], "x1_2": [2], "x10": [3]})
    assert wide_to_long(wide, ["x1"])["x10"].tolist() == [3, 3]


def test_levels_keep_their_order_when_a_wave_lacks_one():
    levels = ["low", "mid", "high"]
    wide = {
        "g1": pd.Categorical(["high"], ["low", "high"], ordered=True),
        "g2": pd.Categorical(["mid"], levels, ordered=True),
    }
    assert wide_to_long(wide, "g")["g"].dtype == pd.CategoricalDtype(levels, ordered=True)


def test_a_forgotten_variable_is_named():
    with pytest.warns(UserWarning, match="'L1', 'L2' look like one variable"):
        wide_to_long(WIDE.assign(L1=0, L2=1), ["y", "z"])


@pytest.mark.parametrize(
    ("wide", "varying", "words"),
    [
        (WIDE, ["Y"], "No column holds 'Y'.*Did you mean 'y_1'"),
        (WIDE, ["z"], "give 1"),
        (WIDE.assign(id="a"), ["y"], "'id' is repeated or missing"),
        (WIDE.assign(y1=0), ["y"], "Both 'y_1' and 'y1'"),
        (WIDE.assign(y=0), ["y"], "two columns named 'y'"),
    ],
)
def test_refusals(wide, varying, words):
    with pytest.raises(DataError, match=words):
        wide_to_long(wide, varying)
