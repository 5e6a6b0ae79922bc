"""Variables with value labels and missing values of their own, as Stata, SPSS and haven have."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pybartcausal.design.columns.labels import NO_ANSWER, ValueLabel, label_of
from pybartcausal.readers.missing import MissingCodes


class Blank(NamedTuple):
    """A value that was read as missing: `declared` so by the file, or only labelled so."""

    column: str
    value: str
    declared: bool


class Contents(NamedTuple):
    frame: pd.DataFrame
    blanks: Sequence[Blank] = ()


class Declarations(NamedTuple):
    """What a file says of a variable. Each range of `missing` values has both its ends."""

    labels: Mapping[Any, str]
    missing: Sequence[tuple[Any, Any]] = ()
    ordered: bool = False


def interpret(
    column: pd.Series, declared: Declarations, missing: MissingCodes
) -> tuple[pd.Series, list[Blank]]:
    """A factor if every value that the variable takes has a label, and otherwise its values.

    Among numbers, a value whose whole label is "refused" or the like is missing.
    """
    labels = {code: text.strip() for code, text in declared.labels.items() if text.strip()}
    seen = sorted(missing.blanked(column).dropna().unique().tolist())
    named = missing.blanked(pd.Series(labels, dtype=object, name=column.name))
    seen = [code for code in seen if code not in labels or pd.notna(named.at[code])]
    gone = {code: True for code in seen if any(a <= code <= b for a, b in declared.missing)}
    is_factor = bool(labels) and all(code in labels or code in gone for code in seen)
    if not is_factor and column.dtype.kind in "iuf":
        gone = {c: False for c in seen if NO_ANSWER.fullmatch(labels.get(c, ""))} | gone
    blanks = [
        Blank(str(column.name), label_of(c) + (f" ({labels[c]})" if c in labels else ""), by_file)
        for c, by_file in gone.items()
    ]
    kept = [code for code in seen if code not in gone]
    if not is_factor:
        return column.where(column.isin(kept)), blanks
    texts = pd.Series([labels[code] for code in kept], dtype=object)
    levels = [
        ValueLabel(f"{text} ({label_of(code)})" if shared else text, code)
        for code, text, shared in zip(kept, texts, texts.duplicated(keep=False), strict=True)
    ]
    dtype = pd.CategoricalDtype(pd.Index(levels, dtype=object), declared.ordered)
    factor = pd.Categorical.from_codes(pd.Index(kept).get_indexer(column), dtype=dtype)
    return pd.Series(factor, column.index, name=column.name), blanks
