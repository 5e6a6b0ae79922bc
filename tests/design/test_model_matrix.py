import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pybartcausal.design import DataError, FormulaError, Panel, matrix, matrix_terms


def test_columns_and_their_terms(data):
    table = matrix("a:g + z + a", data)
    assert table.names == ("z", "a", "a:g[v]", "a:g[w]")
    assert matrix_terms("a:g + z + a", data) == (("z",), ("a",), ("a", "g"), ("a", "g"))
    assert_array_equal(table["a:g[w]"], data.a * (data.g == "w"))
    assert matrix("a:g", data).names == ("a:g[u]", "a:g[v]", "a:g[w]")
    assert matrix("~ 1", data).values.shape == matrix("", data).values.shape == (0, 12)


def test_lags_keep_their_missing_rows(data):
    frame = data.assign(i=np.repeat(range(4), 3), t=[1, 2, 3] * 4)
    table = matrix("a:lag(z)", frame, Panel.of(frame, "i", "t"))
    assert_array_equal(table.values[0], frame.a * frame.groupby("i").z.shift())


@pytest.mark.parametrize("terms", ["a - 1", "0 + g", ".", "y ~ a", "a + typo"])
def test_refused_terms(data, terms):
    with pytest.raises(FormulaError):
        matrix(terms, data)


def test_a_huge_design_is_refused_before_it_is_built():
    with pytest.raises(DataError, match="limit is 20,000"):
        matrix("factor(a):factor(b)", {"a": np.arange(5000), "b": np.arange(5000)})


@pytest.mark.r
def test_designs_agree_with_r(data):
    from rpy2 import robjects as ro

    columns = {name: ro.FloatVector(data[name]) for name in "abz"}
    frame = ro.DataFrame(columns | {"g": ro.StrVector(data.g)})
    model_matrix = ro.r("function(f, d) t(model.matrix(as.formula(f), d)[, -1, drop = FALSE])")
    for terms in [
        "a + b + a:b + as.factor(z) + a*g",
        "g * factor(z) * a",
        "g:factor(z)",
        "g + g:factor(z)",
        "a:b + a:g",
        "g/a",
        "(a + b + g)^2 - a:b",
        "(a + g):(b + factor(z)) + I(a^2)",
        "a * g - a",
    ]:
        expected = np.asarray(model_matrix(f"~ {terms}", frame))
        assert_allclose(matrix(terms, data).values, expected, err_msg=terms)
