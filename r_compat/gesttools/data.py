"""gesttools' data helpers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from pybartcausal.datasets.gest import gesttools_panel
from pybartcausal.design import DataError, Panel, as_frame
from r_compat.spelling.arguments import count, run_options
from r_compat.spelling.results import RList


@dataclass(frozen=True, eq=False)
class DataExamples(RList):
    """Final and repeated (`mult`) outcomes, under binary and three-level (`cat`) exposures."""

    datagest: pd.DataFrame
    datagestmult: pd.DataFrame
    datagestcat: pd.DataFrame
    datagestmultcat: pd.DataFrame


def dataexamples(n: int = 1000, seed: int | None = None, Censoring: bool = False) -> DataExamples:
    """Simulate gesttools' four example panels: the same law as in R, but other random numbers."""
    n, seed = count("n", n), run_options(seed, None, False)["seed"]
    shared = int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else seed
    return DataExamples(
        *(
            gesttools_panel(n, shared, final=final, factor=factor, censoring=Censoring)
            for factor in (False, True)
            for final in (True, False)
        )
    )


def FormatData(
    data: Any,
    idvar: str,
    timevar: str,
    An: str,
    varying: Sequence[str] | str,
    Cn: str | None = None,
    GenerateHistory: bool = False,
    GenerateHistoryMax: int | None = None,
) -> pd.DataFrame:
    """Pad a panel to one row per unit and time, sorted, and optionally add `Lag<i><name>` columns.

    On an added row the `varying` columns, `An` and `Cn` are missing, and the others take the unit's
    first value. Before the first time, a lag is 0 or the first level.
    """
    frame = as_frame(data)
    panel = Panel.of(frame, idvar, timevar)
    varying = [varying] if isinstance(varying, str) else list(varying)
    changing = [An, *varying, *([] if pd.isna(Cn) else [Cn])]
    for name in changing:
        if name not in frame:
            raise DataError(f"The data have no column {name!r}.")
    waves, units = panel.row_of.shape
    rows = panel.row_of.T
    first = rows[np.arange(units), (rows >= 0).argmax(axis=1)]
    frame = frame.reset_index(drop=True)
    padded = frame.take(np.where(rows >= 0, rows, first[:, None]).ravel()).reset_index(drop=True)
    padded[timevar] = panel.times.take(np.tile(np.arange(waves), units))
    for name in changing:
        padded[name] = frame[name].reindex(rows.ravel()).array
    if not GenerateHistory:
        return padded
    if waves == 1:
        raise DataError(f"Lags need more than one value of {timevar!r}.")
    longest = (
        waves - 1
        if GenerateHistoryMax is None or pd.isna(GenerateHistoryMax)
        else GenerateHistoryMax
    )
    longest = count("GenerateHistoryMax", longest)
    wave = np.tile(np.arange(waves), units)
    lags = {
        f"Lag{i}{name}": padded[name].shift(i).mask(wave < i, _before_the_study(frame[name]))
        for name in varying
        if name != Cn
        for i in range(1, min(longest, waves - 1) + 1)
    }
    return padded.assign(**lags)


def _before_the_study(column: pd.Series) -> object:
    if is_numeric_dtype(column):
        return False if column.dtype.kind == "b" else 0
    return column.astype("category").cat.categories[0]
