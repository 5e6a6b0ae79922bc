"""An effect says what it compares, can be computed with, and comes with advice that fits."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pybartcausal as pbc
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.refitting import ESTIMATORS

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
QUICK = {"chains": 2, "burn": 30, "draws": 20, "thin": 1, "seed": 0, "n_jobs": 1, "propensity": 0.5}


def trial(rows=200):
    rng = np.random.default_rng(0)
    x, z, at = rng.normal(size=rows), rng.integers(0, 2, rows), np.arange(rows)
    y, arm = x + 5 * z + rng.normal(size=rows), np.where(z, "drug", "standard")
    return pd.DataFrame({"x": x, "y": y, "arm": arm, "g": at % 3, "who": at // 2, "wave": at % 2})


@pytest.mark.parametrize("name", sorted(ESTIMATORS.keys() - {"bart", "did"}))
def test_control_chooses_the_arm_and_survives_saving_and_refitting(name, tmp_path):
    panel = {"id": "who", "time": "wave"} if name == "lbcf" else {}
    fit = ESTIMATORS[name]("y ~ x | arm", trial(), control="standard", **panel, **QUICK)
    fit.save(tmp_path / "fit.pbc")
    for each in (fit, pbc.refit(pbc.load(tmp_path / "fit.pbc"))):
        assert each.ate().mean().item() > 2.5
    for result in (fit.ate().to_frame(), fit.effects().to_frame(), fit.effects(), fit.summary()):
        assert "arm = drug against standard" in str(result)
    assert "drug against standard" in str(pbc.analysis.balance(fit))


@pytest.fixture(scope="module")
def fit():
    return pbc.linear_interaction("y ~ x | arm", trial(), control="standard", **QUICK)


def test_arithmetic_goes_draw_by_draw(fit):
    by_group, sd = fit.ate(by="g"), np.float64(2)
    for halved in (by_group / sd, (1 / sd) * by_group, by_group - 0.5 * by_group, -by_group / -2):
        np.testing.assert_allclose(halved.draws, by_group.draws / 2)
    assert "drug against standard" in str((by_group / 2).contrast(1, 0).to_frame())
    np.testing.assert_allclose((fit.effects() + 1).mean(), fit.effects().mean() + 1, rtol=1e-6)
    np.testing.assert_allclose((by_group / fit.ate()).draws, by_group.draws / fit.ate().draws)
    for residual in (
        fit.y - fit.predict(),
        fit.data["y"] - fit.predict(),
        -(fit.predict() - fit.y),
    ):
        np.testing.assert_allclose(residual, fit.y - fit.predict().mean())
    with pytest.raises(ValueError, match="same items"):
        by_group - fit.effects()


def test_tables_have_the_chance_of_a_positive_effect(fit):
    gap = fit.ate(by="g").contrast()
    np.testing.assert_array_equal(gap.table()["p_positive"], (gap.draws > 0).mean(axis=(0, 1)))
    assert fit.summary().effects["p_positive"].tolist() == [1, 1, 1]
    assert "p_positive" not in fit.parameters().table()
    assert r"P(\textgreater{} 0)" in fit.ate(by="g").to_latex()
    assert "arm = drug against standard" in fit.ate(by="g").to_markdown()


def test_only_fitted_rows_need_their_group():
    data = trial().assign(g=lambda d: d["g"].mask(d.index < 5))
    with pytest.raises(pbc.DataError, match=r"'g' \(group\) is missing in 5 rows"):
        pbc.bcf("y ~ x | arm", data, group="g", **QUICK)
    fit = pbc.bcf("y ~ x | arm", data.assign(y=data["y"].mask(data.index < 5)), group="g", **QUICK)
    assert fit.row_options["group"].groups == ("2", "0", "1")
    assert fit.predict().mean().notna().all()


def test_advice_on_mixing_names_the_group_and_a_cause_in_the_data(fit):
    r_hat = pd.Series([1.31], pd.Index([2], name="g"))
    assert "for g = 2. Run them longer" in warn_if_poor(r_hat, fit._mixing_cause)[0]
    exact = pbc.refit(fit, fit.data.assign(y=fit.data["x"] + fit.z + 1e-4 * fit.y))
    assert "almost no noise" in warn_if_poor(r_hat, exact._mixing_cause)[0]
    with pytest.warns(pbc.OverlapWarning):
        apart = pbc.refit(fit, propensity=0.01 + 0.98 * fit.z)
    assert "overlap poorly" in warn_if_poor(r_hat, apart._mixing_cause)[0]


def test_overlap_is_counted_among_the_rows_with_an_effect():
    data = trial(300).assign(who=lambda d: d.index // 3, wave=lambda d: d.index % 3)
    data = data.assign(z=(data["arm"] == "drug") & (data["wave"] == 2))
    options = QUICK | {"propensity": np.where(data["who"] < 10, 0.001, 0.5)}
    with pytest.warns(pbc.OverlapWarning, match="10 of 100 rows"):
        fit = pbc.lbcf("y ~ x | z", data, id="who", time="wave", **options)
    assert "10 of 100 rows" in pbc.plots.overlap(fit, ax=Figure().subplots()).get_title("left")


def test_observed_covariates_have_their_known_strengths():
    rng, rows = np.random.default_rng(0), 4000
    a, b, c = rng.normal(size=(3, rows))
    chance = 1 / (1 + np.exp(-a))
    z = rng.random(rows) < chance
    data = pd.DataFrame({"a": a, "b": b, "c": c, "z": z, "y": z + b + rng.normal(size=rows)})
    fit = pbc.linear_interaction("y ~ . | z", data, **QUICK | {"propensity": chance})
    found = pbc.analysis.sensitivity(fit, n_jobs=1).covariates.loc[["a", "b", "c"]]
    # b has half the variance that is left without it; and E 1/(e(1 - e)) = 2 + 2√e, against 4.
    expected = [[1 - 4 / (2 + 2 * np.exp(0.5)), 0], [0, 0.5], [0, 0]]
    np.testing.assert_allclose(found, expected, atol=0.035)  # three standard errors
