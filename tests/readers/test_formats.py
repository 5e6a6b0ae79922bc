import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybartcausal as pbc
from pybartcausal import DataError, read
from pybartcausal.design import Panel, build

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CODED = pd.DataFrame({"y": [1.5, 2, -9, 4], "z": [1, 2, 2, 1], "age": [30, -9, 50, 90]})
LABELS = {"z": {1: "treated", 2: "control", -9: "refused"}, "age": {-9: "refused", 90: "90+"}}
FROM_R = """
d <- data.frame(y = c(1.5, 2, NA, 4), age = c(30L, -9L, 50L, 90L), row.names = letters[1:4],
                z = factor(c("treated", "control", "control", "treated"), c("treated", "control")))
other <- data.frame(w = 1); f <- function(x) x + 1
save(d, other, f, file = "data.RData")
model <- glm(y ~ age, data = d); save(d, model, file = "model.RData")
haven <- function(x, ...) structure(x, ..., class = c("haven_labelled_spss", "haven_labelled"))
d$day <- as.Date(c("1970-01-03", "9999-12-31", NA, NA))
d$town <- c("Z\\u00fcrich", NA, "Cork", "Cork")
d$z <- haven(c(1, 2, 2, 1), labels = c(treated = 1, control = 2))
d$age <- haven(d$age, labels = c(refused = -9L))
d$listed <- haven(c(1, 9, 2, 8), na_values = c(8, 9))
d$ranged <- haven(c(1, 9, 2, 8), na_range = c(7, Inf))
d$sex <- haven(c("M", "F", "X", "F"), labels = c(Male = "M", Female = "F"), na_values = "X")
d$scaled <- scale(1:4, scale = FALSE); d$flag <- c(TRUE, NA, FALSE, TRUE)
d$rank <- factor(c("b", NA, "a", "a"), c("b", "a"), ordered = TRUE)
d$with_na <- addNA(factor(c("a", NA, "a", "b")))
d$big <- structure(c(3e9 * 2^-1074, -0, 0, 2^-1074), class = "integer64")
d$local <- as.POSIXlt(c("2020-03-01 12:30", NA, NA, NA), tz = "UTC")
d$wait <- as.difftime(c(1, 2, NA, 0), units = "weeks")
d$clock <- structure(c(3600, 5400, NA, 0), units = "secs", class = c("hms", "difftime"))
d$down <- 4:1; d$spelt <- as.character(c(1, NA, 0.1 + 0.2, 2))
d$odd <- structure(1:4, class = "packed"); d$nested <- list(1, 2:3, "a", NULL)
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "data.rds")
"""


def check(path, **options):
    frame = read(path, missing=-9, **options)
    design = build("y ~ age | z", frame, causal=True)
    np.testing.assert_array_equal(design.outcome, [1.5, 2, np.nan, 4])
    np.testing.assert_array_equal(design.treatment, [1, 0, 0, 1])
    np.testing.assert_array_equal(design.covariates["age"], [30, np.nan, 50, 90])
    assert frame.index.tolist() == [1, 2, 3, 4]
    return frame


def values(term, frame):
    found = build(f"y ~ {term}", frame, causal=False).covariates.values[0]
    return [None if np.isnan(value) else value for value in found]


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def write(frame, **labels):
        path = tmp_path / f"data.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(frame, str(path), variable_value_labels=labels)
        return path

    return write


def test_value_labels_name_the_arms_and_leave_numbers_alone(labelled):
    check(labelled(CODED, **LABELS))


def test_formulas_see_the_files_codes(labelled):
    frame = CODED.assign(y=range(4), arm=[0, 1, 1, 5])
    frame = read(labelled(frame, arm={0: "drug", 1: "2", 5: "other"}))
    frame = frame[::-1].merge(frame[["y"]]).rename(columns={"arm": "a"})[::-1]
    assert values("as.numeric(a)", frame) == values("I(a * 1)", frame) == [0, 1, 1, 5]
    for term in ("a == 1", "as.numeric(a) == 1", "a == '2'", "a %in% c(1, 2)", "a > 0 & a < 5"):
        assert values(f"I({term})", frame) == [0, 1, 1, 0]
    design = build("y ~ 1 | a", frame[:3], causal=True, control=1)
    assert design.recipe.treatment.levels == ("2", "drug")


def test_codes_survive_saving(labelled, tmp_path):
    frame = read(labelled(CODED.assign(y=range(4)), z={1: "a", 2: "b"}), missing=-9)
    fit = pbc.bart("y ~ I(z == 2)", frame, chains=1, burn=1, draws=2, n_jobs=1)
    fit.save(tmp_path / "fit.pbc")
    assert values("I(z == 2)", pbc.load(tmp_path / "fit.pbc").data) == [0, 1, 1, 0]


def test_only_a_whole_label_makes_a_number_missing_and_it_is_named(labelled):
    labels = {-9: "Don't know/refused", 30: "Never skipped school", 90: "Missing teeth"}
    with pytest.warns(UserWarning, match=r"-9 \(Don't know/refused\) in age\.$"):
        found = read(labelled(CODED, age=labels))
    np.testing.assert_array_equal(found["age"], [30, np.nan, 50, 90])


def test_dates_reach_the_year_9999(labelled):
    found = read(labelled(CODED.assign(y=range(4), day=dt.date(9999, 12, 31))))
    assert values("day", found) == [2932896] * 4


def test_a_labelled_time_has_the_order_of_its_codes_unless_its_labels_deny_it(labelled):
    frame = read(labelled(CODED, z={1: "Pre", 2: "Post"}))
    assert Panel.of(frame, "age", "z").times.tolist() == ["Pre", "Post"]
    with pytest.raises(DataError, match="as the file's codes they run 'Apr 2020'"):
        Panel.of(read(labelled(CODED, z={1: "Apr 2020", 2: "Jan 2020"})), "age", "z")


def test_spss_files_declare_their_own_codes(tmp_path):
    ranges = {"age": [-9, {"lo": 80, "hi": 99}]}
    pyreadstat.write_sav(CODED, str(tmp_path / "data.sav"), missing_ranges=ranges)
    assert read(tmp_path / "data.sav")["age"].isna().tolist() == [0, 1, 0, 1]


def test_statas_whole_numbers_with_a_gap_are_numbers(tmp_path):
    frame = pd.DataFrame({"y": range(4), "age": pd.array([30, None, 999, 40], "Int16")})
    frame.to_stata(tmp_path / "data.dta", write_index=False)
    found = read(tmp_path / "data.dta")
    assert found["age"].dtype == float
    with pytest.warns(UserWarning, match="'age': 999 stands far"):
        values("age", found)


def test_an_old_stata_file_takes_an_encoding(tmp_path):
    town = "Омск".encode("cp1251").decode("latin-1")
    pd.DataFrame({"town": [town]}).to_stata(tmp_path / "old.dta", version=114)
    assert read(tmp_path / "old.dta", encoding="cp1251")["town"].tolist() == ["Омск"]


def test_parquet(tmp_path):
    arms = pd.Categorical(CODED["z"].map(LABELS["z"]))
    CODED.assign(z=arms).astype({"y": "float32"}).to_parquet(tmp_path / "data.parquet")
    check(tmp_path / "data.parquet")


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    subprocess.run(["R", "--vanilla", "-s"], input=FROM_R, text=True, cwd=folder, check=True)
    return folder


@pytest.mark.r
def test_each_class_of_r_is_read_as_what_it_is(from_r):
    frame = check(from_r / "data.rds")
    expected = {
        "day": [2, 2932896, None, None],
        "I(town == 'Zürich')": [1, None, 0, 0],
        "listed": [1, None, 2, None],
        "ranged": [1, None, 2, None],
        "I(sex == 'M' & sex == 'Male')": [1, 0, None, 0],
        "scaled": [-1.5, -0.5, 0.5, 1.5],
        "flag": [1, None, 0, 1],
        "I(rank > 'b')": [0, None, 1, 1],
        "with_na": [0, 2, 0, 1],
        "big": [3e9, None, 0, 1],
        "local": [18322 + 12.5 / 24, None, None, None],
        "wait": [7, 14, None, 0],
        "clock": [1, 1.5, None, 0],
        "down": [4, 3, 2, 1],
        "spelt": [1, None, 0.3, 2],
    }
    for term, numbers in expected.items():
        assert values(term, frame) == pytest.approx(numbers), term
    for name, words in {"odd": "class 'packed'", "nested": "an R list"}.items():
        with pytest.raises(DataError, match=f"'{name}'.*{words}"):
            values(name, frame)


@pytest.mark.r
def test_a_workspace_holds_more_than_data(from_r):
    check(from_r / "data.RData", sheet="d")
    with pytest.raises(DataError, match="sheet= among 'd', 'other'"):
        read(from_r / "data.RData")
    with pytest.raises(DataError, match=r"fitted model.*saveRDS"):
        read(from_r / "model.RData")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "rds", "RData", "docx"])
def test_a_file_that_is_not_what_its_name_says(suffix, tmp_path):
    (path := tmp_path / f"data.{suffix}").write_text("y,z\n1,0\n")
    with pytest.raises(DataError, match=f"Cannot read .*data.{suffix}"):
        read(path)


def test_an_absent_reader_gives_the_install_command(tmp_path, monkeypatch):
    (tmp_path / "data.sav").touch()
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match=r'pip install "pybartcausal\[files\]"'):
        read(tmp_path / "data.sav")
