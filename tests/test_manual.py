"""The manual builds, its reference is complete, and its examples run."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib import pyplot
from sphinx.util.inventory import InventoryFile

ROOT = Path(__file__).parents[1]
PUBLIC = [
    *("pybartcausal", "r_compat"),
    *(f"pybartcausal.{name}" for name in ("analysis", "datasets", "plots", "sklearn")),
    *(f"r_compat.{name}" for name in import_module("r_compat")._SUBMODULES),
]


def test_it_builds_and_has_every_public_name(tmp_path):
    options = ["--quiet", "--fail-on-warning", "--define", "nb_execution_mode=off"]
    subprocess.run(
        [sys.executable, "-m", "sphinx", *options, "docs", tmp_path], cwd=ROOT, check=True
    )
    with (tmp_path / "objects.inv").open("rb") as file:
        inventory = InventoryFile.load(file, "", lambda _, place: place)
    documented = {name for names in inventory.values() for name in names}
    modules = map(import_module, PUBLIC)
    public = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    shown = [public[name] for name in public.keys() & documented]  # some have two names
    assert [name for name, value in public.items() if value not in shown] == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", ["quickstart", "ecosystem", "saving"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```(?:python|\{code-cell\})\n(.*?)```", text, re.DOTALL)), names)
    pyplot.close("all")
    effect = names["fit"].ate().to_frame().iloc[0]
    assert effect["estimate"] == pytest.approx(21, abs=4 * effect["sd"])
