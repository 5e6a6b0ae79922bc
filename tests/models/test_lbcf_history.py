"""What each wave of `lbcf` may see, and what it then reports."""

import re

import numpy as np
import pytest

import pybartcausal as pbc
from tests.models.cases import THOROUGH, fit_panel, panel, same

DATA = panel()
LATER = DATA[DATA["t"] > 1]
QUANTITIES = ["effect", "growth", "control", "treated"]


@pytest.fixture(scope="module", params=["default", "paper"])
def fitted(request):
    return fit_panel(DATA, propensity=None, preset=request.param)


def scrambled(data, rows, columns):
    changed = data.copy()
    for column in columns:
        changed.loc[rows, column] = np.roll(data.loc[rows, column].to_numpy(), 17)
    return changed


def split_on(fitted, kind):
    """For each wave's forest of one kind, the (variable, time) pairs that it may split on."""
    forests = fitted.members[0].forests[kind]
    pairs = [[re.fullmatch(r"(.*)\[(\d+)\]", name) for name in each.inputs] for each in forests]
    return [{(found[1], int(found[2])) for found in own} for own in pairs]


@pytest.mark.parametrize("time", [2, 3, 4])
def test_a_step_depends_on_nothing_later_nor_on_its_own_outcome_or_treatment(fitted, time):
    changed = scrambled(DATA, DATA["t"] > time, ["y", "z", "x", "sex"])
    changed = scrambled(changed, DATA["t"] == time, ["y", "z"])
    so_far = LATER["t"] <= time
    for quantity in QUANTITIES:
        before, after = (fitted.posterior(quantity, d).draws for d in (DATA, changed))
        np.testing.assert_allclose(after[..., so_far], before[..., so_far], atol=1e-9)
        assert time == 4 or not np.allclose(after, before)


def test_the_baseline_depends_on_the_first_covariates_alone(fitted):
    changed = scrambled(scrambled(DATA, DATA["t"] > 1, ["x", "z", "sex"]), DATA["t"] > 0, ["y"])
    assert same(fitted.baseline(changed), fitted.baseline())
    assert fitted.baseline().index.equals(DATA.index[DATA["t"] == 1])


@pytest.mark.parametrize("history", [0, 1, None])
def test_forests_see_the_allowed_past_and_a_steady_column_once(history):
    fitted = fit_panel(DATA, history=history)
    for kind in ("growth", "effect"):
        for time, inputs in enumerate(split_on(fitted, kind), 2):
            past = range(1 if history is None else max(time - history, 1), time)
            expected = {("x", time), ("sex", time)} | {(v, t) for v in "xyz" for t in past}
            assert inputs - {("propensity", time)} == expected


def test_a_covariate_first_asked_later_is_used_from_then_on():
    data = DATA.assign(late=np.where(DATA["t"] >= 3, np.sin(DATA.index), np.nan))
    fitted = fit_panel(data, "y ~ x + late | z")
    times = [{t for name, t in own if name == "late"} for own in split_on(fitted, "growth")]
    assert times == [set(), {3}, {3, 4}]


def test_a_trait_may_be_written_on_every_row_or_only_on_the_first():
    once = DATA.assign(sex=DATA["sex"].where(DATA["t"] == 1))
    assert same(fit_panel(once, history=1).effects(), fit_panel(DATA, history=1).effects())


def test_lag_hides_the_current_value():
    fitted = fit_panel(DATA, "y ~ lag(x) + sex | z")
    assert same(fitted.effects(scrambled(DATA, DATA["t"] == 4, ["x"])), fitted.effects())


def test_each_outcome_is_the_level_before_plus_growth_plus_the_effect(fitted):
    levels = fitted.predict().draws.reshape(2, 20, -1, 4)
    steps = fitted.growth().draws + LATER["z"].to_numpy() * fitted.effects().draws
    np.testing.assert_allclose(np.diff(levels).reshape(steps.shape), steps, atol=1e-9)
    np.testing.assert_allclose(levels[..., 0], fitted.baseline().draws, atol=1e-9)


def test_new_units_need_only_the_waves_so_far(fitted):
    new = DATA[(DATA["id"] < 9) & (DATA["t"] < 4)].assign(id=lambda d: "new " + d["id"].astype(str))
    new.loc[new["t"] == 3, ["y", "z"]] = np.nan
    found = fitted.effects(new).mean()
    assert len(found) == 18
    np.testing.assert_allclose(found, fitted.effects().mean()[found.index], atol=1e-9)
    assert len(fitted.effects(DATA[DATA["t"] == 1]).to_frame()) == 0
    with pytest.raises(pbc.DataError, match="no row for t 1"):
        fitted.effects(LATER)
    with pytest.raises(pbc.DataError, match="'t' has the time 5"):
        fitted.effects(DATA.assign(t=DATA["t"] + 1))


def test_trajectories_show_each_step_with_and_without_its_treatment(fitted):
    paths = fitted.trajectories()
    assert paths["observed"].equals(DATA["y"])
    assert paths.loc[DATA["t"] == 1, ["control", "treated"]].isna().all(axis=None)
    later = paths.loc[LATER.index]
    np.testing.assert_allclose(later["treated"] - later["control"], fitted.effects().mean())
    taken = later["treated"].where(LATER["z"] == 1, later["control"])
    np.testing.assert_allclose(later["expected"], taken)


def test_importance_is_by_column_name_and_finds_the_moderator():
    data = panel(400, 2)
    data["y"] += 4 * data["z"] * (data["t"] == 2) * (np.abs(data["x"]) > 0.7)
    fitted = fit_panel(data, **THOROUGH)
    shares = fitted.importance()
    assert set(shares.index) == {"x", "sex", "y", "z", "propensity"}
    np.testing.assert_allclose(shares[["baseline", "growth", "effect"]].sum(), 1)
    assert shares["effect"].idxmax() == "x"
    assert fitted.importance(by_wave=True)["effect"].idxmax() == "x[2]"


@pytest.mark.parametrize("lasting", [0.0, 1.0, 2.0])
def test_each_wave_gets_its_own_effect_whether_earlier_ones_fade_or_build(lasting):
    data = panel(500)
    data["z"] = data["z"].where((data["t"] != 3) | (data["id"] % 2 == 0), data["z"].shift())
    gain = data["z"] * (data["t"] - 1)
    noise = np.random.default_rng(1).normal(0, 0.4, len(data))
    data["y"] = data["t"] + gain + lasting * (gain.groupby(data["id"]).cumsum() - gain) + noise
    found = fit_panel(data, **THOROUGH).ate(by="t").to_frame()
    assert (np.abs(found["estimate"] - [1, 2, 3]) < 4 * found["sd"]).all()
    assert (found["sd"] < 0.1).all()


def test_the_noise_covariance_is_recovered():
    noise = fit_panel(panel(800, 3), **THOROUGH).noise()
    np.testing.assert_allclose(noise["sd"], np.hypot(0.5, 0.4), rtol=0.12)
    np.testing.assert_allclose(noise[["2", "3"]].iloc[0], 0.25 / 0.41, atol=0.1)
