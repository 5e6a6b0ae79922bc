"""New rows, through every estimator."""

import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.models.cases import (
    CAUSAL,
    CROSS_SECTION,
    EVERY,
    THOROUGH,
    fit,
    main,
    new_rows,
    people,
    same,
)

DATA = people().assign(w=1.0 + np.arange(160) % 3)


@pytest.fixture(scope="module", params=EVERY)
def fitted(request):
    estimated = {} if request.param == "bart" else {"propensity": None}
    return fit(request.param, DATA, precision_weights="w", **estimated)


def test_the_training_rows_as_new_data_give_the_fitted_draws(fitted):
    assert same(main(fitted, DATA), main(fitted))
    assert same(fitted.predict(fitted.data.drop(columns=["w", "p"])), fitted.predict())


def test_stored_trees_reproduce_the_noise_that_the_chain_saw_with_values_at_the_cuts():
    x = np.arange(1020.0) % 102  # the published grid of 100 cuts falls on 1, 2, ..., 100
    data = pd.DataFrame({"x": x, "y": np.random.default_rng(0).normal(1.0 * (x > 50), 0.01)})
    fitted = pbc.bart("y ~ x", data, trees=10, preset="paper", chains=1, seed=0, **THOROUGH)
    errors = fitted.predict(data).draws[0] - data["y"].to_numpy()
    assert errors.std() == pytest.approx(fitted.parameters().mean()["sigma"], rel=1.0)
    assert np.abs(errors).max() < 0.1


def test_some_rows_come_back_in_their_order_without_weights(fitted):
    rows = [77, 3, 150, 3, *range(20, 36)]
    if fitted.call.estimator == "lbcf":
        new = pd.concat([fitted.data.iloc[rows[4:]], fitted.data.iloc[160:].iloc[rows[:3:-1]]])
        rows, found = rows[:3:-1], fitted.effects(new.drop(columns="w"))
    else:
        found = main(fitted, DATA.iloc[rows].drop(columns=["w", "y"]))
    assert found.to_frame().index.tolist() == rows
    np.testing.assert_allclose(found.draws, main(fitted).draws[:, :, rows], atol=1e-9)


def test_no_rows_give_an_empty_result(fitted):
    none = fitted.predict(fitted.data.iloc[:0])
    assert (none.draws.shape, none.to_frame().shape) == ((2, 20, 0), (0, 4))


def test_columns_are_matched_by_name(fitted):
    assert same(main(fitted, DATA.iloc[:, ::-1].assign(extra="?")), main(fitted))
    with pytest.raises(pbc.DataError, match="'x2'"):
        main(fitted, DATA.drop(columns="x2"))


def test_an_unseen_level_is_an_error_and_absent_levels_change_nothing(fitted):
    with pytest.raises(pbc.DataError, match=r"'kind' has 'z'"):
        main(fitted, DATA.assign(kind="z"))
    last = fitted.data["kind"] == "c"
    expected = fitted.predict().draws[:, :, last]
    np.testing.assert_allclose(fitted.predict(fitted.data[last]).draws, expected, atol=1e-9)


def test_gaps_that_training_never_had_give_numbers(fitted):
    assert np.isfinite(main(fitted, DATA.assign(x1=np.nan, kind=None)).draws).all()


def test_draws_for_new_rows_differ_from_one_another(fitted):
    draws = main(fitted, people(20, seed=1)).draws
    assert len(np.unique(draws.reshape(40, -1), axis=0)) == 40


@pytest.mark.parametrize("name", ["bcf", "bart_ite", "lbcf"])
def test_a_given_propensity_is_asked_for_where_it_is_needed(name):
    fitted, new = fit(name, DATA), new_rows(name, DATA)
    with pytest.raises(pbc.DataError, match="column 'p' or propensity="):
        fitted.predict(new.drop(columns="p"))
    given = fitted.predict(new.drop(columns="p"), propensity=new["p"].to_numpy())
    assert same(given, fitted.predict())


@pytest.mark.parametrize("name", CROSS_SECTION)
def test_effects_need_neither_outcome_nor_treatment(name):
    fitted = fit(name, DATA, propensity=None)
    assert same(fitted.effects(DATA[["x1", "x2", "kind"]]), fitted.effects())


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("binary", [False, True])
def test_the_outcome_is_the_baseline_plus_treatment_times_effect(name, preset, binary):
    fitted = fit(name, DATA.assign(y=DATA["y"] > 1) if binary else DATA, preset=preset)
    control, treated, effect = (fitted.posterior(q).draws for q in ("control", "treated", "effect"))
    outcome = fitted.predict().draws[:, :, -160:]
    np.testing.assert_allclose(outcome, control + DATA["z"].to_numpy() * effect, atol=1e-9)
    np.testing.assert_allclose(treated, control + effect, atol=1e-9)


def test_only_the_moderators_change_the_effect():
    for preset in ("default", "paper"):
        options = fit("bcf", DATA, preset=preset).call.options
        fitted = pbc.bcf("y ~ x1 + x2 + kind | z | x2", DATA, **options)
        effects = fitted.effects(DATA[["x2"]]).mean()
        assert effects.groupby(DATA["x2"]).std().max() < 1e-9 < effects.std()


def grouped(groups=30):
    rng, data = np.random.default_rng(0), people(20 * groups)
    shifts, site = rng.normal(0, 2, groups), np.arange(len(data)) % groups
    return data.assign(site=site, y=data["y"] + shifts[site]), shifts


@pytest.mark.parametrize("name", ["bart", "bcf"])
def test_group_labels_do_not_matter(name):
    data, _ = grouped(3)
    expected = fit(name, data, group="site").predict()
    for labels in ([10, 20, 35], ["east", "north", "west"]):
        relabelled = data.assign(site=np.array(labels)[data["site"]])
        fitted = fit(name, relabelled, group="site")
        assert same(fitted.predict(), expected)
        last = fitted.predict(relabelled[2::3]).draws
        np.testing.assert_allclose(last, expected.draws[:, :, 2::3], atol=1e-9)


@pytest.mark.parametrize("name", ["bart", "bcf"])
def test_groups_are_recovered_and_a_new_one_is_drawn_from_their_spread(name):
    data, shifts = grouped()
    fitted = fit(name, data, group="site", **THOROUGH)
    sites = data.iloc[[0] * 33].assign(site=[*range(30), 98, 99, 99])
    draws = fitted.predict(sites).draws.reshape(200, -1)
    known = draws[:, :30].mean(axis=0)
    assert np.std(known - shifts) < 1.5 * 0.5 / 20**0.5
    assert fitted.parameters().mean()["group sd"] == pytest.approx(shifts.std(), rel=0.3)
    assert draws[:, 30].std() == pytest.approx(shifts.std(), rel=0.35)
    assert np.array_equal(draws[:, 31], draws[:, 32])
    assert abs(np.corrcoef(draws[:, 30], draws[:, 31])[0, 1]) < 0.35
    with pytest.raises(pbc.DataError, match="'site'"):
        fitted.predict(data.drop(columns="site"))


@pytest.mark.parametrize("name", EVERY)
def test_refit_repeats_a_fit_or_changes_what_it_is_told(name):
    weights = DATA["w"].to_numpy() if name != "lbcf" else np.tile(DATA["w"], 2)
    fitted = fit(name, DATA, precision_weights=weights, seed=None)
    assert same(main(pbc.refit(fitted)), main(fitted))
    assert main(pbc.refit(fitted, draws=7)).draws.shape == (2, 7, 160)
    fewer = pbc.refit(fitted, fitted.data[fitted.data["x2"] > 0])
    rows = fitted.data[fitted.data["x2"] > 0]
    direct = pbc.refit(fitted, rows.drop(columns="(precision_weights)"), precision_weights="w")
    assert same(main(fewer), main(direct))
