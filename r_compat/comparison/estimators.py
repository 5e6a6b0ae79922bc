"""Estimators that draw nothing, which should give R's numbers up to rounding."""

import inspect
import time
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.fits.causal import CausalFit
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.predictors.linear import design_matrix, regression_columns
from r_compat import adapters
from r_compat.adapters.r_gesttools import ONE_CENSORING_MODEL
from r_compat.adapters.session import call
from r_compat.comparison.verdicts import judge_estimates

Judged = tuple[pd.DataFrame, dict[str, float], tuple[str, ...]]
"""The table, the run times, and notes."""


def g_method(fit: GEstimate | RegimeContrast) -> Judged:
    """`gest` beside gesttools, or `ltmle` beside ltmle, with the options that both have."""
    assert fit.call is not None
    estimator: Any = gest if isinstance(fit, GEstimate) else ltmle
    adapter: Any = adapters.gesttools if isinstance(fit, GEstimate) else adapters.ltmle
    defaults, in_r = (inspect.signature(function).parameters for function in (estimator, adapter))
    options = {k: v for k, v in fit.call.options.items() if k not in ("bootstrap", "seed")}
    linear = options.pop("nuisance") in ("linear", "glm")
    options.pop("variance", None)
    shared = {name: value for name, value in options.items() if name in in_r}
    notes = [
        f"R's side has no {name}=, so both sides have its default."
        for name, value in options.items()
        if name not in in_r and not np.array_equal(value, defaults[name].default)
    ]
    notes += ["R's models are linear, so our side has nuisance='linear'."] * (not linear)
    start = time.perf_counter()
    ours = estimator(fit.formula, fit.data, nuisance="linear", **shared)
    seconds = time.perf_counter() - start
    theirs = adapter(fit.formula, fit.data, **shared)

    exact = ONE_CENSORING_MODEL not in theirs.notes
    if not exact:
        notes.append(f"{ONE_CENSORING_MODEL} We keep that outcome, and have two models.")
    table = judge_estimates(estimate_lines(ours), estimate_lines(theirs), error_lines(ours), exact)
    table.insert(0, "your fit", estimate_lines(fit))
    return table, {"ours": seconds, "R": theirs.seconds}, tuple(notes)


def estimate_lines(fit: GEstimate | RegimeContrast) -> pd.Series:
    """The causal parameters, and for ltmle the standard error too, which gesttools lacks."""
    table = fit.confint(method="analytic")
    return table[["estimate"] if isinstance(fit, GEstimate) else ["estimate", "sd"]].stack()


def error_lines(fit: GEstimate | RegimeContrast) -> pd.Series:
    """The standard error that goes with each of `estimate_lines`."""
    return fit.confint(method="analytic")["sd"].reindex(estimate_lines(fit).index, level=0)


def least_squares(fit: CausalFit) -> Judged:
    """`linear_interaction` beside R's `lm(y ~ x * z)`."""
    table, used = fit.training_inputs.take(fit.used), fit.used
    columns = regression_columns(table, fit.recipe.confounders)
    weights = fit.column("precision_weights")
    answer = call(
        "stats",
        "interaction",
        x=design_matrix(columns, table, False)[:, : table.rows].T,
        y=fit.y[used],
        z=fit.z[used],
        w=None if weights is None else weights[used],
    )
    effect, survey = answer["treated"] - answer["control"], fit.column("survey_weights")
    survey = np.ones(len(effect)) if survey is None else survey[used]
    arms = {"ate": survey, "att": survey * fit.z[used], "atc": survey * (1 - fit.z[used])}
    ours = pd.concat([fit.ate(name, subset=used, method="model").to_frame() for name in arms])
    theirs = pd.Series([np.average(effect, weights=own) for own in arms.values()], ours.index)
    notes = [
        "R's side is lm(y ~ x * z). It has one noise variance and we two, so sds are left out."
    ]
    exact = not answer["aliased"][0]
    if not exact:
        notes.append("Some slopes are undetermined in one arm; R and we settle them differently.")
    judged = judge_estimates(ours["estimate"], theirs, ours["sd"], exact)
    return judged, {"ours": np.nan, "R": answer.seconds}, tuple(notes)
