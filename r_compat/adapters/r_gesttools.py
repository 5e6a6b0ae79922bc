"""R's gesttools, given the models that `pybartcausal.gest` fits."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.arguments import whole_number
from pybartcausal.design import Column, DataError, FormulaError, Table
from pybartcausal.gmethods import default_models, grid
from pybartcausal.gmethods.results import GEstimate
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.adapters.fits import r_seed
from r_compat.adapters.inputs import anonymous
from r_compat.adapters.packages import require
from r_compat.adapters.session import RWarning, call

ONE_CENSORING_MODEL = (
    "gesttools has one model of drop-out, and a unit that has no next wave loses this wave's "
    "outcome too."
)


@dataclass(frozen=True, eq=False, repr=False)
class RGEstimate(GEstimate):
    """A g-estimate made in R. `r` is R's own object, and `seconds` the time that it took."""

    r: Any
    seconds: float


def gesttools(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    control: Any = None,
    outcome: Literal["repeated", "final"] | None = None,
    pooled: bool = False,
    max_lag: int | None = None,
    history: int = 1,
    wave_effects: bool = True,
    censored: str | None = None,
    bootstrap: int = 0,
    seed: int | None = None,
) -> RGEstimate:
    """G-estimation by R's gesttools. The arguments are those of `pybartcausal.gest`.

    gesttools has intervals only from a `bootstrap`, and takes one effect modifier at most.
    """
    version = require("gesttools")
    grid.check_choice("outcome", outcome, None, "repeated", "final")
    for name, count in {
        "history": history,
        "bootstrap": bootstrap,
        "max_lag": max_lag or 0,
    }.items():
        whole_number(name, count, 0)
    panel = grid.read(formula, data, id, time, censored, binary=False, control=control)
    final = panel.final if outcome is None else outcome == "final"
    if len(panel.modifier_names) > 1:
        raise FormulaError("R's gesttools takes one effect modifier, a number or two levels.")
    waves = len(panel.times)
    steps = waves if final or max_lag is None else min(max_lag + 1, waves)
    if steps < 2 or (panel.final and not final):
        raise DataError("R's gesttools needs two waves of treatment, and max_lag of at least 1.")

    x = default_models.adjusters(panel, history)
    if wave_effects:
        indicators = np.eye(len(panel.y))[panel.first + 1 :, :, None]
        x = np.concatenate([x, np.broadcast_to(indicators, (len(indicators), *panel.y.shape))])
    frame = _long_frame(panel, x, final)
    arguments = _arguments(frame, steps, final, pooled, dose=not panel.treatment_levels)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*included in censoringmodel", RWarning)  # they are
        answer = call(
            "gesttools",
            "fit",
            r_seed(Sampler.of({"seed": seed})),
            name="gestSingle" if final else "gestMultiple",
            arguments=arguments,
            resamples=bootstrap,
        )

    others, name = panel.treatment_levels[1:], panel.treatment_name
    levels = pd.Index([f"{name}[{level}]" for level in others] if len(others) > 1 else [name])
    terms = [level + m for level in levels for m in ("", *(f":{m}" for m in panel.modifier_names))]
    blocks = panel.times if final else pd.RangeIndex(steps, name="lag")
    labels = terms if pooled else [f"{blocks.name} {b}: {term}" for b in blocks for term in terms]
    parameters = _estimates(answer["psi"], answer["replicates"], pd.Index(labels))
    averaged = levels if pooled else blocks
    if len(levels) > 1 and not pooled:
        averaged = pd.MultiIndex.from_product([blocks, levels])
    notes = [] if bootstrap else ["gesttools has no standard errors without a bootstrap."]
    notes += [ONE_CENSORING_MODEL] * ("C" in frame)
    averages = _estimates(np.full(len(averaged), np.nan), None, averaged)
    if panel.binary_outcome or panel.modifier_names:
        notes.append("gesttools gives the causal parameters, but not their average effect.")
    else:
        averages = parameters.combine(np.eye(len(averaged)), averaged)
    failed = bootstrap and bootstrap - len(answer["replicates"])
    return RGEstimate(
        formula=formula,
        treatment=name,
        binary_outcome=panel.binary_outcome,
        parameters=parameters,
        converged=answer.converged,
        failures={"an error in R": failed} if failed else {},
        description=(f"By R's gesttools {version}: {frame.rows // waves:,} units, {waves} waves",),
        notes=tuple(notes),
        averages=averages,
        blocks=pd.Index([]) if pooled else blocks,
        levels=levels,
        final_outcome=final,
        modifiers=panel.modifier_names,
        reach=steps,
        r=answer["model"],
        seconds=answer.seconds,
    )


def _estimates(psi: NDArray, replicates: NDArray | None, index: pd.Index) -> Estimates:
    unknown = np.full((len(psi), len(psi)), np.nan)
    covariance = unknown if replicates is None else np.atleast_2d(np.cov(replicates.T))
    return Estimates(pd.Series(psi, index), covariance, replicates)


def _long_frame(panel: grid.PanelArrays, adjusters: NDArray, final: bool) -> Table:
    """A row per unit and wave, sorted by unit, with nothing after a unit's first gap."""
    used = slice(panel.first, None)
    x, treatment, y = adjusters[:, used], panel.treatment[:, used], panel.y[used]
    modifier = panel.modifiers[:, used]
    present = np.isfinite(np.concatenate([x, treatment, modifier])).all(axis=0)
    measured = np.isfinite(y)
    measured[:-1] |= final
    if panel.lost is not None:
        measured &= ~panel.lost[used]
    stays = measured & np.vstack([present[1:], np.ones_like(present[:1])])
    stays = np.logical_and.accumulate(present & stays)
    present = np.vstack([present[:1], stays[:-1]])
    y = np.broadcast_to(np.where(stays[-1], y[-1], np.nan), y.shape) if final else y

    units = present[0]
    if not stays[-1].any():
        raise DataError("R's gesttools needs units with every value at every wave, and none has.")

    def column(values: NDArray, known: NDArray = present) -> NDArray:
        return np.where(known, values, np.nan)[:, units].ravel(order="F")

    codes = (
        treatment[0]
        if len(treatment) == 1
        else np.tensordot(np.arange(1, len(treatment) + 1), treatment, 1)
    )
    # gesttools finds a level's coefficients by pattern, so no label may be part of another.
    labels = (
        tuple(f"level{at}." for at in range(len(treatment) + 1)) if len(treatment) > 1 else None
    )
    unit, wave = np.divmod(np.arange(len(y) * units.sum()), len(y))
    own = {"id": unit + 1, "time": wave + 1, "Y": column(y, stays | final & present)}
    if len(modifier):
        own["M"] = column(modifier[0])
    if (present & ~stays).any():
        own["C"] = column(~stays, np.ones_like(present))
    named = Table(
        (Column("A", labels), *map(Column, own)), np.array([column(codes), *own.values()])
    )
    return named.join(anonymous(np.array([column(values) for values in x])))


def _arguments(frame: Table, steps: int, final: bool, pooled: bool, dose: bool) -> dict[str, Any]:
    """gesttools' own arguments. Its formulas hold none but our names."""
    time, waves, modified = frame["time"], frame["time"].max(), "M" in frame
    present = ~np.isnan(frame["A"])
    confounders = _independent(frame, present)
    # gesttools adds the propensity to each model, and that of a dose is linear in the other terms.
    added = _linear_fit(frame, confounders, present) if dose else None
    models = []
    for step in range(1, steps + 1):
        if final:
            rows = time >= step if pooled else time == step
        else:
            rows = time <= (waves if pooled else waves + 1 - step)
        terms = _independent(frame, rows & ~np.isnan(frame["Y"]), added)
        models.append(" + ".join(["Y ~ A", *terms, *["A:M"] * modified]))
    arguments = {
        "data": frame,
        "idvar": "id",
        "timevar": "time",
        "Yn": "Y",
        "An": "A",
        "outcomemodels": models,
        "propensitymodel": " + ".join(["A ~ 1", *confounders]),
        "type": 1 + modified + 2 * (not pooled),
    }
    if modified:
        arguments["EfmVar"] = "M"
    if "C" in frame:
        arguments |= {"Cn": "C", "censoringmodel": " + ".join(["C ~ A", *confounders])}
    return arguments if final else arguments | {"cutoff": steps}


def _linear_fit(frame: Table, names: list[str], rows: NDArray) -> NDArray:
    """Least squares of the treatment on the named columns, up to a constant."""
    x = frame.select(names).values.T
    x = x - x[rows].mean(axis=0)
    return x @ np.linalg.lstsq(x[rows], frame["A"][rows])[0]


def _independent(frame: Table, rows: NDArray, added: NDArray | None = None) -> list[str]:
    """Regressors that are collinear in these rows neither with each other nor with `added`."""
    from scipy.linalg import qr

    def unit(x: NDArray) -> NDArray:
        x = np.where(np.ptp(x, axis=0) > 0, x - x.mean(axis=0), 0.0)
        return x / np.maximum(np.linalg.norm(x, axis=0), 1e-300)

    names = [name for name in frame.names if name.startswith("v")]
    x = unit(frame.select(names).values[:, rows].T)
    if added is not None:
        taken = unit(added[rows, None])
        x -= taken @ (taken.T @ x)
    triangle, order = qr(x, mode="r", pivoting=True)
    return [names[at] for at in sorted(order[: np.sum(np.abs(triangle.diagonal()) > 1e-7)])]
