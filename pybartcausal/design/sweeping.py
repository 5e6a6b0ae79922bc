"""What `.` must not sweep in: ids, row counters, and copies of the outcome or the treatment."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.columns.conversion import Vector
from pybartcausal.design.columns.copies import Original
from pybartcausal.design.columns.table import Table
from pybartcausal.design.errors import DataError, listing
from pybartcausal.design.formula.syntax import quote
from pybartcausal.design.panel.layout import Panel

Dot = Literal["screened", "listed", "everything"]
"""What `.` stands for: the columns of a frame, those handed over as a matrix, or as in R."""

LEAST_IDS = 5
"""Fewer distinct values are no sign of an id."""
_LEAST_DENSE = 40
"""So many whole numbers from a range twice as wide would not all differ by chance."""
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|seqn|row_?(name|num|number)s?|unnamed: \d+"
    r"|(p|hh|u?subj(ect)?|pat(ient)?|person|case|resp|stu(dent)?|record|user)id)|.*[a-z](Id|ID)"
)
_COUNTER_NAME = re.compile(
    r"(?i)(n|nr|no|num|number|x|obs|row|index|case|record|serial|subject|patient|participant"
    r"|respondent|person|unit)([\W_]?(n|nr|no|num|number))?\.?"
)
_TIME_NAME = re.compile(r"(?i)(?<![a-z])(t|time|date|day|week|month|year|age|period)s?(?![a-z])")
"""Such a column may well count the rows, and still be a covariate."""


class Sweep:
    """Judges the columns that `.` brings in, and records what the formula must then spell out."""

    def __init__(
        self, outcome: Vector, treatment: Vector | None, panel: Panel | None, dot: Dot
    ) -> None:
        self.outcome = Original(outcome)
        self.treatment = Original(treatment) if treatment else None
        self.panel, self.dot = panel, dot
        self.amendments: dict[str, str] = {}
        """The sign, `-` or `+`, with which a column joins the formula."""

    def admits(self, column: Vector) -> bool:
        """Whether a column is a covariate. One that may be either is an error."""
        if self.dot == "everything":
            return True
        listed, name = self.dot == "listed", column.name
        plainly_id, doubt = self._as_id(column)
        if plainly_id and (not listed or _ID_NAME.fullmatch(name)):
            self.amendments[name] = "-"
            return False
        copy = self._as_copy(column)
        if not (plainly_id or doubt or copy):
            return True
        if listed and (not self.treatment if copy else column.levels is None):
            self.amendments[name] = "+"
            return True
        keep = f"factor({quote(name)})" if doubt and "groups" in doubt else quote(name)
        raise DataError(
            f"Column {name!r} {copy or doubt}, and '.' makes it a covariate. Leave it out with "
            f"'. - {quote(name)}'; or, if it is a trait from before the treatment, keep it with "
            f"'. + {keep}'."
        )

    def check_sums(self, covariates: Table, named: set[str]) -> None:
        """Refuse columns that add up to the outcome or treatment, as a baseline and a change do."""
        if self.treatment is None or self.dot == "everything" or named >= set(covariates.names):
            return
        for role, original in (("outcome", self.outcome), ("treatment", self.treatment)):
            names = original.summands(covariates)
            if len(names) > 1 and named.isdisjoint(names):
                last = quote(names[-1])
                raise DataError(
                    f"Columns {listing(names)} together give the {role} {original.name!r} exactly, "
                    "and '.' makes them covariates. Leave out any that is computed from it, as "
                    f"with '. - {last}'; or keep them all with '. + {last}'."
                )

    def _as_copy(self, column: Vector) -> str | None:
        outcome, treatment = self.outcome, self.treatment
        if outcome.is_restated_by(column):
            return f"is the outcome {outcome.name!r} in other units or words"
        if treatment is None:  # mere prediction may well be perfect
            return None
        if treatment.is_restated_by(column):
            return f"is the treatment {treatment.name!r} in other units or words"
        if (
            outcome.is_coarsened_by(column)
            or outcome.is_cut_from(column)
            or outcome.is_refined_by(column)
        ):
            return f"gives away the outcome {outcome.name!r} in every row"
        if treatment.is_coarsened_by(column) or treatment.is_refined_by(column):
            return f"gives away the treatment {treatment.name!r} in every row"
        return None

    def _as_id(self, column: Vector) -> tuple[bool, str | None]:
        """Whether the column only names the rows or units; and if it may, what suggests so."""
        values, named = column.values, bool(_ID_NAME.fullmatch(column.name))
        if (values[:100] % 1 > 0).any() or (values % 1 > 0).any():
            return False, None
        known = values[~np.isnan(values)]
        count, what = len(np.unique(known)), "row"
        if count < LEAST_IDS:
            return False, None
        if self.panel is not None and (own := _per_unit(values, self.panel)) is not None:
            known, what = own, "unit"
        if named:
            plain = count > len(known) / 3
            return plain, None if plain else "is named like an id, but marks groups of rows"
        if column.levels is not None:
            enough = len(known) if len(known) < _LEAST_DENSE else 0.9 * len(known)
            return False, f"has a label for each {what}, like an id" if count >= enough else None
        slack = 2 if count >= _LEAST_DENSE else 1
        if count < len(known) or np.ptp(known) >= slack * count or _TIME_NAME.search(column.name):
            return False, None
        in_order = (np.diff(known) > 0).all() and 0 <= known[0] <= LEAST_IDS
        if in_order or _COUNTER_NAME.fullmatch(column.name):
            return True, None
        return False, f"numbers the {what}s, like an id or a rank"


def _per_unit(values: NDArray, panel: Panel) -> NDArray | None:
    """The units' known values, if no unit has two."""
    known, own = ~np.isnan(values), np.full(len(panel.units), np.nan)
    own[panel.unit[known]] = values[known]
    return own[~np.isnan(own)] if (own[panel.unit] == values)[known].all() else None
