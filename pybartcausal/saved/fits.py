"""Saving a fit: the classes it is made of, and the columns of its data that go with it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from pybartcausal.design import Column, DataError, Learnt, Recipe
from pybartcausal.design.columns.frames import LEFT_OUT, Source
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.terms import TermExpansion, split, variables_of
from pybartcausal.design.panel.history import History
from pybartcausal.design.panel.imputation import Imputation
from pybartcausal.design.panel_inputs import PanelInputs
from pybartcausal.design.row_options import RowOption
from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.engine.forest import Moves
from pybartcausal.engine.stored import StoredForest
from pybartcausal.files import FilePath
from pybartcausal.fits.base import Call, Fit
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.fits.panel import LongitudinalFit, Member
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearColumn, LinearPart
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Addend, Surface
from pybartcausal.saved import checks
from pybartcausal.saved.archive import LoadError
from pybartcausal.saved.classes import register
from pybartcausal.saved.graph import read, write

register("Addend", Addend)
register("BartFit", BartFit, checks.cross_section)
register("Call", Call)
register("CausalFit", CausalFit, checks.cross_section)
register("Chains", Chains, checks.chains)
register("Coder", Coder, checks.coder)
register("Column", Column)
register("Cuts", Cuts)
register("StandIn", Imputation)
register("Estimated", PropensityModel, checks.estimated)
register("Estimates", Estimates, checks.estimates)
register("Extra", RowOption)
register("GEstimate", GEstimate)
register("Grid", Grid, checks.grid)
register("GroupPart", GroupPart, checks.group_part)
register("History", History)
register("Learnt", Learnt)
register("LinearColumn", LinearColumn)
register("LinearPart", LinearPart, checks.linear_part)
register("LongitudinalFit", LongitudinalFit, checks.longitudinal)
register("Member", Member)
register("Moves", Moves)
register("PanelInputs", PanelInputs)
register("Recipe", Recipe)
register("RegimeContrast", RegimeContrast)
register("StoredForest", StoredForest, checks.forest)
register("Surface", Surface)
register("TreePart", TreePart, checks.tree_part)

_COLUMN_OPTIONS = (
    *("id", "time", "group", "offset", "propensity", "censored", "plausible_values"),
    *("survey_weights", "precision_weights"),
)
_TERMS_OPTIONS = ("propensity_terms", "censoring_terms")


def save(fit: Any, path: FilePath, columns: Iterable[str] = (), **beside: Any) -> None:
    """Write a fit, with only the columns of its data that it uses and the further `columns`.

    `beside` are records that `load_all` gives back, and that `load` passes over.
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
    write({"fit": fit, **beside}, path)


def load(path: FilePath) -> Any:
    """Read a fit that `fit.save` wrote. Nothing in the file is run as code.

    Raises:
        LoadError: The file is not a saved fit, is damaged, or comes from a later version.
    """
    return load_all(path)["fit"]


def load_all(path: FilePath) -> dict[str, Any]:
    """The `"fit"`, and whatever was saved beside it."""
    saved = read(path)
    fit = saved.get("fit") if isinstance(saved, dict) else None
    if not isinstance(fit, Fit | GEstimate | RegimeContrast):
        raise LoadError(f"Cannot load {path}: it holds something other than a fit.")
    data: pd.DataFrame | None = getattr(fit, "data", None)
    if data is not None:
        source = Source(data)
        named = parse(fit.call.formula).names()  # type: ignore[union-attr]
        data.attrs[LEFT_OUT] = tuple(name for name in named if name not in source)
    return saved


def used_columns(fit: Any) -> set[str]:
    """The names of the raw columns that a fit reads."""
    options = fit.call.options
    names = formula_columns(fit.call.formula, fit.data, causal=not isinstance(fit, BartFit))
    for text in (options.get(key) or "" for key in _TERMS_OPTIONS):
        names.update(parse(text.lstrip(" ~") or "1").names())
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
