"""How treatment moves what the outcome's model takes as given: later covariates, the propensity,
and the first outcome of a trial with no visit before treatment."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.courses.regression import FREE, Feature, Regression, Sample
from pybartcausal.courses.treatments import Treatments
from pybartcausal.design import Column, Table
from pybartcausal.design.panel.history import ENTRY
from pybartcausal.predictors.linear import LinearColumn, linear_columns
from pybartcausal.predictors.paired import MovedTable

LAGS = 3
_EDGE = 1e-3
"""Chances are held this far from 0 and 1."""


class Mediators:
    """Regressions on the history, for the wide `table` of one version of the outcome.

    A unit keeps its own residuals: under another course, a value moves as its mean does.
    """

    def __init__(
        self, treatments: Treatments, table: Table, weights: NDArray | None, draws: int
    ) -> None:
        self.treatments, self.reader = treatments, treatments.reader
        self.table = table = table.with_columns(treatments.columns(table))
        recipe, history, rng = self.reader.recipe, self.reader.history, np.random.default_rng(0)
        self.name, self.waves, self.outcome = history.name, len(history.times), recipe.outcome.name
        self.lines = {own.name: self._lines(own) for own in (*recipe.columns, Column(self.outcome))}
        usable = [own.name for own in recipe.columns if self.lines[own.name]]
        self.steady = [name for name in usable if name in history.steady]
        self.moving = [name for name in usable if name not in history.steady]
        self.whole = {name for name in self.moving if not np.nansum(self._pooled(name) % 1)}
        later = range(treatments.start + 1, self.waves)

        self.features = {wave: self._history(wave, 1) for wave in later if self.moving}
        samples = [Sample(own, self._responses(wave)) for wave, own in self.features.items()]
        self.covariates = Regression.of(table, samples, draws, rng) if samples else None
        self.scores = {}
        for wave in later:
            score, following = table[self.reader.score(wave)], treatments.entry < wave
            if following.any() and np.ptp(score[following]):
                features = self._history(wave, 0)
                own = Sample(features, np.where(following, _logit(score), np.nan)[None])
                self.scores[wave] = features, Regression.of(table, [own], draws, rng)
        if treatments.from_first_row:
            own = Sample(self._at_entry(), self._first_outcomes()[None])
            self.first = own.features, Regression.of(table, [own], draws, rng, weights)

    def _pooled(self, variable: str) -> NDArray:
        return np.concatenate([self.table[self.name(variable, w)] for w in range(self.waves)])

    def _lines(self, column: Column) -> tuple[LinearColumn, ...]:
        return linear_columns(Table((column,), self._pooled(column.name)[None]), [column.name])

    def _at(self, variables: list[str], wave: int) -> list[tuple[tuple, LinearColumn]]:
        return [
            ((variable, line.level), replace(line, input=self.name(variable, wave)))
            for variable in variables
            for line in self.lines[variable]
        ]

    def _curves(self, lines: list, taken: LinearColumn | None) -> list[Feature]:
        """Squares of the `lines`, and their products with a treatment."""
        curved = [(key, own) for key, own in lines if not _is_discrete(own)]
        out = [Feature((key, "squared"), "squares", (own, own)) for key, own in curved]
        return out + [Feature((k, "by"), "moderators", (own, taken)) for k, own in lines if taken]

    def _history(self, wave: int, nearest: int) -> list[Feature]:
        """The features of a wave, which has its own covariates if `nearest` is 0."""
        close = self._at(self.steady, wave)
        out = [Feature((key,), "steady", (own,)) for key, own in close]
        for lag in range(nearest, min(wave, LAGS) + 1):
            lines = self._at([*self.moving, *[self.outcome] * bool(lag)], wave - lag)
            out += [Feature((key, lag), f"lag {lag}", (own,)) for key, own in lines]
            close += [((key, lag), own) for key, own in lines if lag <= 1]
        if not nearest and self.treatments.repeats(wave):  # the propensity then ignores them
            return out + self._curves(close, None)
        taken = [_plain(self.treatments.taken(wave - lag)) for lag in range(1, wave + 1)]
        out.append(Feature(("taken",), FREE, (taken[0],)))
        out.append(Feature(("taken at", wave), "waves", (taken[0],)))
        out += [Feature(("taken", lag), "earlier", (own,)) for lag, own in enumerate(taken[1:])]
        if wave > 1 and nearest:
            out.append(Feature(("score",), FREE, (_plain(self.reader.score(wave - 1)),)))
        return out + self._curves(close, taken[0])

    def _at_entry(self) -> list[Feature]:
        lines, taken = self._at([*self.steady, *self.moving], ENTRY), self.treatments.taken(ENTRY)
        out = [Feature((key,), "covariates", (own,)) for key, own in lines]
        out.append(Feature(("taken",), FREE, (_plain(taken),)))
        if (arrival := self.name(self.reader.history.time, ENTRY)) in self.table:
            arrivals = linear_columns(self.table, [arrival])
            out += [Feature(("entry", own.level), "entry", (own,)) for own in arrivals]
        return out + self._curves(lines, _plain(taken))

    def _first_outcomes(self) -> NDArray:
        wide = self._pooled(self.outcome).reshape(self.waves, -1)
        return wide[self.treatments.entry, np.arange(wide.shape[1])]

    def _responses(self, wave: int) -> NDArray:
        following = self.treatments.entry < wave
        return np.array(
            [
                np.where(following & ~np.isnan(self.table[own.input]), own(self.table), np.nan)
                for _, own in self._at(self.moving, wave)
            ]
        )

    def move(self, wave: int, observed: Table, table: MovedTable, rng: Generator) -> None:
        """Move a wave's covariates and propensity, given the moved history before it."""
        if self.covariates and wave in self.features:
            features = self.features[wave]
            shifts = iter(self.covariates.shifts(features, observed, table))
            means = iter(self.covariates.means([*self.features].index(wave), features, observed))
            for variable in self.moving:
                lines, name = self.lines[variable], self.name(variable, wave)
                own = np.array([next(shifts) * np.float64(line.spread) for line in lines])
                fitted = np.array([next(means) * line.spread + line.centre for line in lines])
                if _is_discrete(lines[0]):
                    table.moved[name] = _switched(observed[name], lines, fitted, own, rng)
                    continue
                values = observed[name] + own[0]
                if variable in self.whole:
                    values = np.floor(values + rng.random(values.shape))
                table.moved[name] = values
        if wave in self.scores:
            (features, model), name = self.scores[wave], self.reader.score(wave)
            shift = model.shifts(features, observed, table)[0]
            before = _logit(observed[name])
            table.moved[name] = observed[name] + _expit(before + shift) - _expit(before)

    def first_shift(self, observed: Table, table: MovedTable) -> NDArray:
        """Draws × units: how the mean of each unit's first outcome moves with its treatment."""
        features, model = self.first
        return model.shifts(features, observed, table)[0]


def _plain(name: str) -> LinearColumn:
    return LinearColumn(name, None, 0.0, 1.0)


def _logit(chance: NDArray) -> NDArray:
    return 2 * np.arctanh(2 * chance.clip(_EDGE, 1 - _EDGE) - 1)


def _expit(logit: NDArray) -> NDArray:
    return (1 + np.tanh(logit / 2)) / 2


def _is_discrete(line: LinearColumn) -> bool:
    """Whether a line is of a factor's level, or of a variable with two values."""
    return line.level is not None or line.spread == (line.high - line.low) / 2


def _switched(
    values: NDArray,
    lines: tuple[LinearColumn, ...],
    means: NDArray,
    shifts: NDArray,
    rng: Generator,
) -> NDArray:
    """A discrete variable after its chances move, with as few units changing level as can be."""
    levels = np.array([own.level for own in lines], float)
    if (line := lines[0]).level is None:
        levels, span = np.array([line.low, line.high]), line.high - line.low
        means = np.array([line.high - means[0], means[0] - line.low]) / span
        shifts = np.array([-shifts[0], shifts[0]]) / span
    own = np.searchsorted(levels, values).clip(0, len(levels) - 1)
    units = np.arange(len(values))
    leaves = (
        rng.random(shifts.shape[1:]) * means[own, units].clip(_EDGE, 1) < -shifts[own, :, units].T
    )
    gains = shifts.clip(0).cumsum(axis=0)
    other = (gains < rng.random(shifts.shape[1:]) * gains[-1]).sum(axis=0)
    return np.where(leaves & (gains[-1] > 0) & ~np.isnan(values), levels[other], values)
