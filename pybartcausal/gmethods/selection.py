"""Forward selection of curved terms for a regression, in the manner of MARS (Friedman 1991).

The linear terms always stay. Each round screens all candidates on the current residuals, and adds
those whose score test passes a bar that grows with the number of candidates. Nothing is random.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from pybartcausal.design.units import Units
from pybartcausal.gmethods import regression, screening
from pybartcausal.gmethods.basis import Binned, Product, evaluate
from pybartcausal.gmethods.groups import Groups, effective_number, totals
from pybartcausal.gmethods.regressors import Regressors

MAX_TERMS = 40
# What a searched knot adds to a term's bar: steps at nearby knots are the least alike.
_KNOT_COST = {"line": 0.0, "hinge": 2.0, "ramp": 2.0, "step": 5.0}
_KNOTS = 4  # searched in one column; with more, a trait of schools would tell them all apart
_ROUNDS = 6
_SHORTLIST = 32
_SHORTLIST_CELLS = 4_000_000  # many rows shorten the list, of which a test holds several copies
_ROWS_PER_TERM = 25
_EVENTS_PER_TERM = 10


@dataclass(frozen=True)
class Dependence:
    """The unit of each row of a regression, and its group at each level."""

    units: Units
    groups: tuple[Units, ...]

    @classmethod
    def of(cls, groups: Groups, unit: np.ndarray) -> "Dependence":
        """For rows that belong to the units `unit`."""
        return cls(Units(unit), tuple(level.take(unit) for level in groups.levels if groups.given))

    def varies(self, column: np.ndarray) -> bool:
        """Whether a column is more than a trait of groups, which a spline could tell apart."""
        return all(level.are_divided_by(column) for level in self.groups)


def select(
    family: regression.Family,
    x: Regressors,
    y: np.ndarray,
    weight: np.ndarray,
    binned: Binned,
    dependence: Dependence,
    elsewhere: Sequence[Product] = (),
) -> tuple[list[Product], regression.GlmFit]:
    """Terms in the columns of `binned` to put after `x` in a regression of `y`, and that fit.

    A column that proves curved, here or in the terms chosen `elsewhere`, gets a whole spline:
    the wiggles that are each too small to pass a test still add up to confounding.
    """
    model = _Model(family, x, y, weight, binned)
    for _ in range(_ROUNDS):
        if not (model.room > 0 and model.add(_best_terms(model, dependence)[: model.room])):
            break
    alone = ({piece.column for piece in term} for term in (*model.terms, *elsewhere))
    curved = dict.fromkeys(min(columns) for columns in alone if len(columns) == 1)
    splines = [binned.spline(column) for column in curved if dependence.varies(binned.x[column])]
    fitting = np.cumsum([len(spline) for spline in splines]) <= model.room
    model.add([term for spline in splines[: fitting.sum()] for term in spline])
    return model.terms, model.fit


class _Model:
    """A regression that grows."""

    def __init__(
        self,
        family: regression.Family,
        x: Regressors,
        y: np.ndarray,
        weight: np.ndarray,
        binned: Binned,
    ) -> None:
        self.family, self.x, self.y, self.weight, self.binned = family, x, y, weight, binned
        self.terms: list[Product] = []
        self.fit = regression.fit(family, x, y[None], weight)
        used, size = y[weight > 0], self.fit.kept.sum()
        self.room = min(MAX_TERMS, (len(used) - size) // _ROWS_PER_TERM)
        if family is regression.log_ratio:
            self.room = min(self.room, np.count_nonzero(used) // _EVENTS_PER_TERM - size)
        elif family is regression.logistic:
            rarer = min(np.count_nonzero(used), np.count_nonzero(1 - used))
            self.room = min(self.room, rarer // _EVENTS_PER_TERM)
        if not (self.fit.converged and len(binned.x)):
            self.room = 0

    def values(self, terms: list[Product]) -> np.ndarray:
        return evaluate(terms, self.binned.x) * self.x.x[0]

    def add(self, terms: list[Product]) -> bool:
        """Refit with more terms, unless that leaves no solution."""
        if not terms:
            return False
        x = replace(self.x, x=np.concatenate([self.x.x, self.values(terms)]))
        start = np.pad(self.fit.coef, ((0, 0), (0, len(terms))))
        fit = regression.fit(self.family, x, self.y[None], self.weight, start=start)
        if not fit.converged or (fit.separated and self.family is regression.log_ratio):
            return False
        self.x, self.fit, self.terms, self.room = x, fit, self.terms + terms, self.room - len(terms)
        return True


def _best_terms(model: _Model, dependence: Dependence) -> list[Product]:
    """One round's new terms, the strongest first."""
    x, y, weight, columns = model.x, model.y, model.weight, len(model.binned.x)
    _, residual, curvature = model.family(x.predict(model.fit.coef), y[None])
    score = weight * residual[0]
    if score @ score <= 1e-16 * (weight * y) @ (weight * y):  # nothing is left to explain
        return []
    information = weight * (1.0 if model.family is regression.log_ratio else curvature[0, 0])
    variance = weight * information
    variance *= score @ score / variance.sum()
    bar = 2 * np.log(columns * (columns / 2 + 10))
    least = bar / (8 if model.terms else 2)  # chosen terms hide part of a candidate's promise
    found = screening.candidates(model.binned, model.terms, score, variance)
    order = screening.ranked(np.array([promise for promise, _ in found]))
    promising = (found[j][1] for j in order if found[j][0] > least)
    terms = [*dict.fromkeys(promising)][: np.clip(_SHORTLIST_CELLS // len(y), 6, _SHORTLIST)]
    bars = np.array([bar + max(_KNOT_COST[piece.shape] for piece in term) for term in terms])
    given = x, model.fit.kept, score, information, variance, dependence
    new: list[Product] = []
    for j in _passing(model.values(terms), *given, bars):
        if _few_knots([*model.terms, *new, terms[j]]):
            new.append(terms[j])
    return new


def _few_knots(terms: list[Product]) -> bool:
    knots = {(p.column, p.knot) for term in terms for p in term if p.shape != "line"}
    return max(Counter(column for column, _ in knots).values(), default=0) <= _KNOTS


def _passing(
    values: np.ndarray,
    x: Regressors,
    kept: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
    variance: np.ndarray,
    dependence: Dependence,
    bar: np.ndarray,
) -> list[int]:
    """The rows of `values` whose score statistic passes its `bar`, each given `x` and those before.

    A score's variance is the larger of the model's and the sandwich's, so that neither one wild
    value, nor one group, nor a corner without events can win a term.
    """
    if not len(values):
        return []
    floor = 1e-6 * values**2 @ information
    sums = x.sums(values * information).T
    rest = values - x.predict(regression.solve_hessian(x.gram(information), sums, kept, x.waves).T)
    passed: list[int] = []
    while True:
        squares, terms = rest**2, rest * score
        size, total, modelled = squares @ information, terms.sum(axis=1), squares @ variance
        sandwich = (totals(dependence.units, terms) ** 2).sum(axis=1)
        passes = (size > floor) & (total**2 > bar * np.maximum(modelled, sandwich))
        for level in dependence.groups:
            passes &= _holds_across(level, rest, score, information, bar)
        if not passes.any():
            return passed
        margin = np.where(passes, total**2 / (modelled + 1e-300) - bar, -np.inf)
        best = int(screening.ranked(margin)[0])
        passed.append(best)
        direction = rest[best] * information / size[best]
        score = score - total[best] * direction
        rest = rest - np.outer(rest @ direction, rest[best])


def _holds_across(
    level: Units, values: np.ndarray, score: np.ndarray, information: np.ndarray, bar: np.ndarray
) -> np.ndarray:
    """A t test of each term's scores by group, at the level that `bar` stands for.

    A trait of groups can part a few of them by chance, with little spread about its own slope. So
    its scores are not centred, and it cannot pass unless the groups outnumber the bar.
    """
    scores, sizes = totals(level, values * score), totals(level, values**2 * information)
    between = totals(level, values * information) ** 2 / (level.totals(information) + 1e-300)
    sizes_within = sizes * (between.sum(axis=1) < 0.5 * sizes.sum(axis=1))[:, None]
    shares = sizes_within / (sizes.sum(axis=1, keepdims=True) + 1e-300)
    total, df = scores.sum(axis=1), np.maximum(effective_number(sizes) - 1, 0.5)
    spread = ((scores - shares * total[:, None]) ** 2 / np.maximum(1 - shares, 1e-12)).sum(axis=1)
    return total**2 > spread * scipy.special.stdtrit(df, scipy.special.ndtr(-np.sqrt(bar))) ** 2
