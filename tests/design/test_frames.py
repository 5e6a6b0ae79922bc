import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pybartcausal.design import DataError, as_frame, build, from_arrays, row_labels, row_values


def test_other_frames_read_alike(data):
    import polars as pl
    import pyarrow as pa

    data = data[::-1]
    expected = build("y ~ . | z", data, causal=True).covariates
    columns = data.to_dict("list")
    polars = pl.DataFrame(columns).with_columns(pl.col("g").cast(pl.Categorical))
    for other in (columns, polars, polars.lazy(), pa.table(columns), data.to_records(index=False)):
        table = build("y ~ . | z", other, causal=True).covariates
        assert table.columns == expected.columns
        assert_array_equal(table.values, expected.values)


def test_what_is_not_a_frame():
    with pytest.raises(DataError, match="not str"):
        as_frame("data.csv")
    with pytest.raises(DataError, match="'b' has 1 values for 2 rows"):
        as_frame({"a": [1, 2], "b": [1]})
    with pytest.raises(DataError, match="different index"):
        as_frame({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], index=[1, 0])})


def test_arrays_get_names(data):
    x = data[["a", "b"]].to_numpy()
    design = build(*from_arrays(x, data.y, data.z.tolist()), causal=True)
    assert design.covariates.names == ("x1", "x2")
    assert design.index.equals(data.index)
    assert_array_equal(design.covariates.values, x.T)
    assert_array_equal(design.treatment, data.z)


def test_array_names_do_not_clash(data):
    x = data[["a", "b"]].set_axis(["y", "z"], axis=1)
    design = build(*from_arrays(x, data.y, data.z.to_numpy()), causal=True)
    assert_array_equal(design.covariates["y"], data.a)
    assert_array_equal(design.outcome, data.y)
    assert list(x.columns) == ["y", "z"]


def test_arrays_out_of_step(data):
    x = data[["a", "b"]]
    for args, message in [
        ((x, data.y.to_numpy()[1:]), "y has 11 values for 12 rows"),
        ((x, data.y[::-1]), "y has a different index"),
        ((dict(x), data.y[::-1]), "y has a different index"),
        ((x.to_numpy(), data.y, data.z[::-1]), "z has a different index"),
        ((x, x), r"shape \(12, 2\)"),
        ((data[["a", "z"]], data.y, data.z), "also column 'z' of x"),
        ((np.ones((12, 2, 2)), data.y), "must be a matrix"),
    ]:
        with pytest.raises(DataError, match=message):
            from_arrays(*args)


def test_row_values(data):
    for spec in ("a", data.a, data.a.to_numpy(), data.a.tolist()):
        values = row_values(data, spec, "weights")
        assert_array_equal(values, data.a)
        assert not np.shares_memory(values, data.a.to_numpy())
    assert row_values(data, 0.5, "propensity").tolist() == [0.5] * 12
    assert np.isnan(row_values(data, [None] + [1] * 11, "weights")[0])
    for spec in ("g", "absent", [1, 2], data.a[::-1], {"a": 1}):
        with pytest.raises(DataError, match="weights"):
            row_values(data, spec, "weights")


def test_row_labels(data):
    assert row_labels(data, "g", "by").equals(data.g)
    labels = row_labels(data, pd.Categorical(data.g, ["w", "v", "u"]), "by")
    assert (list(labels.cat.categories), labels.name) == (["w", "v", "u"], "by")
    assert labels.index.equals(data.index)
    assert row_labels(data, ["a", "a ", ""] * 4, "by").value_counts().to_dict() == {"a": 8}
