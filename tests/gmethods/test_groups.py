import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from pybartcausal.design import DataError, Panel
from pybartcausal.gmethods.groups import Groups
from pybartcausal.gmethods.trees import CrossFit
from validation.gmethods import schools
from validation.gmethods.coverage import feedback

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")
BOTH = pytest.mark.parametrize("estimator", [pbc.gest, pbc.ltmle])
PANEL = schools.school_panel(0, 40, switching=True)


def fit(estimator, data=PANEL, formula="Y ~ W + X | A", **options):
    return estimator(formula, data, id="id", time="time", **options)


def sd(result, **options):
    return result.ate().to_frame(**options)["sd"].item()


def test_a_fake_treatment_by_school_is_found_only_if_schools_are_ignored():
    grouped, ignored = (
        pd.concat(schools.replicate("30 unequal", seed, own) for seed in range(count))["coverage"]
        for own, count in ((True, 60), (False, 15))
    )
    assert grouped.groupby(level=1).mean().min() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 60)
    assert ignored.mean() < 0.8


@BOTH
def test_nested_levels_and_labels_per_row_give_the_outer_level(estimator):
    expected = fit(estimator, group="school").confint()
    for group in (
        ["class", "school"],
        PANEL["school"].to_numpy(),
        [f"s{s}" for s in PANEL["school"]],
    ):
        pd.testing.assert_frame_equal(fit(estimator, group=group).confint(), expected)
    swept = fit(estimator, PANEL.drop(columns="district"), "Y ~ . | A", group=["school", "class"])
    pd.testing.assert_frame_equal(swept.confint(), expected)
    assert "Independent groups: 40 of school" in str(swept)


@BOTH
def test_crossed_levels_count_both(estimator):
    data = schools.school_panel(1, crossed=True)
    both, *alone = (
        sd(fit(estimator, data, group=group, nuisance="linear"))
        for group in (["school", "district"], "school", "district")
    )
    assert both >= 0.99 * max(alone)


@BOTH
def test_groups_of_one_unit_change_little(estimator):
    data = feedback(1500, 0)
    own, plain = (sd(fit(estimator, data, "Y ~ U + L | A", group=g)) for g in ("id", None))
    assert own == pytest.approx(plain, rel=0.02)


@BOTH
def test_the_bootstrap_resamples_groups(estimator):
    result = fit(estimator, group="school", bootstrap=60, seed=0, nuisance="linear")
    of_units = fit(estimator, nuisance="linear", bootstrap=60, seed=0)
    draws = pd.Series(result.ate().replicates[:, 0])
    assert of_units.ate().replicates.std() < draws.std() <= sd(result)
    assert sd(result) >= sd(result, method="analytic") * (1 - 1e-12)
    assert result.ate().to_frame()["upper"].item() > draws.quantile(0.975)


def test_a_trait_of_schools_does_not_tell_them_all_apart():
    assert np.isfinite(sd(fit(pbc.gest)))


def test_folds_and_resamples_keep_groups_whole():
    groups = Groups.read(PANEL, "school", Panel.of(PANEL, "id", "time"))
    assert not groups.levels[0].are_divided_by(CrossFit(groups, 0)._fold)
    assert not groups.levels[0].are_divided_by(groups.resample(np.random.default_rng(0)))


@BOTH
def test_one_treated_group_gives_no_interval(estimator):
    with pytest.warns(pbc.OverlapWarning, match="rests on one group"):
        result = fit(estimator, PANEL.assign(A=PANEL["school"] == 3), "Y ~ X | A", group="school")
    assert result.ate().to_frame()["lower"].isna().all()


@BOTH
@pytest.mark.parametrize("group", [["school", "district"], PANEL["school"].to_numpy()])
def test_a_saved_fit_keeps_its_groups(estimator, group, tmp_path):
    result = fit(estimator, group=group)
    result.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(pbc.refit(pbc.load(tmp_path / "fit")).confint(), result.confint())


def test_a_few_movers_are_counted():
    moved = PANEL["school"].mask((PANEL["id"] < 5) & (PANEL["time"] == 3), 39)
    assert "5 units change group" in str(fit(pbc.gest, PANEL.assign(school=moved), group="school"))


@pytest.mark.parametrize(
    ("school", "message"),
    [
        (PANEL["school"] % 3, "'school' .* has 3 groups"),
        (PANEL["school"] + PANEL["time"], "'school' .* changes between waves"),
        (PANEL["school"].mask(PANEL["id"] == 2), "'school' .* is missing"),
    ],
)
def test_bad_groups_are_refused(school, message):
    with pytest.raises(DataError, match=message):
        fit(pbc.gest, PANEL.assign(school=school), group="school")
