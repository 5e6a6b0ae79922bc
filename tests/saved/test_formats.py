"""Each format's records are pinned, and its files load whole."""

import json
import zipfile

import numpy as np
import pytest

import pybartcausal as pbc
from pybartcausal.storage.archive import FORMAT
from tests.saved.examples import FIXTURES, answers, fitted, printed
from tests.saved.regenerate import RELEASED, current_records, regenerate

FILES = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.pbc")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(name))


def pinned(number):
    return json.loads((FIXTURES / f"format-{number}" / "records.json").read_text())


def test_no_record_changes_without_a_new_format():
    advice = "Raise FORMAT if it is released; then run python -m tests.saved.regenerate"
    assert current_records() == pinned(FORMAT), advice


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_formats_fixtures_hold_each_of_its_records_as_pinned(number):
    found = set()
    for path in FIXTURES.glob(f"format-{number}/*.pbc"):
        assert member(path, "pybartcausal.json")["format"] == number
        entries = [e for e in member(path, "contents.json")["shared"] if isinstance(e, dict)]
        found |= {(entry["class"], *sorted(entry["fields"])) for entry in entries}
    assert found == {(name, *fields) for name, fields in pinned(number).items()}


def test_a_released_format_is_not_written_again(tmp_path):
    with pytest.raises(SystemExit, match="is released"):
        regenerate(RELEASED, tmp_path)
    assert not list(tmp_path.iterdir())


@FILES
def test_a_file_answers_as_when_it_was_saved_and_can_be_saved_again(path, tmp_path):
    fit = pbc.load(path)
    found = answers(fit)
    for name, values in json.loads(path.with_suffix(".json").read_text()).items():
        np.testing.assert_allclose(found[name], values, rtol=1e-5, atol=1e-6)
    assert "Estimate" in printed(fit)[1]
    fit.save(tmp_path / "again.pbc")
    again = pbc.load(tmp_path / "again.pbc")
    np.testing.assert_equal((answers(again), printed(again)), (found, printed(fit)))
    assert again.call == fit.call


def test_a_gap_is_still_filled_from_another_wave():
    fit = pbc.load(FIXTURES / "format-1" / "lbcf-gaps.pbc")
    (model,) = (score for score in fit.members[0].scores if not isinstance(score, float))
    assert {fill.name for fill in model.fills} & set(model.inputs)
    assert fit.data["L"].iloc[:12].isna().any()  # so the saved answers pass through a fill


def test_the_manifest(tmp_path):
    fitted("probit").save(tmp_path / "fit.pbc", columns=["school"])
    assert member(tmp_path / "fit.pbc", "pybartcausal.json") == {
        "format": FORMAT,
        "version": pbc.__version__,
        "estimator": "bart",
        "formula": "z ~ x + region",
        "rows": 60,
        "columns": ["x", "region", "school", "z"],
    }
