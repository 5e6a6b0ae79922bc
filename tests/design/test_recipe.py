import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pybartcausal.design import DataError, FormulaError, build


@pytest.fixture
def design(data):
    return build("y ~ scale(a) + b + g | z", data, causal=True)


def test_new_data_are_matched_by_name(data, design):
    new = data.iloc[[7, 2], ::-1].assign(extra="?")
    assert_array_equal(design.recipe.covariates(new).values, design.covariates.values[:, [7, 2]])
    assert design.recipe.covariates(data[:0]).values.shape == (3, 0)
    with pytest.raises(DataError, match="no column 'b'"):
        design.recipe.covariates(new.drop(columns="b"))
    assert design.recipe.covariates(new[["g"]], names=["g"])["g"].tolist() == [1, 2]


def test_a_plain_matrix_needs_the_right_width(data, design):
    table = design.recipe.covariates(data[["a", "b", "g"]].to_numpy())
    assert_array_equal(table.values, design.covariates.values)
    with pytest.raises(DataError, match=r"2 columns.*fitted to 3"):
        design.recipe.covariates(np.ones((4, 2)))


def test_bad_new_values_are_named(data, design):
    with pytest.raises(DataError, match="'g' has 'q', which the fitted data did not"):
        design.recipe.covariates(data.assign(g="q"))
    with pytest.raises(DataError, match="'b' holds 'high'"):
        design.recipe.covariates(data.assign(b="high"))
    with pytest.raises(DataError, match="'z' has '2'"):
        design.recipe.read_treatment(data.assign(z=2))


def test_new_columns_may_be_wholly_missing(data, design):
    assert np.isnan(design.recipe.covariates(data.assign(a=None, b="", g=np.nan)).values).all()


@pytest.mark.parametrize(
    "new", [[20, 1], [20.0, 1.0], ["20", "1.0"], pd.Categorical([20, 1], [20, 5, 1])]
)
@pytest.mark.parametrize("old", [[1, 3, 20], [1.0, 3.0, 20.0], ["1", "3", "20"]])
def test_levels_match_across_types(fit, old, new):
    assert fit("factor(x)", x=old).recipe.covariates({"x": new}).values.tolist() == [[2, 0]]


def test_a_recipe_is_plain_data(design):
    def leaves(value):
        return [x for item in value for x in leaves(item)] if type(value) is tuple else [value]

    types = set(map(type, leaves(dataclasses.astuple(design.recipe))))
    assert types == {str, float, bool, type(None)}


def test_an_edited_recipe_is_held_to_the_allow_list(data, design):
    edited = dataclasses.replace(design.recipe, sources=("print(a)", "b", "g"))
    with pytest.raises(FormulaError, match="not available"):
        edited.covariates(data)
