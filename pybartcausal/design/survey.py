"""A survey's design, as it bears on the variance of a weighted sum over rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.advice import option
from pybartcausal.arguments import check_range
from pybartcausal.design.columns.frames import row_values
from pybartcausal.design.errors import DataError, listing
from pybartcausal.design.row_options import checked_values, read_groups


@dataclass(frozen=True, eq=False)
class Replicates:
    """Replicate weights. The variance is Σ scale · (a replicate's estimate − the estimate)²."""

    changes: NDArray
    """Rows × replicates: the replicate's weight over the survey weight, less 1."""
    scales: NDArray

    @property
    def df(self) -> int:
        return max(len(self.scales) - 1, 1)

    def parts(self, rows: NDArray, influence: NDArray) -> NDArray:
        """Numbers whose squares add up to the variance of the sum of the rows' `influence`."""
        return np.sqrt(self.scales) * np.einsum("r,rk->k", influence, self.changes[rows])

    def __str__(self) -> str:
        ends = dict.fromkeys(f"{scale:.3g}" for scale in (self.scales.min(), self.scales.max()))
        return f"{len(self.scales):,} replicate weights, with the scale {' to '.join(ends)}"


@dataclass(frozen=True, eq=False)
class Strata:
    """Primary sampling units, drawn with replacement within strata."""

    unit_of_row: NDArray
    stratum_of_unit: NDArray

    @property
    def df(self) -> int:
        return len(self.stratum_of_unit) - int(self.stratum_of_unit.max()) - 1

    def parts(self, rows: NDArray, influence: NDArray) -> NDArray:
        """As for `Replicates`. A unit that is alone in its stratum is compared with zero."""
        stratum = self.stratum_of_unit
        totals = np.bincount(self.unit_of_row[rows], influence, len(stratum))
        sizes = np.bincount(stratum)[stratum]
        means = np.bincount(stratum, totals)[stratum] / sizes * (sizes > 1)
        return (totals - means) * np.sqrt(sizes / np.maximum(sizes - 1, 1))

    def __str__(self) -> str:
        sizes = np.bincount(self.stratum_of_unit)
        strata = f" in {len(sizes):,} strata" * (len(sizes) > 1)
        alone = f", {(sizes == 1).sum():,} of them alone in theirs" * bool((sizes == 1).any())
        return f"{sizes.sum():,} sampling units{strata}{alone}"


SurveyDesign = Replicates | Strata


def replicate_columns(frame: pd.DataFrame, spec: Any) -> tuple[str, ...]:
    """The columns in a list, or those that match a pattern such as `"W_FSTURWT*"`."""
    if isinstance(spec, str):
        names = [name for name in frame.columns if fnmatchcase(str(name), spec)]
    else:
        names = list(spec) if np.ndim(spec) == 1 else []
    if len(set(names)) < max(len(names), 2) or not all(isinstance(name, str) for name in names):
        found = f" {spec!r} matches {len(names)}." if isinstance(spec, str) else ""
        raise DataError(
            "replicate_weights must name two or more different columns, by a list or by a pattern "
            f"such as 'weight_*'.{found}"
        )
    return tuple(names)


def survey_design(frame: pd.DataFrame, options: Mapping[str, Any]) -> SurveyDesign | None:
    """The design that an estimator's options describe, if any."""
    strata, psu, scale = map(options.get, ("strata", "psu", "replicate_scale"))
    if (columns := options.get("replicate_weights")) is not None:
        if strata is not None or psu is not None:
            raise ValueError("Give replicate_weights, or strata and psu, and not both.")
        return _replicates(frame, columns, options.get("survey_weights"), scale)
    if scale is not None:
        raise ValueError("replicate_scale needs replicate_weights.")
    if strata is None and psu is None:
        return None
    rows = np.arange(len(frame))
    stratum = 0 * rows if strata is None else read_groups(frame, strata, option="strata")[0]
    unit = rows if psu is None else read_groups(frame, psu, option="psu")[0]
    # Surveys often number their units afresh in each stratum.
    units, unit = np.unique(stratum * len(frame) + unit, return_inverse=True)
    design = Strata(unit, units // len(frame))
    if design.df < 1:
        raise DataError(
            f"No stratum has two sampling units ({listing(filter(None, [strata, psu]))}), so the "
            "design gives no standard error."
        )
    return design


def _replicates(
    frame: pd.DataFrame, columns: tuple[str, ...], survey: str | None, scale: float | None
) -> Replicates:
    if survey is None:
        raise ValueError(
            f"replicate_weights need the full sample's weights too: give {option('survey_weights')}"
        )
    check_range("replicate_scale", scale)
    weights = np.nan_to_num(row_values(frame, survey, "survey_weights"))
    counted, changes = weights > 0, np.zeros((len(frame), len(columns)), np.float32)
    for at, column in enumerate(columns):
        own = checked_values(frame, column, "replicate_weights", counted)
        changes[counted, at] = own[counted] / weights[counted] - 1
    if np.median(np.abs(changes.mean(axis=1)[counted])) > 0.1 + 1.5 * np.sqrt(
        np.median(changes.var(axis=1)[counted]) / len(columns)
    ):
        raise DataError(
            f"The replicate weights ({columns[0]!r} and on) do not scatter about {survey!r}. They "
            "must be that weight's own replicates, and whole weights rather than factors."
        )
    squares = changes**2
    totals = squares.sum(axis=1, dtype=float)
    if not totals.any():
        raise DataError(f"The replicate weights ({columns[0]!r} and on) all equal {survey!r}.")
    if scale is not None:
        return Replicates(changes, np.full(len(columns), float(scale)))
    # Every method's scale is the one that is right for independent rows: Σ scale · change² = 1.
    moved = [np.median(totals[own > own.mean() / 2]) if own.any() else np.inf for own in squares.T]
    return Replicates(changes[:, np.isfinite(moved)], 1 / np.compress(np.isfinite(moved), moved))
