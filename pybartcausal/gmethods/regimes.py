"""Reading the regimes that `ltmle` compares: at each wave, an arm or a rule on the history."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pybartcausal.design import DataError, FormulaError
from pybartcausal.design.columns.conversion import as_factor
from pybartcausal.design.columns.labels import label_numbers, label_of, match_labels
from pybartcausal.design.errors import in_rows
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.transforms import Evaluator
from pybartcausal.gmethods.grid import PanelArrays, on_grid
from pybartcausal.gmethods.targeting import NAMES, Timeline, followers


@dataclass(frozen=True)
class Regimes:
    """The regime and the reference."""

    plans: np.ndarray  # (2, waves, units): 1 where a unit is to be treated
    description: str
    contrast: str  # in brief, to head a table


def read(grid: PanelArrays, history: Timeline, regime: object, reference: object) -> Regimes:
    """Both regimes, for the units of `history`. Each must have been followed by somebody."""
    entries = [_entries(grid, "regime", regime, 1), _entries(grid, "reference", reference, 0)]
    rules = {
        entry: _rule(grid, name, entry)
        for name, own in zip(NAMES, entries, strict=True)
        for entry in dict.fromkeys(own)
        if isinstance(entry, str)
    }
    plans = np.array([_plan(grid, history, own, rules) for own in entries])
    if (plans[0] == plans[1]).all():
        raise ValueError("regime and reference are the same, so there is nothing to compare.")
    labels = [
        [e if isinstance(e, str) else grid.treatment_levels[e] for e in own] for own in entries
    ]
    spelt = [", ".join(own) for own in labels]
    for name, plan, words in zip(NAMES, plans, spelt, strict=True):
        anybody = followers(history, plan).any(axis=1)
        if not anybody.all():
            raise DataError(
                f"No unit follows the {name} ({words}) past "
                f"{history.nodes[anybody.argmin()].name}, so the data say nothing about it. Choose "
                "another, or use gest, which needs no followers."
            )
    description = f"Regimes of {grid.treatment_name}: ({spelt[0]}) against ({spelt[1]})"
    # A whole course would crowd the numbers out of a printed table.
    brief = (
        own[0] if len({*own}) == 1 and own[0] in grid.treatment_levels else f"the {name}"
        for name, own in zip(NAMES, labels, strict=True)
    )
    return Regimes(plans, description, f"{grid.treatment_name} = {' against '.join(brief)}")


def _codes(grid: PanelArrays, labels: list[str]) -> np.ndarray:
    """0 for the control arm, 1 for the other, and -1 for a label of neither."""
    codes = match_labels(labels, grid.treatment_levels)
    if label_numbers(grid.treatment_levels) is None:  # 0 and 1 can be mistaken for no label
        codes = np.where(codes < 0, match_labels(labels, ("0", "1")), codes)
    return codes


def _entries(grid: PanelArrays, name: str, regime: Any, default: int) -> list[int | str]:
    """For each wave, an arm's code or a rule's text."""
    waves = len(grid.times)
    if regime is None:
        return [default] * waves
    values = np.array(regime, dtype=object)
    labels = [label_of(value) for value in values.ravel()]
    entries: list[int | str] = [
        value if code < 0 and isinstance(value, str) else int(code)
        for value, code in zip(values.ravel(), _codes(grid, labels), strict=True)
    ]
    if values.ndim == 1 and len(entries) == len(grid.y) and grid.first:
        entries = _without_history(grid, name, entries)
    if -1 in entries or values.ndim > 1 or (values.ndim == 1 and len(entries) != waves):
        raise ValueError(f"{_expected(grid, name)}; got {regime!r}.")
    return entries * (waves // len(entries))


def _expected(grid: PanelArrays, name: str) -> str:
    levels, times = grid.treatment_levels, grid.times
    return (
        f"{name} must be {levels[0]!r} or {levels[1]!r} or a rule as text, such as 'x > 0'; or one "
        f"of these for each of {len(times)} waves from {times[0]} to {times[-1]}"
    )


def _without_history(grid: PanelArrays, name: str, entries: list[int | str]) -> list[int | str]:
    """Drop the entries for the waves before treatment varies, which must agree with the data."""
    common = np.fmax.reduce(grid.treatment[0, : grid.first], axis=1)
    if any(entry == 1 - had for entry, had in zip(entries, common, strict=False)):
        raise DataError(
            f"No unit follows the {name}: all had the other treatment before {grid.times[0]}."
        )
    return entries[grid.first :]


def _rule(grid: PanelArrays, name: str, rule: str) -> np.ndarray:
    """What a rule prescribes (waves, units): true is the treated arm. NaN where it is unknown."""
    try:
        vector = Evaluator(grid.frame, grid.panel)(parse(f"I({rule})"))
        grid.check_precedes(f"I({rule})")
    except (FormulaError, DataError) as error:
        raise FormulaError(f"{_expected(grid, name)}. As a rule, {rule!r} fails: {error}") from None
    values = vector.values
    if not vector.logical:
        arms = as_factor(vector)
        values = arms.mapped(_codes(grid, list(arms.levels or ())))
    if (values < 0).any():
        raise DataError(
            f"The rule {rule!r} must give true or false, or a value of {grid.treatment_name!r}, "
            f"but does not in {in_rows(grid.frame.index, values < 0)}."
        )
    return on_grid(grid.panel, values)[grid.first :]


def _plan(
    grid: PanelArrays, history: Timeline, entries: list[int | str], rules: dict[str, np.ndarray]
) -> np.ndarray:
    plan = np.zeros((len(entries), len(history.y)))
    nodes = (node for node in history.nodes if node.is_treatment)
    for t, (entry, node) in enumerate(zip(entries, nodes, strict=True)):
        plan[t] = rules[entry][t, history.units] if isinstance(entry, str) else entry
        if unknown := np.isnan(plan[t, node.at_risk]).sum():
            raise DataError(
                f"The rule {entry!r} has no value for {unknown:,} units at {grid.panel.time} "
                f"{grid.times[t]}. Fill the columns that it reads, or give that wave an entry of "
                f"its own, as in [{grid.treatment_levels[0]!r}, {entry!r}, ...]."
            )
        plan[t, ~node.at_risk] = 0.0
    return plan
