"""Error, coverage and width over simulated data sets."""

import numpy as np
import pandas as pd


def score(table: pd.DataFrame, truth: object) -> pd.DataFrame:
    """Each row of an `estimate, lower, upper` table against its true value."""
    error = table["estimate"] - truth
    covered = (table["lower"] <= truth) & (table["upper"] >= truth)
    width = table["upper"] - table["lower"]
    return pd.DataFrame({"bias": error, "error": error.abs(), "coverage": covered, "width": width})


def average(scores: list[pd.DataFrame]) -> str:
    """The mean of each score by row label, with its Monte Carlo standard error in brackets."""
    stacked = pd.concat(scores).astype(float)
    groups = stacked.groupby(level=list(range(stacked.index.nlevels)), sort=False)
    mean, error = groups.mean(), groups.std() / np.sqrt(groups.count())
    table = mean.map("{:.3f}".format) + error.map(" ({:.4f})".format)
    return table.assign(failed=groups.size() - groups["error"].count()).to_string()
