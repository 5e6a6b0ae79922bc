"""Point estimates with a sampling distribution: the frequentist counterpart of a `Posterior`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybartcausal.posterior.intervals import check_level, critical_value
from pybartcausal.printing import printable


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Estimates, their analytic covariance and, if a bootstrap was run, its replicates.

    `replicates` is (replicates, estimates), NaN where a replicate failed. Analytic intervals use a
    t distribution on `df` degrees of freedom (normal if 0), and are cut off at any `bounds`.
    """

    estimate: pd.Series
    covariance: np.ndarray
    replicates: np.ndarray | None = None
    df: int = 0
    bounds: tuple[float, ...] = ()
    grouped: bool = False
    """The independent units are groups, which may be too few for plain percentiles."""
    contrast: str = ""
    """Which arm is compared with which. It heads the table."""

    def to_frame(
        self,
        level: float = 0.95,
        *,
        side: str = "both",
        bonferroni: bool = False,
        method: str | None = None,
    ) -> pd.DataFrame:
        """A row per estimate, with the columns `estimate, sd, lower, upper`.

        `side="lower"` or `"upper"` gives that bound alone, the other being infinite. `bonferroni`
        makes the level hold for all rows at once. `method` is "analytic" or "bootstrap"
        (percentiles), by default the latter where there are replicates.
        """
        check_level(level)
        if side not in ("both", "lower", "upper"):
            raise ValueError(f"side must be 'both', 'lower' or 'upper', not {side!r}.")
        if method not in (None, "analytic", "bootstrap"):
            raise ValueError(f"method must be 'analytic' or 'bootstrap', not {method!r}.")
        if method == "bootstrap" and self.replicates is None:
            raise ValueError("There are no bootstrap replicates: fit with bootstrap=1000.")
        tail = (
            (1 - level) / (2 if side == "both" else 1) / (len(self.estimate) if bonferroni else 1)
        )
        sd = pd.Series(np.sqrt(np.maximum(self.covariance.diagonal(), 0)), self.estimate.index)
        if self.replicates is None or method == "analytic":
            reach = sd * critical_value(tail, self.df)
            lower, upper = ((self.estimate + d).clip(*self.bounds) for d in (-reach, reach))
        else:
            draws = pd.DataFrame(self.replicates, columns=self.estimate.index)
            analytic, sd = sd, draws.std()
            lower, upper = draws.quantile(tail), draws.quantile(1 - tail)
            if self.grouped:  # stretch to at least the analytic sd, and from normal to t
                wider = (analytic / sd).clip(lower=1.0)
                stretch = wider * critical_value(tail, self.df) / critical_value(tail)
                ends = (self.estimate + stretch * (end - self.estimate) for end in (lower, upper))
                sd, (lower, upper) = sd * wider, (end.clip(*self.bounds) for end in ends)
        lower, upper = -np.inf if side == "upper" else lower, np.inf if side == "lower" else upper
        table = pd.DataFrame({"estimate": self.estimate, "sd": sd, "lower": lower, "upper": upper})
        return table.rename_axis(columns=self.contrast or None)

    def combine(self, weights: np.ndarray, index: pd.Index) -> "Estimates":
        """Weighted sums, one per row of `weights`. An estimate that no row uses may be NaN."""
        used = weights.any(axis=0)
        weights = weights[:, used]
        return replace(
            self,
            estimate=pd.Series(weights @ self.estimate.to_numpy()[used], index),
            covariance=weights @ self.covariance[np.ix_(used, used)] @ weights.T,
            replicates=None if self.replicates is None else self.replicates[:, used] @ weights.T,
        )

    def __repr__(self) -> str:
        return printable(repr(self.to_frame()))
