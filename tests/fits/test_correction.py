"""The default averages: what the residuals add to the plain mean of the rows' effects."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.design.units import Units
from pybartcausal.fits import balance
from tests.models.cases import FORESTS, fit, fit_panel, panel, people, report, same

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
DATA = people(400, effect=lambda data: 1 + data["x2"] / 2).assign(y=lambda d: d["y"] + 10)
TREES = [*FORESTS, "lbcf"]


@pytest.fixture(scope="module", params=TREES)
def fitted(request):
    return fit(request.param, DATA, draws=200)


def near(average, truth, sds=4):
    table = average.to_frame()
    return (np.abs(table["estimate"] - truth) < sds * table["sd"]).all()


def test_errors_are_centred_and_as_large_as_stated_in_a_group_that_the_model_lacks():
    scores = []
    for seed in range(60):
        data = people(300, seed, effect=lambda d: 1 + (d["x2"] == 0))
        fitted = fit("bcf", data, "x1 + kind", trees=(10, 3), chains=1, draws=60)
        asked = (fitted.ate(by=data["x2"] == 0, method=own) for own in (None, "model"))
        tables = [own.contrast().to_frame().iloc[0] for own in asked]
        scores.append([(own["estimate"] - 1) / own["sd"] for own in tables])
    corrected, plain = np.transpose(scores)
    assert plain.mean() < -5
    assert corrected.mean() == pytest.approx(0, abs=4 / 60**0.5)
    assert corrected.std() == pytest.approx(1, abs=4 / 120**0.5)


def test_every_tree_estimator_corrects_by_default_and_repeats_itself(fitted):
    assert same(fitted.ate(), fitted.ate(method="corrected"))
    assert same(fitted.ate(by="kind"), replace(fitted).ate(by="kind"))
    assert not same(fitted.ate(), fitted.ate(method="model"))
    assert near(fitted.ate(by="x2"), 1 + np.arange(4) / 2)
    assert "corrected by the residuals" in report(fitted)


@pytest.mark.parametrize(
    ("name", "options"), [("bcf", {"preset": "paper"}), ("linear_interaction", {})]
)
def test_published_models_keep_their_plain_mean(name, options):
    fitted = fit(name, DATA, **options)
    assert same(fitted.ate(), fitted.ate(method="model"))
    assert not same(fitted.ate(), fitted.ate(method="corrected"))
    assert "corrected" not in report(fitted)


def test_one_correction_serves_every_report(fitted):
    for estimand, row in fitted.doubly_robust().iterrows():
        expected = fitted.ate(estimand.lower(), target="population").to_frame().iloc[0]
        np.testing.assert_allclose(row[:2], expected[:2])
        assert row["estimate"] == pytest.approx(fitted.summary().effects.loc[estimand, "estimate"])


def test_a_subset_is_a_group_and_an_arm_is_its_estimand(fitted):
    data = fitted.data
    groups, one = fitted.ate(by="kind"), fitted.ate(subset=data["kind"] == "b")
    np.testing.assert_allclose(one.draws[..., 0], groups.draws[..., 1])
    np.testing.assert_allclose(fitted.ate(subset=data["z"] == 1).draws, fitted.ate("att").draws)


def test_the_overlap_estimand_weights_by_the_variance_of_treatment(fitted):
    weights = DATA["p"] * (1 - DATA["p"])
    expected = np.average(fitted.effects().draws, axis=2, weights=weights)
    np.testing.assert_allclose(fitted.ate("ato", method="model").draws[..., 0], expected)
    assert near(fitted.ate("ato"), np.average(DATA["effect"], weights=weights))


def test_a_ratio_is_of_the_mean_outcomes(fitted):
    treated, control = (fitted.posterior(of).draws.mean(axis=2) for of in ("treated", "control"))
    plain = fitted.ate(method="model", scale="ratio")
    np.testing.assert_allclose(plain.draws[..., 0], treated / control, rtol=1e-6)
    means = DATA.assign(control=10 + DATA["x1"] + (DATA["kind"] == "b")).groupby("kind")
    truth = 1 + means["effect"].mean() / means["control"].mean()
    assert near(fitted.ate(by="kind", scale="ratio"), truth)
    assert (fitted.ate(by="kind", scale="ratio").to_frame()["sd"] < 0.02).all()


def test_a_ratio_of_means_that_are_not_positive_is_refused():
    with pytest.raises(pbc.DataError, match="mean of 'y' to be positive"):
        fit("bcf", DATA.assign(y=DATA["y"] - 20)).ate(scale="ratio")


def test_several_columns_make_a_group_of_each_combination(fitted):
    data = fitted.data
    both = fitted.ate(by=["kind", "x2"])
    assert both.index.names == ["kind", "x2"]
    assert both.index[:2].tolist() == [("a", 0), ("a", 1)]
    assert same(both, fitted.ate(by=data["kind"] + data["x2"].astype(str)))
    assert same(both, fitted.ate(by=("kind", data["x2"].to_numpy())))
    assert same(both, fitted.ate(by=data[["kind", "x2"]]))
    assert fitted.ate(by=["kind"]).index.tolist() == ["a", "b", "c"]
    assert near(both.contrast(("a", 2), ("a", 0)), 1)
    gaps = fitted.ate(by=["x2", data["kind"].mask(data["kind"] == "a")])
    assert gaps.to_frame().notna().all(axis=None)
    assert len(gaps) == 12


def test_tiny_groups_are_pooled_and_still_cover():
    rng = np.random.default_rng(0)
    data = people(1200, noise=1.0).assign(site=np.arange(1200) // 4)
    truth = rng.normal(2, 0.8, 300)
    data["y"] += data["z"] * (truth[data["site"]] - 2)
    found = fit("bcf", data, draws=200).ate(by="site").to_frame()
    assert ((found["lower"] < truth) & (truth < found["upper"])).mean() > 0.95 - 4 * 0.0126
    assert np.std(found["estimate"] - truth) < 0.8


def test_rows_of_one_unit_are_not_counted_as_independent():
    """Four copies of each row, as one unit, leave the noise that the rows had once."""
    copies = fit("bcf", pd.concat([people(150)] * 4, ignore_index=True), trees=(3, 2))
    clustered = replace(copies)
    clustered.__dict__["units"] = Units(np.arange(600) % 150)
    apart, together = (
        own._correction.weighting(own._wholes(["ate"])[0]).variance for own in (copies, clustered)
    )
    assert 3 < together / apart < 4  # the model's own share of the variance stays as it is


def test_waves_are_compared_given_the_units_earlier_outcomes():
    data = panel(400)
    data["y"] += np.random.default_rng(1).normal(0, 3, 400)[data["id"]]
    found = fit_panel(data, burn=200, draws=50).ate(by="t")
    assert near(found, [1, 2, 3])
    assert (found.to_frame()["sd"] < 0.1).all()  # 0.3 from the outcomes alone


@pytest.mark.parametrize("name", TREES)
def test_the_summary_names_a_wild_row_and_the_estimate_without_it(name):
    data = people(300).set_axis(np.arange(300) + 1000)
    clean = fit(name, data, burn=200)
    assert "One row moves" not in report(clean)
    data.loc[1017, "y"] = 300
    fitted = fit(name, data, burn=200)
    without = re.search(
        r"One row moves the ATE .* row 1017.* is 300\. .* about (\S+)\.", report(fitted)
    )
    estimate, sd = clean.ate().to_frame().iloc[0, :2]
    assert abs(fitted.ate().mean().item() - estimate) > 10 * sd
    assert float(without[1]) == pytest.approx(estimate, abs=2 * sd)


def test_many_rows_tell_their_own_noise(monkeypatch):
    fitted = fit("bcf", people(6000), trees=(10, 3))
    labels = fitted.data["kind"].mask(fitted.data.index < 5, "rare")
    modelled = fitted.ate("att", by=labels).to_frame()
    monkeypatch.setattr(balance, "MODELLED_ROWS", 1000)
    binned = replace(fitted).ate("att", by=labels).to_frame()
    assert (np.abs(binned - modelled).max(axis=1) < modelled["sd"] / 2).all()
