import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pybartcausal.design import build
from r_compat.adapters import RError, RWarning, session
from r_compat.adapters.packages import interface
from r_compat.adapters.session import from_r, to_r

pytestmark = pytest.mark.r


def in_r(function, value):
    return from_r(interface().evalr(function)(to_r(value)))


def test_r_sees_the_same_levels_order_and_gaps():
    frame = pd.DataFrame(
        {
            "y": [0.1, 0.5, 0.2, 0.9, 0.3, 0.4],
            "size": pd.Categorical(
                ["small", None, "large", "medium", "small", "large"], ["small", "medium", "large"]
            ),
            "code": pd.Categorical([30, 10, 20, 20, None, 30], [30, 20, 10], ordered=True),
            "größe; q()": [2**40, 1, None, 3, 4, 5],
        }
    )
    table = build("y ~ .", frame, causal=False).covariates
    assert in_r("names", table) == ["size", "code", "größe; q()"]
    assert in_r("function(d) levels(d$size)", table) == ["small", "medium", "large"]
    assert in_r("function(d) paste(d$size)", table)[:3] == ["small", "NA", "large"]
    assert in_r("function(d) levels(d$code)", table) == ["30", "20", "10"]
    assert in_r("function(d) sapply(d, is.ordered)", table).tolist() == [0, 1, 0]
    np.testing.assert_array_equal(in_r("is.na", table), frame.drop(columns="y").isna())
    assert not in_r("function(d) is.nan(d[[3]])", table).any()
    assert in_r("function(d) d[[3]]", table)[0] == 2**40


@given(arrays(np.float64, array_shapes(max_dims=3, min_side=0)))
def test_arrays_come_back_as_they_went(array):
    np.testing.assert_array_equal(in_r("identity", array), array, strict=True)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"])), min_size=1))
def test_text_comes_back_as_it_went(words):
    assert in_r("identity", words) == words


def test_a_matrix_keeps_its_rows_and_an_integer_gap_is_nan():
    assert in_r("function(m) m[2, ]", np.arange(6.0).reshape(2, 3)).tolist() == [3, 4, 5]
    np.testing.assert_array_equal(in_r("function(x) c(1L, NA)", None), [1, np.nan])


@pytest.fixture
def run(monkeypatch):
    def run(code, seed=None):
        action = {"action": interface().evalr(f"function() {{ {code} }}")}
        scripts = {"base": script("base"), "trial": action}
        monkeypatch.setattr(session, "_script", scripts.get)
        return session.call("trial", "action", seed)

    script = session._script
    return run


def test_errors_and_warnings_reach_python_and_printing_does_not(run, capfd):
    with pytest.raises(RError, match="R's trial stopped: no good"):
        run("cat('loud'); stop('no good')")
    with pytest.warns(RWarning, match="careful"):
        assert run("print(1); message('hello'); warning('careful'); list(a = 2)")["a"] == 2
    assert capfd.readouterr() == ("", "")


def test_a_seed_repeats_and_leaves_rs_own_stream_alone(run):
    expected = in_r("function(x) { set.seed(5); runif(1) }", None)
    interface().evalr("set.seed(5)")
    first, second, other = (run("list(u = runif(1))", seed)["u"] for seed in (1, 1, 2))
    assert first == second != other
    assert in_r("runif", 1) == expected
