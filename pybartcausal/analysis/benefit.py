"""A small tree that describes who benefits."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import cell_effects, weights_of
from pybartcausal.arguments import whole_number
from pybartcausal.design import Column, Table
from pybartcausal.design.errors import SHOWN
from pybartcausal.fits.base import Fit
from pybartcausal.plots import assessment
from pybartcausal.plots.labels import causal, quantity

MAX_DEPTH = 5
LEAST_GAIN = 0.01
"""A split must explain this share of the variance of the estimated effects."""


class _Cut(NamedTuple):
    gain: float
    left: NDArray
    rules: list[tuple[str, str]]
    """For each side, the kind of rule and its words."""
    column: Column


def who_benefits(
    fit: Fit, depth: int = 2, *, min_share: float = 0.1, level: float = 0.95
) -> Result:
    """Grow a regression tree on the estimated effects, and average each draw within its leaves.

    Each leaf holds at least `min_share` of the rows. The result has `groups`, largest effect first,
    their `posterior`, each row's group as `labels`, and the share of variance `explained`.
    """
    fit = causal(fit)
    if whole_number("depth", depth, 1) > MAX_DEPTH or not 0 < min_share <= 0.5:
        raise ValueError(f"depth must be 1 to {MAX_DEPTH}, and min_share over 0 and at most 0.5.")
    means, weights = fit.effects().mean(), weights_of(fit)
    rows, weights = np.flatnonzero(weights), weights / weights.sum()
    effect = means.to_numpy() - weights[rows] @ means.to_numpy()[rows]
    variance = max(weights[rows] @ effect[rows] ** 2, 1e-12 * np.nanmean(means**2))
    grower = _Grower(fit._effect_covariates(), effect, weights, min_share, LEAST_GAIN * variance)
    leaves = sorted(grower.leaves(rows, depth, {}), key=lambda leaf: -grower.mean(leaf[0]))
    cell = np.full(len(effect), -1)
    for number, (own, _) in enumerate(leaves):
        cell[own] = number
    paths = [path or ("everyone",) for _, path in leaves]
    posterior = cell_effects(fit, cell, pd.Index(map(" and ".join, paths), name="group"), "model")
    table = posterior.to_frame(level).assign(share=[weights[own].sum() for own, _ in leaves])
    table["positive"] = (posterior.draws > 0).mean(axis=(0, 1))
    explained = table["share"] @ [grower.mean(own) ** 2 for own, _ in leaves] / variance
    labels = pd.Series(pd.Categorical.from_codes(cell, table.index), means.index, name="group")
    return Result(
        title=f"Who benefits in {fit.heading}",
        lines=(f"The groups explain {explained:.0%} of the variance of the estimated effects",),
        tables={"groups": table},
        captions={"groups": f"{quantity(fit)}, with {100 * level:g}% intervals"},
        notes=("The groups were chosen to differ. For evidence, see heterogeneity_test().",),
        details={"posterior": posterior, "labels": labels, "explained": explained},
        drawings={"groups": partial(assessment.leaves, table, paths, quantity(fit))},
    )


class _Grower(NamedTuple):
    table: Table
    effect: NDArray
    weights: NDArray
    least_weight: float
    least_gain: float

    def mean(self, rows: NDArray) -> float:
        return float(np.average(self.effect[rows], weights=self.weights[rows]))

    def leaves(self, rows: NDArray, depth: int, path: dict) -> Iterator[tuple[NDArray, tuple]]:
        columns = self.table.columns if depth else ()
        cuts = (cut for column in columns for cut in self._cuts(column, rows))
        best = max(cuts, key=lambda cut: cut.gain, default=None)
        if best is None or best.gain <= self.least_gain:
            yield rows, tuple(path.values())
            return
        for side, (kind, words) in zip((best.left, ~best.left), best.rules, strict=True):
            # A later rule of the same kind on the same column implies the earlier one.
            yield from self.leaves(rows[side], depth - 1, path | {(best.column, kind): words})

    def _cuts(self, column: Column, rows: NDArray) -> Iterator[_Cut]:
        """The best cut with missing values on the right, and the best with them on the left."""
        values, weight = self.table[column.name][rows], self.weights[rows]
        points, code = np.unique(values, return_inverse=True)
        mass = np.bincount(code, weight)
        sums = np.bincount(code, weight * (self.effect[rows] - self.mean(rows)))
        known = np.flatnonzero(~np.isnan(points))
        if column.levels and not column.ordered:
            known = known[np.argsort(sums[known] / mass[known])]
        gaps = np.flatnonzero(np.isnan(points))
        for order in [np.append(known, gaps), *[np.append(gaps, known)] * len(gaps)]:
            left, total = np.cumsum(mass[order])[:-1], mass.sum()
            allowed = np.flatnonzero(np.minimum(left, total - left) >= self.least_weight - 1e-12)
            if len(allowed):
                left, moved = left[allowed], np.cumsum(sums[order])[allowed]
                gains = moved**2 * total / (left * (total - left))
                low, high = np.split(order, [allowed[gains.argmax()] + 1])
                rules = _rules(column, points[low], points[high])
                yield _Cut(gains.max(), np.isin(code, low), rules, column)


def _rules(column: Column, low: NDArray, high: NDArray) -> list[tuple[str, str]]:
    known, name = [side[~np.isnan(side)] for side in (low, high)], column.name
    if not all(map(len, known)):
        return [("is", f"{name} is {'known' if len(side) else 'missing'}") for side in known]
    if column.levels:
        rules = [("=", _levels(column.levels, side)) for side in known]
    else:
        rules = [(sign, _roundest(known[0].max(), known[1].min())) for sign in ("<=", ">")]
    return [
        (sign, f"({name} {sign} {text} or missing)" if gaps else f"{name} {sign} {text}")
        for (sign, text), gaps in zip(rules, np.isnan([low.sum(), high.sum()]), strict=True)
    ]


def _roundest(below: float, above: float) -> str:
    """The number with fewest digits that is at least `below` and under `above`."""
    near = (float(f"{x:.{n}g}") for n in range(1, 18) for x in (below, below / 2 + above / 2))
    return np.format_float_positional(next(x for x in near if below <= x < above), trim="-")


def _levels(levels: tuple[str, ...], codes: NDArray) -> str:
    names = [levels[int(code)] for code in np.sort(codes)]
    return "/".join(names[:SHOWN]) + (f"/{len(names) - SHOWN} more" if len(names) > SHOWN else "")
