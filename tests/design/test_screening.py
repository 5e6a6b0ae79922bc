import datetime as dt

import numpy as np
import pytest

from pybartcausal.design import DataError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["1.5", "2", "n/a", "4"], "holds 'n/a'"),
        ([1.5, 2, "refused", 4], "holds 'refused'"),
        (["1,5", "2,25", "3", "1,5"], "'1,5', '2,25'.*decimal=','"),
        (["$10", "$20", "$10"], "looks numeric"),
        ([*map(str, range(30)), *["skip"] * 50], "holds 'skip'"),
        (["(0.27)", "(1.5)", "2.5", "0.16-"], "holds '\\(0.27\\)'"),
        ([f"{mass % 30}.5 kg" for mass in range(60)], "with a unit, such as '0.5 kg'"),
        (["01/02/2020", "03/02/2020", "01/02/2020"], "dates as text"),
        (["5-Nov-19", "2-Mar-20", "20jan2021", "Jan 5, 2020"], "dates as text"),
        (["1/2/2020 9:30 AM", "1/3/2020 1:05 PM"], "dates as text"),
        (["2020-01-02", "2020-01-03", "04/01/2020"], r"dates as text \('04/01/2020'\)"),
        (["2020-01-02", "2020-01-03", "unknown"], "looks like dates but holds 'unknown'"),
    ],
)
def test_spoilt_columns_are_refused_unless_declared_factors(fit, x, message):
    with pytest.raises(DataError, match=f"'x'.*{message}"):
        fit(".", x=x)
    assert len(fit(". + factor(x)", x=x).covariates.columns[0].levels) == len(set(x))


def test_comparing_a_spoilt_column_with_a_number_is_refused(fit):
    with pytest.raises(DataError, match="holds '2,0'"):
        fit("I(x == 2)", x=["1", "2", "2,0"])


def test_whole_numbers_as_text(fit):
    assert fit("x", x=["10", "2", "10"]).covariates.columns[0].levels == ("2", "10")
    assert len(fit("x", x=[f"{i:05}" for i in range(30)]).covariates.columns[0].levels) == 30
    with pytest.warns(UserWarning, match="'x'.*read as numeric"):
        assert fit("x", x=[str(i) for i in range(30)]).covariates.columns[0].levels is None


def test_bands_and_class_names_are_categories(fit):
    for form in ("{}-{}", "{} to {} years", "Marks {0}-{0}", "{}{:c}"):
        labels = [form.format(number, 97 + number % 4) for number in range(30)]
        assert len(fit("x", x=labels).covariates.columns[0].levels) == 30


@pytest.mark.parametrize("twin", ["New YORK", "New York.", "New  York", "Ｎew York"])
def test_near_twins_are_one_level_unless_they_are_short_codes(fit, twin):
    design = fit("x", x=["New York", twin, "Cork"])
    assert design.covariates["x"].tolist() == [1, 1, 0]
    assert design.recipe.covariates({"x": [twin, "New York"]})["x"].tolist() == [1, 1]
    assert len(fit("factor(x)", x=["New York", twin]).covariates.columns[0].levels) == 2
    with pytest.warns(UserWarning, match="letter case"):
        assert len(fit("x", x=["AA", "Aa", "aa"]).covariates.columns[0].levels) == 3


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1/13/2021", "2/1/2021"], [18640, 18659]),
        (["13.01.2021", "1.2.2021 12:00"], [18640, 18659.5]),
        (["Jan 13th, 2021", "01feb2021", "9999-12-31"], [18640, 18659, 2932896]),
        (["8:30", "14:15:00", "12:45 AM", "1:00 pm"], [8.5, 14.25, 0.75, 13]),
        ([dt.time(8, 30), dt.time(14)], [8.5, 14]),
        ([dt.date(9999, 12, 31), dt.date(1970, 1, 2)], [2932896, 1]),
    ],
)
def test_dates_and_times_of_day_with_one_reading_are_numbers(fit, texts, numbers):
    assert fit("x", x=texts).covariates["x"].tolist() == numbers


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1/2/2021", "3/4/2021"], "2021-02-01 with .*%d/%m/%Y.*2021-01-02 with .*%m/%d/%Y"),
        (["1/13/21", "3/4/21"], "century.*%m/%d/%y"),
        (["13/01/2021", "2021-02-01"], "swapped day and month"),
        (["13/01/2021", "01/13/2021"], "no one spelling"),
    ],
)
def test_other_dates_get_their_readings(fit, texts, message):
    with pytest.raises(DataError, match=message):
        fit("x", x=texts)


def test_a_far_code_is_named_at_the_callers_line(fit):
    with pytest.warns(UserWarning, match=r"'x': 999 stands far.*missing=\[999\]") as caught:
        fit("sqrt(x)", x=[20, 30, 999, 50])
    assert caught[0].filename.endswith("conftest.py")
    fit("x", x=[20, 99, 90, 50])


def test_level_limit(fit):
    with pytest.raises(DataError, match="10,001 levels; the limit is 10,000"):
        fit("factor(x)", x=np.arange(10_001))
