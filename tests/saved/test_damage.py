"""Files that were cut short, corrupted or edited are refused, whatever else they might do."""

import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import LEAF, MAX_LEAVES
from pybartcausal.saved import checks
from pybartcausal.saved.upgrade import UPGRADES
from pybartcausal.storage.archive import FORMAT
from pybartcausal.storage.graph import read
from tests.saved.examples import FIXTURES, answers

GOOD = FIXTURES / f"format-{FORMAT}" / "bcf-paper.pbc"


class Edited:
    """The good file, taken apart."""

    def __init__(self, path, good):
        self.path, self.good = path, good
        with zipfile.ZipFile(good) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.contents = json.loads(self.members.pop("contents.json"))

    def instance(self, name):
        shared = self.contents["shared"]
        return next(e for e in shared if isinstance(e, dict) and e["class"] == name)

    def change(self, name, field, function):
        entry = self.contents["shared"][self.instance(name)["fields"][field][1]]
        member = f"arrays/{entry[1]}"
        array = function(np.frombuffer(self.members[member], entry[2][2]).copy())
        self.members[member] = array.tobytes()
        entry[2][2], entry[4:] = array.dtype.str, array.shape

    def write(self, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(self.path, "w", method) as archive:
            for name, raw in ({"contents.json": json.dumps(self.contents)} | self.members).items():
                archive.writestr(name, raw)
        return self.path

    def refused(self, words):
        with pytest.raises(pbc.LoadError, match=words):
            pbc.load(self.write())


@pytest.fixture(params=range(1, FORMAT + 1))
def edited(request, tmp_path):
    return Edited(tmp_path / "edited.pbc", FIXTURES / f"format-{request.param}" / GOOD.name)


def test_taking_apart_does_no_harm(edited):
    edited.change("StoredForest", "column", lambda column: column)
    assert answers(pbc.load(edited.write())) == answers(pbc.load(edited.good))


@pytest.mark.parametrize("raw", [b"", b"y,x\n1,2\n", pickle.dumps({})])
def test_other_files(raw, tmp_path):
    (tmp_path / "other").write_bytes(raw)
    with pytest.raises(pbc.LoadError, match="not a file that pybartcausal saved"):
        pbc.load(tmp_path / "other")


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_file_cut_short(share, tmp_path):
    raw = GOOD.read_bytes()
    (tmp_path / "cut").write_bytes(raw[: int(share * len(raw))])
    with pytest.raises(pbc.LoadError, match="damaged or cut short"):
        pbc.load(tmp_path / "cut")


def test_a_flipped_bit_is_refused_or_harmless(tmp_path):
    raw, path, refused = GOOD.read_bytes(), tmp_path / "flipped", 0
    pbc.load(GOOD).save(tmp_path / "good")
    for position in np.random.default_rng(0).integers(len(raw), size=60):
        path.write_bytes(raw[:position] + bytes([raw[position] ^ 4]) + raw[position + 1 :])
        try:
            pbc.load(path).save(path)
        except pbc.LoadError:
            refused += 1
        else:  # a date or the like in the zip file's own records
            assert path.read_bytes() == (tmp_path / "good").read_bytes()
    assert refused > 30


def test_a_newer_format(edited):
    edited.members["pybartcausal.json"] = json.dumps({"format": FORMAT + 1, "version": "9.1"})
    edited.refused(rf"format {FORMAT + 1} \(version 9.1\) .* later version .* Upgrade")


def test_a_decompression_bomb(edited, monkeypatch):
    monkeypatch.setattr("pybartcausal.storage.archive.FREE_BYTES", 1_000_000)
    edited.members["arrays/0"] = bytes(5_000_000)
    edited.refused("would unpack to 5 MB")


def test_other_compression(edited):
    with pytest.raises(pbc.LoadError, match="compressed in an unknown way"):
        pbc.load(edited.write(zipfile.ZIP_BZIP2))


def test_only_listed_classes_are_built(edited):
    edited.instance("Call")["class"] = "subprocess.Popen"
    edited.refused("a class, 'subprocess.Popen', that is not known")


def test_a_missing_field_does_not_take_todays_default(edited):
    del edited.instance("Chains")["fields"]["sets"]
    edited.refused("Chains lacks its field 'sets'")


def test_a_part_of_the_wrong_class(edited):
    fields = edited.instance("TreePart")["fields"]
    fields["forest"] = fields["coder"]
    edited.refused("TreePart.forest cannot hold this Coder")


@pytest.mark.parametrize(
    ("name", "field", "change", "words"),
    [
        ("StoredForest", "column", lambda a: np.where(a < 0, a, 999), "unknown column"),
        ("StoredForest", "column", lambda a: np.where(a < 0, a, -2), "unknown column"),
        ("StoredForest", "column", np.zeros_like, "not complete"),
        ("StoredForest", "column", lambda a: a.astype(float), "wrong type"),
        ("StoredForest", "payload", lambda a: a[:-1], "wrong type or size"),
        ("StoredForest", "payload", lambda a: a | np.uint32(1 << 9), "unknown rule"),
        ("StoredForest", "payload", lambda a: a | np.uint32(0x7FC00000), "no finite value"),
        ("StoredForest", "starts", lambda a: a * 2, "do not divide"),
        ("StoredForest", "starts", lambda a: np.r_[0, a[-2:0:-1], a[-1]], "do not divide"),
        ("StoredForest", "starts", lambda a: a[[0, 1, -1]], "number of draws"),
        ("Grid", "source", lambda a: a + 50, "unknown input"),
        ("Grid", "source", lambda a: a[:-1], "wrong type or size"),
        ("Grid", "count", lambda a: a + 300, "outside its cuts"),
        ("Grid", "starts", lambda a: a - 1, "outside its cuts"),
        ("Grid", "cuts", lambda a: a[:1], "outside its cuts"),
        ("CausalFit", "used", lambda a: a[1:], "miscounted"),
    ],
)
def test_arrays_that_would_send_compiled_code_astray(edited, name, field, change, words):
    edited.change(name, field, change)
    edited.refused(words)


def _forest(splits):
    column = np.where(splits, 0, LEAF)
    return StoredForest(column, np.zeros(len(column), np.uint32), np.array([0, len(column)]))


def test_a_tree_too_deep_for_the_stack():
    checks.forest(_forest([True] * (MAX_LEAVES - 1) + [False] * MAX_LEAVES))
    with pytest.raises(ValueError, match="too many nodes"):
        checks.forest(_forest([True] * MAX_LEAVES + [False] * (MAX_LEAVES + 1)))


@given(st.lists(st.booleans(), max_size=12))
def test_whole_trees_are_told_from_broken_ones(splits):
    owed = 0
    for split in splits:
        owed = max(owed, 1) + (1 if split else -1)
    if owed:
        with pytest.raises(ValueError, match="not complete"):
            checks.forest(_forest(splits))
    else:
        checks.forest(_forest(splits))


POINTERS = ["dtype", "record", ["list", "a"], ["list", "O"], ["list", 0], 8, False]
FIRST = ["array", 0, ["dtype", "simple", "|u1"], "C", -1]


@pytest.mark.parametrize(
    "entry",
    [
        ["array", 0, ["dtype", "simple", "|O"], "C", 1],
        ["numpy scalar", POINTERS, ["bytes", "41" * 8]],
        ["array", 0, ["dtype", "simple", "<f8"], "C", 10**15],
        ["list", FIRST, FIRST],
        ["shared", 0],
        ["list", 1, 2],
        ["range index", 0, 10**12, 1, None],
        ["timestamp", ["NaT"], "dateutil/some-file"],
    ],
)
def test_malformed_entries(edited, entry):
    edited.contents = {"shared": [entry], "root": ["shared", 0]}
    with pytest.raises(pbc.LoadError, match="damaged"):
        read(edited.write(), UPGRADES)


def test_endless_nesting(edited):
    edited.members["contents.json"] = '["tuple",' * 100_000
    edited.refused("damaged")
