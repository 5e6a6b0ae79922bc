import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pybartcausal.design import DataError, FormulaError, Panel, build


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (".", "a b g"),
        (". - a", "b g"),
        (". - z - y", "a b g"),
        (". - (a + b)", "g"),
        (". - a:b", "a b g"),
        ("-1 + b + a + b + 0", "b a"),
        ("a:b", "a b"),
        ("a*b - a:b", "a b"),
        (".^2", "a b g"),
        (". + log(a)", "a b g log(a)"),
        (". + factor(a)", "b g factor(a)"),
        ("1", ""),
    ],
)
def test_terms(data, terms, names):
    design = build(f"y ~ {terms} | z", data, causal=True)
    assert design.covariates.names == design.recipe.confounders == tuple(names.split())
    assert design.recipe.moderators == design.recipe.confounders
    assert design.covariates.rows == 12


def test_moderators_join_the_table(data):
    design = build("y ~ log(a) + b | z | g + b", data, causal=True)
    assert design.covariates.names == ("log(a)", "b", "g")
    assert design.recipe.moderators == ("g", "b")
    assert design.recipe.variables == ("a", "b", "g")
    assert build("y ~ a | z | 1", data, causal=True).recipe.moderators == ()


def test_dot_leaves_out_excluded_columns_and_those_behind_outcome_and_treatment(data):
    design = build("I(y - b) ~ . | I(a > 1.5)", data, causal=True, exclude=["z"])
    assert design.covariates.names == ("g",)
    assert_array_equal(design.treatment, data.a > 1.5)
    assert_array_equal(design.outcome, data.y - data.b)
    assert "z" in build("y ~ . + z", data, causal=False, exclude=["z"]).covariates


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a", "needs the treatment"),
        ("~ a | z", "needs an outcome"),
        ("y ~ a | z + b", "must be one column"),
        ("y + b ~ a | z", "must be one column"),
        ("y ~ a | .", "must name a column"),
        ("y ~ a | z | b | g", "too many"),
        ("y ~ . - gg | z", "no column 'gg'. Did you mean 'g'"),
        ("Y ~ . | z", "Did you mean 'y'"),
        ("y ~ a + z | z", "'z' gives the treatment"),
        ("y ~ a | z | I(a * z)", "'z' gives the treatment"),
        ("y ~ a | I(a > 1.5)", "'a' gives the treatment"),
        ("exp(y) ~ y | z", "'y' gives the outcome"),
        ("y ~ a | I(y > 0)", "computed from the outcome"),
        ("y ~ a^2 | z", r"I\(a\^2\)"),
        ("y ~ a > 1 | z", r"I\(a > 1\)"),
        ("y ~ a + 2 | z", "backticks"),
        ("y ~ a + (1 | g) | z", "random effects"),
        ("y ~ a + offset(b) | z", "offset= keyword"),
        ("y ~ lag(a) | z", "needs a panel"),
        ("y ~ I(1) | z", "uses no column"),
    ],
)
def test_refused_formulas(data, formula, message):
    with pytest.raises(FormulaError, match=message):
        build(formula, data, causal=True)


def test_a_plain_model_takes_no_treatment_and_needs_covariates(data):
    with pytest.raises(FormulaError, match="no treatment"):
        build("y ~ a | z", data, causal=False)
    with pytest.raises(FormulaError, match="no covariates"):
        build("y ~ 1", data, causal=False)
    with pytest.raises(DataError, match="no rows"):
        build("y ~ a", data[:0], causal=False)


def test_awkward_names(data):
    frame = data.set_axis(["größe", "a.b", "my `col`", 7, "आय"], axis=1)
    design = build(r"größe ~ log(a.b) + `my \`col\`` + `7` | आय", frame, causal=True)
    assert design.covariates.names == ("log(a.b)", "my `col`", "7")
    assert_array_equal(design.recipe.covariates(frame).values, design.covariates.values)


def test_duplicate_names_matter_only_when_used(data):
    frame = data.set_axis(["y", "a", "b", "b", "z"], axis=1)
    assert build("y ~ a", frame, causal=False).covariates.names == ("a",)
    with pytest.raises(DataError, match="more than one column named 'b'"):
        build("y ~ .", frame, causal=False)


def test_no_row_is_dropped_and_nothing_aliases_the_callers_data(data):
    data = data.astype({"z": float})
    data.loc[105, "y"] = data.loc[107, "z"] = np.nan
    data.loc[109, ["a", "b", "g"]] = np.nan
    before = data.copy()
    design = build("y ~ . | z", data, causal=True)
    assert design.index.equals(data.index)
    assert np.flatnonzero(np.isnan(design.outcome)).tolist() == [5]
    assert np.flatnonzero(np.isnan(design.treatment)).tolist() == [7]
    assert np.isnan(design.covariates.values[:, 9]).all()
    design.outcome[:] = design.treatment[:] = design.covariates.values[:] = 0
    pd.testing.assert_frame_equal(data, before)


def test_earlier_outcomes_and_treatments_are_covariates(data):
    frame = data.assign(who=np.repeat(range(4), 3), t=[1, 2, 3] * 4)
    panel = Panel.of(frame, "who", "t")
    design = build("y ~ . + lag(z) + lag(y, 2) + lag(g) | z", frame, causal=True, panel=panel)
    table = design.covariates
    assert table.names == ("a", "b", "g", "lag(z)", "lag(y, 2)", "lag(g)")
    assert_array_equal(table["lag(y, 2)"], frame.groupby("who").y.shift(2))
    assert table.columns[-1].levels == ("u", "v")
    for formula in ("y ~ lag(z) | lag(z)", "y ~ z | lag(z)", "y ~ lag(z, 0) | z"):
        with pytest.raises(FormulaError, match=r"gives the treatment|1 or more"):
            build(formula, frame, causal=True, panel=panel)


def test_column_limit():
    frame = pd.DataFrame(np.eye(3, 20_002))
    with pytest.raises(DataError, match="20,001 columns; the limit is 20,000"):
        build("`0` ~ .", frame, causal=False)


def test_thousands_of_named_terms():
    frame = pd.DataFrame(np.eye(3, 2000)).add_prefix("x")
    design = build("x0 ~ " + " + ".join(frame.columns[1:]), frame, causal=False)
    assert_array_equal(design.covariates.values.T, frame.iloc[:, 1:])
