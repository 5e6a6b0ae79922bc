"""The results of `gest` and `ltmle`."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pybartcausal.design.errors import listing
from pybartcausal.files import FilePath
from pybartcausal.fits.call import Call
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.gmethods.groups import degrees_of_freedom
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.posterior.summary import Summary
from pybartcausal.storage.saving import save

FEW = 30  # an effective number of units below which an estimate is thinly supported
FEW_GROUPS = 6

_CAPTIONS = {
    "coefficients": "Causal parameters",
    "ratios": "On the ratio scale",
    "means": "Mean outcome",
    "support": "Units that followed each regime to the end",
}


@dataclass(frozen=True, eq=False, repr=False)
class _Fit:
    formula: str
    treatment: str
    binary_outcome: bool
    parameters: Estimates
    converged: bool
    failures: dict[str, int]  # failed bootstrap replicates, by reason
    description: tuple[str, ...]
    notes: tuple[str, ...]
    call: Call | None = field(default=None, kw_only=True)
    data: pd.DataFrame | None = field(default=None, kw_only=True)  # as given

    @property
    def coef(self) -> pd.Series:
        """The causal parameters."""
        return self.parameters.estimate.copy()

    def confint(
        self,
        level: float = 0.95,
        *,
        side: str = "both",
        bonferroni: bool = False,
        method: str | None = None,
    ) -> pd.DataFrame:
        """The causal parameters with their intervals; see `Estimates.to_frame`."""
        return self.parameters.to_frame(level, side=side, bonferroni=bonferroni, method=method)

    def summary(self, level: float = 0.95) -> Summary:
        """The effects, the models behind them, and any doubts."""
        title, effect, tables = self._contents(level)
        replicates = self.parameters.replicates
        how = "influence function" if replicates is None else f"{len(replicates):,} resamples"
        whose = "groups" if self.parameters.grouped else "units"
        intervals = f"Intervals: {100 * level:g}%, from the {whose}' {how}"
        lines = (f"Formula: {self.formula}", *self.description, intervals)
        captions = {"effect": effect + " (risk difference)" * self.binary_outcome, **_CAPTIONS}
        return Summary(title, lines, tables, self.notes, captions)

    def save(self, path: FilePath, columns: Iterable[str] = ()) -> None:
        """Write the whole analysis to one file, which `pybartcausal.load` reads.

        The file holds the training rows: the index, the columns that the fit uses, and `columns`.
        """
        save(self, path, columns)

    def _contents(self, level: float) -> tuple[str, str, dict[str, pd.DataFrame]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.summary())


@dataclass(frozen=True, eq=False, repr=False)
class GEstimate(_Fit):
    """A fitted structural nested mean model. For a binary outcome `coef` holds log risk ratios."""

    averages: Estimates  # block by block, and level by level within a block
    blocks: pd.Index  # the lags or waves that have their own parameters; empty if pooled
    levels: pd.Index
    final_outcome: bool
    modifiers: tuple[str, ...]
    reach: int  # how many waves of treatment the model links to the last outcome
    # Per block, the effective number of units, or groups, that it rests on; None if not known.
    effective: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def thin_support(self) -> str:
        """A sentence on the lags or waves that rest on few units; empty if none does."""
        least, kind = (FEW_GROUPS, "groups") if self.parameters.grouped else (FEW, "units")
        if self.effective is None or not (thin := self.effective < least).any():
            return ""
        which = f" at {self.blocks.name} {listing(self.blocks[thin])}" if len(self.blocks) else ""
        return (
            f"The effect{which} rests on few {kind} (as few as {self.effective[thin].min():.0f} "
            "after weighting), and so does the sustained effect."
        )

    def ate(self, estimand: str = "ate", by: str | None = None) -> Estimates:
        """The average effect of one wave's treatment; a risk difference for a binary outcome.

        It is the effect on the same wave's outcome or, for a final outcome, the mean over waves.
        `by="lag"`, or the time column for a final outcome, gives each lag or wave instead.
        """
        _check_estimand(estimand)
        if by is not None:
            if by != self.blocks.name:
                known = f"by={self.blocks.name!r}" if len(self.blocks) else "no `by`, being pooled"
                raise ValueError(f"This fit takes {known}; it has no effects by {by!r}.")
            return self.averages
        count = max(len(self.blocks), 1)
        shares = np.full(count, 1 / count) if self.final_outcome else np.eye(count)[0]
        return self.averages.combine(np.kron(shares, np.eye(len(self.levels))), self.levels)

    def sustained(self) -> Estimates:
        """The effect on the last outcome of treating at all of the last `reach` waves against none.

        It is on the scale of `coef`, of which it is the sum. If a lag rests on a few units, it
        warns, and takes its degrees of freedom from them.
        """
        if self.modifiers:
            raise ValueError(
                "With effect modifiers, a sustained effect depends on how treatment changes them, "
                "which g-estimation does not model. Fit without them, or use ltmle."
            )
        times = np.ones(len(self.blocks)) if len(self.blocks) else np.array([self.reach])
        total = self.parameters.combine(np.kron(times, np.eye(len(self.levels))), self.levels)
        if self.effective is None or not self.thin_support:
            return total
        warnings.warn(self.thin_support, OverlapWarning, stacklevel=2)
        return replace(total, df=degrees_of_freedom(np.nanmin(self.effective)))

    def risk_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """For a binary outcome, the exponentials of `coef` and of its interval."""
        if not self.binary_outcome:
            raise ValueError("Risk ratios need a binary outcome.")
        return _exponentiated(self.confint(level))

    def _contents(self, level: float) -> tuple[str, str, dict[str, pd.DataFrame]]:
        tables = {"effect": self.ate().to_frame(level)}
        if self.binary_outcome:
            tables["ratios"] = self.risk_ratios(level)
        tables["coefficients"] = self.confint(level)
        target = "the last outcome" if self.final_outcome else "the outcome of the same wave"
        if not (self.final_outcome or len(self.blocks)):
            target = "each outcome from that wave on"
        effect = f"Average effect of one wave's treatment on {target}"
        return "G-estimation of a structural nested mean model", effect, tables


@dataclass(frozen=True, eq=False, repr=False)
class RegimeContrast(_Fit):
    """The last outcome under two regimes. `coef` holds the difference of their means."""

    means: Estimates
    support: (
        pd.DataFrame
    )  # per regime: its followers, their effective number, how many were bounded

    def ate(self, estimand: str = "ate", by: str | None = None) -> Estimates:
        """The mean outcome under the regime less that under the reference."""
        _check_estimand(estimand)
        if by is not None:
            raise ValueError(
                f"ltmle has no effects by {by!r}: fit each group's units on their own."
            )
        return self.parameters

    @property
    def log_ratios(self) -> Estimates:
        """For a binary outcome, the logarithms of the risk ratio and the odds ratio."""
        if not self.binary_outcome:
            raise ValueError("Risk ratios need a binary outcome.")
        means, index = self.means, pd.Index(["risk ratio", "odds ratio"])
        risk = means.estimate.to_numpy()
        slope = np.array([1 / risk, 1 / (risk * (1 - risk))]) * [1, -1]
        return Estimates(
            pd.Series(_log_ratios(risk), index),
            slope @ means.covariance @ slope.T,
            None if means.replicates is None else _log_ratios(means.replicates.T).T,
            means.df,
            grouped=means.grouped,
            contrast=self.parameters.contrast,
        )

    def risk_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """For a binary outcome, the risk ratio and the odds ratio with their intervals."""
        return _exponentiated(self.log_ratios.to_frame(level))

    def _contents(self, level: float) -> tuple[str, str, dict[str, pd.DataFrame]]:
        tables = {"effect": self.confint(level), "means": self.means.to_frame(level)}
        if self.binary_outcome:
            tables["ratios"] = self.risk_ratios(level)
        tables["support"] = self.support
        effect = "Average effect of the regime, against the reference, on the last outcome"
        return "Longitudinal targeted minimum loss estimation", effect, tables


def _log_ratios(risk: np.ndarray) -> np.ndarray:
    return np.log([risk[0] / risk[1], risk[0] * (1 - risk[1]) / (risk[1] * (1 - risk[0]))])


def _exponentiated(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="sd").apply(np.exp)


def _check_estimand(estimand: str) -> None:
    if estimand != "ate":
        raise ValueError(f"gest and ltmle give the estimand 'ate' only, not {estimand!r}.")
