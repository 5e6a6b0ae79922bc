"""A fitted longitudinal causal forest."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Panel, Table
from pybartcausal.design.panel.history import entry_waves
from pybartcausal.design.panel_inputs import later_rows
from pybartcausal.design.plausible_values import with_outcome
from pybartcausal.explain.row_sets import RowSet
from pybartcausal.fits.base import split_shares
from pybartcausal.fits.estimands import Question
from pybartcausal.fits.family_summary import family_lines, parameter_table
from pybartcausal.fits.group_summary import design_lines, design_notes, group_sds
from pybartcausal.fits.innovations import forecasts, innovations
from pybartcausal.fits.panel_courses import PanelCourses
from pybartcausal.posterior.averages import Average
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Evaluation, Surface, row_blocks


@dataclass(frozen=True, eq=False)
class Member:
    """The chains fitted to one version of the outcome; there are several with plausible values."""

    column: str | None
    """The plausible value's column."""
    surfaces: dict[str, tuple[Surface | None, ...]]
    """Each quantity at each wave, or None where the data cannot speak to it."""
    scores: tuple[PropensityModel | float, ...]
    forests: dict[str, tuple[TreePart, ...]]
    """The forests of the baseline, of growth and of the effect."""


STEPS = "effect", "growth", "control", "treated"
"""The quantities that a unit's first row lacks."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongitudinalFit(PanelCourses):
    """A fitted `lbcf`. New data are a long panel too, with the fitted panel's times.

    Its quantities are `"outcome"` for every row, and for rows after a unit's first, `"effect"`,
    `"growth"`, and the mean outcome had that one step been a `"control"` or `"treated"`.
    """

    members: tuple[Member, ...]
    covariance: NDArray
    """Draws of the noise covariance (draws × waves × waves)."""
    imputed: pd.Series
    """By unit and time, the posterior chance that a missing treatment was given."""

    @cached_property
    def training_inputs(self) -> list[Table]:
        """The wide inputs of the data, for each member."""
        return self.inputs(self.data, self.layout)

    def _wave_models(self) -> list[tuple[Table, dict[str, tuple[Surface | None, ...]]]]:
        surfaces = (member.surfaces for member in self.members)
        return list(zip(self.training_inputs, surfaces, strict=True))

    def inputs(
        self, frame: pd.DataFrame, panel: Panel, of: str | None = None, propensity: Any = None
    ) -> list[Table]:
        """The wide inputs of a panel for each member, asking only for what `of` depends on."""
        reader, tables = self.reader, []
        for member in self.members:
            needs = {self.variables[name] for name in self._needs(member, of)}
            own = with_outcome(frame, self.recipe.formula, member.column)
            table = reader.observed(own, panel, reader.treatment in needs)
            has_gaps = (
                reader.treatment in needs
                and np.isnan(self.recipe.read_treatment(frame, panel)[later_rows(panel)]).any()
            )
            scores: NDArray | None = np.zeros(panel.row_of.shape)
            if reader.propensity.name in needs or has_gaps:
                scores = reader.given_scores(frame, panel, propensity)
            tables.append(reader.complete(table, panel, scores, member.scores))
        return tables

    def _needs(self, member: Member, of: str | None) -> set[str]:
        if of is None:
            return set(self.variables)
        if of not in member.surfaces:
            raise ValueError(f"This fit has no {of!r}, only {', '.join(member.surfaces)}.")
        names = {name for surface in member.surfaces[of] if surface for name in surface.inputs}
        for wave, model in enumerate(member.scores, 1):
            if isinstance(model, PropensityModel) and self.reader.score(wave) in names:
                names.update(model.surface.inputs)
        return names & self.variables.keys()

    def predict(self, newdata: Any = None, propensity: Any = None) -> Posterior:  # type: ignore[override]
        """The mean outcome of each row: the baseline plus all growth and effects so far."""
        return self.posterior("outcome", newdata, propensity)

    def effects(self, newdata: Any = None, propensity: Any = None) -> Posterior:
        """The effect of each row's treatment on that row's outcome, given the history before it."""
        return self.posterior("effect", newdata, propensity).comparing(self.treatment.contrast)

    def growth(self, newdata: Any = None, propensity: Any = None) -> Posterior:
        """The expected change since the wave before, had this row's treatment not been given."""
        return self.posterior("growth", newdata, propensity)

    def baseline(self, newdata: Any = None) -> Posterior:
        """The mean outcome of each unit at its first row, under that row's index."""
        return self.posterior("baseline", newdata)

    def posterior(self, of: str, newdata: Any = None, propensity: Any = None) -> Posterior:  # type: ignore[override]
        """Any of the fit's quantities, for the rows that have it, in the order given."""
        frame, panel, tables, rows = self._read(of, newdata, propensity)
        item = np.where(rows, np.cumsum(rows) - 1, -1)
        item_of = np.where(panel.row_of >= 0, item[panel.row_of], -1)
        blocks = partial(self._blocks, of, tables, item_of)
        return Posterior(blocks, frame.index[rows], self.chains, of)

    def _read(
        self, of: str, newdata: Any, propensity: Any = None
    ) -> tuple[pd.DataFrame, Panel, list[Table], NDArray]:
        """A panel, its layout and inputs, and which of its rows have the quantity."""
        frame = self._frame(newdata)
        panel = self.layout if newdata is None else self.reader.panel(frame)
        own = newdata is None and propensity is None
        tables = self.training_inputs if own else self.inputs(frame, panel, of, propensity)
        self._needs(self.members[0], of)
        later = later_rows(panel)
        return (
            frame,
            panel,
            tables,
            later if of in STEPS else ~later if of == "baseline" else later | True,
        )

    def _row_sets(
        self, of: str, newdata: Any = None, **given: Any
    ) -> tuple[pd.Index, dict[int, RowSet]]:
        frame, panel, tables, having = self._read(of, newdata, **given)
        weights = np.nan_to_num(self._row_weights(newdata, len(frame)))
        item, out = np.cumsum(having) - 1, {}
        for wave in range(len(panel.times)):
            rows = np.flatnonzero(having & (panel.wave == wave))
            surfaces = [s for own in self.members if (s := own.surfaces[of][wave]) is not None]
            if len(rows) and surfaces:
                chosen = [own.select(surfaces[0].inputs).take(panel.unit[rows]) for own in tables]
                out[wave] = RowSet(item[rows], weights[rows], surfaces, chosen)
        return frame.index[having], out

    def _blocks(
        self, of: str, tables: list[Table], item_of: NDArray
    ) -> Iterator[tuple[NDArray, NDArray]]:
        draws = self.chains.total // len(self.members)
        for units in row_blocks(item_of.shape[1], self.chains.total * (len(item_of) - 1)):
            items = item_of[:, units]
            block = np.full((len(self.members), draws, (items >= 0).sum()), np.nan)
            ends = np.cumsum((items >= 0).sum(axis=1))
            for member, table, out in zip(self.members, tables, block, strict=True):
                evaluation = Evaluation(table.take(units), draws)
                for surface, present, end in zip(
                    member.surfaces[of], items >= 0, ends, strict=True
                ):
                    if surface is not None and present.any():
                        values = evaluation.of(surface)
                        out[:, end - present.sum() : end] = values.compress(present, axis=1)
            yield items[items >= 0], block.reshape(self.chains.total, -1)

    def trajectories(self, newdata: Any = None, propensity: Any = None) -> pd.DataFrame:
        """Each row's `observed` and `expected` outcome, and the expected one had this step alone
        been a `control` or `treated`. Earlier steps stay as they were."""
        frame = self._frame(newdata)
        panel = self.reader.panel(frame)
        own = with_outcome(frame, self.recipe.formula, self.members[0].column)
        keys = {panel.id: panel.units[panel.unit], panel.time: panel.times[panel.wave]}
        out = pd.DataFrame(keys, frame.index).assign(
            treatment=self.recipe.read_treatment(frame, panel),
            observed=self.recipe.read_outcome(own, panel),
            expected=self.predict(newdata, propensity).mean().to_numpy(),
        )
        for of in ("control", "treated"):
            out[of] = np.nan
            out.loc[later_rows(panel), of] = (
                self.posterior(of, newdata, propensity).mean().to_numpy()
            )
        return out

    def _has(self, of: str) -> NDArray:
        known = np.array([surface is not None for surface in self.members[0].surfaces[of]])
        return known[self.layout.wave[self.effect_rows]]

    @property
    def estimable(self) -> NDArray:
        return self._has("effect")

    @cached_property
    def propensity(self) -> pd.Series:
        names = [self.reader.score(wave) for wave in range(1, len(self.layout.times))]
        scores = np.mean([table.select(names).values for table in self.training_inputs], axis=0)
        rows = self.effect_rows
        values = scores[self.layout.wave[rows] - 1, self.layout.unit[rows]]
        return pd.Series(values, self.data.index[rows], name="propensity")

    def average_growth(self, by: Any = None, *, target: str = "sample") -> Average:
        """The mean growth without treatment; `by` and `target` are as for `ate`."""
        whole, rows = self._has("growth"), self.effect_rows
        cell, index = self._groups(by, "growth")
        question = Question(whole * self._survey_weights(rows), whole, cell, len(index))
        self._check_average(question, target, "growth")
        draws = self._plain_draws("growth", question, target)
        return self._as_average(draws, index, question, f"the {target} growth")

    def _quantity(self, of: str) -> Posterior:
        return self.posterior(of)

    def importance(self, by_wave: bool = False) -> pd.DataFrame:
        """The share of splits on each variable, in the baseline, growth and effect forests.

        With `by_wave`, a variable's values at different waves are counted apart.
        """
        counts = {}
        for kind, forests in self._forest_kinds().items():
            each = pd.concat([forest.split_counts().sum() for forest in forests])
            counts[kind] = each.groupby(each.index if by_wave else self.variables, sort=False).sum()
        return split_shares(pd.DataFrame(counts))

    @property
    def _quantities(self) -> Collection[str]:
        return self.members[0].surfaces

    @property
    def _levels_read(self) -> dict[str, str]:
        return {str(own.source): self.reader.group(own) for own in self.reader.groups[:1]}

    def _changing_surfaces(self, change: Callable[[Surface], Surface]) -> Self:
        members = []
        for member in self.members:
            named = member.surfaces.items()
            surfaces = {of: tuple(own and change(own) for own in waves) for of, waves in named}
            members.append(replace(member, surfaces=surfaces))
        return replace(self, members=tuple(members))

    def _forest_kinds(self) -> dict[str, Sequence[TreePart]]:
        kinds = self.members[0].forests
        return {kind: [f for own in self.members for f in own.forests[kind]] for kind in kinds}

    def _scalar_by_row(self, name: str, frame: pd.DataFrame) -> tuple[NDArray, NDArray]:
        if name in self.scalars:
            return super()._scalar_by_row(name, frame)
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2)), self.reader.panel(
            frame
        ).wave

    def _innovations(self, residual: NDArray) -> NDArray:
        return innovations(residual, self.layout, self.covariance.mean(axis=0), self._roots)

    def _forecasts(self) -> tuple[NDArray, Posterior]:
        frames = (with_outcome(self.data, self.recipe.formula, own.column) for own in self.members)
        outcomes = np.array([self.recipe.read_outcome(frame, self.layout) for frame in frames])
        return forecasts(
            outcomes, self.predict(), self.layout, self.covariance.mean(axis=0), self._roots
        )

    def _noise_variance(self, squares: NDArray) -> NDArray:
        """Earlier residuals foretell some noise, so each wave's is scaled to its `squares`."""
        rows = self.effect_rows
        variance = super()._noise_variance(squares)[rows]
        shares = pd.Series(squares / variance).groupby(self.layout.wave[rows]).transform("mean")
        return variance * shares.to_numpy()

    def noise(self) -> pd.DataFrame:
        """Each wave's noise `sd` and its correlation with each wave, on the link's scale."""
        sds = np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))
        correlations = (self.covariance / sds[:, :, None] / sds[:, None, :]).mean(axis=0)
        times = self.layout.times
        labels = [self.reader.history.label(wave) for wave in range(len(times))]
        return pd.DataFrame(
            np.column_stack([sds.mean(axis=0), correlations]), times, ["sd", *labels]
        )

    def summary(self, level: float = 0.95) -> Summary:
        """The average effects overall and by wave, growth, the rows used, and the noise.

        Where treatment never switches off, the `sustained` effects lead.
        """
        panel, waves = self.layout, len(self.layout.times) - 1
        labels = [f"{panel.time} {time}" for time in panel.times[1:]]
        headlines = self._effect_tables(level, panel.wave[self.effect_rows] - 1, labels)
        growth = self.average_growth(pd.Series(panel.wave, self.data.index)).table(level)
        growth.index = panel.times[growth.index]
        last = len(panel.times) - 1 - np.argmax(panel.row_of[::-1] >= 0, axis=0)
        entry = entry_waves(panel)
        shape = (
            f"Panel: {len(panel.units):,} units ({panel.id}), {waves + 1} waves ({panel.time}); "
            f"{(entry > 0).sum():,} came late, {(last < waves).sum():,} left early, "
            f"{((panel.row_of >= 0).sum(axis=0) <= last - entry).sum():,} skipped a wave"
        )
        noise = parameter_table(self, level)
        if self.family.link == "identity":
            noise = {"noise": self.noise().iloc[:, :11]}
        timing = (
            f"Each row's covariates are adjusted for, so {self.reader.treatment} in that row must "
            "not affect them; write lag(x) for one that it may."
        )
        courses, course_notes = self._course_tables(level)
        caption = self._effect_caption(level)
        return Summary(
            title=f"{self.title}: {self.call.formula}",
            lines=(
                shape,
                panel.in_order(),
                self._rows_line(),
                *design_lines(self),
                *self._arm_lines(),
                *headlines.lines,
                *family_lines(self),
                self._sampling_line(),
            ),
            tables={
                **courses,
                "effects": headlines.effects,
                "waves": headlines.waves.set_axis(panel.times[1:]),
                "growth": growth,
                **group_sds(self, level),
                **noise,
            },
            notes=(timing, *course_notes, *design_notes(self), *self.notes, *headlines.notes),
            captions={
                "sustained": f"{caption}, for the whole course against none",
                "sustained_waves": "ATE of the course so far, on each wave's outcome",
                "effects": "What one wave's treatment adds, given the history"
                if courses
                else caption,
                "waves": "ATE by wave, on that wave's outcome",
                "growth": "Mean growth without treatment",
                "noise": "Noise: sd by wave, and correlations",
            },
        )
