"""R's ltmle."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from pybartcausal.design import Column, DataError, FormulaError, Table
from pybartcausal.gmethods import grid, regimes, timeline
from pybartcausal.gmethods.results import RegimeContrast
from pybartcausal.gmethods.targeting import NAMES, Timeline, followers
from pybartcausal.posterior.estimates import Estimates
from r_compat.adapters.packages import require
from r_compat.adapters.session import call


@dataclass(frozen=True, eq=False, repr=False)
class RRegimeContrast(RegimeContrast):
    """A contrast estimated in R. `r` is R's own object, and `seconds` the time that it took."""

    r: Any
    seconds: float


def ltmle(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    regime: Any = None,
    reference: Any = None,
    control: Any = None,
    survival: bool | None = None,
    censored: str | None = None,
    min_probability: float = 0.01,
    outcome_range: tuple[float, float] | None = None,
    variance: Literal["ic", "tmle"] = "ic",
) -> RRegimeContrast:
    """Compare two regimes with R's ltmle and its default models.

    `variance` is its `variance.method`: `"ic"` is the influence curve, as in `pybartcausal.ltmle`,
    whose arguments the others are.
    """
    version = require("ltmle")
    grid.check_choice("variance", variance, "ic", "tmle")
    panel = grid.read(
        formula, data, id, time, censored, binary=True, control=control, survival=survival
    )
    if panel.modifier_names:
        raise FormulaError("R's ltmle has no effect modifiers: drop the formula's third part.")
    low, high = limits = timeline.outcome_limits(panel, outcome_range)
    past = timeline.arrange(panel, None, low, high)
    if panel.event == 0:
        raise DataError(
            f"R's ltmle needs the event to be the second value of {panel.recipe.outcome.name!r}."
        )
    compared = regimes.read(panel, past, regime, reference)
    plans, survives = compared.plans, panel.event is not None
    settings: dict[str, Any] = {"gbounds": [min_probability, 1.0], "variance.method": variance}
    settings |= {"survivalOutcome": survives}
    answer = call("ltmle", "fit", data=_wide_frame(past), regimes=plans.T, settings=settings)

    # R worked on an outcome between 0 and 1, and gives the covariance only through the contrast.
    means, sds = np.array([answer[name][:2] for name in ("treatment", "control", "ATE")]).T
    variances, units = ((high - low) * sds) ** 2, len(past.y)
    shared = (variances[0] + variances[1] - variances[2]) / 2
    arms = Estimates(
        pd.Series(low + (high - low) * means[:2], NAMES),
        np.array([[variances[0], shared], [shared, variances[1]]]),
        df=units - 1 if units < 100 else 0,
        bounds=limits,
    )
    contrast = arms.combine(np.array([[1.0, -1.0]]), pd.Index([panel.treatment_name]))
    counts = [followers(past, plan)[-1].sum() for plan in plans]
    return RRegimeContrast(
        formula=formula,
        treatment=panel.treatment_name,
        binary_outcome=panel.binary_outcome,
        parameters=replace(contrast, bounds=(low - high, high - low), contrast=compared.contrast),
        converged=answer.converged,
        failures={},
        description=(
            f"By R's ltmle {version}: {units:,} units, {len(panel.times)} waves",
            compared.description,
        ),
        notes=(),
        means=arms,
        support=pd.DataFrame({"followers": counts}, NAMES),
        r=answer["model"],
        seconds=answer.seconds,
    )


def _wide_frame(past: Timeline) -> Table:
    """A column per node in time order, named by its kind, and missing once a unit has left."""
    columns: dict[str, np.ndarray] = {}
    written, present = 1, np.ones(len(past.y), bool)
    ended = ~present

    def add(kind: str, values: np.ndarray) -> None:
        columns[f"{kind}{len(columns)}"] = np.where(present | ended & (kind == "Y"), values, np.nan)

    def measure(until: int, kind: str) -> None:
        for values in past.x[written:until]:
            add(kind, values)

    for node in past.nodes:
        if (node.ended != ended).any():
            add("Y", node.ended)
            ended, present = node.ended, present & ~node.ended
        measure(len(node.parents), "W" if node is past.nodes[0] else "L")
        add(*(("A", node.value) if node.is_treatment else ("C", 1 - node.value)))
        written = len(node.parents) + node.is_treatment
        present = node.at_risk & (node.is_treatment | (node.value == 1))
    measure(len(past.x), "L")
    add("Y", past.y)
    return Table(tuple(map(Column, columns)), np.array(list(columns.values())))
