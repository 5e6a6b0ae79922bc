"""The subgroups of the report: which columns, cut how."""

import numpy as np
import pandas as pd

from pybartcausal.design import DataError, row_labels
from pybartcausal.design.columns.labels import label_of
from pybartcausal.design.columns.quantile_groups import (
    FEW_VALUES,
    as_groups,
    is_measurement,
    natural_order,
)
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.transforms import columns_read
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands

MOST_GROUPS = 40
_SCREENED_ROWS = 20_000


def effect_by(fit: Estimands, name: str, level: float) -> pd.DataFrame:
    """The ATE and the number of rows in each group of a column."""
    groups = as_groups(_latest(fit, name))
    if (count := groups.nunique()) > MOST_GROUPS:
        raise DataError(f"--by {name} has {count:,} groups; the limit is {MOST_GROUPS}.")
    average = fit.ate(by=groups)
    counted = groups.iloc[fit.effect_rows][average.rows.to_numpy()]
    counts = counted.map(_label).astype(object).fillna(_label(None)).value_counts()
    frame = average.to_frame(level).set_axis(pd.Index(map(_label, average.index), name=name))
    frame = frame.iloc[natural_order(average.index)]
    return frame.assign(Rows=counts.reindex(frame.index, fill_value=0))


def _label(value: object) -> str:
    return "(missing)" if pd.isna(value) else label_of(value)


def _latest(fit: Fit, name: str) -> pd.Series:
    """A column; in a panel, what was measured only earlier is carried forward."""
    return fit._carried_forward(row_labels(fit.data, name, "--by"))


def most_telling(fit: Estimands) -> list[str]:
    """The three moderators whose groups account for most of the spread of the rows' effects."""
    step = -(-len(fit.effect_rows) // _SCREENED_ROWS)
    effects = fit.effects().mean().iloc[::step].reset_index(drop=True)
    spread = {}
    for name in _moderating_columns(fit):
        values = _latest(fit, name).iloc[fit.effect_rows[::step]].reset_index(drop=True)
        if is_measurement(values):
            values = np.ceil(5 * values.rank(pct=True))
        if 1 < values.nunique() <= FEW_VALUES:
            groups = effects.groupby(values, dropna=False, observed=True)
            spread[name] = groups.transform("mean").var()
    return sorted(spread, key=spread.__getitem__, reverse=True)[:3]


def _moderating_columns(fit: Fit) -> list[str]:
    """Those under `lag()` are passed over: the row's own value may follow its treatment."""
    recipe = fit.recipe
    sources = dict(zip((column.name for column in recipe.columns), recipe.sources, strict=True))
    read = (pair for name in recipe.moderators for pair in columns_read(parse(sources[name])))
    return list(dict.fromkeys(name for name, lag in read if lag == 0))
