"""Labels and words around the numbers: from the algorithms' arrays to the result objects."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from pybartcausal.design import row_values
from pybartcausal.design.grouping import group_columns
from pybartcausal.fits.call import Call
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.gmethods import bootstrap, outliers
from pybartcausal.gmethods.grid import PanelArrays
from pybartcausal.gmethods.groups import Groups, effective_number
from pybartcausal.gmethods.inference import Solution
from pybartcausal.gmethods.regimes import Regimes
from pybartcausal.gmethods.results import FEW, GEstimate, RegimeContrast
from pybartcausal.gmethods.targeting import NAMES, Targeted, Timeline
from pybartcausal.models.reading import own_frame
from pybartcausal.posterior.convergence import ConvergenceWarning
from pybartcausal.posterior.estimates import Estimates

F = TypeVar("F", GEstimate, RegimeContrast)

NUISANCES = {
    "flexible": "generalised linear with selected curved terms",
    "linear": "generalised linear",
    "glm": "generalised linear",
    "bart": "cross-fitted BART",
}
_ORDER = (
    "A row's covariates are adjusted for, so its treatment must not affect them; lag(x) in the "
    "formula uses the earlier value."
)
_AT_RANDOM = "taken to be at random given the history"


@dataclass(frozen=True)
class Analysis(Generic[F]):
    """A fit, what casts doubt on it, and the influence (estimates, units) on its `ate()`."""

    fit: F
    doubts: list[Warning]
    influence: np.ndarray


def describe_models(nuisance: str, history: int | None, wave_effects: bool, **own: object) -> str:
    """A line of the summary on the nuisance models. `own` are options that replace defaults."""
    kind = NUISANCES[nuisance]
    past = (
        "all earlier waves" if history is None else f"{history} earlier wave{'s' * (history != 1)}"
    )
    given = " and ".join(name for name, value in own.items() if value is not None)
    line = f"Models: {kind}, on the covariates{', the wave' * wave_effects} and {past}"
    return f"{line}, except as set by {given}" if given else line


def finish(
    analysis: Analysis[F],
    again: Callable[[PanelArrays], Analysis[F]],
    grid: PanelArrays,
    estimator: str,
    options: dict[str, Any],
) -> F:
    """Warn of the doubts, and give the fit with all its notes. `again` analyses other data."""
    fit: F = analysis.fit
    doubts: list[Warning] = analysis.doubts
    if grid.groups.given and fit.ate().to_frame(method="analytic")["sd"].isna().any():
        text = "The effect rests on one group, or on equal outcomes, so it has no standard error."
        doubts = [*doubts, OverlapWarning(text)]
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
    wild: tuple[str, ...] = outliers.describe(
        grid, fit.ate().estimate, analysis.influence, lambda g: again(g).fit.ate().to_frame()
    )
    fit = replace(fit, notes=(*wild, *map(str, doubts), *fit.notes))
    return _with_call(fit, grid, estimator, options)


def _with_call(fit: F, grid: PanelArrays, estimator: str, options: dict[str, Any]) -> F:
    """The fit with its data and options, so that it can be run again. Sequences are copied."""
    if not isinstance(options.get("propensity"), str | None):
        options["propensity"] = row_values(grid.frame, options["propensity"], "propensity").copy()
    for name in options.keys() & {"regime", "reference", "outcome_range", "control"}:
        options[name] = np.frompyfunc(_plain, 1, 1)(np.array([options[name]], object)).tolist()[0]
    options |= {"id": grid.panel.id, "time": grid.panel.time}
    named = group_columns(options["group"])
    data, held = own_frame(grid.frame, {} if named else {"group": options["group"]})
    options |= held or {"group": named if named[1:] else named[0]}
    return replace(fit, call=Call(estimator, fit.formula, options), data=data)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def g_estimate(
    grid: PanelArrays,
    solution: Solution,
    resampled: bootstrap.Resampled,
    *,
    final: bool,
    models: str,
) -> Analysis[GEstimate]:
    """The result of `gest`."""
    problem, name = solution.estimator.problem, grid.treatment_name
    pooled = problem.pooled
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
    notes = _notes(grid)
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
    parameters = solution.estimates(slice(len(terms)), labels, resampled[0])
    averages = solution.estimates(slice(len(terms), None), averaged, resampled[0])
    fit = GEstimate(
        formula=grid.recipe.formula,
        treatment=name,
        binary_outcome=problem.binary,
        parameters=replace(parameters, contrast=_contrast(grid)),
        converged=solution.converged,
        failures=resampled[1],
        description=(
            size,
            grid.panel.in_order(),
            *_groups(grid),
            f"{_outcome(grid)}, {kind}{scale}",
            _treatment(grid),
            models,
        ),
        notes=tuple(notes),
        averages=replace(averages, contrast=_contrast(grid)),
        blocks=pd.Index([]) if pooled else blocks,
        levels=levels,
        final_outcome=final,
        modifiers=grid.modifier_names,
        reach=len(problem.steps),
        effective=np.where(np.isnan(solution.estimator.psi[:, 0]), np.nan, solution.effective),
    )
    of_averages = solution.influence[:, len(terms) :]
    return Analysis(
        replace(fit, notes=(*filter(None, [fit.thin_support]), *notes)),
        solution.doubts + bootstrap.describe(resampled),
        of_averages.mean(axis=0) if final else of_averages[0],
    )


def regime_means(
    targeted: list[Targeted],
    covariance: np.ndarray,
    df: int,
    resampled: bootstrap.Resampled,
    limits: tuple[float, float],
    groups: Groups,
) -> Estimates:
    """The regimes' means, back in the outcome's units."""
    low, width = limits[0], limits[1] - limits[0]
    scale = np.where([arm.degenerate for arm in targeted], np.nan, width)
    return Estimates(
        pd.Series([low + width * arm.mean for arm in targeted], NAMES),
        covariance * np.outer(scale, scale),
        None if resampled[0] is None else low + width * resampled[0],
        df,
        limits,
        groups.given,
    )


def regime_contrast(
    grid: PanelArrays,
    history: Timeline,
    targeted: list[Targeted],
    means: Estimates,
    resampled: bootstrap.Resampled,
    compared: Regimes,
    models: str,
    unconverged: list[str],
    plain: bool,
) -> Analysis[RegimeContrast]:
    """The result of `ltmle`. `plain` says that the variance is not corrected for few followers."""
    width, units = means.bounds[1] - means.bounds[0], len(history.y)
    contrast = means.combine(np.array([[1.0, -1.0]]), pd.Index([grid.treatment_name]))
    support, doubts = _support(targeted, plain or resampled[0] is not None)
    unconverged = unconverged + ["the targeting step" for arm in targeted if not arm.converged]
    doubts += [
        ConvergenceWarning(f"The fit of {name} did not converge.")
        for name in dict.fromkeys(unconverged)
    ]
    notes = _notes(grid)
    if absent := len(grid.panel.units) - units:
        notes.append(f"{absent:,} units are left out for want of a complete first wave.")
    if lost := sum((n.at_risk & (n.value == 0)).sum() for n in history.nodes if not n.is_treatment):
        notes.append(f"{lost:,} units are censored at their first gap, {_AT_RANDOM}.")
    when = f"at {grid.panel.time} {grid.times[-1]}"
    if grid.event is not None:
        event = (grid.recipe.outcome.levels or ())[int(grid.event)]
        when = f"by {when[3:]}" if grid.event else when
        notes.append(
            f"{grid.recipe.outcome.name} = {event} is an event that ends a unit's follow-up, and "
            f"not drop-out: {history.nodes[-1].ended.sum():,} units have it before the last wave."
        )
    fit = RegimeContrast(
        formula=grid.recipe.formula,
        treatment=grid.treatment_name,
        binary_outcome=grid.binary_outcome,
        parameters=replace(contrast, bounds=(-width, width), contrast=compared.contrast),
        converged=not unconverged,
        failures=resampled[1],
        description=(
            f"Data: {units:,} units, {len(grid.times)} waves",
            grid.panel.in_order(),
            *_groups(grid),
            f"{_outcome(grid)}, {when}",
            compared.description,
            models,
        ),
        notes=tuple(notes),
        means=means,
        support=support,
    )
    influence = np.zeros((1, len(history.units)))
    influence[0, history.units] = targeted[0].influence - targeted[1].influence
    return Analysis(fit, doubts + bootstrap.describe(resampled), influence)


def _support(targeted: list[Targeted], too_narrow: bool) -> tuple[pd.DataFrame, list[Warning]]:
    rows, doubts = [], []
    for name, arm in zip(NAMES, targeted, strict=True):
        count, effective = np.count_nonzero(arm.weight), float(effective_number(arm.weight))
        rows.append({"followers": count, "effective": effective, "bounded": arm.bounded})
        if arm.degenerate:
            doubts.append(
                f"All followers of the {name} have the same outcome, so it has no standard error."
            )
        elif effective < FEW or arm.bounded > 0.05 * count:
            result = "the estimate leans on a few of them, and on the outcome models"
            if too_narrow:
                result = "intervals may be too narrow, but for those of variance='corrected'"
            doubts.append(
                f"The {name} rests on {count:,} units ({effective:.0f} after weighting; "
                f"{arm.bounded:,} at min_probability), so {result}."
            )
    return pd.DataFrame(rows, NAMES), [*map(OverlapWarning, doubts)]


def _groups(grid: PanelArrays) -> list[str]:
    counts = " crossed with ".join(f"{own.count:,} of {own.column}" for own in grid.groups.levels)
    return [f"Independent groups: {counts}"] * grid.groups.given


def _notes(grid: PanelArrays) -> list[str]:
    notes = [_ORDER]
    if grid.groups.movers:
        notes.append(f"{grid.groups.movers:,} units change group, and count in their first.")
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


def _contrast(grid: PanelArrays) -> str:
    """The heading of a table of effects. A dose needs none."""
    control, *others = grid.treatment_levels or ("",)
    return f"{grid.treatment_name} = {', '.join(others)} against {control}" if others else ""


def _treatment(grid: PanelArrays) -> str:
    return f"Treatment: {_contrast(grid) or grid.treatment_name + ', per unit of dose'}"
