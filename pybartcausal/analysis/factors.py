"""Whether a questionnaire's scales share enough variance to have common factors."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.analysis.result import Result
from pybartcausal.design import DataError, as_frame, row_values
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts

MAX_SCALES = 2000


def _scales(data: Any, columns: Sequence[str] | None) -> tuple[pd.DataFrame, list[Any]]:
    """The columns as numbers, and the names of those left out for not being numbers."""
    frame = data.data if isinstance(data, Fit) else as_frame(data)
    left = []
    if columns is None:
        own = set(data.recipe.variables) if isinstance(data, Fit) else None
        offered = [name for name in frame.columns if own is None or str(name) in own]
        columns = [name for name in offered if charts.is_numeric(frame[name])]
        left = [name for name in offered if name not in columns]
    if isinstance(columns, str) or not 2 <= len(columns) <= MAX_SCALES:
        raise DataError(f"This needs 2 to {MAX_SCALES:,} numeric columns.")
    return pd.DataFrame({str(c): row_values(frame, str(c), "columns") for c in columns}), left


def factorability(data: Any, columns: Sequence[str] | None = None) -> Result:
    """The Kaiser-Meyer-Olkin measure of sampling adequacy, and Bartlett's test of sphericity.

    `data` is a frame, or a fit for its covariates; by default every numeric column counts. As in
    R's psych, each correlation uses the rows that have both columns, and the test counts all rows.
    The result has `kmo`, `tests`, and each column's own measure in `adequacy`.
    """
    from scipy.special import chdtrc

    scales, left = _scales(data, columns)
    correlation, (rows, count) = scales.corr(), scales.shape
    if (bad := np.isnan(np.diag(correlation))).any() or (bad := correlation.isna().any()).any():
        names = listing(scales.columns[bad])
        raise DataError(f"{names} has no correlations: it is constant, or lacks shared rows.")
    sizes, directions = np.linalg.eigh(correlation)
    if sizes[0] < 1e-10:
        names = listing(scales.columns[np.abs(directions[:, 0]) > 1e-6])
        raise DataError(f"One of {names} follows from the others, as a total does. Leave it out.")
    inverse = directions / sizes @ directions.T
    partials = inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    shared, own = ((np.asarray(matrix) ** 2).sum(axis=0) - 1 for matrix in (correlation, partials))
    kmo = float(shared.sum() / (shared + own).sum())
    chisq, df = -np.log(sizes).sum() * (rows - 1 - (2 * count + 5) / 6), count * (count - 1) // 2
    tests = {"kmo": kmo, "chisq": chisq, "df": df, "p_value": chdtrc(df, chisq)}
    adequacy = pd.DataFrame({"kmo": shared / (shared + own)}, scales.columns).sort_values("kmo")
    notes = [f"Not numeric, and left out: {listing(left)}."] if left else []
    if gaps := scales.isna().any(axis=1).sum():
        notes.append(f"{gaps:,} rows have gaps, yet Bartlett's test counts them in full.")
    return Result(
        title=f"KMO and Bartlett's test, on {rows:,} rows of {count:,} columns",
        tables={"tests": pd.DataFrame([tests], ["all"]), "adequacy": adequacy},
        captions={"adequacy": "KMO of each column, lowest first"},
        notes=tuple(notes),
        details={"kmo": kmo, "correlation": correlation},
        drawings={
            "adequacy": partial(charts.dots, adequacy, "KMO measure", "Column", (0.5, 0.8)),
        },
    )
