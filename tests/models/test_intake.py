"""Data as users bring them, through every estimator."""

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.models.cases import (
    CAUSAL,
    CROSS_SECTION,
    EVERY,
    FORESTS,
    QUICK,
    THOROUGH,
    fit,
    main,
    people,
    report,
    same,
)

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


@pytest.mark.parametrize("name", CROSS_SECTION)
def test_rows_without_outcome_treatment_or_weight_leave_together(name):
    data = people().assign(w=1.0 + np.arange(160) % 3).astype({"z": float})
    data.loc[5, "y"], data.loc[7, "z"], data.loc[9, "w"] = np.nan, np.nan, 0.0
    fitted, clean = (fit(name, d, precision_weights="w") for d in (data, data.drop([5, 7, 9])))
    np.testing.assert_allclose(main(fitted, data).draws, main(clean, data).draws, atol=1e-9)
    for words in ("157 of 160", "1 with no outcome", "1 with no treatment", "1 with zero weight"):
        assert words in report(fitted)
    assert np.isfinite(fitted.predict().mean()).all()


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("bad", [np.nan, -1.0, np.inf, 1e8])
def test_an_unusable_weight_is_refused_with_its_row(name, bad):
    data = people().assign(w=np.where(np.arange(160) == 9, bad, 1.0))
    with pytest.raises(pbc.DataError, match=r"'w'.*9"):
        fit(name, data, precision_weights="w")


@pytest.mark.parametrize("name", EVERY)
def test_missing_covariates(name):
    data = people()
    data.loc[3, ["x1", "x2", "kind"]] = np.nan
    assert np.isfinite(main(fit(name, data)).draws).all()
    with pytest.raises(pbc.DataError, match="'x2' is missing in every row"):
        fit(name, data.assign(x2=np.nan))


SPELLINGS = {
    "True": lambda ones: ones.astype(bool),
    "yes": lambda ones: ones.map({0: "no", 1: "yes"}),
    "1": lambda ones: pd.Categorical(ones, [1, 0]),
}


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("event", SPELLINGS)
def test_any_spelling_of_the_event_gives_one_fit_and_is_named(name, event):
    data = people().assign(y=lambda d: 1 * (d["y"] > 1.3))
    spelt = fit(name, data.assign(y=SPELLINGS[event](data["y"]), z=SPELLINGS[event](data["z"])))
    assert same(spelt.effects(), fit(name, data).effects())
    assert spelt.ate().mean().item() > 0.2
    assert f"z = {event} against".lower() in report(spelt).lower()
    assert f"P(y = {event})".lower() in report(spelt).lower()


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize(
    ("z", "found"),
    [(np.linspace(0, 3, 160), "from 0 to 3"), (np.arange(160) % 3, "0, 1, 2"), (1, "constant")],
)
def test_an_unsupported_treatment_is_described(name, z, found):
    with pytest.raises(pbc.DataError, match=f"'z'.*{found}"):
        fit(name, people().assign(z=z))


@pytest.mark.parametrize("name", CAUSAL)
def test_the_treatment_is_never_a_covariate(name):
    swept = fit(name, people().drop(columns="effect"), ".")
    assert swept.recipe.confounders == ("x1", "x2", "kind")
    with pytest.raises(pbc.FormulaError, match="'z'"):
        fit(name, people(), "x1 + z")


@pytest.mark.parametrize("name", ["bart", *FORESTS])
def test_a_text_column_is_a_factor_under_its_own_name(name):
    data = people().assign(y=lambda d: d["y"] - d["x1"] + 5 * (d["kind"] == "b"))
    fitted = fit(name, data)
    means = fitted.predict().mean().groupby(data["kind"]).mean()
    np.testing.assert_allclose(means, data.groupby("kind")["y"].mean(), atol=0.4)
    assert "kind" in fitted.importance().index


def test_a_factor_of_forty_levels_gets_one_share_of_the_splits():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=800), "x": rng.random(800)})
    data["site"] = [f"site {k}" for k in rng.integers(40, size=800)]
    shares = pbc.bart("y ~ .", data, prior=pbc.BartPrior(), **QUICK).importance().iloc[:, 0]
    assert shares["site"] == pytest.approx(0.5, abs=0.1)


def test_each_of_a_hundred_levels_gets_its_own_mean():
    rng = np.random.default_rng(0)
    means, level = rng.normal(0, 2, 100), np.arange(2000) % 100
    data = pd.DataFrame({"y": rng.normal(means[level], 0.5), "site": pd.Categorical(level)})
    found = pbc.bart("y ~ site", data, **QUICK | THOROUGH).predict(data[:100]).mean()
    assert np.sqrt(np.mean((found - means) ** 2)) < 1.5 * 0.5 / 20**0.5


@pytest.mark.parametrize("name", EVERY)
def test_number_types_do_not_matter_and_the_data_are_unchanged(name):
    data = people().assign(y=lambda d: (d["y"] * 8).round())
    expected = main(fit(name, data))
    strided = pd.Series(data["x1"].to_numpy().repeat(2)[::2], copy=False)
    for other in (
        data.astype({"x1": "float32", "x2": "int8", "y": "float32", "z": "uint8"}),
        data.astype({"x1": "Float64", "x2": "Int64", "y": "Int32", "z": "boolean"}),
        data.assign(x1=strided, kind=data["kind"].astype("category")),
    ):
        before = other.copy(deep=True)
        assert same(main(fit(name, other)), expected)
        pd.testing.assert_frame_equal(other, before)


@pytest.mark.parametrize("name", ["bart", *CROSS_SECTION])
def test_arrays_give_the_fit_of_the_formula(name):
    data = people()
    fitted = fit(name, data, "x1 + x2")
    options = {key: value for key, value in fitted.call.options.items() if value is not None}
    arrays = [data[["x1", "x2", "z"]], data["y"]]
    if name != "bart":
        arrays = [data[["x1", "x2"]], data["y"], data["z"]]
        options["propensity"] = data["p"].to_numpy()
    assert same(main(getattr(pbc, name)(*map(np.asarray, arrays), **options)), main(fitted))


@pytest.mark.parametrize("name", EVERY)
def test_editing_the_data_afterwards_does_not_reach_the_fit(name):
    data = people()
    fitted = fit(name, data)
    data.loc[:, "x1"] = 0.0
    assert same(main(fitted), main(fit(name, people())))


@pytest.mark.parametrize("name", EVERY)
def test_a_misspelt_keyword_is_named(name):
    with pytest.raises(TypeError, match="chians"):
        fit(name, people(), chians=2)
    fitted = fit(name, people())
    for method in (fitted.predict, fitted.summary):
        with pytest.raises(TypeError, match="levl"):
            method(levl=0.9)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(
    "bad", [{"chains": 0}, {"draws": 2.5}, {"thin": 0}, {"seed": -1}, {"preset": "best"}]
)
def test_an_impossible_setting_is_named(name, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fit(name, people(), **bad)


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("covariates", ["1", "same"])
def test_without_a_varying_covariate_the_effect_is_the_difference_of_means(name, covariates):
    data = people().assign(same=3.0)
    fitted = fit(name, data, covariates, propensity=None, **THOROUGH)
    found, arms = fitted.ate().to_frame().iloc[0], data.groupby("z")["y"]
    error = (arms.var() / arms.count()).sum() ** 0.5
    assert found["estimate"] == pytest.approx(arms.mean().diff().iloc[1], abs=error)
    assert found["sd"] == pytest.approx(error, rel=0.35)
    assert "ATE" in report(fitted)


@pytest.mark.parametrize("name", CAUSAL)
def test_covariates_may_bear_the_names_of_options(name):
    names = {"x1": "propensity", "x2": "offset", "kind": "group"}
    renamed = fit(name, people().rename(columns=names), "propensity + offset + group")
    assert same(renamed.effects(), fit(name, people()).effects())
    assert renamed.propensity.tolist() == people()["p"].tolist()


@pytest.mark.parametrize("name", EVERY)
def test_repeated_index_labels_are_kept_and_do_no_harm(name):
    labels = pd.Index(list("abcd") * 40, name="label")
    repeated, plain = fit(name, people().set_axis(labels)), fit(name, people())
    assert main(repeated).table().index.equals(labels)
    assert report(repeated) == report(plain)
    if name != "bart":
        asked = {"by": "kind", "trim": 0.3, "target": "population"}
        assert same(repeated.ate(**asked), plain.ate(**asked))


@pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")
@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("treated", [1, 2])
def test_a_tiny_arm_is_refused_or_leaves_the_effect_as_unsure_as_its_outcomes(name, treated):
    data = people(noise=5.0, effect=lambda data: 0.0).assign(z=1 * (np.arange(160) < treated))
    data.loc[1, "y"] = data.loc[0, "y"] + 0.01
    try:
        found = fit(name, data, propensity=None, **THOROUGH).ate("att").to_frame()["sd"].item()
    except pbc.DataError as error:
        found = str(error)
    assert "'z'" in found if isinstance(found, str) else found > 0.4 * 5.0 / treated**0.5


@pytest.mark.parametrize("name", ["bart", "bcf", "s_learner", "lbcf"])
def test_six_rows_and_more_columns_than_rows(name):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(6, 9))).add_prefix("x")
    data = data.assign(y=rng.normal(size=6), z=[0, 1] * 3, p=0.5)
    fitted = fit(name, data, " + ".join(data.columns[:9]))
    assert (main(fitted).to_frame()["sd"] > 0.05).all()
    assert "Rows used" in report(fitted)


def test_weights_may_be_text_with_blanks_or_under_a_name_that_is_a_number():
    data = people().assign(y=lambda d: d["y"][1:], w=1.5)
    typed = data.assign(w=[" ", *["1.5"] * 159]).rename(columns={"w": 7})
    found = report(fit("bcf", typed, precision_weights="7"))
    assert found == report(fit("bcf", data, precision_weights="w"))
