"""A column as a few groups with readable names."""

import re

import numpy as np
import pandas as pd

FEW_VALUES = 12


def is_measurement(values: pd.Series) -> bool:
    return values.dtype.kind in "iufM" and values.nunique() > FEW_VALUES


def are_whole_groups(values: pd.Series, most: int) -> bool:
    """Whether a number marks groups, as a school's code does: it is whole, and rows share it."""
    whole = values.dtype.kind in "iuf" and not (values % 1 > 0).any()
    return whole and values.nunique() <= min(most, values.count() / 3)


def natural_order(labels: pd.Index) -> list[int]:
    """The positions of text labels, with s2 before s10. Other labels keep their order."""
    if isinstance(labels, pd.CategoricalIndex) or labels.dropna().inferred_type != "string":
        return list(range(len(labels)))
    pieces = [re.split(r"([0-9]{1,18})", str(label).casefold()) for label in labels]
    keys = [[int(part) if at % 2 else part for at, part in enumerate(own)] for own in pieces]
    return sorted(range(len(labels)), key=lambda at: (pd.isna(labels[at]), keys[at]))


def as_groups(values: pd.Series) -> pd.Series:
    """The values themselves if they are few or are labels, or else their fifths."""
    if not is_measurement(values):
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
    names = {key: " to ".join(dict.fromkeys(pair)) for key, pair in spelt.iterrows()}
    levels = list(dict.fromkeys(names.values()))
    return fifths.map(names).astype(pd.CategoricalDtype(levels))
