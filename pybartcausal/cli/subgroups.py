"""The subgroups of the report: which columns, cut how."""

import numpy as np
import pandas as pd

from pybartcausal.design import DataError, row_labels
from pybartcausal.design.labels import label_of
from pybartcausal.design.syntax import parse
from pybartcausal.design.transforms import columns_read
from pybartcausal.results.estimands import Estimands
from pybartcausal.results.fit import Fit

MOST_GROUPS = 40
_FEW_VALUES = 12
_SCREENED_ROWS = 20_000


def effect_by(fit: Estimands, name: str, level: float) -> pd.DataFrame:
    """The ATE and the number of rows in each group of a column."""
    groups = _groups(_latest(fit, name))
    if (count := groups.nunique()) > MOST_GROUPS:
        raise DataError(f"--by {name} has {count:,} groups; the limit is {MOST_GROUPS}.")
    average = fit.ate(by=groups)
    counted = groups.iloc[fit.effect_rows][average.rows.to_numpy()]
    counts = counted.map(_label).astype(object).fillna(_label(None)).value_counts()
    frame = average.to_frame(level).set_axis(pd.Index(map(_label, average.index), name=name))
    return frame.assign(Rows=counts.reindex(frame.index, fill_value=0))


def _label(value: object) -> str:
    return "(missing)" if pd.isna(value) else label_of(value)


def _latest(fit: Fit, name: str) -> pd.Series:
    """A column; in a panel, what was measured only earlier is carried forward."""
    values, panel = row_labels(fit.data, name, "--by"), fit.layout
    if panel is None or not values.hasnans:
        return values
    order = np.lexsort((panel.wave, panel.unit))
    return values.iloc[order].groupby(panel.unit[order]).ffill().iloc[np.argsort(order)]


def _is_measurement(values: pd.Series) -> bool:
    return values.dtype.kind in "iufM" and values.nunique() > _FEW_VALUES


def _groups(values: pd.Series) -> pd.Series:
    """The values themselves if they are few or are labels, or else their fifths."""
    if not _is_measurement(values):
        return values
    fifths = pd.qcut(values, 5, labels=False, duplicates="drop")
    if fifths.nunique() < 2:  # nearly all rows share one value: set it apart
        fifths = np.sign(values.rank() - values.rank().median())
    ends = values.groupby(fifths.to_numpy()).agg(["min", "max"])
    for digits in range(3, 18):  # enough to tell the ends apart
        spec = "%Y-%m-%d" if values.dtype.kind == "M" else f".{digits}g"
        spelt = ends.map(lambda end, spec=spec: format(end, spec))
        if spelt.stack().nunique() == ends.stack().nunique() and "e+" not in spelt.iloc[-1, -1]:
            break
    names = (spelt["min"] + " to " + spelt["max"]).to_dict()
    levels = list(dict.fromkeys(names.values()))
    return fifths.map(names).astype(pd.CategoricalDtype(levels))


def most_telling(fit: Estimands) -> list[str]:
    """The three moderators whose groups account for most of the spread of the rows' effects."""
    step = -(-len(fit.effect_rows) // _SCREENED_ROWS)
    effects = fit.effects().mean().iloc[::step].reset_index(drop=True)
    spread = {}
    for name in _moderating_columns(fit):
        values = _latest(fit, name).iloc[fit.effect_rows[::step]].reset_index(drop=True)
        if _is_measurement(values):
            values = np.ceil(5 * values.rank(pct=True))
        if 1 < values.nunique() <= _FEW_VALUES:
            groups = effects.groupby(values, dropna=False, observed=True)
            spread[name] = groups.transform("mean").var()
    return sorted(spread, key=spread.__getitem__, reverse=True)[:3]


def _moderating_columns(fit: Fit) -> list[str]:
    """Those under `lag()` are passed over: the row's own value may follow its treatment."""
    recipe = fit.recipe
    sources = dict(zip((column.name for column in recipe.columns), recipe.sources, strict=True))
    read = (pair for name in recipe.moderators for pair in columns_read(parse(sources[name])))
    return list(dict.fromkeys(name for name, lag in read if lag == 0))
