import os
import subprocess
import sys
from pathlib import Path

import pytest

from pybartcausal.files import replacing
from pybartcausal.storage.graph import read, write

STALLS_WHILE_SAVING = """
import sys, zipfile
import pybartcausal as pbc

def stall(archive, member, *args, write=zipfile.ZipFile.writestr, **options):
    write(archive, member, *args, **options)
    if member.filename == "arrays/3":
        archive.fp.flush()
        print("half written", flush=True)
        sys.stdin.read()

zipfile.ZipFile.writestr = stall
pbc.load("tests/saved/fixtures/format-1/bcf.pbc").save(sys.argv[1])
"""


def test_a_kill_during_a_save_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "fit.pbc"
    write("earlier", path)
    command, pipe = [sys.executable, "-c", STALLS_WHILE_SAVING, path], subprocess.PIPE
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdin=pipe, stdout=pipe) as saver:
        assert saver.stdout.readline().strip() == b"half written"
        saver.kill()
    assert read(path) == "earlier"
    assert next(tmp_path.glob("*.partial")).stat().st_size > 0


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(TypeError), replacing(tmp_path / "file") as file:
        file.write("not bytes")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_and_a_private_mode_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write(1, tmp_path / "link")
    assert read(tmp_path / "real") == 1
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "words"), [("absent/file", "no folder"), (".", "not a file")])
def test_a_path_that_cannot_be_a_file(name, words, tmp_path):
    with pytest.raises(OSError, match=words):
        write(1, tmp_path / name)
