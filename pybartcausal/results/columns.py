"""The user's columns, with a panel's one-off measurements on the unit's later rows too."""

from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import row_labels
from pybartcausal.results.fit import Fit


def column_of(fit: Fit, spec: Any, what: str) -> pd.Series:
    """A column's name or a value per row, as a Series under the data's index."""
    return _carried(fit, row_labels(fit.data, spec, what))


def data_of(fit: Fit) -> pd.DataFrame:
    """The fit's data, with the columns of its covariates as `column_of` gives them."""
    data = fit.data.copy(deep=False)
    for label in data.columns if fit.layout is not None else ():
        if str(label) in fit.recipe.variables:
            data[label] = column_of(fit, data[label], str(label))
    return data


def _carried(fit: Fit, values: pd.Series) -> pd.Series:
    """As in the model, a value that never changes within a unit holds from when it is seen."""
    panel = fit.layout
    if panel is None or not values.hasnans:
        return values
    if values.groupby(panel.unit).nunique().max() > 1:
        return values
    seen = (panel.row_of >= 0) & values.notna().to_numpy()[panel.row_of]
    first = seen.argmax(axis=0)[panel.unit]
    known = seen.any(axis=0)[panel.unit] & (first <= panel.wave)
    source = np.where(known, panel.row_of[first, panel.unit], np.arange(len(values)))
    return values.iloc[source].set_axis(values.index)
