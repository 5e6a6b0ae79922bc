import os
import subprocess
import sys

import pytest

import r_compat
from r_compat.adapters import packages


def test_without_r_the_package_imports_and_says_what_to_install():
    code = """
import sys, r_compat
r_compat.gesttools, r_compat.compare, r_compat.from_dbarts
assert not any(name.startswith("rpy2") for name in sys.modules)
print(r_compat.doctor())
try:
    r_compat.adapters.bcf("y ~ x | z", None)
except r_compat.MissingR as error:
    print("raised:", error)
"""
    bare = {**os.environ, "PATH": "", "R_HOME": ""}
    done = subprocess.run([sys.executable, "-c", code], env=bare, capture_output=True, text=True)
    assert done.stdout.count(packages.GET_R) == 2, done.stderr
    assert "True" not in done.stdout


@pytest.mark.r
def test_a_missing_package_gets_its_command(monkeypatch):
    monkeypatch.setattr(packages, "PACKAGES", ("dbarts", "absent"))
    report = r_compat.doctor()
    assert report.software["usable"].to_dict() == {
        "R": True,
        "rpy2": True,
        "dbarts": True,
        "absent": False,
    }
    assert report.lines == (f"absent: {packages.install_command('absent')}",)
    with pytest.raises(r_compat.MissingR, match=r'install.packages\("absent"'):
        packages.require("absent")


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(r_compat, "dbart")
