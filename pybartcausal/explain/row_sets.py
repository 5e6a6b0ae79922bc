"""A fit's quantity at some rows, laid out alike for cross-sections and panels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table, as_frame
from pybartcausal.design.panel.history import ENTRY
from pybartcausal.design.panel_inputs import later_rows
from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.predictors.surface import Surface

TreeFit = CrossSectionFit | LongitudinalFit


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


def main_quantity(fit: TreeFit) -> str:
    return "outcome" if fit.recipe.treatment is None else "effect"


def derived_inputs(fit: LongitudinalFit) -> dict[str, str]:
    """For each indicator that a panel's surfaces multiply by, the input that it follows from."""
    reader, history, out = fit.reader, fit.reader.history, {}
    for wave in range(len(history.times)):
        out[reader.dose(wave)] = history.name(reader.treatment, wave)
        out[reader.seen(wave)] = history.name(fit.recipe.outcome.name, wave)
        out[reader.following(wave)] = history.name(history.time, ENTRY)
    return out


def variable_of(fit: TreeFit, name: str) -> str:
    """The variable behind an input. In a panel, a variable has an input for each wave."""
    if not isinstance(fit, LongitudinalFit):
        return name
    return fit.variables[name if name in fit.variables else derived_inputs(fit)[name]]


def row_sets(
    fit: TreeFit, of: str, newdata: Any = None, **given: Any
) -> tuple[pd.Index, dict[int, RowSet]]:
    """The index of the rows that have the quantity `of`, and those of each estimable wave."""
    own = newdata is None and not given
    survey = fit.column("survey_weights") if newdata is None else None
    if isinstance(fit, LongitudinalFit):
        frame = fit.data if newdata is None else as_frame(newdata)
        return _waves(fit, of, frame, own, np.ones(len(frame)) if survey is None else survey, given)
    frame, surface = fit.data if newdata is None else fit.recipe.frame(newdata), fit.surface(of)
    table = fit.training_inputs if own else fit.inputs(frame, surface.inputs, **given)
    weights = np.ones(len(frame)) if survey is None else survey
    return frame.index, {0: RowSet(np.arange(len(frame)), weights, [surface], [table])}


def _waves(
    fit: LongitudinalFit, of: str, frame: pd.DataFrame, own: bool, weights: NDArray, given: dict
) -> tuple[pd.Index, dict[int, RowSet]]:
    if of not in fit.members[0].surfaces:
        raise ValueError(f"This fit has no {of!r}, only {', '.join(fit.members[0].surfaces)}.")
    panel = fit.layout if own else fit.reader.panel(frame)
    tables = fit.training_inputs if own else fit.inputs(frame, panel, of, **given)
    later = later_rows(panel)
    having = {"outcome": later | True, "baseline": ~later}.get(of, later)
    item, out = np.cumsum(having) - 1, {}
    for wave in range(len(panel.times)):
        rows = np.flatnonzero(having & (panel.wave == wave))
        surfaces = [s for member in fit.members if (s := member.surfaces[of][wave]) is not None]
        if len(rows) and surfaces:
            chosen = [table.select(surfaces[0].inputs).take(panel.unit[rows]) for table in tables]
            out[wave] = RowSet(item[rows], np.nan_to_num(weights[rows]), surfaces, chosen)
    return frame.index[having], out
