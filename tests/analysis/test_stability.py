import numpy as np
import pytest

import pybartcausal as pbc
from tests.analysis.fits import SMALL, cross_section, fit_of

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
analysis = pbc.analysis


def test_the_bootstrap_spread_is_that_of_the_estimator():
    data = cross_section(1000)
    data["y"] = data["a"] + data["z"] + data["noise"]
    fit = pbc.linear_interaction("y ~ a | z", data, propensity="e", **SMALL | {"draws": 500})
    spread = analysis.bootstrap(fit, 60, draws=2, n_jobs=1).stability.loc["ate", "sd"]
    assert spread == pytest.approx(fit.ate().to_frame()["sd"].iloc[0], rel=4 / np.sqrt(2 * 60))


@pytest.mark.parametrize("kind", ["bcf", "plausible"])
def test_every_row_gets_an_effect_from_every_resample(kind):
    rows = analysis.bootstrap(fit_of(kind), 3, n_jobs=1).rows
    assert rows.index.equals(fit_of(kind).effects().index)
    assert (rows["sd"] > 0).all()


@pytest.mark.parametrize("propensity", ["e", 0.5])
def test_matching_removes_the_confounding(propensity):
    data = cross_section(3000)
    data["y"] = 3 * data["a"] + data["z"]
    fit = pbc.linear_interaction("y ~ a | z", data, propensity=propensity, **SMALL)
    rows = analysis.matched(fit).rows
    assert (data.loc[rows["match"], "z"].to_numpy() != data["z"]).all()
    assert (rows["pseudo"] - 1).abs().median() < 0.02


def test_a_panel_is_matched_within_waves():
    data, rows = fit_of("lbcf").data, analysis.matched(fit_of("lbcf")).rows.dropna()
    np.testing.assert_array_equal(data.loc[rows["match"], "time"], data.loc[rows.index, "time"])


def test_estimators_are_scored_against_the_truth():
    fits = {kind: fit_of(kind) for kind in ("bcf", "linear")}
    table = analysis.compare(fits, "truth").estimators
    error = fits["linear"].effects().mean() - fits["linear"].data["truth"]
    assert table.loc["linear", "pehe"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert table.loc["bcf", "pehe"] < table.loc["linear", "pehe"]
    assert "coverage" not in analysis.compare(list(fits.values())).estimators
    with pytest.raises(pbc.DataError, match="same rows and outcome"):
        analysis.compare({"one": fits["bcf"], "other": fit_of("bcf probit")})
