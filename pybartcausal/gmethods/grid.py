"""A formula and a long panel, laid out as arrays of shape (..., waves, units) with NaN for gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal import design
from pybartcausal.design import Column, DataError, Panel, Table
from pybartcausal.design.formula.syntax import Node
from pybartcausal.design.formula.terms import TermExpansion, split
from pybartcausal.design.grouping import group_columns
from pybartcausal.design.row_options import array_column
from pybartcausal.gmethods import events
from pybartcausal.gmethods.groups import Groups
from pybartcausal.memory import require_memory

MAX_CELLS = 250_000_000  # regressors × waves × units: 2 GB, and a fit holds several copies
MAX_COEFFICIENTS = 2_500  # in one regression, whose time grows as their cube
MAX_ARMS = 100


def check_choice(name: str, value: object, *choices: object) -> None:
    """Refuse an option that is not one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_size(columns: int, panel: Panel) -> None:
    """Refuse a model whose regressors would not fit in memory."""
    if columns * panel.row_of.size > MAX_CELLS:
        raise DataError(
            f"{columns:,} regressors on {len(panel.units):,} units by {len(panel.times)} waves is "
            f"over the limit of {MAX_CELLS:,} values. Use fewer covariates, levels or lags."
        )


def check_model(columns: int, responses: int, rows: int) -> None:
    """Refuse a regression that is too wide, or whose working copies would not fit in memory."""
    advice = "Use fewer covariates, levels or waves of history"
    if columns * responses > MAX_COEFFICIENTS:
        each = f" for each of {responses:,} treatment levels" * (responses > 1)
        raise DataError(
            f"A model would have {columns:,} regressors{each}; the limit is "
            f"{MAX_COEFFICIENTS:,} coefficients. {advice}."
        )
    require_memory("This fit", {advice: 8.0 * rows * (10 * columns + 5 * responses**2)})


def on_grid(panel: Panel, values: np.ndarray) -> np.ndarray:
    """Per-row `values` (..., rows) as (..., waves, units)."""
    check_size(values[..., :1].size, panel)
    out = np.take(values, panel.row_of, axis=-1)
    out[..., panel.row_of < 0] = np.nan
    return out


def in_order_of_data(panel: Panel, *values: np.ndarray) -> Panel:
    """The panel with its units sorted by these per-row values, the first array deciding first.

    A seed then draws the same resamples and folds however the ids are spelt.
    """
    keys = [key for array in values for key in on_grid(panel, array).reshape(-1, len(panel.units))]
    order = np.lexsort(keys[::-1])
    moved = np.argsort(order)[panel.unit]
    return replace(panel, units=panel.units[order], unit=moved, row_of=panel.row_of[:, order])


def varies(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Whether the values that are present along `axis` differ."""
    return np.fmax.reduce(values, axis=axis) > np.fmin.reduce(values, axis=axis)


def exposure_of(column: Column, values: np.ndarray, panel: Panel) -> np.ndarray:
    """A dose, or an indicator per non-reference level, on the grid."""
    return on_grid(panel, Table((column,), values[None]).dummies().values)


def censoring_of(frame: pd.DataFrame, name: str, panel: Panel) -> np.ndarray:
    """A 0/1 censoring column on the grid."""
    values = design.row_values(frame, name, "The censoring indicator")
    if not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise DataError(f"The censoring indicator {name!r} must be 0, or 1 for censored.")
    return on_grid(panel, values)


def filled(x: np.ndarray) -> np.ndarray:
    """`x`, where a wave that measured a column for nobody repeats the wave before.

    At the start there is none to repeat. The mean serves, as waves have their own intercepts.
    """
    x = x.copy()
    for column, absent in zip(x, np.isnan(x).all(axis=2), strict=True):
        for t in np.flatnonzero(absent):
            column[t] = column[t - 1] if t else 0.0 if absent.all() else np.nanmean(column)
    return x


@dataclass(frozen=True)
class PanelArrays:
    """The data of `gest` and `ltmle`, up to the last wave that has an outcome."""

    frame: pd.DataFrame
    panel: Panel
    recipe: design.Recipe
    y: np.ndarray
    treatment: np.ndarray
    covariates: np.ndarray
    modifiers: np.ndarray
    modifier_names: tuple[str, ...]
    lost: np.ndarray | None  # the rows that `censored` marks
    final: bool  # the outcome is one value per unit, and is held on the last wave
    first: int  # earlier waves are history only: their treatment is absent or the same for all
    groups: Groups
    event: float | None  # the value of the outcome that ends a unit's follow-up
    flat_end: bool  # later waves were dropped although they have outcomes, all the same
    dropped: np.ndarray  # the units that are to be left out

    def without(self, unit: int) -> "PanelArrays":
        """The data with one unit's values missing."""
        dropped = np.arange(len(self.dropped)) == unit
        names, gap = ("y", "treatment", "covariates", "modifiers"), np.where(dropped, np.nan, 0.0)
        return replace(self, dropped=dropped, **{name: getattr(self, name) + gap for name in names})

    def check_last_outcome(self) -> None:
        """Refuse to answer for an earlier wave's outcome when the last one was asked about."""
        if self.flat_end:
            raise DataError(
                f"The outcome {self.recipe.outcome.name!r} is the same for all units after "
                f"{self.panel.time} {self.times[-1]}, so no effect on the last outcome can be "
                "estimated. To ask about that wave instead, leave out the later rows."
            )

    def check_precedes(self, terms: str) -> None:
        """Refuse terms that read their own wave's outcome or treatment."""
        formula = f"{self.recipe.outcome_source} ~ {terms} | {self.recipe.treatment_source}"
        design.build(formula, self.frame, causal=True, panel=self.panel, binary_treatment=False)

    @property
    def times(self) -> pd.Index:
        """The waves whose treatment has an effect to estimate."""
        return self.panel.times[self.first : len(self.y)]

    @property
    def treatment_name(self) -> str:
        """The treatment as the formula spells it."""
        return self.recipe.treatment.name if self.recipe.treatment else ""

    @property
    def treatment_levels(self) -> tuple[str, ...]:
        """The treatment's labels, the reference first; none for a dose."""
        return self.recipe.treatment.levels or () if self.recipe.treatment else ()

    @property
    def binary_outcome(self) -> bool:
        """Whether the outcome has two values."""
        return self.recipe.outcome.levels is not None

    def terms(self, text: str) -> np.ndarray:
        """The columns of a right-hand side."""
        values = design.matrix(text, self.frame, self.panel).values
        return filled(on_grid(self.panel, values))[:, : len(self.y)]


def read(
    formula: str,
    data: Any,
    id: str,
    time: str,
    censored: str | None,
    binary: bool,
    *,
    control: object = None,
    group: Any = None,
    survival: bool | None = False,
) -> PanelArrays:
    """Read `y ~ covariates | treatment | modifiers`. `binary` insists on a two-valued treatment.

    `survival` says whether the outcome is an event that ends follow-up; None leaves it to the data.
    """
    frame = design.as_frame(data)
    panel = Panel.of(frame, id, time)
    if len(panel.units) < 3:
        raise DataError(f"Column {id!r} has {len(panel.units)} units; at least 3 are needed.")
    left_out = [*filter(None, [censored]), *group_columns(group), array_column("group")]
    built = design.build(
        formula,
        frame,
        causal=True,
        exclude=left_out,
        panel=panel,
        binary_treatment=binary,
        control=control,
    )
    recipe, parts = built.recipe, split(formula, causal=True)
    assert recipe.treatment is not None
    assert built.treatment is not None
    _check_levels(recipe, panel)
    x = _linear_terms(parts.confounders, recipe.confounders, recipe, frame, panel)
    m = _linear_terms(parts.moderators, recipe.moderators, recipe, frame, panel)
    panel = in_order_of_data(panel, built.outcome, built.treatment, x.values)
    extra = m.select(name for name in m.names if name not in x)
    y, treatment = (
        on_grid(panel, built.outcome),
        exposure_of(recipe.treatment, built.treatment, panel),
    )

    lost = None
    if censored is not None:
        flag = censoring_of(frame, censored, panel)
        events.check_censoring(flag, y, censored)
        lost = flag == 1
    final = bool(np.isfinite(y).sum(axis=0).max() > 1 and not varies(y, 0).any())
    if final and (timed := events.dated(y, recipe.outcome, survival)) is not None:
        y, final = timed, False
    if final:
        y[-1], y[:-1] = np.fmax.reduce(y), np.nan
    if lost is not None:
        gone = np.logical_or.accumulate(lost)
        y[gone] = np.nan
        treatment[:, 1:][:, gone[:-1]] = np.nan
    measured, treated = (
        np.flatnonzero(varies(y, 1)),
        np.flatnonzero(varies(treatment, 2).any(axis=0)),
    )
    if not len(treated):
        raise DataError(
            f"The treatment {recipe.treatment.name!r} is the same for all units within each wave, "
            "so its effect cannot be told from the passing of time."
        )
    if not len(measured) or measured[-1] < treated[0]:
        raise DataError(
            f"The outcome {recipe.outcome.name!r} does not vary between units from the first "
            f"wave in which the treatment does ({time} = {panel.times[treated[0]]})."
        )
    event = events.ending_value(y, recipe.outcome, panel, survival)
    last_seen = np.flatnonzero(np.isfinite(y).any(axis=1))[-1]
    waves = slice(1 + (measured[-1] if event is None else last_seen))
    covariates, first = filled(on_grid(panel, x.join(extra).values)[:, waves]), int(treated[0])
    groups = Groups.read(frame, group, panel).with_traits(covariates[:, first], treatment[:, first])
    return PanelArrays(
        frame=frame,
        panel=panel,
        recipe=recipe,
        y=y[waves],
        treatment=treatment[:, waves],
        covariates=covariates,
        modifiers=filled(on_grid(panel, m.values)[:, waves]),
        modifier_names=m.names,
        lost=None if lost is None else lost[waves],
        final=final or len(measured) == 1,
        first=first,
        groups=groups,
        event=event,
        flat_end=bool(waves.stop <= last_seen),
        dropped=np.zeros(len(panel.units), bool),
    )


def _check_levels(recipe: design.Recipe, panel: Panel) -> None:
    """Refuse a factor with too many levels, before its indicators are built."""
    for column in filter(None, (recipe.treatment, *recipe.columns)):
        count, treatment = len(column.levels or ()), column is recipe.treatment
        if count > (limit := MAX_ARMS if treatment else MAX_COEFFICIENTS):
            other = "give a dose as numbers" if treatment else "name clusters of units in group="
            raise DataError(
                f"Column {column.name!r} has {count:,} levels, each with coefficients of its own; "
                f"the limit is {limit:,}. Merge levels, or {other}."
            )
        check_size(count, panel)
        check_model(count, 1, panel.row_of.size)


def _linear_terms(
    side: Node | None,
    names: tuple[str, ...],
    recipe: design.Recipe,
    frame: Any,
    panel: Panel,
) -> Table:
    """A part of the formula with its interactions, which `build` leaves for trees to find."""
    dot = [name for name in recipe.variables if name in names]
    terms = TermExpansion(dot, interactions=True).terms(side) if side else {}
    text = " + ".join(":".join(sorted(node.source for node in term)) for term in terms)
    return design.matrix(text, frame, panel)
