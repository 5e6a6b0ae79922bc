import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from pybartcausal.design import Column, DataError, FormulaError

COLUMNS = {"x": [1, 4, nan, 9], "w": [0, -2, 0, 3], "g": ["a", "b", "c", None]}
SAME_AS_R = [
    "log(x)",
    "log(x, 2)",
    "log(base = 3, x)",
    "I(log2(x) + log10(x) - log1p(x) * exp(w) / sqrt(x))",
    "I(-w^2 + 2^-w^2 - abs(w))",
    "I(x - w - 1 + x / 2 / 4)",
    "I(w %% 2 + 2 * x %/% 2)",
    "I(x > 1 & w < 0)",
    "I(x > 1 | w == 0)",
    "I(!x >= 4 & TRUE)",
    "I(g != 'a')",
    "I(w %in% c(-2, 3))",
    "I(w %in% 0:2)",
    "is.na(g)",
    "ifelse(x > 1, w, NA)",
    "ifelse(w > 0, log(w), 0)",
    "pmin(x, w, 2)",
    "pmax(x, 2)",
    "scale(x)",
    "scale(x, center = FALSE)",
    "scale(x, scale = FALSE)",
    "as.numeric(factor(g))",
]


@pytest.mark.r
def test_transforms_agree_with_r(fit):
    from rpy2.robjects import r

    setup = "x <- c(1, 4, NA, 9); w <- c(0, -2, 0, 3); g <- c('a', 'b', 'c', NA)"
    for term in SAME_AS_R:
        expected = r(f"local({{{setup}; suppressWarnings(as.numeric({term}))}})")
        assert_allclose(fit(term, **COLUMNS).covariates.values[0], list(expected), err_msg=term)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^2)", [1, 16, nan, 81]),
        ("I(x^0)", [1, 1, nan, 1]),
        ("log(x, 2)", [0, 2, nan, np.log2(9)]),
        ("I(x > 1)", [0, 1, nan, 1]),
        ("I(x > 1 & w != 0)", [0, 1, 0, 1]),
        ("I(x > 1 | w != 0)", [0, 1, nan, 1]),
        ("I('b' == g)", [0, 1, 0, nan]),
        ("I(g %in% c('a', 'c'))", [1, 0, 1, nan]),
        ("I(x %in% c(1, 9))", [1, 0, nan, 1]),
        ("ifelse(w > 0, log(w), 0)", [0, 0, 0, np.log(3)]),
        ("ifelse(x > 1, 'big', 'small')", [1, 0, nan, 0]),
        ("as.numeric(factor(x))", [1, 4, nan, 9]),
        ("scale(x)", (np.array([1, 4, nan, 9]) - 14 / 3) / np.std([1, 4, 9], ddof=1)),
    ],
)
def test_values_when_fitting_and_on_single_new_rows(fit, term, expected):
    design, frame = fit(term, **COLUMNS), pd.DataFrame(COLUMNS)
    assert_allclose(design.covariates.values[0], expected)
    again = [design.recipe.covariates(frame[i : i + 1]).values[0, 0] for i in range(4)]
    assert_allclose(again, expected)


def test_factors_of_numbers(fit):
    columns = fit("as.factor(w) + ordered(x)", **COLUMNS).covariates.columns
    assert columns[0] == Column("as.factor(w)", ("-2", "0", "3"))
    assert columns[1] == Column("ordered(x)", ("1", "4", "9"), ordered=True)
    assert len(fit("factor(k)", k=[2**60, 2**60 + 1, 5]).covariates.columns[0].levels) == 3


def test_ranks_of_an_ordered_factor_carry_over_to_text(fit):
    grade = pd.Categorical(["mid", "low", "high"], ["low", "mid", "high"], ordered=True)
    design = fit("I(grade >= 'mid') + as.numeric(grade)", grade=grade)
    assert_array_equal(design.covariates.values, [[1, 0, 1], [2, 1, 3]])
    new = design.recipe.covariates({"grade": ["high", "low"]})
    assert_array_equal(new.values, [[1, 0], [3, 1]])


def test_dates_compare_with_iso_text(fit):
    day = pd.to_datetime(["2020-01-01", "2020-06-01", "2021-01-01"])
    design = fit("I(day > '2020-03-01') + I(day == '2020-06-01')", day=day)
    assert_array_equal(design.covariates.values, [[0, 1, 1], [0, 1, 0]])


@pytest.mark.parametrize("term", ["I(g == 'bb')", "I(g %in% c('a', 'bb'))"])
def test_a_label_that_never_occurs_is_pointed_out(fit, term):
    with pytest.warns(UserWarning, match="'g' is never 'bb'. Did you mean 'b'"):
        fit(term, **COLUMNS)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(w)", r"log\(w\) is infinite or undefined in 3 rows \(0, 1, 2\)"),
        ("sqrt(w)", "row 1, first for -2"),
        ("I(x / w)", "row 0"),
        ("I(log(w) > 0)", r"log\(w\)"),
        ("exp(1000 * x)", "infinite"),
        ("log(g)", "'g' holds 'a', 'b', 'c'"),
        ("I(g > 'a')", "ordered factor"),
        ("scale(0 * x)", "does not vary"),
    ],
)
def test_transforms_never_make_up_missing_values(fit, term, message):
    with pytest.raises(DataError, match=message):
        fit(term, **COLUMNS)


@pytest.mark.parametrize(
    "term",
    ["eval(x)", "np.log(x)", "I(x.__abs__())", "I(x[0])", "log()", "log(x, bas = 2)", "I(x, w)"],
)
def test_only_listed_functions_run(fit, term):
    with pytest.raises(FormulaError):
        fit(term, **COLUMNS)


def test_a_refusal_is_no_point_of_a_scale(fit):
    x = pd.Categorical(["Never refused", "Often", "Refused"])
    with pytest.raises(DataError, match="count 'Refused' as a point"):
        fit("as.numeric(x)", x=x)
    scored = fit('ifelse(x == "Refused", 0, as.numeric(x))', x=x)
    assert scored.covariates.values.tolist() == [[1, 2, 0]]
