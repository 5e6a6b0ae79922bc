import gc
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from r_compat import adapters
from validation.gmethods import cases
from validation.r_report.data import panel, study

pytestmark = [
    pytest.mark.r,
    pytest.mark.usefixtures("empty_folder"),
    pytest.mark.filterwarnings("ignore:bcf. A low", "ignore::pybartcausal.ConvergenceWarning"),
]

SMALL = {"chains": 2, "burn": 60, "draws": 20, "thin": 2, "seed": 1}
ODD = {"x1": "file.create('ran')", "x4": "région ~ 2", "x5": "if", "z": "a + b", "y": "(y"}
CAUSAL = {
    "bcf": {"trees": (15, 5), **SMALL},
    "bartCause": {"trees": 15, **SMALL},
    "grf": {"trees": 100, "seed": 1},
}


@pytest.mark.parametrize("package", CAUSAL)
def test_causal_adapters_find_the_effect_whatever_the_names(package, needs):
    needs(package)
    adapter, options = getattr(adapters, package), CAUSAL[package]
    plain = study(300, factors=True).drop(columns=["p", "mean"]).set_axis(range(900, 600, -1))
    plain.loc[850, "y"] = np.nan
    plain["z"] = np.where(plain["z"], "treated", "control")
    odd = plain.rename(columns=ODD)
    fit, reference = (
        adapter("`(y` ~ . | `a + b`", odd, **options),
        adapter("y ~ . | z", plain, **options),
    )

    effects = fit.effects().to_frame()
    pd.testing.assert_frame_equal(effects, reference.effects().to_frame())
    assert effects.index.equals(plain.index)
    new = fit.effects(odd.loc[[850], ::-1].drop(columns=["a + b", "(y"])).to_frame()
    pd.testing.assert_frame_equal(new, effects.loc[[850]])
    ate = fit.ate().to_frame().iloc[0]
    assert abs(ate["estimate"] - 1) < 4 * ate["sd"] < 1
    assert list(fit.ate(by="if").to_frame().index) == ["no", "yes"]
    assert "a + b = treated against control" in str(fit.summary())


@pytest.mark.parametrize("package", ["bcf", "bartCause"])
def test_rs_two_prediction_paths_and_the_parts_agree(package, needs):
    needs(package)
    data = study(80, weighted=True)
    given = {"propensity": "p", "precision_weights": "w", **CAUSAL[package]}
    fit = getattr(adapters, package)("y ~ x1 + x2 | z", data, **given)
    np.testing.assert_allclose(fit.predict(data).draws, fit.predict().draws, atol=1e-9)
    whole = fit.baseline().draws + data["z"].to_numpy() * fit.effects().draws
    np.testing.assert_allclose(fit.predict().draws, whole)
    assert fit.effects(data[:0]).draws.shape == (2, 20, 0)


def test_each_bcf_fit_has_its_own_trees_and_takes_them_with_it(
    needs, tmp_path_factory, monkeypatch
):
    needs("bcf")
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("trees")))
    data = study(60)
    first, second = (
        adapters.bcf(f"{y} ~ x1 + x2 | z", data, propensity="p", **CAUSAL["bcf"])
        for y in ("y", "x3")
    )
    np.testing.assert_allclose(first.effects(data).draws, first.effects().draws, atol=1e-9)
    del first, second
    gc.collect()
    assert not list(Path(folder).iterdir())


def test_bcf_refuses_a_two_valued_outcome(needs):
    needs("bcf")
    with pytest.raises(pbc.DataError, match="'y' has two values"):
        adapters.bcf("y ~ x1 | z", study(50, binary=True), propensity="p")


def test_grf_learns_from_which_values_are_missing():
    data = study(600)
    data["y"] += 4 * data["z"] * (data["x2"] > 0.5)
    data["x2"] = pd.Series(np.random.default_rng(0).random(600)).mask(data["x2"] > 0.5)
    fit = adapters.grf("y ~ x1 + x2 + x4 | z", data, propensity="p", trees=200, seed=1)
    gap = fit.effects().mean().groupby(data["x2"].isna()).mean().diff().iloc[1]
    assert gap > 3


def test_bartmachine_gives_the_chance_of_the_event_and_takes_gaps(needs):
    needs("bartMachine")
    data = study(150, binary=True, factors=True)
    odd = data[["x1", "x4", "x5"]].mask(data["x2"] < 0.05).rename(columns=ODD)
    fit = adapters.bartMachine(
        "y ~ .", odd.assign(y=np.where(data["y"], "yes", "no")), trees=10, **SMALL
    )
    assert fit.predict().draws.shape == (2, 20, 150)
    assert np.corrcoef(fit.predict().mean(), data["mean"])[0, 1] > 0.5
    assert set(fit.importance().index) == set(odd.columns)
    np.testing.assert_allclose(fit.predict(odd[7:8]).draws, fit.predict().draws[..., 7:8])


def odd_panel():
    data = panel(300).rename(columns={"id": "who?", "x": ODD["x1"], "region": ODD["x4"]})
    data["dose"] = np.random.default_rng(0).normal(data["trait"])
    return data.assign(wave=2000 + 4 * data["wave"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ . | z", {}),
        ("y ~ . | z | trait", {"pooled": True}),
        ("y ~ . | z", {"outcome": "final", "history": 2}),
        ("y ~ trait | dose", {"max_lag": 1}),
    ],
)
def test_gesttools_gives_our_estimates_under_our_labels(formula, options, needs):
    needs("gesttools")
    data = odd_panel()
    fits = (
        f(formula, data, id="who?", time="wave", **options, **own)
        for f, own in ((pbc.gest, {"nuisance": "linear"}), (adapters.gesttools, {}))
    )
    pd.testing.assert_series_equal(*(fit.coef for fit in fits), rtol=1e-7)


def test_gesttools_intervals_come_from_its_bootstrap(needs):
    needs("gesttools")
    options = {"id": "id", "time": "wave", "max_lag": 1}
    fit = adapters.gesttools("y ~ x | z", panel(100), bootstrap=8, seed=1, **options)
    ratio = (
        fit.ate().to_frame()["sd"]
        / pbc.gest("y ~ x | z", panel(100), **options).ate().to_frame()["sd"]
    )
    assert 0.3 < ratio.item() < 1.9  # the 0.1% and 99.9% points of a sd from 8 values


@pytest.mark.filterwarnings("ignore:.*influence curve only")
def test_ltmle_gives_our_means_and_intervals(needs):
    needs("ltmle")
    options = {"id": "who?", "time": "wave", "regime": [0, 1, 1]}
    with pytest.warns(pbc.OverlapWarning):
        ours = pbc.ltmle("y ~ . | z", odd_panel(), nuisance="linear", **options)
    theirs = adapters.ltmle("y ~ . | z", odd_panel(), **options)
    pd.testing.assert_frame_equal(theirs.means.to_frame(), ours.means.to_frame(), rtol=1e-6)
    pd.testing.assert_frame_equal(theirs.ate().to_frame(), ours.ate().to_frame(), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:.*influence curve only", "ignore:The .* rests on")
def test_ltmle_takes_events_and_rules(needs):
    needs("ltmle")
    case = {"outcome": "death", "repeated": True, "dropout": ["lost", "leaves"]}
    data = cases.ltmle_panel(case, cases.recorded_panel())
    options = {"id": "id", "time": "time", "regime": "L > 0"}
    ours = pbc.ltmle("Y ~ U + L | A", data, nuisance="linear", **options)
    theirs = adapters.ltmle("Y ~ U + L | A", data, **options)
    pd.testing.assert_frame_equal(theirs.ate().to_frame(), ours.ate().to_frame(), rtol=1e-5)
