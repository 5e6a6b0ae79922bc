"""`.` takes in no id, and no copy of the outcome or the treatment."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.design import DataError, Panel, build

pytestmark = pytest.mark.filterwarnings("error")
QUICK = {"chains": 1, "burn": 5, "draws": 5, "seed": 0, "n_jobs": 1}


def study(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=rows), rng.integers(0, 2, rows)
    return pd.DataFrame({"x": x, "z": z, "y": 10 + x + 2 * z + rng.normal(size=rows)})


def panel(units=40):
    rows = np.arange(3 * units)
    return study(len(rows)).assign(who=rows // 3, wave=rows % 3)


OF_OUTCOME = [
    lambda y, a, b: a * y + b,
    lambda y, a, b: np.round(a * y / abs(a) * 100),
    lambda y, a, b: np.round(y / 2),
    lambda y, a, b: np.log(y) * a,
    lambda y, a, b: y.rank() * a,
    lambda y, a, b: (a * y).where(y.index % 3 > 0),
    lambda y, a, b: (a * y).where(y.index != 5, b),
    lambda y, a, b: pd.qcut(y, 3, ["low", "middle", "high"]).astype(str),
    lambda y, a, b: y.map("{:.3f}".format),
]
OF_TREATMENT = [
    lambda z, a, b: a * z + b,
    lambda z, a, b: z.map({0: "red", 1: "blue"}),
    lambda z, a, b: z == 0,
    lambda z, a, b: z.where(z.index % 4 > 0),
    lambda z, a, b: z * (1 + z.index % 3),
    lambda z, a, b: (z + z.index % 5).where(z == 1),
]


@pytest.mark.parametrize(
    ("role", "copy"), [*(("y", f) for f in OF_OUTCOME), *(("z", f) for f in OF_TREATMENT)]
)
@given(
    st.sampled_from([60, 300, 12_000]),
    st.integers(0, 1000),
    st.floats(0.01, 100) | st.floats(-100, -0.01),
    st.floats(-50, 50),
)
def test_a_copy_is_named(role, copy, rows, seed, a, b):
    data = study(rows, seed)
    with pytest.raises(DataError, match=r"'w' .*'\. - w'.*'\. \+ w'"):
        build("y ~ . | z", data.assign(w=copy(data[role], a, b)), causal=True)


@given(st.integers(12, 400), st.integers(0, 1000), st.booleans())
def test_strong_and_lumpy_covariates_are_no_copies(rows, seed, resampled):
    data, rng = study(rows, seed), np.random.default_rng(seed + 1)
    data = data.assign(
        before=data["y"] + rng.normal(0, 1, rows),
        eligible=np.where(data.index > 1, data["z"] | rng.integers(0, 2, rows), 1),
        rare=data.index == 3,
        age=rng.integers(18, 90, rows),
        z=np.where(data.index > 1, data["z"], data.index),
    )
    data = pd.concat(
        [data, data.sample(frac=2, replace=True, random_state=0)[: 2 * rows * resampled]]
    )
    assert len(build("y ~ . | z", data, causal=True).recipe.columns) == 5


def test_columns_that_add_up_to_the_outcome_or_the_treatment_are_named():
    data = study()
    change = data.assign(other=np.cos(data.index), change=data["y"] - data["x"])
    with pytest.raises(DataError, match="'x', 'change' together give the outcome"):
        build("y ~ . | z", change, causal=True)
    assert "change" in build("y ~ . + change | z", change, causal=True).covariates
    doses = data.assign(low=data["z"] * (data["x"] < 0), high=data["z"] * (data["x"] >= 0))
    with pytest.raises(DataError, match="'low', 'high' together give the treatment"):
        build("y ~ . | z", doses, causal=True)


def test_the_score_behind_a_two_valued_outcome_is_a_leak_but_may_be_predicted_from():
    data = study().rename(columns={"y": "score"}).assign(y=lambda d: d["score"] > 11)
    with pytest.raises(DataError, match="'score' gives away the outcome"):
        build("y ~ . | z", data, causal=True)
    assert "score" in build("y ~ .", data, causal=False).covariates
    assert "score" in build("y ~ . + score | z", data, causal=True).covariates


@pytest.mark.parametrize("estimator", [pbc.lbcf, pbc.gest, pbc.ltmle])
@pytest.mark.parametrize(
    ("column", "words"),
    [
        (lambda d: (d["y"] * 100).round(), "is the outcome"),
        (lambda d: d["z"].map({0: "a", 1: "b"}), "is the treatment"),
        (lambda d: d["who"].map("Name {}".format), "has a label for each unit"),
    ],
)
def test_every_panel_estimator_refuses_them(estimator, column, words):
    with pytest.raises(DataError, match=f"'w' {words}"):
        estimator("y ~ . | z", panel().assign(w=column), id="who", time="wave")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("anything", np.arange(1, 121)),
        ("after a filter", np.arange(1, 161)[np.arange(160) % 4 > 0]),
        ("obs", np.arange(120)[::-1]),
        ("patient_id", np.arange(120) // 2 * 7),
        ("SEQN", np.arange(120) ** 2),
        ("StudentID", [f"s{number}" for number in range(120)]),
    ],
)
def test_ids_are_left_out_and_the_formula_says_so(name, values):
    data = study().assign(**{name: values})
    design = build("y ~ . | z", data, causal=True)
    assert design.covariates.names == design.recipe.moderators == ("x",)
    assert name in design.recipe.formula
    assert build(design.recipe.formula, data[::9], causal=True).covariates.names == ("x",)
    assert name in build(f"y ~ . + `{name}` | z", data, causal=True).covariates


def test_a_second_id_of_a_panels_units_is_left_out():
    data = panel().assign(record_id=lambda d: 5000 + 13 * d["who"], n=lambda d: d["who"] + 1)
    design = build("y ~ . | z", data, causal=True, panel=Panel.of(data, "who", "wave"))
    assert design.recipe.formula == "y ~ . - record_id - n | z"


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("school_id", np.arange(120) % 8, r"marks groups.*\+ factor\(school_id\)"),
        ("place", np.arange(120) * 7 % 120, "like an id or a rank"),
        ("name", [f"p{number % 117}" for number in range(120)], "a label for each row"),
    ],
)
def test_what_may_be_a_covariate_is_asked_about(name, values, words):
    with pytest.raises(DataError, match=words):
        build("y ~ . | z", study().assign(**{name: values}), causal=True)


def test_a_matrix_keeps_its_columns_and_a_fit_remembers_what_it_left_out(tmp_path):
    data = study()
    fit = pbc.bart(np.arange(120), np.arange(120) ** 2, **QUICK)
    assert pbc.refit(fit).recipe.variables == ("x1",)
    pbc.bart("y ~ .", data.assign(row=data.index), **QUICK).save(tmp_path / "fit.pbc")
    assert pbc.refit(pbc.load(tmp_path / "fit.pbc")).recipe.variables == ("x", "z")
