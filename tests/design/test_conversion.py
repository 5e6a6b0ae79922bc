import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from pybartcausal.design import Column, DataError
from pybartcausal.design.columns.conversion import read


@pytest.mark.parametrize(
    "x",
    [
        *(
            pd.Series([1, None, 0]).astype(dtype)
            for dtype in ("float32", "Int8", "Float64", "boolean", "int64[pyarrow]", "Sparse")
        ),
        np.array([1, 7, nan, 7, 0, 7])[::2],
        pd.Series([True, None, False]),
        pd.Series([1, pd.NA, 0.0], dtype=object),
        pd.Series([1, " ", 0]),
        pd.Series([Decimal(1), None, Decimal(0)]),
        ["1.0", "", " 0.0"],
        pd.to_datetime(["1970-01-02", None, "1970-01-01"]),
        pd.to_datetime(["1970-01-02", None, "1970-01-01"], utc=True).tz_convert("Asia/Tokyo"),
        pd.PeriodIndex(["1970-01-02", None, "1970-01-01"], freq="D"),
        pd.to_timedelta([24, None, 0], unit="h"),
        [dt.date(1970, 1, 2), None, dt.date(1970, 1, 1)],
        pd.Series([dt.date(1970, 1, 2), None, dt.date(1970, 1, 1)], dtype="date32[pyarrow]"),
        ["1970-01-02", None, "1970-01-01"],
    ],
)
def test_number_types_read_alike(fit, x):
    table = fit("x", x=x).covariates
    assert table.columns == (Column("x"),)
    assert_array_equal(table["x"], [1, nan, 0])


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_text_is_a_factor(fit, dtype):
    table = fit("x", x=pd.Series(["b", "a", "", None, "b "], dtype=dtype)).covariates
    assert table.columns == (Column("x", ("a", "b")),)
    assert_array_equal(table["x"], [1, 0, nan, nan, 1])


def test_categoricals_keep_their_order_and_lose_unused_levels(fit):
    x = pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"], ordered=True)
    table = fit("x", x=x).covariates
    assert table.columns == (Column("x", ("lo", "hi"), ordered=True),)
    assert_array_equal(table["x"], [1, nan, 0])


def test_yes_and_no_in_any_case(fit):
    assert fit("x", x=["Yes", "no", "YES ", "No"]).covariates["x"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, -np.inf, 2], "infinite in row 1"),
        ([1j, 2, 3], "complex"),
        ([[1], [2], [3]], "one plain value"),
        ([nan] * 3, "missing in every row"),
        (["", " ", None], "missing in every row"),
    ],
)
def test_unusable_columns(fit, x, message):
    with pytest.raises(DataError, match=f"'x'.*{message}"):
        fit("x", x=x)


def test_rs_missing_integer_is_not_read_as_a_number():
    with pytest.raises(DataError, match=r"'age' is -2147483648 in row 1.*nullable"):
        read(pd.Series([40, -(2**31)], dtype="int32"), "age")
    assert read(pd.Series([40, -(2**31)]), "age").values[1] == -(2**31)
