import subprocess
import sys

import joblib
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.analysis.fits import fit_of


def results(**options):
    fit = fit_of("bcf")
    predictions = pbc.analysis.cross_validate(fit, 3, **options).predictions
    return pd.concat(
        [predictions, pbc.analysis.importance_test(fit, "a", 3, **options).permutations]
    )


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_results_are_the_same_on_any_backend(backend):
    alone = results(n_jobs=1)
    with joblib.parallel_config(backend):
        pd.testing.assert_frame_equal(results(n_jobs=2), alone, check_exact=True)


def test_the_seed_matters_and_progress_does_not(capsys):
    quiet = results(n_jobs=1, progress=False)
    assert capsys.readouterr().err == ""
    assert results(n_jobs=1, progress=True).equals(quiet)
    assert "Validation" in capsys.readouterr().err
    assert not results(n_jobs=1, seed=2).equals(quiet)


def test_a_misspelt_keyword_is_named():
    with pytest.raises(TypeError, match="n_job"):
        results(n_job=1)


def test_importing_the_package_leaves_the_toolkit_for_later():
    code = "import sys, pybartcausal; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
