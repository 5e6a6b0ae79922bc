"""The user's columns, with a panel's one-off measurements on the unit's later rows too."""

from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import Panel, row_labels
from pybartcausal.fits.base import Fit


def column_of(fit: Fit, spec: Any, what: str) -> pd.Series:
    """A column's name or a value per row, as a Series under the data's index.

    As in the model, a value that never changes within a unit holds from when it is seen.
    """
    values, panel = row_labels(fit.data, spec, what), fit.layout
    if panel is None or not values.hasnans or values.groupby(panel.unit).nunique().max() > 1:
        return values
    return carried_forward(values, panel)


def data_of(fit: Fit) -> pd.DataFrame:
    """The fit's data, with the columns of its covariates as `column_of` gives them."""
    data = fit.data.copy(deep=False)
    for label in data.columns if fit.layout is not None else ():
        if str(label) in fit.recipe.variables:
            data[label] = column_of(fit, data[label], str(label))
    return data


def carried_forward(values: pd.Series, panel: Panel | None) -> pd.Series:
    """A value per row; in a panel, each gap takes the unit's latest value before it."""
    if panel is None or not values.hasnans:
        return values
    order = np.lexsort((panel.wave, panel.unit))
    return values.iloc[order].groupby(panel.unit[order]).ffill().iloc[np.argsort(order)]
