import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from pybartcausal.design import Column, DataError, Table


@pytest.fixture
def table():
    columns = (Column("x"), Column("g", ("lo", "mid", "hi"), ordered=True))
    return Table(columns, np.array([[1, 2, 3], [2, nan, 0]]))


def test_rows_and_columns(table):
    assert table.select(["g"]).columns == table.columns[1:]
    assert table.select([]).rows == 3
    for rows in ([0, 2], np.array([True, False, True]), slice(None, None, 2)):
        assert table.take(rows).values.tolist() == [[1, 3], [2, 0]]
        assert table.take(rows).values.flags.c_contiguous
    assert table.take([]).rows == 0
    with pytest.raises(DataError, match="Did you mean 'x'"):
        table["X"]


def test_with_values_copies(table):
    assert table.with_values("x", 0)["x"].tolist() == [0, 0, 0]
    assert table.with_values("p", [4, 5, 6]).columns[-1] == Column("p")
    assert table["x"].tolist() == [1, 2, 3]


def test_join_refuses_clashes(table):
    with pytest.raises(DataError, match="named 'x'"):
        table.join(table.select(["x"]))
    with pytest.raises(DataError, match="3 rows"):
        table.join(table.take([0]))


def test_labels_and_dummies(table):
    g = table.to_frame().g
    assert g.cat.ordered
    assert g.dropna().to_dict() == {0: "hi", 2: "lo"}
    assert table.dummies().names == ("x", "g[mid]", "g[hi]")
    assert_array_equal(table.dummies().values, [[1, 2, 3], [0, nan, 0], [1, nan, 0]])
