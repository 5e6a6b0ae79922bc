import copy
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.storage.graph import write
from tests.saved.examples import MAKERS, SMALL, answers, fitted, people, printed

ROOT = Path(__file__).parents[2]
IN_A_NEW_PROCESS = """
import json, sys
import pybartcausal as pbc
from tests.saved.examples import answers, printed
fits = map(pbc.load, sys.argv[1:])
print(json.dumps([[answers(fit), printed(fit)] for fit in fits]))
"""


def reloaded(fit, folder, **options):
    fit.save(folder / "fit.pbc", **options)
    return pbc.load(folder / "fit.pbc")


def test_every_kind_answers_identically_in_a_new_process(tmp_path):
    for kind in MAKERS:
        fitted(kind).save(tmp_path / kind)
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, *(tmp_path / kind for kind in MAKERS)]
    found = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    np.testing.assert_equal(found, [[answers(fitted(k)), printed(fitted(k))] for k in MAKERS])


@pytest.mark.parametrize("kind", MAKERS)
def test_pickle_and_deep_copy(kind):
    fit = fitted(kind)
    expected = answers(fit), printed(fit)  # which also fills its caches
    for twin in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        np.testing.assert_equal((answers(twin), printed(twin)), expected)


def test_raw_new_rows_are_encoded_as_before(tmp_path):
    fit, new = fitted("bcf"), people(20, seed=5).iloc[:, ::-1]
    loaded = reloaded(fit, tmp_path)
    np.testing.assert_array_equal(loaded.predict(new).draws, fit.predict(new).draws)
    pd.testing.assert_frame_equal(loaded.shap(new).to_frame(), fit.shap(new).to_frame())


def test_shared_parts_stay_shared(tmp_path):
    loaded = reloaded(fitted("bcf"), tmp_path)
    assert len({id(forest.coder) for forest in loaded.forests.values()}) == 1
    assert not (loaded.surfaces["effect"] - loaded.surfaces["effect"]).addends
    sources = {id(addend.source) for addend in loaded.surfaces["control"].addends}
    assert id(loaded.forests["baseline"]) in sources


def test_saving_again_gives_the_same_bytes(tmp_path):
    reloaded(fitted("lbcf"), tmp_path).save(tmp_path / "again.pbc")
    assert (tmp_path / "again.pbc").read_bytes() == (tmp_path / "fit.pbc").read_bytes()


@pytest.mark.parametrize("kind", ["bart", "bcf", "lbcf", "gest"])
def test_unused_columns_stay_out_of_the_file(kind, tmp_path):
    fitted(kind).save(tmp_path / "fit.pbc")
    with zipfile.ZipFile(tmp_path / "fit.pbc") as archive:
        assert not any(b"Person" in archive.read(name) for name in archive.namelist())
    assert "name" in getattr(fitted(kind), "data", ["name"])


@pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
def test_further_columns_can_be_kept(tmp_path):
    fit = fitted("bcf")
    loaded = reloaded(fit, tmp_path, columns=["school"])
    assert set(fit.data) - set(loaded.data) == {"name", "weight"}
    np.testing.assert_array_equal(loaded.ate(by="school").draws, fit.ate(by="school").draws)
    with pytest.raises(pbc.DataError, match="Did you mean 'school'"):
        fit.save(tmp_path / "other.pbc", columns=["shool"])


def test_a_column_that_was_left_out_is_explained(tmp_path):
    with pytest.raises(pbc.DataError, match=r"no column 'school'.*save\(path, columns="):
        reloaded(fitted("bcf"), tmp_path).ate(by="school")


def test_a_loaded_fit_refits_without_the_columns_that_its_formula_removes(tmp_path):
    again = pbc.refit(reloaded(fitted("bart"), tmp_path), n_jobs=1)
    np.testing.assert_array_equal(again.predict().draws, fitted("bart").predict().draws)


def test_nothing_is_written_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = pbc.bart("y ~ x", people(), trees=3, **SMALL)
    before = first.predict().draws
    pbc.bart("y ~ size", people(seed=1), trees=3, **SMALL).save("second.pbc")
    assert os.listdir() == ["second.pbc"]
    np.testing.assert_array_equal(first.predict().draws, before)


def test_a_file_that_holds_no_fit(tmp_path):
    write({"a": 1}, tmp_path / "other")
    with pytest.raises(pbc.LoadError, match="other than a fit"):
        pbc.load(tmp_path / "other")


def test_a_default_fit_to_1500_rows_is_small(tmp_path):
    data = pbc.datasets.questionnaire(1500, seed=1).data
    fit = pbc.bcf("stress ~ gender + age + grade + school | high_employment", data, seed=1)
    fit.save(tmp_path / "fit.pbc")
    assert (tmp_path / "fit.pbc").stat().st_size < 10e6
