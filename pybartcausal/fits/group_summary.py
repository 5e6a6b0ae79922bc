"""What a summary says of a fit's groups, survey design and plausible values."""

import numpy as np
import pandas as pd

from pybartcausal.design.grouping import group_columns
from pybartcausal.fits.base import Fit

LEAST_IN_ARM = 3


def design_lines(fit: Fit) -> list[str]:
    lines, columns = [], group_columns(fit.call.options.get("group"))
    if columns:
        unit = f"each {fit.units.column}" if fit.units.column else "each row, as the groups are few"
        described = ", ".join(map(fit.grouping.describe, columns))
        lines.append(f"Groups: {described}; the independent unit is {unit}")
    if fit.survey_design is not None:
        lines.append(f"Survey design: {fit.survey_design}")
    if values := fit.call.options.get("plausible_values"):
        lines.append(f"Plausible values: {len(values)}, each with its own chains")
    return lines


def design_notes(fit: Fit) -> list[str]:
    if (level := fit.grouping.assigned) is None:
        return []
    z = fit.recipe.read_treatment(fit.data, fit.layout)
    fewest = min(len(np.unique(level.of_row[fit.used & (z == arm)])) for arm in (0, 1))
    note = (
        f"The groups of {level.column!r} are treated whole, and one arm has only {fewest}. The "
        "data can hardly tell the effect from those groups' own levels."
    )
    return [note] if fewest < LEAST_IN_ARM else []


def group_sds(fit: Fit, level: float) -> dict[str, pd.DataFrame]:
    """A table of how far the groups differ, for a summary that has no other of parameters."""
    names = [name for name in fit.scalars if name.startswith("group ")]
    shown = names and fit.family.link == "identity"
    return {"groups": fit.parameters().table(level).loc[names]} if shown else {}
