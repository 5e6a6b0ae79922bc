"""A verdict for each quantity."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from r_compat.comparison.monte_carlo import Gap, Moments, gaps

FALSE_ALARM = 0.001
"""The chance that one line says two samplers of one posterior differ."""
SMALL = 0.2
"""In posterior sds. A shift of that size takes a 95% interval's coverage to 94.5%."""
TOO_NOISY = 0.5
"""A Monte Carlo error of this many posterior sds could hide a gap that matters."""
ROUNDING = 1e-3
"""In standard errors: how far two solvers of one set of equations may stop from each other."""

VERDICTS = {
    "differ": "the gap is more than Monte Carlo error, or rounding, explains",
    "unclear": "a value is missing, or the Monte Carlo error needs a larger burn= and thin=",
    "other model": "R fits a different model, so a gap is no fault on either side",
    "close": f"a real gap, but under {SMALL} posterior sds, and the models have a known difference",
    "agree": "the gap is within Monte Carlo error, or rounding",
}
"""From worst to best."""


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=list(VERDICTS).index)


def verdict(gap: Gap, exact: bool) -> str:
    """Only models with a known difference, which are not `exact`, can be "close"."""
    if gap.p_value >= FALSE_ALARM:
        return "agree" if gap.error <= TOO_NOISY else "unclear"
    beyond_error = np.sqrt(max(gap.size**2 - gap.error**2, 0.0))
    return "close" if not exact and beyond_error < SMALL else "differ"


def lines(moments: dict[str, Moments]) -> dict[tuple[str, str], np.ndarray]:
    """The posterior means and sds of each quantity's items, by line of the table."""
    return {
        (name, kind): getattr(own, kind) for name, own in moments.items() for kind in ("mean", "sd")
    }


def side_by_side(sides: dict[str, dict[str, Moments]]) -> pd.DataFrame:
    """A column per side for the quantities of the last one; those of rows are averaged."""
    columns = {
        side: {line: values.mean() for line, values in lines(moments).items()}
        for side, moments in sides.items()
    }
    index = pd.MultiIndex.from_tuples([*columns.values()][-1])
    return pd.DataFrame(
        {side: [own.get(line, np.nan) for line in index] for side, own in columns.items()}, index
    )


def judge(ours: dict[str, Moments], theirs: dict[str, Moments], exact: bool) -> pd.DataFrame:
    """The gap, its Monte Carlo error, the p-value and the verdict, in the lines of `theirs`."""
    found = [gap for name in theirs for gap in gaps(ours[name], theirs[name])]
    rows = [(gap.size, gap.error, gap.p_value, verdict(gap, exact)) for gap in found]
    index = pd.MultiIndex.from_tuples(lines(theirs))
    return pd.DataFrame(rows, index, ["gap", "MC error", "p", "verdict"])


def judge_estimates(ours: pd.Series, theirs: pd.Series, sd: pd.Series, exact: bool) -> pd.DataFrame:
    """For estimators that draw nothing: the gap in standard errors, which should be rounding."""
    gap = (ours - theirs).abs() / sd
    apart = "differ" if exact else "other model"
    verdicts = np.select([gap.isna(), gap < ROUNDING], ["unclear", "agree"], apart)
    return pd.DataFrame({"ours": ours, "R": theirs, "gap": gap, "verdict": verdicts})
