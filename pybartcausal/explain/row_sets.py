"""A fit's quantity at some rows, laid out alike for any kind of data."""

from dataclasses import dataclass

from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.predictors.surface import Surface


@dataclass(frozen=True)
class RowSet:
    """Rows that share a surface: a cross-section, or one wave of a panel.

    There is a surface and a table for each plausible value, whose draws follow one another.
    """

    items: NDArray
    """The rows' positions among those that have the quantity."""
    weights: NDArray
    """Their survey weights, if they are the fit's own rows; otherwise ones."""
    surfaces: list[Surface]
    tables: list[Table]
