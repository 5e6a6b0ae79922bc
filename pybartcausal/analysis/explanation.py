"""SHAP values that can draw themselves."""

from typing import Any

from matplotlib.axes import Axes

from pybartcausal import plots
from pybartcausal.explain.shapley import Shap
from pybartcausal.fits.base import Fit
from pybartcausal.plots.labels import tree_fit


class PlottedShap(Shap):
    def plot(self, row: Any = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The swarm of all rows' values, or the values of the row with this label."""
        if row is None:
            return plots.shap_summary(self, ax=ax, **options)
        return plots.shap_row(self, row, ax=ax, **options)


def shap(fit: Fit, newdata: Any = None, of: str | None = None, **options: Any) -> PlottedShap:
    """`fit.shap(...)`, with a `.plot()`."""
    return PlottedShap(tree_fit(fit), newdata, of, **options)
