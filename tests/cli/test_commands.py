import csv
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybartcausal as pbc
from pybartcausal.advice import at_command_line
from tests.saved.examples import SMALL, fitted, panel, people

QUICK = "--chains 2 --burn 20 --draws 8 --thin 1 --seed 1 --jobs 1"
BCF = f"--trees 5,3 --propensity 0.5 {QUICK}"
FIT = f"fit 'y ~ x + size | z' study.csv {BCF}"

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


@pytest.fixture(autouse=True)
def study(run):
    people().to_csv("study.csv", index=False)
    return pd.read_csv("study.csv")


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_fit_and_predict_agree_with_the_library(run, study):
    fit = pbc.bcf("y ~ x + size | z", study, trees=(5, 3), propensity=0.5, **SMALL)
    with at_command_line():
        summary = fit.summary()
    assert run(FIT).stdout == f"{summary}\n"
    assert sorted(os.listdir()) == ["study.csv", "study.pbc"]
    assert run("summary study.pbc --format latex").stdout == summary.to_latex()
    own = table(run("predict study.pbc --level 0.8"))
    np.testing.assert_allclose(own.filter(like="effect"), fit.effects().to_frame(0.8))
    np.testing.assert_allclose(own["outcome"], fit.predict().mean())

    Path("new.csv").write_text("case;size;x\n007;3;0,5\n")
    new = run("predict study.pbc new.csv --keep case")
    assert new.stdout.splitlines()[1].startswith("2,007,")
    assert "outcome" not in table(new)
    np.testing.assert_allclose(table(new)["effect"], fit.effects({"size": [3], "x": [0.5]}).mean())


@pytest.mark.parametrize(
    ("line", "estimator"),
    [
        (f"'y ~ x' study.csv --trees 5 --group school {QUICK}", "bart"),
        (f"'y ~ x | z' study.csv --model x_learner --trees 5 {QUICK}", "x_learner"),
        ("'Y ~ L | A' panel.csv --id id --time time --model gest --set pooled=true", "gest"),
        (
            "'Y ~ L | A' panel.csv --id id --time time --model ltmle --set reference=[1,1,0]",
            "ltmle",
        ),
    ],
)
def test_other_models(run, line, estimator):
    panel(200).to_csv("panel.csv", index=False)
    run(f"fit {line} -o out.pbc")
    assert pbc.load("out.pbc").call.estimator == estimator


def test_a_wide_panel_gives_the_long_ones_result(run):
    long = panel()[["id", "time", "Y", "A", "L", "U"]]
    wide = long.pivot(index=["id", "U"], columns="time")
    wide.set_axis([f"{name}_{time}" for name, time in wide.columns], axis=1).to_csv("wide.csv")
    long.to_csv("long.csv", index=False)
    options = f"--trees 3,3,2 --propensity 0.5 --time time {QUICK}"
    expected = run(f"fit 'Y ~ U + L | A' long.csv --id id {options}").stdout
    assert run(f"fit 'Y ~ U + L | A' wide.csv --wide Y,A,L {options}").stdout == expected
    found = table(run("predict wide.pbc wide.csv --of growth"))
    pd.testing.assert_frame_equal(found, table(run("predict long.pbc --of growth")))
    assert found["growth"].isna().equals(found["time"] == 1)
    np.testing.assert_allclose(found["growth"].dropna(), pbc.load("long.pbc").growth().mean())


@pytest.mark.parametrize(
    ("times", "option"),
    [
        (["pre", "post", "follow-up"], "--waves pre,post,follow-up"),
        (["05112019", "02032020", "01042020"], "--waves 05112019,02032020,01042020"),
        (["05/11/2019", "02/03/2020", "01/04/2020"], "--date-format %d/%m/%Y"),
    ],
)
def test_times_of_no_clear_order_take_an_option(run, times, option):
    data = panel()
    data.to_csv("plain.csv", index=False)
    data.assign(time=np.take(times, data["time"] - 1)).to_csv("spelt.csv", index=False)
    line = f"fit 'Y ~ U + L | A' --id id --time time --trees 3,3,2 --propensity 0.5 {QUICK}"
    run(f"{line} spelt.csv", error=option.split()[0])
    run(f"{line} spelt.csv --waves pre,post", error="--waves lacks")
    run(f"{line} spelt.csv {option}")
    run(f"{line} plain.csv")
    expected = table(run("predict plain.pbc"))["effect"]
    np.testing.assert_array_equal(table(run("predict spelt.pbc spelt.csv"))["effect"], expected)


def test_missing_codes_are_pointed_out_declared_and_remembered(run, study):
    study.assign(size=study["size"].mask(study.index < 5, -9)).to_csv("study.csv", index=False)
    assert "'size': -9 stands far" in run(FIT).stderr
    declared = run(f"{FIT} --missing -9 --overwrite")
    assert "stands far" not in declared.stderr
    assert "read as missing: -9" in declared.stdout
    assert pbc.load("study.pbc").data["size"].isna().sum() == 5
    assert run("predict study.pbc study.csv").stdout == run("predict study.pbc").stdout


def test_doubtful_columns_are_named(run, study):
    columns = {"case_id": range(60), "age": [-1, *range(20, 79)], "vote": [-1, 0, 1] * 20}
    study[["x", "z", "y"]].assign(**columns).to_csv("study.csv", index=False)
    said = run(f"fit 'y ~ . | z' study.csv {BCF}")
    assert "y ~ . - case_id | z" in said.stdout
    assert "'age': -1 stands far" in said.stderr


def test_a_labelled_file_gives_one_fit_on_both_routes(run, study):
    coded = study[["x", "y"]].assign(arm=1.0 * (study["z"] == study["z"][0]), age=[30, 99] * 30)
    labels = {"arm": {0: "usual", 1: "new"}, "age": {99: "Refused"}}
    options = {"variable_value_labels": labels, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(coded, "study.sav", **options)
    assert "age=99 (Refused)" in run(f"fit 'y ~ . | I(arm == 1)' study.sav {BCF}").stdout
    fit = pbc.bcf(
        "y ~ . | I(arm == 1)", pbc.read("study.sav"), trees=(5, 3), propensity=0.5, **SMALL
    )
    np.testing.assert_array_equal(fit.z, coded["arm"])
    np.testing.assert_array_equal(pbc.load("study.pbc").ate().draws, fit.ate().draws)


def test_visit_dates_are_numbered_on_request(run):
    data = panel(100)
    days = pd.to_timedelta(90 * data["time"] + data.index % 7, unit="D")
    data.to_csv("plain.csv", index=False)
    data.assign(time=pd.Timestamp("2020-01-01") + days).to_csv("dated.csv", index=False)
    line = "fit 'Y ~ L | A' --id id --time time --model gest"
    run(f"{line} dated.csv", error="number the visits with --number-visits")
    assert run(f"{line} dated.csv --number-visits").stdout == run(f"{line} plain.csv").stdout


def test_inputs_are_never_overwritten(run):
    run(FIT)
    os.link("study.csv", "alias.csv")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    run(FIT, error="exists. Give --overwrite")
    for line in (
        f"{FIT} -o ./study.csv",
        f"{FIT} -o alias.csv",
        "predict study.pbc study.csv -o study.csv",
        "predict study.pbc -o study.pbc",
        "report study.pbc -o study.pbc",
    ):
        run(f"{line} --overwrite", error="is an input")
    run("report study.pbc -o study.csv", error="exists")
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_text_in_csv_output_is_no_formula(run):
    cells = ["=1+1", "+A1", "-A1", "@SUM(A1)", '<script>"5%"_', "a\n=b", "-3"]
    pd.DataFrame({"=name": cells, "x": 0, "size": 1}).to_csv("new.csv", index=False)
    run(FIT)
    run("predict study.pbc new.csv --keep =name -o out.csv")
    with open("out.csv", newline="") as file:
        written = [row[1] for row in csv.reader(file)]
    assert written == ["'=name", *(f"'{cell}" for cell in cells[:4]), *cells[4:]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit 'y ~ sise | z' study.csv", "Did you mean 'size'"),
        ("fit 'y ~ x +' study.csv", "Error"),
        ("fit 'y ~ x' study.csv --survey-weights weight", "bart has no option survey-weights"),
        ("fit 'y ~ x | z' study.csv --set sead=1", "bcf has no option sead"),
        ("fit 'y ~ x | z' study.csv --id name", "needs both --id and --time"),
        ("fit 'y ~ x | z' study.csv --trees many", "--trees takes a number"),
        ("fit 'y ~ x | z' study.csv --set prior=3", "prior can only be given from Python"),
        ("fit 'y ~ x | z' study.csv --keep shool", "Did you mean 'school'"),
        ("fit 'y ~ x | z' study.csv --missing sise=9", "Did you mean 'size'"),
        ("fit 'y ~ x | z' study.csv -o absent/fit.pbc", "there is no folder"),
        ("fit 'y ~ x | z' study.csv --waves a,b", "needs --time"),
        ("fit 'y ~ x | z' study.csv --date-format dd/mm/yyyy", "strftime's codes"),
        ("report study.csv", "not a file that pybartcausal saved"),
        ("report bcf.pbc --by school", "fit --keep school"),
        ("predict gest.pbc", "predict no rows"),
        ("predict bcf.pbc --of growth", "has no 'growth'"),
    ],
)
def test_mistakes_get_a_message(run, line, words):
    for kind in ("bcf", "gest"):
        fitted(kind).save(f"{kind}.pbc")
    run(line, error=words)


@pytest.mark.r
def test_compare(run):
    run("fit 'y ~ x + size | z' study.csv --model linear_interaction --propensity 0.5")
    assert "Verdict: agree" in run("compare study.pbc").stdout


def test_the_same_command_resumes_from_its_checkpoint(run):
    line = "fit 'y ~ x' study.csv --trees 3 --chains 1 --burn 5 --draws 5 --checkpoint state"
    first = run(line).stdout
    assert list(Path("state").glob("chain-*"))
    assert run(f"{line} --overwrite").stdout == first


def test_a_fit_too_large_and_a_word_for_a_number_get_one_line(run):
    run("fit 'y ~ x' study.csv --draws 2000000000", error="GB of memory")
    line = "fit 'y ~ x | z' study.csv --model ltmle --set min_probability=low"
    run(line, error="min_probability must be a number")
