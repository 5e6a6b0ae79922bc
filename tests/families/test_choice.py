"""Which family an outcome gets, and which values count as wild."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.models.wild_screening import NEAR, distances
from tests.families.outcomes import FAMILY_OF, SHORT, TINY, panel, study

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


def family(formula, data, **options):
    estimator = pbc.bcf if "|" in formula else pbc.bart
    return estimator(formula, data, **TINY | options).family.name


def test_an_additive_outcome_stays_normal_though_it_is_skewed_and_positive():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(2, 600))
    data = pd.DataFrame({"a": x[0], "b": x[1], "y": 5 + 3 * x.sum(axis=0) + rng.normal(size=600)})
    assert family("y ~ .", data) == "normal"
    assert family("y ~ .", data.assign(y=data["y"].round())) == "normal"


def test_skewed_noise_of_one_size_is_no_reason_for_a_log_link():
    data = study().assign(y=lambda d: 20 + 4 * np.exp(0.7 * d["a"]) + 3 * np.exp(d["c"]))
    assert family("y ~ a + b", data) == "normal"


def test_a_test_score_in_whole_points_is_no_count():
    data = study().assign(y=lambda d: (440 * np.exp(0.05 * d["a"]) + d["cost"] / 4).round())
    assert family("y ~ a + b", data) == "normal"


def test_a_score_with_a_ceiling_keeps_even_noise():
    data = study().assign(y=lambda d: (2 * d["a"] + d["c"]).round().clip(-4, 1))
    with pytest.raises(ValueError, match="no 'relative sd'"):
        pbc.bart("y ~ a", data, **TINY).posterior("relative sd")


def test_what_speaks_of_an_additive_model_keeps_it():
    data = study()
    assert family("cost ~ a + b | z", data) == "positive"
    assert family("cost ~ a + b | z | b", data) == "normal"
    assert family("cost ~ a", data, preset="paper") == "normal"
    assert family("cost ~ a", data, precision_weights="years") == "normal"
    assert family("cost ~ a", data, offset="cost mean") == "normal"


def test_a_refit_chooses_again_only_for_other_data():
    fit = pbc.bart("visits ~ a", study(), **TINY)
    assert fit.call.given["family"] == "auto"
    assert pbc.refit(fit, seed=2).family.name == "count"
    assert pbc.refit(fit, formula="uneven ~ a").family.name == "normal"


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("uneven ~ a", {"family": "positive"}, "'uneven' has negative values"),
        ("cost ~ a", {"family": "count"}, "'cost' has values that are negative or not whole"),
        ("visits ~ a", {"family": "binary"}, "'visits' has more than two values"),
        ("visits ~ a", {"family": "counts"}, "Did you mean 'count'"),
        ("visits ~ a", {"family": "count", "precision_weights": "years"}, "can only be 0 or 1"),
        ("visits ~ a", {"family": "count", "offset": "cost"}, "Take its logarithm"),
        ("I(cost * (a > 0) * (z > 0)) ~ b | z", {"family": "positive"}, "zero throughout one arm"),
    ],
)
def test_a_family_that_does_not_fit_is_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        family(formula, study(), **options)


@pytest.mark.parametrize("name", FAMILY_OF)
def test_a_wild_value_is_named_and_spoils_no_other_row(name):
    data = study().assign(y=lambda d: d[name] if name != "uneven" else d["a"] + d["c"] / 2)
    row = data["y"].sub(data["y"].quantile(0.9)).abs().idxmin()
    slipped = data.assign(y=data["y"].where(data.index != row, 10_000 * data["y"]))
    clean, wild = (pbc.bart("y ~ a + b + z", own, trees=20, **SHORT) for own in (data, slipped))
    assert wild.family is clean.family
    assert f"so far out in row {row} " in " ".join(repr(wild.summary()).split())
    assert "Wild" not in repr(clean.summary())
    before = clean.predict().to_frame()
    assert ((wild.predict().mean() - before["estimate"]).abs() / before["sd"]).mean() < 1


def test_a_wild_value_in_a_panel():
    data = panel().eval("y = a + z + cost / 10")
    data.loc[100, "y"] = 1e4
    fit = pbc.lbcf("y ~ a | z", data, id="id", time="t", propensity=0.5, **SHORT)
    assert "so far out in row 100 " in " ".join(repr(fit.summary()).split())
    assert fit.effects().mean().between(0.5, 2).mean() > 0.98


def test_an_extreme_outcome_that_its_covariates_foretell_is_fitted():
    rng = np.random.default_rng(0)
    x = np.append(rng.random(996), [1.5, 1.6, 1.7, 1.8])
    data = pd.DataFrame({"x": x, "y": x**4 - 1 + 0.05 * rng.normal(size=1000)})
    assert (distances(data["y"].to_numpy())[-4:] > NEAR).all()
    fit = pbc.bart("y ~ x", data, **SHORT)
    assert "Wild" not in repr(fit.summary())
    assert (fit.predict().mean().iloc[-4:] > 3).all()


@given(st.integers(0, 1000), st.floats(1e-3, 1e3), st.floats(-1e3, 1e3), st.floats(0, 0.95))
def test_distances_have_no_units_and_pass_over_a_mass_of_ties(seed, scale, shift, tied):
    rng = np.random.default_rng(seed)
    y = rng.uniform(1, 2, 1000) * (rng.random(1000) > tied)
    np.testing.assert_allclose(distances(shift - scale * y), -distances(y), atol=1e-6)
    assert distances(y).max() < NEAR
