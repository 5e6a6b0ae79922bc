"""`compare`: choosing R's model for a fit, and running both."""

import warnings
from typing import Any, Unpack

import numpy as np

from pybartcausal.arguments import whole_number
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.posterior.convergence import R_HAT_LIMIT
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions
from r_compat.adapters.packages import require
from r_compat.comparison import estimators, other_models
from r_compat.comparison.matching import Match, match
from r_compat.comparison.monte_carlo import LEAST_CHAINS, Moments
from r_compat.comparison.result import Comparison
from r_compat.comparison.verdicts import judge, lines, side_by_side

PACKAGES = {
    "bart": ("dbarts", "bartMachine"),
    "bcf": ("bcf",),
    "s_learner": ("bartCause",),
    "bart_ite": ("dbarts",),
    "x_learner": ("dbarts",),
    "linear_interaction": ("stats",),
    "lbcf": ("bcf",),
    "gest": ("gesttools",),
    "ltmle": ("ltmle",),
}
"""The R packages that each estimator can be compared with, the usual one first."""
SAMPLING = {"chains": 8, "burn": 1000, "draws": 100, "thin": 10}
ROWS = 1000
"""The most rows that are compared one by one."""


def compare(
    fit: Any, *, package: str | None = None, **options: Unpack[SamplerOptions]
) -> Comparison:
    """Run a fit's model here and in R, with matched priors, and judge each gap.

    What R lacks is put back as published on both sides, and the notes say so.

    Args:
        fit: Any of our fits.
        package: `"bartMachine"` compares `bart` with that package in place of dbarts.
        **options: `chains` (8), `burn` (1,000), `draws` (100), `thin` (10) and `seed`, for both
            runs of a tree model. Both use one thread.
    """
    estimator = getattr(getattr(fit, "call", None), "estimator", None)
    if estimator not in PACKAGES:
        raise TypeError(f"compare takes a fit by pybartcausal, not a {type(fit).__name__}.")
    sampling, formula = _sampling(options), fit.call.formula
    choices = PACKAGES[estimator]
    if estimator == "bcf" and fit.binary:
        choices = ("bartCause",)
    if (package := package or choices[0]) not in choices:
        raise ValueError(f"This fit is compared with {' or '.join(choices)}, not {package!r}.")
    title = f"pybartcausal's {estimator} beside R's {package} {require(package)}: {formula}"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OverlapWarning)  # the fit itself has given these
        if isinstance(fit, GEstimate | RegimeContrast):
            return _of_estimates(title, *estimators.g_method(fit))
        if estimator == "linear_interaction":
            return _of_estimates(title, *estimators.least_squares(fit))
        if isinstance(fit, LongitudinalFit):
            return _of_other_model(title, *other_models.longitudinal(fit, **sampling))
        if isinstance(fit, CausalFit) and estimator == "bcf" and fit.binary:
            return _of_other_model(title, *other_models.binary_bcf(fit, **sampling))
        return _of_match(title, match(fit, package, ROWS), sampling)


def _sampling(options: SamplerOptions) -> dict[str, Any]:
    sampler = Sampler.of(options, None, **SAMPLING)
    whole_number("chains", sampler.chains, LEAST_CHAINS)
    return {**sampler.options, "n_jobs": 1, "progress": sampler.progress}


def _of_match(title: str, matched: Match, sampling: dict[str, Any]) -> Comparison:
    matched.ours(
        **sampling | {"chains": 1, "burn": 1, "draws": 1}
    )  # so that compiling is not timed
    ours, theirs = matched.ours(**sampling), matched.theirs(**sampling)
    sides = {"your fit": matched.given, "ours": ours.moments, "R": theirs.moments}
    table = side_by_side(sides).join(judge(ours.moments, theirs.moments, matched.exact))
    notes = list(matched.notes)
    differing = table.index[table["verdict"] == "differ"].unique(0)
    if any(_unsettled(side.moments[name]) for side in (ours, theirs) for name in differing):
        notes.append(
            "Where the two differ, chains of one side also disagree with each other. They may not "
            "have forgotten their start: raise burn= and compare again."
        )
    notes.append(
        "Each side ran {chains} chains, keeping {draws:,} draws, one every {thin} sweeps after "
        "{burn:,}; seed {seed}.".format(**sampling)
    )
    seconds = {"ours": ours.seconds, "R": theirs.seconds}
    return Comparison(title, table, seconds, _points(ours.moments, theirs.moments), tuple(notes))


def _unsettled(moments: Moments) -> bool:
    return bool(moments.spreads.mean() > R_HAT_LIMIT**2 * moments.variances.mean())


def _points(ours: dict[str, Moments], theirs: dict[str, Moments]) -> dict[str, Any]:
    own, in_r = lines(ours), lines(theirs)
    rowwise = {", ".join(line): (own[line], in_r[line]) for line in in_r if len(in_r[line]) > 1}
    means = [np.concatenate([side[name].mean for name in theirs]) for side in (ours, theirs)]
    return rowwise or {"posterior means": (means[0], means[1])}


def _of_other_model(title: str, ours: Any, theirs: Any, notes: tuple[str, ...]) -> Comparison:
    table = side_by_side({"your fit": ours, "R": theirs.moments}).assign(verdict="other model")
    seconds = {"ours": np.nan, "R": theirs.seconds}
    return Comparison(title, table, seconds, _points(ours, theirs.moments), notes)


def _of_estimates(title: str, table: Any, seconds: dict[str, float], notes: Any) -> Comparison:
    points = {"estimates": (table["ours"].to_numpy(), table["R"].to_numpy())}
    return Comparison(title, table, seconds, points, notes)
