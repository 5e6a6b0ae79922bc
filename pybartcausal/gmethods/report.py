"""Labels and words around the numbers: from the algorithms' arrays to the result objects."""

import warnings
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pybartcausal.design import row_values
from pybartcausal.fits.call import Call
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.gmethods import bootstrap, regimes
from pybartcausal.gmethods.grid import PanelArrays
from pybartcausal.gmethods.inference import Solution
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.gmethods.targeting import Targeted, Timeline
from pybartcausal.models.reading import own_frame
from pybartcausal.posterior.convergence import ConvergenceWarning
from pybartcausal.posterior.estimates import Estimates

F = TypeVar("F", GEstimate, RegimeContrast)

_FEW_FOLLOWERS = 30  # below this effective number, influence-curve intervals are often too narrow
_ORDER = (
    "A row's covariates are adjusted for, so its treatment must not affect them; lag(x) in the "
    "formula uses the earlier value."
)
_AT_RANDOM = "taken to be at random given the history"


def describe_models(nuisance: str, history: int | None, wave_effects: bool, **own: object) -> str:
    """A line of the summary on the nuisance models. `own` are options that replace defaults."""
    kind = "cross-fitted BART" if nuisance == "bart" else "generalised linear"
    past = (
        "all earlier waves" if history is None else f"{history} earlier wave{'s' * (history != 1)}"
    )
    given = " and ".join(name for name, value in own.items() if value is not None)
    line = f"Models: {kind}, on the covariates{', the wave' * wave_effects} and {past}"
    return f"{line}, except as set by {given}" if given else line


def with_call(fit: F, grid: PanelArrays, estimator: str, **options: Any) -> F:
    """The fit with its data and options, so that it can be run again. Sequences are copied."""
    if not isinstance(options.get("propensity"), str | None):
        options["propensity"] = row_values(grid.frame, options["propensity"], "propensity").copy()
    for name in options.keys() & {"regime", "reference", "outcome_range"}:
        options[name] = np.asarray(options[name]).tolist()
    options |= {"id": grid.panel.id, "time": grid.panel.time}
    data = own_frame(grid.frame, {})[0]
    return replace(fit, call=Call(estimator, fit.formula, options), data=data)


def g_estimate(
    grid: PanelArrays,
    solution: Solution,
    resampled: bootstrap.Resampled,
    *,
    final: bool,
    pooled: bool,
    models: str,
) -> GEstimate:
    """The result of `gest`. Warns of whatever casts doubt on it."""
    problem, name = solution.estimator.problem, grid.treatment_name
    others = grid.treatment_levels[1:]
    levels = pd.Index([f"{name}[{level}]" for level in others] if len(others) > 1 else [name])
    terms = [level + m for level in levels for m in ("", *(f":{m}" for m in grid.modifier_names))]
    blocks = grid.times if final else pd.Index(list(range(problem.blocks)), name="lag")
    labels, averaged = pd.Index(terms), levels
    if not pooled:
        labels = pd.Index([f"{blocks.name} {block}: {term}" for block in blocks for term in terms])
        averaged = blocks if len(levels) == 1 else pd.MultiIndex.from_product([blocks, levels])

    rows = solution.rows
    given = np.count_nonzero(grid.panel.wave >= grid.first)
    notes = _notes(grid, solution.doubts + bootstrap.describe(resampled))
    if left_out := given - rows.sum():
        notes.append(
            f"{left_out:,} of {given:,} rows give no treatment to compare, for want of a value, of "
            "an earlier wave or of a later outcome."
        )
    notes += [
        f"Weights make up for {model.name} ({model.y.sum():,.0f} cases), {_AT_RANDOM}."
        for model in problem.nuisances[1:]
    ]
    kind = "at the last wave" if final else "at each wave"
    scale = "; the parameters are log risk ratios" if problem.binary else ""
    size = f"Data: {rows.any(axis=0).sum():,} units, {len(rows)} waves, {rows.sum():,} rows"
    return GEstimate(
        formula=grid.recipe.formula,
        treatment=name,
        binary_outcome=problem.binary,
        parameters=solution.estimates(slice(len(terms)), labels, resampled[0]),
        converged=solution.converged,
        failures=resampled[1],
        description=(size, f"{_outcome(grid)}, {kind}{scale}", _treatment(grid), models),
        notes=tuple(notes),
        averages=solution.estimates(slice(len(terms), None), averaged, resampled[0]),
        blocks=pd.Index([]) if pooled else blocks,
        levels=levels,
        final_outcome=final,
        modifiers=grid.modifier_names,
        reach=len(problem.steps),
    )


def regime_contrast(
    grid: PanelArrays,
    history: Timeline,
    plans: np.ndarray,
    targeted: list[Targeted],
    resampled: bootstrap.Resampled,
    limits: tuple[float, float],
    models: str,
    unconverged: list[str],
) -> RegimeContrast:
    """The result of `ltmle`. Warns of whatever casts doubt on it."""
    low, width, units = limits[0], limits[1] - limits[0], len(history.y)
    means = Estimates(
        pd.Series([low + width * arm.mean for arm in targeted], regimes.NAMES),
        np.cov([arm.influence * (np.nan if arm.degenerate else width) for arm in targeted]) / units,
        None if resampled[0] is None else low + width * resampled[0],
        df=units - 1 if units < 100 else 0,  # as in R
        bounds=limits,
    )
    contrast = means.combine(np.array([[1.0, -1.0]]), pd.Index([grid.treatment_name]))
    support, doubts = _support(targeted)
    unconverged = unconverged + ["the targeting step" for arm in targeted if not arm.converged]
    doubts += [
        ConvergenceWarning(f"The fit of {name} did not converge.")
        for name in dict.fromkeys(unconverged)
    ]
    notes = _notes(grid, doubts + bootstrap.describe(resampled))
    if absent := len(grid.panel.units) - units:
        notes.append(f"{absent:,} units are left out for want of a complete first wave.")
    if lost := sum((n.at_risk & (n.value == 0)).sum() for n in history.nodes if not n.is_treatment):
        notes.append(f"{lost:,} units are censored at their first gap, {_AT_RANDOM}.")
    spelt = " against ".join(f"({regimes.spelt(grid, plan)})" for plan in plans)
    return RegimeContrast(
        formula=grid.recipe.formula,
        treatment=grid.treatment_name,
        binary_outcome=grid.binary_outcome,
        parameters=replace(contrast, bounds=(-width, width)),
        converged=not unconverged,
        failures=resampled[1],
        description=(
            f"Data: {units:,} units, {len(grid.times)} waves",
            f"{_outcome(grid)}, at {grid.panel.time} {grid.times[-1]}",
            f"Regimes of {grid.treatment_name}: {spelt}",
            models,
        ),
        notes=tuple(notes),
        means=means,
        support=support,
    )


def _support(targeted: list[Targeted]) -> tuple[pd.DataFrame, list[Warning]]:
    rows, doubts = [], []
    for name, arm in zip(regimes.NAMES, targeted, strict=True):
        count, effective = (
            np.count_nonzero(arm.weight),
            arm.weight.sum() ** 2 / (arm.weight**2).sum(),
        )
        rows.append({"followers": count, "effective": effective, "bounded": arm.bounded})
        if arm.degenerate:
            doubts.append(
                f"All followers of the {name} have the same outcome, so it has no standard error."
            )
        elif effective < _FEW_FOLLOWERS or arm.bounded > 0.05 * count:
            doubts.append(
                f"The {name} rests on {count:,} units ({effective:.0f} after weighting; "
                f"{arm.bounded:,} at min_probability), so intervals may be too narrow."
            )
    return pd.DataFrame(rows, regimes.NAMES), [*map(OverlapWarning, doubts)]


def _notes(grid: PanelArrays, doubts: list[Warning]) -> list[str]:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=4)
    notes = [*map(str, doubts), _ORDER]
    if grid.first:
        notes.append(
            f"Waves before {grid.times[0]} are history only: treatment does not vary in them."
        )
    if len(grid.y) < len(grid.panel.times):
        notes.append(
            f"Waves after {grid.times[-1]} are not used: the outcome is absent or constant in them."
        )
    return notes


def _outcome(grid: PanelArrays) -> str:
    outcome = grid.recipe.outcome
    return f"Outcome: {outcome.name}" + (f" = {outcome.levels[1]}" if outcome.levels else "")


def _treatment(grid: PanelArrays) -> str:
    levels = grid.treatment_levels
    contrast = f" = {', '.join(levels[1:])} against {levels[0]}" if levels else ", per unit of dose"
    return f"Treatment: {grid.treatment_name}{contrast}"
