"""Average effects, and the tables of them that lead a summary, for any causal fit."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.arguments import check_choice
from pybartcausal.design import DataError
from pybartcausal.fits.clustering import clustered_correction
from pybartcausal.fits.effect_rows import EffectRows, OverlapWarning
from pybartcausal.posterior.averages import Average, log_normal_ratio, ratio, weighted_sums
from pybartcausal.posterior.convergence import diagnose, warn_if_poor
from pybartcausal.posterior.correction import CONTROL, EFFECT, Correction, Target, targets
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.intervals import normal_table

__all__ = ["Estimands", "OverlapWarning"]
MOST_CHECKED = 50
"""The chains' agreement is checked for up to so many groups."""


class Question(NamedTuple):
    """Which averages are asked for. Arrays have a value for each row that has an effect."""

    weights: NDArray
    """Each row's weight in the average over everyone."""
    whole: NDArray
    """Which rows everyone is: those of both arms that are estimable and not trimmed."""
    cell: NDArray
    """Each row's group, or -1."""
    cells: int

    @property
    def counted(self) -> NDArray:
        return self.weights * (self.cell >= 0)


class Estimands(EffectRows):
    """Averages of `effects()` over the rows of the data."""

    def ate(
        self,
        estimand: str = "ate",
        by: Any = None,
        *,
        target: str = "sample",
        trim: float | None = None,
        subset: Any = None,
        method: str | None = None,
        scale: str = "difference",
    ) -> Average:
        """The average effect over all rows (`"ate"`), the treated (`"att"`) or the controls.

        Args:
            estimand: `"ate"`, `"att"`, `"atc"`, or `"ato"`, which weights each row by
                p(1 − p), where p is its propensity.
            by: A column's name or a label per row, for one average per level; or a list of them.
            target: `"sample"` averages over these very rows. `"population"` adds the uncertainty
                of having sampled them, by a bootstrap of the units.
            trim: Keep only rows whose propensity is between `trim` and `1 - trim`.
            subset: A column's name or a true/false value per row: the rows to keep.
            method: `"corrected"` adds what the residuals say that shrinkage has hidden, so that
                the interval covers. `"model"` is the plain mean of the rows' effects: use it for
                groups made from the outcome or from the fit. The default is `"corrected"`, except
                under `preset="paper"` and for `linear_interaction` without survey weights.
            scale: `"ratio"` divides the mean outcome when treated by that as a control.

        For a panel, `by` and `subset` may cover either every row or those of `effects()`.
        Survey weights, if the fit has them, weight the average. The result's `rows` marks the
        rows that were averaged, and its `contrast()` compares the levels of `by`.
        """
        check_choice("scale", scale, ("difference", "ratio"))
        name, corrected = str(estimand).upper(), self._corrects(method)
        question, index = self._question(estimand, by, trim, subset)
        self._check_average(question, target, name)
        draws, plain = self._average_draws("effect", question, target, corrected)
        if len(index) <= MOST_CHECKED:
            self._warn_if_unmixed(plain, index, corrected)
        if scale == "ratio":
            control, _ = self._average_draws("control", question, target, corrected)
            draws, name = self._ratio(control + draws, control, corrected), f"{name}, as a ratio"
        target = "population" if corrected and self.survey_design else target
        average = self._as_average(draws, index, question, f"the {target} {name}")
        return average.comparing(self.treatment.contrast)

    def doubly_robust(self, level: float = 0.95) -> pd.DataFrame:
        """The corrected ATE, ATT and ATC of the population, with normal intervals.

        They are consistent if either the outcome model or the propensity is right.
        """
        return self._population_table(list(self.treatment.estimands), level)

    @cached_property
    def _correction(self) -> Correction:
        return clustered_correction(self)

    def _corrects(self, method: str | None = None) -> bool:
        if method is None:
            return self.call.options.get("preset") == "default" or self.survey_design is not None
        check_choice("method", method, ("corrected", "model"))
        return method == "corrected"

    def _question(
        self, estimand: str, by: Any = None, trim: float | None = None, subset: Any = None
    ) -> tuple[Question, pd.Index]:
        """What `ate` is asked, and the labels of its answers."""
        rows, whole = self.effect_rows, self.estimable
        tilt = self.treatment.tilt(estimand, self._arms(), self.propensity.to_numpy())
        if trim is not None:
            if not 0 <= trim < 0.5:
                raise ValueError(f"trim must be at least 0 and under 0.5, not {trim!r}")
            whole = whole & self.propensity.between(trim, 1 - trim).to_numpy()
        cell, index = self._groups(by, estimand.upper())
        keep = whole if subset is None else whole & self._chosen(subset)
        weights = np.where(whole, tilt * self._survey_weights(rows), 0.0)
        return Question(weights, whole, np.where(keep, cell, -1), len(index)), index

    def _check_average(self, question: Question, target: str, name: str) -> None:
        check_choice("target", target, ("sample", "population"))
        if not question.counted.any():
            raise DataError(f"No rows are left for the {name}.")

    def _as_average(
        self, draws: NDArray, index: pd.Index, question: Question, name: str
    ) -> Average:
        counted = pd.Series(
            question.counted > 0, self.data.index[self.effect_rows], name="averaged"
        )
        return Average(draws, index, self.chains, name, counted)

    def _plain_draws(self, of: str, question: Question, target: str = "sample") -> NDArray:
        """Draws × groups of the plain mean of a quantity."""
        unit = self.units.of_row[self.effect_rows] if target == "population" else None
        cell, cells = question.cell, question.cells
        return ratio(*weighted_sums(self._quantity(of), cell, cells, question.counted, unit))

    def _average_draws(
        self, of: str, question: Question, target: str, corrected: bool
    ) -> tuple[NDArray, NDArray]:
        """Draws × groups of the mean `"effect"` or `"control"`, and the same before correction."""
        plain = self._plain_draws(of, question, "sample" if corrected else target)
        if not corrected:
            return plain, plain
        correction, loading = self._correction, EFFECT if of == "effect" else CONTROL
        whole = Target.of(np.flatnonzero(question.whole), question.weights)
        groups = targets(question.cell, question.cells, question.weights)
        if question.cells == 1 and len(groups[0].rows) == len(whole.rows):
            draws = plain + correction.shifts([whole], [], loading, plain)
        else:  # only the whole's shift is used, so near enough draws of its mean will do
            masses = np.bincount(question.cell + 1, question.counted, question.cells + 1)[1:]
            overall = np.nan_to_num(plain) @ masses / masses.sum()
            both = np.column_stack([overall, plain])
            draws = plain + correction.shifts([whole], groups, loading, both)[:, 1:]
        if target == "population":
            draws += np.column_stack([correction.sampling_noise(own, loading) for own in groups])
        return draws, plain

    def _ratio(self, treated: NDArray, control: NDArray, corrected: bool) -> NDArray:
        positive = (treated.mean(axis=0) > 0) & (control.mean(axis=0) > 0)
        if not positive.any():
            raise DataError(
                f"A ratio needs the mean of {self.recipe.outcome.name!r} to be positive in both "
                "arms. Use scale='difference'."
            )
        treated, control = (np.where(positive, own, np.nan) for own in (treated, control))
        return log_normal_ratio(treated, control) if corrected else treated / control

    def _warn_if_unmixed(self, plain: NDArray, index: pd.Index, corrected: bool) -> list[str]:
        """The correction's noise would hide that the chains disagree, so it is left out."""
        r_hat = pd.Series(diagnose(plain, self.chains)[:, 0], index.to_flat_index())
        if corrected:
            r_hat = r_hat.rename("{}, before its correction".format)
        return warn_if_poor(r_hat, self._mixing_cause)

    def _effect_posterior(self, draws: NDArray, index: pd.Index) -> Posterior:
        return Posterior.of(draws, index, self.chains, "").comparing(self.treatment.contrast)

    def _headlines(self) -> dict[str, NDArray]:
        return {name.upper(): self.ate(name).draws for name in self.treatment.estimands}

    def _wholes(self, estimands: list[str]) -> list[Target]:
        rows = np.flatnonzero(self.estimable)
        return [Target.of(rows, self._question(name)[0].weights) for name in estimands]

    def _headline_draws(self, wave: NDArray, waves: int) -> NDArray:
        """The plain ATE, ATT and ATC, then the ATE in each wave, from one pass over the rows."""
        weights = self.estimable * self._survey_weights(self.effect_rows)
        totals = weighted_sums(self.effects(), 3 * wave + self._arms(), 3 * waves, weights)
        cells = np.reshape(totals, (2, -1, waves, 3))
        overall = [
            ratio(*cells[..., arms].sum(axis=(2, 3))) for arms in self.treatment.estimands.values()
        ]
        return np.column_stack([*overall, ratio(*cells.sum(axis=3))])

    def _effect_tables(self, level: float, wave: NDArray, labels: list[str]) -> "Headlines":
        """The three estimands, and the ATE in each wave. A cross-section has no `labels`."""
        names, corrected = list(self.treatment.estimands), self._corrects()
        index = pd.Index([*map(str.upper, names), *labels])
        draws = plain = self._headline_draws(wave, len(labels) or 1)[:, : len(index)]
        lines = []
        if corrected:
            cell = np.where(self.estimable, wave, -1)
            groups = targets(cell, len(labels), self._survey_weights(self.effect_rows))
            draws = plain + self._correction.shifts(self._wholes(names), groups, EFFECT, plain)
            lines = [
                "Averages are corrected by the residuals; the plain mean of the rows' effects is "
                f"{plain[:, 0].mean():.4g}"
            ]
        table = self._effect_posterior(draws, index).table(level)
        notes = [
            *self._influence_notes(),
            *self._overlap_notes(),
            *self._warn_if_unmixed(plain, index, corrected),
        ]
        return Headlines(table.iloc[: len(names)], table.iloc[len(names) :], lines, notes)

    def _population_table(self, estimands: list[str], level: float) -> pd.DataFrame:
        questions = (self._question(name)[0] for name in estimands)
        draws = np.hstack(
            [self._average_draws("effect", q, "population", True)[0] for q in questions]
        )
        table = self._effect_posterior(draws, pd.Index(estimands).str.upper()).to_frame(level)
        return normal_table(table["estimate"], table["sd"], level).rename_axis(
            columns=table.columns.name
        )

    def _influence_notes(self) -> list[str]:
        """Name the row that moves the ATE most, if that is by more than the sd of the rest."""
        (whole,) = self._wholes(["ate"])
        row, estimate, without, sd = self._correction.without_most_influential(whole)
        if not abs(without - estimate) > sd:
            return []
        position = self.effect_rows[row]
        keys = ", ".join(
            f"{key} = {self._labels_of(key, key).iloc[position]}" for key in self._keys
        )
        return [
            f"One row moves the ATE by more than its sd: row {self.data.index[position]}"
            f"{f' ({keys})' if keys else ''}, where {self.recipe.outcome.name} is "
            f"{self.y[position]:.6g}. Without it the ATE is about {without:.4g}. "
            "Check that value."
        ]

    def _effect_caption(self, level: float) -> str:
        weighted = "survey-weighted " if self.column("survey_weights") is not None else ""
        target = "population" if self.survey_design else "sample"
        return (
            f"{self.family.effect_title} of {self.treatment.contrast} on {self._outcome_words()} "
            f"({weighted}{target} averages, {100 * level:g}% intervals)"
        )


class Headlines(NamedTuple):
    """What a summary says of the average effects."""

    effects: pd.DataFrame
    waves: pd.DataFrame
    lines: list[str]
    notes: list[str]
