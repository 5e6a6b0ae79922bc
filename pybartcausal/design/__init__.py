"""Formula, data frame or panel in; checked arrays and a reusable recipe out."""

from .errors import DataError, FormulaError
from .frames import as_frame, from_arrays, row_labels, row_values
from .intake import Design, build
from .panel import Panel
from .recipe import Recipe
from .regression import matrix, matrix_terms
from .table import Column, Table
from .transforms import Learnt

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
