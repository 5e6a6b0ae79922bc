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
def test_near_twins_stay_apart_with_a_warning(fit, twin):
    with pytest.warns(UserWarning, match="letter case"):
        assert len(fit("x", x=["New York", twin, "Cork"]).covariates.columns[0].levels) == 3


def test_text_ids_swept_in_by_dot(fit):
    names = [f"p{i}" for i in range(12)]
    with pytest.raises(DataError, match=r"'who'.*like an id.*\. - who"):
        fit(".", who=names)
    assert fit("who", who=names).covariates.names == ("who",)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(12)[::-1]),
        ("patient_id", np.arange(12) // 2 * 7),
        ("SEQN", np.arange(12) ** 2),
    ],
)
def test_numeric_ids_swept_in_by_dot(fit, name, values):
    with pytest.warns(UserWarning, match=f"'{name}' looks like an id") as caught:
        fit(".", **{name: values})
    assert caught[0].filename.endswith("conftest.py")
    fit(f". + {name}", **{name: values})


def test_ordinary_whole_numbers_are_not_ids(fit):
    design = fit(".", paid=np.arange(12) ** 2, has_id=[0, 1] * 6, score=[0, 11] * 6)
    assert len(design.covariates.names) == 3


def test_level_limit(fit):
    with pytest.raises(DataError, match="10,001 levels; the limit is 10,000"):
        fit("factor(x)", x=np.arange(10_001))
