import subprocess
import sys
from importlib.resources import files

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import pybartcausal as pbc
from tests.saved.examples import CAUSAL, PANEL, SMALL, panel, people

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GIVEN = {"propensity": 0.5, "survey_weights": "weight", **SMALL}
CALLS = {
    "bart": lambda data: pbc.bart("y ~ . - name", data, group="school", trees=5, **SMALL),
    "bcf": lambda data: pbc.bcf(CAUSAL, data, trees=(5, 3), **GIVEN),
    "bart_ite": lambda data: pbc.bart_ite(CAUSAL, data, trees=5, **GIVEN),
    "s_learner": lambda data: pbc.s_learner(CAUSAL, data, trees=5, **GIVEN),
    "x_learner": lambda data: pbc.x_learner(CAUSAL, data, trees=5, **GIVEN),
    "linear_interaction": lambda data: pbc.linear_interaction(
        CAUSAL, data, propensity=0.5, draws=8, seed=1
    ),
    "lbcf": lambda data: pbc.lbcf(
        "Y ~ U + L | A", data, trees=(3, 3, 2), propensity=0.5, **PANEL, **SMALL
    ),
    "gest": lambda data: pbc.gest("Y ~ U + L | A", data, **PANEL),
    "ltmle": lambda data: pbc.ltmle("Y ~ U + L | A", data, reference=[1, 1, 0], **PANEL),
}


def numbers(fit, new):
    return fit.predict(new).draws if hasattr(fit, "predict") else fit.confint().to_numpy()


@pytest.mark.parametrize("name", CALLS)
def test_polars_and_arrow_give_the_pandas_result(name, tmp_path):
    frame = panel(200) if name in ("lbcf", "gest", "ltmle") else people().reset_index(drop=True)
    expected = numbers(CALLS[name](frame), frame)
    for other in (pl.from_pandas(frame), pl.from_pandas(frame).lazy(), pa.Table.from_pandas(frame)):
        CALLS[name](other).save(tmp_path / "fit")
        np.testing.assert_array_equal(numbers(pbc.load(tmp_path / "fit"), other), expected)


def test_importing_loads_no_optional_or_slow_library():
    code = "import sys, pybartcausal.cli.commands; print(*sys.modules)"
    root = files("pybartcausal").parent
    loaded = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, check=True)
    slow = {"sklearn", "arviz", "xarray", "matplotlib", "polars", "rdata", "pyreadstat", "rpy2"}
    assert not slow & set(loaded.stdout.decode().split())


@pytest.mark.parametrize("package", ["pybartcausal", "r_compat"])
def test_the_packages_are_marked_as_typed(package):
    assert (files(package) / "py.typed").is_file()
