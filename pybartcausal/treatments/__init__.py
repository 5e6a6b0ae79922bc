"""Kinds of treatment: their coding, loadings, propensity and contrasts. A file each."""

from pybartcausal.design import Recipe
from pybartcausal.treatments.two_arms import TwoArms

Treatment = TwoArms


def treatment_of(recipe: Recipe) -> Treatment:
    column = recipe.treatment
    if column is None or column.levels is None:
        raise TypeError(f"The formula {recipe.formula!r} has no treatment with arms.")
    return TwoArms(column.name, *column.levels)
