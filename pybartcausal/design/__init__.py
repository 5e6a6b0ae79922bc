"""Formula, data frame or panel in; checked arrays and a reusable recipe out."""

from pybartcausal.design.columns.frames import as_frame, from_arrays, row_labels, row_values
from pybartcausal.design.columns.table import Column, Table
from pybartcausal.design.errors import DataError, FormulaError
from pybartcausal.design.formula.transforms import Learnt
from pybartcausal.design.intake import Design, build
from pybartcausal.design.model_matrix import matrix, matrix_terms
from pybartcausal.design.panel.layout import Panel
from pybartcausal.design.recipe import Recipe

__all__ = [
    "Column",
    "DataError",
    "Design",
    "FormulaError",
    "Learnt",
    "Panel",
    "Recipe",
    "Table",
    "as_frame",
    "build",
    "from_arrays",
    "matrix",
    "matrix_terms",
    "row_labels",
    "row_values",
]
