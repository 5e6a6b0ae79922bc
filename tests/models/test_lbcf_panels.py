"""`lbcf` on panels as they come: unsorted, ragged, weighted and with plausible values."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.models.cases import THOROUGH, fit_panel, panel, report, same

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
DATA = panel()
TIMES = {
    "years": [1998, 1999, 2003, 2010],
    "dates": pd.to_datetime(["2020-01-31", "2020-06-30", "2021-01-31", "2021-06-30"]),
    "text": ["w8", "w9", "w10", "w11"],
    "ordered": pd.Categorical([*"dbca"], [*"dbca"], ordered=True),
}


def ragged(data):
    """Of every ten units, one leaves early, one comes late, one skips a wave and one comes once."""
    unit, time = data["id"] % 10, data["t"]
    gone = {0: time > 2, 1: time == 1, 2: time == 3, 3: time != 2}
    return data[~np.any([(unit == kind) & rows for kind, rows in gone.items()], axis=0)]


def assert_finds_effects(fitted, effects):
    found = fitted.ate(by="t").to_frame()
    assert (np.abs(found["estimate"] - effects) < 4 * found["sd"]).all(), found
    assert (found["sd"] < 0.12).all()


@pytest.mark.parametrize("times", TIMES)
def test_names_labels_and_row_order_do_not_matter(times):
    data = ragged(DATA)
    other = data.assign(id=data["id"].map("pupil {:03}".format))
    other["t"] = pd.array(TIMES[times]).take(data["t"] - 1)
    other = other.rename(columns={"id": "pupil", "t": "when"}).sample(frac=1, random_state=0)
    fitted = fit_panel(other, id="pupil", time="when", propensity=None)
    expected = fit_panel(data, propensity=None).effects().to_frame()
    found = fitted.effects().to_frame()
    assert found.index.equals(other.index[other.index.isin(expected.index)])
    pd.testing.assert_frame_equal(found.sort_index(), expected)
    assert fitted.ate(by="when").index.tolist() == list(TIMES[times][1:])
    assert "when" in report(fitted)


def test_a_repeated_row_is_named():
    with pytest.raises(pbc.DataError, match=r"duplicates: \(2, 3\)"):
        fit_panel(pd.concat([DATA, DATA.iloc[[10]]]))


def test_one_wave_or_a_wave_without_outcomes_is_refused():
    with pytest.raises(pbc.DataError, match="only one wave"):
        fit_panel(DATA[DATA["t"] == 2])
    with pytest.raises(pbc.DataError, match="'y' is missing in every row of t 3"):
        fit_panel(DATA.assign(y=DATA["y"].mask(DATA["t"] == 3)))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_drop_out_late_entry_and_skipped_waves(preset):
    data = ragged(panel(500))
    fitted = fit_panel(data, preset=preset, **THOROUGH)
    assert fitted.effects().index.equals(data.index[data["id"].duplicated()])
    assert "100 came late, 100 left early, 50 skipped a wave" in report(fitted)
    errors = (data["y"] - fitted.predict().mean()).groupby([data["id"] % 10, data["t"]])
    assert (errors.mean().abs() < 4.5 * errors.sem()).all()
    if preset == "default":
        assert_finds_effects(fitted, [1, 2, 3])


def test_drop_out_that_follows_the_last_outcome_biases_neither_effect_nor_level():
    data = panel(800, 3)
    left = (data["t"] == 3) & (data["y"].shift() > data["y"].shift().quantile(0.75))
    fitted = fit_panel(data.assign(y=data["y"].mask(left)), **THOROUGH)
    assert_finds_effects(fitted, [1, 2])
    last = data["t"] == 3
    assert fitted.predict().mean()[last].mean() == pytest.approx(data["y"][last].mean(), abs=0.1)
    assert f"{left.sum()} with no outcome" in report(fitted)


def test_waves_that_a_unit_missed_may_be_blank_rows():
    whole = panel(500)
    padded = whole[["id", "t", "sex"]].join(ragged(whole)[["y", "z", "x"]])
    fitted = fit_panel(padded, propensity=None, **THOROUGH)
    assert_finds_effects(fitted, [1, 2, 3])
    assert "350 with no outcome" in report(fitted)


def test_missing_treatments_are_imputed_from_the_outcomes():
    data = panel(400, 3, effects=(3.0, 3.0))
    hidden = (data["t"] > 1) & (np.random.default_rng(1).random(len(data)) < 0.2)
    fitted = fit_panel(data.assign(z=data["z"].mask(hidden)), **THOROUGH)
    truth = data[hidden].set_index(["id", "t"])["z"]
    assert fitted.imputed.sort_index().index.equals(truth.index)
    assert (fitted.imputed - truth).abs().mean() < 0.05
    assert_finds_effects(fitted, [3, 3])
    assert fitted.ate("att").rows.sum() == ((data["t"] > 1) & ~hidden & (data["z"] == 1)).sum()


@pytest.mark.parametrize("arm", [0.0, 1.0, np.nan])
def test_a_wave_with_one_arm_gets_no_number(arm):
    fitted = fit_panel(DATA.assign(z=DATA["z"].mask(DATA["t"] == 3, arm)), propensity=None)
    lost = DATA.loc[DATA["t"] > 1, "t"] == 3
    assert fitted.effects().mean().isna().equals(lost)
    assert fitted.ate(by="t").mean().isna().tolist() == [False, True, False]
    np.testing.assert_allclose(fitted.ate(method="model").mean(), fitted.effects().mean().mean())
    assert fitted.growth().mean().isna().equals(lost & (arm != 0))
    assert "not estimable in t 3" in report(fitted)


def test_a_panel_in_which_no_wave_has_both_arms_is_refused():
    with pytest.raises(pbc.DataError, match="no effect to estimate"):
        fit_panel(DATA.assign(z=DATA["t"] > 2))


def test_survey_weights_may_differ_by_wave_and_change_only_the_averages():
    weights = (1 + DATA["id"] % 5 * DATA["t"]).where(DATA["t"] > 1)
    weighted, plain = fit_panel(DATA.assign(w=weights), survey_weights="w"), fit_panel(DATA)
    assert same(weighted.effects(), plain.effects())
    weights = weights.dropna().to_numpy().reshape(-1, 3)
    ate = partial(weighted.ate, method="model")
    for average, rows in ((ate, plain.effects), (weighted.average_growth, plain.growth)):
        draws = rows().draws.reshape(2, 20, -1, 3)
        np.testing.assert_allclose(average(by="t").draws, (draws * weights).sum(2) / weights.sum(0))
        np.testing.assert_allclose(
            average().draws[..., 0], np.tensordot(draws, weights / weights.sum())
        )


def test_a_precision_weight_of_zero_is_refused():
    with pytest.raises(pbc.DataError, match="must be positive"):
        fit_panel(DATA.assign(w=DATA["t"] - DATA["t"].min()), precision_weights="w")


PLAUSIBLE = DATA.drop(columns="y").assign(**{f"pv{k}": k * DATA["y"] for k in (1, 2, 3)})


@pytest.mark.parametrize("outcome", ["y", "pv1", "pv3"])
@pytest.mark.parametrize("chains", [1, 2])
def test_each_plausible_value_gets_its_own_chains(outcome, chains):
    values = {"plausible_values": ["pv1", "pv2", "pv3"], "chains": chains}
    fitted = fit_panel(PLAUSIBLE, f"{outcome} ~ . | z", **values, **THOROUGH)
    assert fitted.recipe.confounders == ("x", "sex")
    ate = fitted.ate()
    sizes = ate.draws.reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(sizes / sizes[0], [1, 2, 3], rtol=0.05)
    assert ate.diagnostics()["r_hat"].item() < 1.25
    assert same(fitted.effects(PLAUSIBLE), fitted.effects())


def test_each_plausible_value_is_its_own_history():
    fitted = fit_panel(PLAUSIBLE, plausible_values=["pv1", "pv2", "pv3"], chains=1)
    changed = fitted.growth(PLAUSIBLE.assign(pv2=-PLAUSIBLE["pv2"])).draws
    assert (changed != fitted.growth().draws).any(axis=(1, 2)).tolist() == [False, True, False]


def test_plausible_values_must_exist_and_share_their_gaps():
    with pytest.raises(pbc.DataError, match="'pv4'"):
        fit_panel(PLAUSIBLE, plausible_values=["pv1", "pv4"])
    with pytest.raises(pbc.DataError, match="'pv2' is not missing in the same rows"):
        fit_panel(PLAUSIBLE.assign(pv2=PLAUSIBLE["pv2"][1:]), plausible_values=["pv1", "pv2"])


def test_id_and_time_may_be_in_the_index():
    indexed = fit_panel(DATA.set_index(["id", "t"]))
    paths = indexed.trajectories().reset_index(drop=True)
    pd.testing.assert_frame_equal(paths, fit_panel(DATA).trajectories())
    assert indexed.ate(by="t").index.tolist() == [2, 3, 4]
