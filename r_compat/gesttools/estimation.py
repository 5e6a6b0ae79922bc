"""`gestSingle`, `gestMultiple` and `gestboot`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.gmethods import bootstrap, grid, inference
from r_compat.gesttools.translate import Call, translate
from r_compat.spelling.arguments import count, run_options
from r_compat.spelling.results import RList

_QUANTILES = {
    "Min.": "min",
    "1st Qu.": "25%",
    "Median": "50%",
    "Mean": "mean",
    "3rd Qu.": "75%",
    "Max.": "max",
}


@dataclass(frozen=True, eq=False)
class Results(RList):
    """R's fields, and two that R lacks: the analytic standard errors `se`, and `converged`."""

    psi: pd.Series
    Data: pd.DataFrame = field(repr=False)
    PropensitySummary: pd.Series | pd.DataFrame = field(repr=False)
    CensoringSummary: pd.Series | None = field(repr=False)
    se: pd.Series
    converged: bool


@dataclass(frozen=True, eq=False)
class BootResults(RList):
    """R's fields. A failed replicate stays in `boot_results` as NaN, and `failures` says why."""

    original: pd.Series
    mean_boot: pd.Series
    conf: pd.DataFrame
    conf_Bonferroni: pd.DataFrame
    boot_results: pd.DataFrame = field(repr=False)
    failures: dict[str, int]


def gestSingle(
    data: Any,
    idvar: str,
    timevar: str,
    Yn: str,
    An: str,
    Cn: str | None = None,
    outcomemodels: Sequence[str] | str | None = None,
    propensitymodel: str | None = None,
    censoringmodel: str | None = None,
    type: int | None = None,
    EfmVar: str | None = None,
) -> Results:
    """G-estimation for an end-of-study outcome, which is read from each unit's last row."""
    models = (outcomemodels, propensitymodel, censoringmodel)
    return _results(
        translate(True, data, idvar, timevar, Yn, An, Cn, *models, type, EfmVar, None), An, Cn, True
    )


def gestMultiple(
    data: Any,
    idvar: str,
    timevar: str,
    Yn: str,
    An: str,
    Cn: str | None = None,
    outcomemodels: Sequence[str] | str | None = None,
    propensitymodel: str | None = None,
    censoringmodel: str | None = None,
    type: int | None = None,
    EfmVar: str | None = None,
    cutoff: int | None = None,
) -> Results:
    """G-estimation for an outcome at every time, following effects for up to `cutoff` steps."""
    models = (outcomemodels, propensitymodel, censoringmodel)
    return _results(
        translate(False, data, idvar, timevar, Yn, An, Cn, *models, type, EfmVar, cutoff),
        An,
        Cn,
        False,
    )


def gestboot(
    gestfunc: Callable[..., Results],
    data: Any,
    idvar: str,
    timevar: str,
    Yn: str,
    An: str,
    Cn: str | None = None,
    outcomemodels: Sequence[str] | str | None = None,
    propensitymodel: str | None = None,
    censoringmodel: str | None = None,
    type: int | None = None,
    EfmVar: str | None = None,
    cutoff: int | None = None,
    bn: int = 1000,
    alpha: float = 0.05,
    onesided: str = "twosided",
    seed: int | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> BootResults:
    """Percentile intervals for `gestSingle` or `gestMultiple`, from `bn` resamples of the units."""
    if gestfunc not in (gestSingle, gestMultiple):
        raise ValueError("gestfunc must be the function gestSingle or gestMultiple.")
    grid.check_choice("onesided", onesided, "twosided", "upper", "lower")
    bn, seed = count("bn", bn), run_options(seed, None, False)["seed"]
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    models = (outcomemodels, propensitymodel, censoringmodel)
    call = translate(
        gestfunc is gestSingle, data, idvar, timevar, Yn, An, Cn, *models, type, EfmVar, cutoff
    )
    solution = inference.solve(call.problem, An)
    resampled = inference.replicate(solution, bn, seed, n_jobs, progress)
    _warn(solution.doubts + bootstrap.describe(resampled), stacklevel=3)
    psi = solution.estimates(slice(len(call.problem.exposure)), call.names, resampled[0])
    plain, joint = (_percentiles(psi, own, onesided) for own in (alpha, alpha / len(call.names)))
    draws = pd.DataFrame(psi.replicates, columns=call.names)
    return BootResults(psi.estimate, draws.mean(), plain, joint, draws, resampled[1])


def _percentiles(psi: Any, alpha: float, onesided: str) -> pd.DataFrame:
    """The bounds, under R's names for quantiles."""
    shares = {"lower": alpha, "upper": 1 - alpha}
    if onesided == "twosided":
        side, shares = "both", {"lower": alpha / 2, "upper": 1 - alpha / 2}
    else:
        side, shares = onesided, {onesided: shares[onesided]}
    bounds = psi.to_frame(1 - alpha, side=side)[list(shares)]
    return bounds.set_axis([f"{100 * share:.7g}%" for share in shares.values()], axis=1)


def _results(call: Call, An: str, Cn: str | None, single: bool) -> Results:
    problem, panel = call.problem, call.panel
    solution = inference.solve(problem, An)
    _warn(solution.doubts, stacklevel=4)
    psi = solution.estimates(slice(len(problem.exposure)), call.names, None)
    fitted = [
        np.where(m.columns.rows, solution.estimator.means[m.name], np.nan)
        for m in problem.nuisances
    ]
    scores = ["prs"] if len(call.levels) == 1 else [f"prs.{level}" for level in call.levels]
    ones = np.ones(problem.y.shape)
    columns = {"int": ones, **dict(zip(scores, fitted[0], strict=True)), "w": ones}
    if problem.loss_before is not None:
        survival, stayed = 1 - fitted[1][0], problem.linked - problem.loss_before.y[0]
        product = np.nancumprod(survival[::-1], axis=0)[::-1] if single else survival
        weight = (stayed[-1] if single else stayed) / product
        columns |= {"cps": survival, f"{Cn}0": stayed, "cprod": product, "w": weight}
    added = pd.DataFrame({name: values[panel.wave, panel.unit] for name, values in columns.items()})
    return Results(
        psi=psi.estimate,
        Data=call.frame.assign(**{name: added[name].to_numpy() for name in added}),
        PropensitySummary=_summary(added[scores]),
        CensoringSummary=_summary(added[["cps"]]) if "cps" in added else None,
        se=psi.to_frame()["sd"],
        converged=solution.converged,
    )


def _summary(columns: pd.DataFrame) -> Any:
    return (
        columns.describe().loc[list(_QUANTILES.values())].set_axis(list(_QUANTILES)).squeeze(axis=1)
    )


def _warn(doubts: list[Warning], stacklevel: int) -> None:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=stacklevel)
