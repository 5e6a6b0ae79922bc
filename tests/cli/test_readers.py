import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybartcausal import DataError
from pybartcausal.cli.readers import read_table
from pybartcausal.cli.request import Request
from pybartcausal.design import build

REQUEST = Request(frozenset("yz"), missing=("-9",))
CODED = pd.DataFrame({"y": [1.5, 2, -9, 4], "z": [1, 2, 2, 1], "age": [30, -9, 50, 90]})
LABELS = {"z": {1: "treated", 2: "control", -9: "refused"}, "age": {-9: "refused", 90: "90+"}}
FROM_R = """
d <- data.frame(y = c(1.5, 2, NA, 4), age = c(30L, -9L, 50L, 90L), row.names = letters[1:4],
                z = factor(c("treated", "control", "control", "treated"), c("treated", "control")))
other <- data.frame(w = 1); number <- 3
save(d, other, number, file = "data.RData")
d$day <- as.Date("1970-01-03"); d$town <- c("Z\\u00fcrich", NA, "Cork", "Cork")
d$z <- structure(c(1, 2, 2, 1), labels = c(treated = 1, control = 2), class = "haven_labelled")
d$age <- structure(d$age, labels = c(refused = -9L), class = "haven_labelled")
d$scaled <- scale(1:4, scale = FALSE); d$flag <- c(TRUE, NA, FALSE, TRUE)
d$rank <- factor(c("b", NA, "a", "a"), c("b", "a"), ordered = TRUE)
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "data.rds")
"""


def check(path):
    frame = read_table(path, REQUEST)
    design = build("y ~ age | z", frame, causal=True)
    np.testing.assert_array_equal(design.outcome, [1.5, 2, np.nan, 4])
    np.testing.assert_array_equal(design.treatment, [1, 0, 0, 1])
    np.testing.assert_array_equal(design.covariates["age"], [30, np.nan, 50, 90])
    assert frame.index.tolist() == [1, 2, 3, 4]
    return frame


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_name_the_arms_and_leave_numbers_alone(suffix, tmp_path):
    path = tmp_path / f"data.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(CODED, str(path), variable_value_labels=LABELS)
    check(path)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_number_labelled_as_no_answer_is_missing_undeclared(suffix, tmp_path):
    path, labels = tmp_path / f"data.{suffix}", {"age": {-9: "Don't know", 90: "90 or older"}}
    frame = CODED.assign(day=pd.Timestamp("2020-03-01").date())
    getattr(pyreadstat, f"write_{suffix}")(frame, str(path), variable_value_labels=labels)
    found = read_table(path, Request())
    np.testing.assert_array_equal(found["age"], [30, np.nan, 50, 90])
    assert found["day"].dtype.kind == "M"


def test_a_labelled_time_has_the_order_of_its_codes(tmp_path):
    path, labels = tmp_path / "data.dta", {"z": {1: "Pre", 2: "Post"}}
    pyreadstat.write_dta(CODED, str(path), variable_value_labels=labels)
    assert read_table(path, Request(time="z"))["z"].min() == "Pre"


def test_spss_files_declare_their_own_codes(tmp_path):
    pyreadstat.write_sav(CODED, str(tmp_path / "data.sav"), missing_ranges={"age": [-9]})
    assert read_table(tmp_path / "data.sav", Request())["age"].isna().tolist() == [0, 1, 0, 0]


def test_parquet(tmp_path):
    arms = pd.Categorical(CODED["z"].map(LABELS["z"]))
    CODED.assign(z=arms).astype({"y": "float32"}).to_parquet(tmp_path / "data.parquet")
    check(tmp_path / "data.parquet")


@pytest.mark.r
def test_files_that_r_wrote(tmp_path):
    subprocess.run(["R", "--vanilla", "-s"], input=FROM_R, text=True, cwd=tmp_path, check=True)
    check(tmp_path / "data.RData")
    frame = check(tmp_path / "data.rds")
    assert frame["town"].fillna("-").tolist() == ["Zürich", "-", "Cork", "Cork"]
    assert frame["day"].tolist() == [pd.Timestamp("1970-01-03")] * 4
    assert frame["scaled"].tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert frame["flag"].tolist() == [True, pd.NA, False, True]
    assert (frame["rank"].cat.codes.tolist(), frame["rank"].cat.ordered) == ([0, -1, 1, 1], True)
    assert list(read_table(tmp_path / "data.RData", Request(sheet="other"))) == ["w"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "rds", "RData", "docx"])
def test_a_file_that_is_not_what_its_name_says(suffix, tmp_path):
    (path := tmp_path / f"data.{suffix}").write_text("y,z\n1,0\n")
    with pytest.raises(DataError, match=f"Cannot read .*data.{suffix}"):
        read_table(path, REQUEST)


def test_an_absent_reader_gives_the_install_command(run, tmp_path, monkeypatch):
    (tmp_path / "data.sav").touch()
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    run("fit 'y ~ .' data.sav", error='pip install "pybartcausal[files]"')
