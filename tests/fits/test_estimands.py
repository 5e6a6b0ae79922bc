"""Plain averages of effects against the same sums written out over the draws."""

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.models.cases import CAUSAL, CROSS_SECTION, THOROUGH, fit, people, report

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
DATA = people(300, effect=lambda data: 2 + 2 * data["x1"])
DATA = DATA.assign(w=1.0 + DATA["x2"] ** 2, young=DATA["x2"] < 2)
ROWS = {"ate": DATA["z"] >= 0, "att": DATA["z"] == 1, "atc": DATA["z"] == 0}


@pytest.fixture(scope="module", params=CAUSAL)
def fitted(request):
    return fit(request.param, DATA, survey_weights="w", draws=100)


def by_hand(fitted, rows):
    return np.average(fitted.effects().draws, axis=2, weights=DATA["w"] * rows)


@pytest.mark.parametrize("estimand", ROWS)
def test_an_estimand_averages_its_rows_within_each_draw(fitted, estimand):
    expected, found = by_hand(fitted, ROWS[estimand]), fitted.ate(estimand, method="model")
    np.testing.assert_allclose(found.draws[..., 0], expected)
    limits = found.to_frame(0.8)[["lower", "upper"]].iloc[0]
    np.testing.assert_allclose(limits, np.quantile(expected, [0.1, 0.9]))
    in_summary = fitted.summary(0.8).effects.loc[estimand.upper()]
    np.testing.assert_allclose(in_summary, fitted.ate(estimand).table(0.8).iloc[0], rtol=0.01)


def test_those_who_gain_more_are_treated_more(fitted):
    att, ate, atc = (fitted.ate(estimand).mean().item() for estimand in ("att", "ate", "atc"))
    assert att - 0.2 > ate > atc + 0.2


def test_subsets_trimming_and_groups_combine(fitted):
    found = fitted.ate("att", by="kind", trim=0.35, subset="young", method="model")
    rows = ROWS["att"] & DATA["p"].between(0.35, 0.65) & DATA["young"]
    assert found.rows.tolist() == rows.tolist()
    for at, kind in enumerate(found.index):
        expected = by_hand(fitted, rows & (DATA["kind"] == kind))
        np.testing.assert_allclose(found.draws[..., at], expected)


def test_groups_recombine_to_the_total_even_with_missing_labels(fitted):
    labels = fitted.data["kind"].mask(fitted.data["x2"] == 0)
    masses = DATA["w"].groupby(labels.to_numpy()[-300:], dropna=False).sum()
    groups = fitted.ate(by=labels, method="model").draws
    np.testing.assert_allclose(
        groups @ masses.to_numpy() / masses.sum(), fitted.ate(method="model").draws[..., 0]
    )


def test_groups_keep_a_categorical_s_order_and_an_empty_one_has_no_number(fitted):
    labels = pd.Categorical(fitted.data["kind"], ["c", "a", "b"])
    found = fitted.ate(by=labels, subset=fitted.data["kind"] != "a").mean()
    assert found.index.tolist() == ["c", "a", "b"]
    assert found.isna().tolist() == [False, True, False]


def test_a_contrast_is_a_difference_within_each_draw(fitted):
    groups = fitted.ate(by="kind")
    a, b, c = np.moveaxis(groups.draws, 2, 0)
    assert np.array_equal(groups.contrast("a", "c").draws[..., 0], a - c)
    assert groups.contrast().index.tolist() == ["b - a", "c - a", "c - b"]
    assert np.array_equal(groups.contrast().draws[..., 2], c - b)
    with pytest.raises(ValueError, match="no group 'd'"):
        groups.contrast("a", "d")


def test_the_population_target_adds_the_spread_of_sampling_the_rows(fitted):
    sample, population = (fitted.ate(target=target) for target in ("sample", "population"))
    assert ("sample" in repr(sample), "population" in repr(population)) == (True, True)
    deviations = (fitted.effects().draws - sample.draws) * (DATA["w"] / DATA["w"].sum()).to_numpy()
    added = np.sqrt((deviations**2).sum(axis=2).mean())
    assert (population.draws - sample.draws).std() == pytest.approx(added, rel=4.5 / 400**0.5)
    assert np.array_equal(population.draws, fitted.ate(target="population").draws)


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"estimand": "cate"}, "cate"),
        ({"by": "knid"}, "Did you mean 'kind'"),
        ({"by": [1, 2]}, "by has 2 values"),
        ({"by": ["kind", "knid"]}, "Did you mean 'kind'"),
        ({"target": "world"}, "world"),
        ({"method": "aipw"}, "'corrected' or 'model'"),
        ({"scale": "log"}, "'difference' or 'ratio'"),
        ({"trim": 0.5}, "trim"),
        ({"subset": "x2"}, "true or false"),
    ],
)
def test_bad_requests_are_named(fitted, bad, named):
    with pytest.raises(ValueError, match=named):
        fitted.ate(**bad)


def test_an_average_over_no_rows_is_refused(fitted):
    with pytest.raises(pbc.DataError, match="No rows are left for the ATT"):
        fitted.ate("att", subset=fitted.data["z"] == 0)


@pytest.mark.parametrize("size", [1e-300, 1e15, 1e306])
def test_the_scale_of_survey_weights_does_not_matter(size):
    one, other = (fit("bcf", DATA, survey_weights=DATA["w"] * k) for k in (1, size))
    np.testing.assert_allclose(other.ate().draws, one.ate().draws)
    np.testing.assert_allclose(other.doubly_robust(), one.doubly_robust())


def test_the_summary_leads_with_the_effect_and_holds_its_tables(fitted):
    summary, text = fitted.summary(), report(fitted)
    assert isinstance(summary, pbc.Summary)
    assert summary["effects"] is summary.effects is next(iter(summary.tables.values()))
    assert summary.effects.columns.tolist() == [
        "estimate",
        "sd",
        "lower",
        "upper",
        "r_hat",
        "ess",
        "p_positive",
    ]
    assert "z = 1 against 0 on y (survey-weighted sample averages, 95% intervals)" in text
    assert text.index("R-hat") < text.index("Rows used")
    assert f"{DATA['z'].sum()} treated" in text
    printed = text.split(" ATE ")[1].split()[0]
    assert float(printed) == pytest.approx(fitted.ate().mean().item(), rel=1e-3)
    with pytest.raises(AttributeError, match="effects"):
        _ = summary.efects


@pytest.mark.parametrize("name", CROSS_SECTION)
def test_doubly_robust_estimates_agree_with_the_truth_for_each_estimand(name):
    found = fit(name, DATA, survey_weights="w", **THOROUGH).doubly_robust()
    truth = [np.average(DATA["effect"], weights=DATA["w"] * rows) for rows in ROWS.values()]
    np.testing.assert_allclose(found["estimate"], truth, atol=4 * 2 * 0.5 * 1.35 / 300**0.5)
    np.testing.assert_allclose(found["upper"] - found["lower"], 2 * 1.96 * found["sd"], rtol=1e-3)


def test_a_right_propensity_rescues_an_outcome_model_without_the_confounder():
    """Over many data sets the errors are centred, and as large as the standard errors say."""
    scores = []
    for seed in range(100):
        data = people(400, seed, effect=lambda data: 2.0)
        fitted = fit("linear_interaction", data, "x2")
        found = fitted.doubly_robust()
        scores.append([*(found["estimate"] - 2) / found["sd"], fitted.ate().mean().item() - 2])
    *robust, naive = np.transpose(scores)
    assert naive.mean() > 0.5
    np.testing.assert_allclose(np.mean(robust, axis=1), 0, atol=4 / 100**0.5)
    np.testing.assert_allclose(np.std(robust, axis=1), 1, atol=4 / 200**0.5)


def test_groups_and_subsets_may_be_made_from_the_effects(fitted):
    effects = fitted.effects().mean()
    large = effects > effects.median()
    expected = by_hand(fitted, large.to_numpy())
    np.testing.assert_allclose(fitted.ate(by=large, method="model").draws[..., 1], expected)
    np.testing.assert_allclose(
        fitted.ate(subset=large.to_numpy(), method="model").draws[..., 0], expected
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_arm_without_survey_weight_has_no_average():
    summary = fit("bcf", DATA, survey_weights=1 - DATA["z"]).summary()
    assert summary.effects["estimate"].isna().all()
    assert summary.doubly_robust["estimate"].isna().all()
