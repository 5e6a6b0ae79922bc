import numpy as np
import pandas as pd
import pytest

from pybartcausal.design import DataError
from pybartcausal.gmethods.ltmle import ltmle
from validation.gmethods import cases
from validation.gmethods.coverage import LAGS, LAST_WAVE, feedback
from validation.gmethods.parity import ltmle_gap

pytestmark = pytest.mark.filterwarnings("error")
PANEL = feedback(1000, 0, dropout=True)


def fit(data=PANEL, formula="Y ~ U + L | A", **options):
    return ltmle(formula, data, id="id", time="time", **options)


def assert_near(result, truth):
    estimate, sd, _, _ = result.ate().to_frame().iloc[0]
    assert abs(estimate - truth) < 3.5 * sd


@pytest.mark.parametrize("case", cases.recorded("ltmle"))
def test_estimates_standard_errors_and_intervals_equal_r(case):
    assert ltmle_gap(case, cases.recorded_panel()) < 1e-5


@pytest.mark.parametrize("history", [None, 1])
def test_defaults_recover_the_sustained_effect_under_drop_out(history):
    result = fit(feedback(40_000, 1, dropout=True), history=history)
    assert_near(result, sum(LAGS))
    assert result.confint()["sd"].item() < 0.07
    assert "censored at their first gap" in str(result.summary())


def test_row_order_ids_labels_and_unused_columns_do_not_matter():
    messy = PANEL.sample(frac=1, random_state=0)
    labels = messy["A"].map({1: "drug", 0: "placebo"})
    messy = messy.assign(id=messy["id"].astype(str), A=labels, unused=np.nan)
    options = {"bootstrap": 4, "seed": 0}
    expected = fit(regime=[1, 0, 1], **options).confint()
    for regime in (["drug", "placebo", "drug"], [1, 0, 1]):
        table = fit(messy, regime=regime, **options).confint()
        pd.testing.assert_frame_equal(table, expected, check_names=False)
        assert table.columns.name == "A = the regime against placebo"


def test_a_censoring_column_hides_what_follows_it():
    lost = (PANEL["time"] == 2) & (PANEL["id"] % 9 == 0)
    blanked = PANEL.assign(Y=PANEL["Y"].mask(lost))
    blanked = blanked[(blanked["time"] < 3) | (blanked["id"] % 9 > 0)]
    marked = fit(PANEL.assign(C=lost), "Y ~ . | A", censored="C")
    pd.testing.assert_frame_equal(marked.confint(), fit(blanked).confint())


def test_a_baseline_wave_takes_no_part_in_the_regime():
    first = PANEL[PANEL["time"] == 1].assign(time=0, A=0, L=np.nan, Y=np.nan)
    longer = pd.concat([first, PANEL], ignore_index=True)
    for regime in (None, [1, 1, 1], [0, 1, 1, 1]):
        pd.testing.assert_frame_equal(fit(longer, regime=regime).confint(), fit().confint())
    with pytest.raises(DataError, match="all had the other treatment"):
        fit(longer, regime=[1, 1, 1, 1])


def test_late_entrants_are_counted():
    late = PANEL[(PANEL["time"] > 1) | (PANEL["id"] >= 50)]
    result = fit(late)
    pd.testing.assert_series_equal(result.coef, fit(PANEL[PANEL["id"] >= 50]).coef, rtol=1e-3)
    assert f"{late.loc[late['id'] < 50, 'id'].nunique()} units are left out" in str(result)


def test_bootstrap_agrees_with_the_influence_curve():
    result = fit(feedback(1500, 2), bootstrap=100, seed=0)
    ratio = result.confint()["sd"] / result.confint(method="analytic")["sd"]
    assert abs(ratio.item() - 1) < 3.5 / np.sqrt(2 * 100)


def test_few_followers_and_failed_replicates_are_reported():
    panel = feedback(300, 3)
    panel.loc[(panel["time"] == 3) & (panel["id"] >= 12), "A"] = 1
    with pytest.warns(UserWarning, match="rests on|replicates failed") as caught:
        result = fit(panel, bootstrap=40, seed=0, reference=[1, 1, 0])
    assert any("The reference rests on" in str(warning.message) for warning in caught)
    assert 0 < np.isnan(result.parameters.replicates).sum() == sum(result.failures.values())


def test_followers_without_an_event_give_no_interval_rather_than_a_point():
    panel = feedback(600, 5, binary=True)
    panel["Y"] *= panel.groupby("id")["A"].transform("max")
    with pytest.warns(UserWarning, match="All followers of the reference have the same outcome"):
        result = fit(panel)
    assert result.means.to_frame()["sd"].isna().tolist() == [False, True]
    assert result.confint()["lower"].isna().all()


def test_bart_recovers_the_effect_under_curved_confounding():
    assert_near(fit(feedback(600, 4, curved=True), **LAST_WAVE, nuisance="bart", seed=0), 1)


def test_a_regime_that_nobody_follows_is_refused():
    with pytest.raises(DataError, match=r"No unit follows the regime \(1, 0, 1\) past .* time 2"):
        fit(PANEL.assign(A=PANEL.groupby("id")["A"].cummax()), regime=[1, 0, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regime": [1, 1]}, "each of 3 waves"),
        ({"regime": [1, 2, 1]}, "regime must be '0' or '1'"),
        ({"reference": 1}, "are the same"),
        ({"outcome_range": (0, 1)}, "outcome_range must be"),
        ({"min_probability": 0}, "min_probability"),
        ({"formula": "Y ~ L | A | U"}, "no effect modifiers"),
        ({"formula": "Y ~ L | U"}, "must have two values"),
        ({"nuisance": "bart", "bootstrap": 10}, "no bootstrap"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)
