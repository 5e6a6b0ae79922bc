import importlib.util
import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("r") is None:
        return
    if shutil.which("R") is None or importlib.util.find_spec("rpy2") is None:
        reason = "R and rpy2 are not installed; `make test` gets them where conda is present"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
