"""Saving a fit, with the columns of its data that go with it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from pybartcausal.design import DataError, FormulaError
from pybartcausal.design.columns.frames import Source
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.terms import TermExpansion, split, variables_of
from pybartcausal.files import FilePath
from pybartcausal.storage.graph import write

_COLUMN_OPTIONS = (
    *("id", "time", "group", "offset", "propensity", "censored", "plausible_values"),
    *("survey_weights", "precision_weights", "replicate_weights", "strata", "psu"),
)
_TERMS_OPTIONS = ("propensity_terms", "censoring_terms")


def save(fit: Any, path: FilePath, columns: Iterable[str] = (), **beside: Any) -> None:
    """Write a fit, with only the columns of its data that it uses and the further `columns`.

    `beside` are values that `load_all` gives back, and that `load` passes over.
    """
    data = getattr(fit, "data", None)
    extra = [columns] if isinstance(columns, str) else list(map(str, columns))
    if data is not None:
        source = Source(data)
        for name in extra:
            if name not in source:
                raise DataError(f"columns: {source.absent(name)}")
        kept = {*used_columns(fit), *extra}
        fit = replace(fit, data=data.loc[:, [str(label) in kept for label in data.columns]])
    elif extra:
        raise DataError("This fit holds no rows, so it has no columns to keep.")
    write({"fit": fit, **beside}, path, _about(fit))


def _about(fit: Any) -> dict[str, Any]:
    """What the manifest says of a fit, for people and for other programs."""
    data = pd.DataFrame() if fit.data is None else fit.data
    return {
        "estimator": fit.call and fit.call.estimator,
        "formula": (fit.call or fit).formula,
        "rows": len(data),
        "columns": list(map(str, data.columns)),
    }


def used_columns(fit: Any) -> set[str]:
    """The names of the raw columns that a fit reads."""
    options = fit.call.options
    names = formula_columns(fit.call.formula, fit.data, causal=fit.call.estimator != "bart")
    for text in (options.get(key) or "" for key in _TERMS_OPTIONS):
        names.update(parse(text.lstrip(" ~") or "1").names())
    for regime in (options.get("regime"), options.get("reference")):
        for rule in regime if isinstance(regime, list) else [regime]:
            with suppress(FormulaError):  # an arm's label, and not a rule
                names.update(parse(f"I({rule})").names() if isinstance(rule, str) else ())
    for given in map(options.get, _COLUMN_OPTIONS):
        if isinstance(given, tuple | list):
            names.update(map(str, given))
        elif isinstance(given, str | int):
            names.add(str(given))
    return names


def formula_columns(formula: str, frame: pd.DataFrame, causal: bool) -> set[str]:
    """The names of the raw columns that a formula reads, with `.` standing for all."""
    parts = split(formula, causal)
    nodes = [parts.outcome, parts.treatment]
    for side in filter(None, (parts.confounders, parts.moderators)):
        dot = TermExpansion(list(map(str, frame.columns)), interactions=False)
        nodes += variables_of(dot.terms(side))
    return {name for node in nodes if node for name in node.names()}
