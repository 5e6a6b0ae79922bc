"""The cases of the report. Each can run our side, a deliberately wrong one, and R's."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat import adapters
from r_compat.comparison.estimators import error_lines, estimate_lines
from r_compat.comparison.matching import KNOWN_DIFFERENCES, Match, match
from r_compat.comparison.monte_carlo import Moments
from r_compat.comparison.verdicts import judge, judge_estimates
from validation.r_report.data import panel, study

Run = dict[str, Any]
"""What one run found, as plain numbers that can be recorded."""

ROWS = 25
COVARIATES = "y ~ x1 + x2 + x3 + x4 + x5"
BART, BCF = pbc.BartPrior.of("paper"), pbc.BcfPrior.of("paper")
WRONG_BART = replace(BART, k=10.0)
WRONG_BCF = replace(
    BCF,
    baseline=replace(BCF.baseline, sd=0.3, learn_scale=False),
    effect=replace(BCF.effect, sd=0.1),
)
TREE_MODELS: dict[str, tuple[Callable[..., Any], str, Any, Any, Any]] = {
    "dbarts": (pbc.bart, f"{COVARIATES} + z", 50, BART, WRONG_BART),
    "bartMachine": (pbc.bart, f"{COVARIATES} + z", 20, BART, WRONG_BART),
    "bartCause": (pbc.s_learner, f"{COVARIATES} | z", 50, BART, WRONG_BART),
    "bcf": (pbc.bcf, f"{COVARIATES} | z", (30, 10), BCF, WRONG_BCF),
}
"""By package: our estimator, the formula, the trees, the published prior and a wrong one."""


@dataclass(frozen=True)
class _Case:
    package: str
    size: int
    traits: tuple[str, ...] = ()
    """The keywords of the data's generator that are true."""

    @property
    def name(self) -> str:
        return "-".join([self.package, *self.traits, str(self.size)])


@dataclass(frozen=True)
class TreeCase(_Case):
    """A tree model, compared just as `r_compat.compare` does it."""

    stretch: int = 1
    """Multiplies the burn-in and the thinning, for a case whose chains mix slowly."""

    @property
    def sampling(self) -> dict[str, int]:
        return {"chains": 8, "burn": 1000 * self.stretch, "draws": 100, "thin": 15 * self.stretch}

    @cached_property
    def data(self) -> pd.DataFrame:
        return study(self.size, **dict.fromkeys(self.traits, True))

    def _match(self, wrong: bool) -> Match:
        estimator, formula, trees, *priors = TREE_MODELS[self.package]
        options = {"propensity": "p"} if "|" in formula else {}
        options |= {"precision_weights": "w"} if "w" in self.data else {}
        token = {"chains": 1, "burn": 0, "draws": 2, "thin": 1, "seed": 0}  # only names the model
        fit = estimator(formula, self.data, trees=trees, prior=priors[wrong], **options, **token)
        return match(fit, self.package, ROWS)

    def ours(self, wrong: bool = False) -> Run:
        return _plain(self._match(wrong).ours(seed=0, n_jobs=1, **self.sampling).moments)

    def theirs(self, seed: int) -> Run:
        return _plain(self._match(False).theirs(seed=seed, **self.sampling).moments)

    def judge(self, one: Run, other: Run, both_r: bool = False) -> pd.DataFrame:
        exact = both_r or self.package not in KNOWN_DIFFERENCES
        return judge(_moments(one), _moments(other), exact)


def _moments(run: Run) -> dict[str, Moments]:
    return {name: Moments(*np.array(pair)) for name, pair in run.items()}


def _plain(moments: dict[str, Moments]) -> Run:
    rounded = np.vectorize(lambda value: float(f"{value:.5g}"))
    return {name: rounded([own.means, own.variances]).tolist() for name, own in moments.items()}


@dataclass(frozen=True)
class PanelCase(_Case):
    """G-estimation or LTMLE. They have no prior, so the wrong model is one without the history."""

    @cached_property
    def data(self) -> pd.DataFrame:
        return panel(self.size, **dict.fromkeys(self.traits, True))

    def _fit(self, estimator: Callable[..., Any], **options: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pbc.OverlapWarning)
            return estimator(
                "y ~ trait + region + x | z", self.data, id="id", time="wave", **options
            )

    def _our_fit(self, **options: Any) -> Any:
        estimator = pbc.gest if self.package == "gesttools" else pbc.ltmle
        return self._fit(estimator, nuisance="linear", **options)

    def ours(self, wrong: bool = False) -> Run:
        return _labelled(estimate_lines(self._our_fit(**{"history": 0} if wrong else {})))

    def theirs(self, seed: int) -> Run:
        return _labelled(estimate_lines(self._fit(getattr(adapters, self.package))))

    def judge(self, one: Run, other: Run, both_r: bool = False) -> pd.DataFrame:
        errors = pd.Series(_labelled(error_lines(self._our_fit())))
        return judge_estimates(pd.Series(one), pd.Series(other), errors, exact=True)


def _labelled(lines: pd.Series) -> Run:
    return {", ".join(label): value for label, value in lines.items()}


Case = TreeCase | PanelCase
_ALL: list[Case] = [
    TreeCase("dbarts", 200),
    TreeCase("dbarts", 200, ("binary",)),
    TreeCase("dbarts", 200, ("weighted",)),
    TreeCase("dbarts", 200, ("factors",)),
    TreeCase("dbarts", 1000, ("binary", "factors")),
    TreeCase("dbarts", 3000),
    TreeCase("bartCause", 200),
    TreeCase("bartCause", 200, ("binary",)),
    TreeCase("bartCause", 1000, ("factors", "weighted"), stretch=8),
    TreeCase("bcf", 200),
    TreeCase("bcf", 300, ("factors", "weighted")),
    TreeCase("bcf", 1000),
    TreeCase("bartMachine", 200),
    TreeCase("bartMachine", 200, ("binary",)),
    TreeCase("bartMachine", 600, ("factors",)),
    PanelCase("gesttools", 200),
    PanelCase("gesttools", 1000, ("binary",)),
    PanelCase("gesttools", 1000, ("factors",)),
    PanelCase("gesttools", 3000, ("drop_out",)),
    PanelCase("ltmle", 500),
    PanelCase("ltmle", 2000, ("binary", "drop_out")),
]
CASES = {case.name: case for case in _ALL}
