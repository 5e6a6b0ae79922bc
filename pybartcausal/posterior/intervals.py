"""Intervals from an estimate and its standard error."""

from statistics import NormalDist
from typing import Any

import pandas as pd


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")


def critical_value(tail: float, df: float = 0) -> float:
    """The point with the chance `tail` above it: of t with `df` degrees of freedom, or normal."""
    if not df:
        return -NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return -float(stdtrit(df, tail))


def normal_limits(estimate: Any, sd: Any, level: float) -> tuple[Any, Any]:
    check_level(level)
    reach = critical_value((1 - level) / 2) * sd
    return estimate - reach, estimate + reach


def normal_table(estimate: pd.Series, sd: Any, level: float) -> pd.DataFrame:
    """The columns `estimate, sd, lower, upper`."""
    lower, upper = normal_limits(estimate, sd, level)
    return pd.DataFrame({"estimate": estimate, "sd": sd, "lower": lower, "upper": upper})
