"""Reading the static regimes that `ltmle` compares."""

import numpy as np

from pybartcausal.design import DataError
from pybartcausal.design.columns.labels import label_numbers, label_of, match_labels
from pybartcausal.gmethods.grid import PanelArrays
from pybartcausal.gmethods.targeting import Timeline, followers

NAMES = ("regime", "reference")


def read(grid: PanelArrays, history: Timeline, regime: object, reference: object) -> np.ndarray:
    """The regimes as (regimes, waves) of 0 and 1. Each must have been followed by somebody."""
    plans = np.array([_plan(grid, "regime", regime, 1), _plan(grid, "reference", reference, 0)])
    if (plans[0] == plans[1]).all():
        raise ValueError("regime and reference are the same, so there is nothing to compare.")
    for name, plan in zip(NAMES, plans, strict=True):
        anybody = followers(history, plan).any(axis=1)
        if not anybody.all():
            raise DataError(
                f"No unit follows the {name} ({spelt(grid, plan)}) past "
                f"{history.nodes[anybody.argmin()].name}, so the data say nothing about it. Choose "
                "another, or use gest, which needs no followers."
            )
    return plans


def spelt(grid: PanelArrays, plan: np.ndarray) -> str:
    """A regime in the treatment's own labels."""
    return ", ".join(grid.treatment_levels[code] for code in plan)


def _plan(grid: PanelArrays, name: str, regime: object, default: int) -> np.ndarray:
    waves, levels = len(grid.times), grid.treatment_levels
    if regime is None:
        return np.full(waves, default)
    values = np.array(regime, dtype=object)
    labels = [label_of(value) for value in values.ravel()]
    codes = match_labels(labels, levels)
    if label_numbers(levels) is None:  # 0 and 1 can be mistaken for no label
        codes = np.where(codes < 0, match_labels(labels, ("0", "1")), codes)
    if values.ndim == 1 and len(codes) == len(grid.y) and grid.first:
        codes = _without_history(grid, name, codes)
    if (codes < 0).any() or values.ndim > 1 or (values.ndim == 1 and len(codes) != waves):
        raise ValueError(
            f"{name} must be {levels[0]!r} or {levels[1]!r}, or one of them for each of {waves} "
            f"waves from {grid.times[0]} to {grid.times[-1]}; got {regime!r}."
        )
    return np.broadcast_to(codes, waves)


def _without_history(grid: PanelArrays, name: str, codes: np.ndarray) -> np.ndarray:
    """Drop the entries for the waves before treatment varies, which must agree with the data."""
    common = np.fmax.reduce(grid.treatment[0, : grid.first], axis=1)
    if (np.abs(common - codes[: grid.first]) > 0).any():
        raise DataError(
            f"No unit follows the {name}: all had the other treatment before {grid.times[0]}."
        )
    return codes[grid.first :]
