"""A fitted difference in differences."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Panel, Table
from pybartcausal.explain.product_shapley import Players
from pybartcausal.explain.row_sets import RowSet
from pybartcausal.fits.did_summary import did_summary
from pybartcausal.fits.estimands import Question
from pybartcausal.fits.panel_rows import LongRows
from pybartcausal.parallel_trends.adoption import Adoption, Outcomes
from pybartcausal.parallel_trends.comparison import Comparison
from pybartcausal.posterior.averages import Average, ratio
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.posterior.surface_draws import SurfacePosterior
from pybartcausal.predictors.surface import Surface

MOST_LEADS = 24
MOST_COMPARED = 400
"""Beyond so many groups, each has the forest's average, moved by the correction of the whole."""


def trend_steps(trend: Surface, adoption: Adoption, score: NDArray, chains: Chains) -> Posterior:
    table = adoption.trend_inputs(score)
    return SurfacePosterior(trend, table, pd.RangeIndex(table.rows), chains, "trend")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DidFit(LongRows):
    """A fitted `did`. Its one quantity is `"effect"`, which the treated rows have.

    New data are a long panel too, with the fitted panel's times and the treatment.
    """

    times: pd.Index
    surfaces: dict[str, Surface]
    score: NDArray
    """Each unit's chance of adopting early."""

    def ate(self, estimand: str = "att", by: Any = None, **options: Any) -> Average:
        """The average effect over the treated rows. Parallel trends identify no other.

        `by` may also be `"cohort"`, the time of adoption, or `"since"`, the waves since then,
        unless the data have such a column. `options` are `target`, `subset`, `method` and `scale`,
        as for any fit. Survey weights, if the fit has them, weight the average.
        """
        return super().ate(estimand, by, **options)

    def effects(self, newdata: Any = None) -> Posterior:
        """The effect on each treated row's outcome of having been treated since adoption."""
        return self.posterior("effect", newdata).comparing(self.treatment.contrast)

    def event_study(self) -> Average:
        """The ATT by waves since adoption, from 0, after the placebo leads, from −2 backwards.

        A lead is how far a cohort's change from wave −1 back to that wave differs from that of
        units that adopt later or never. Under parallel trends it is zero.
        """
        return self._event_study

    @cached_property
    def _event_study(self) -> Average:
        adoption, comparison = self.adoption, self._comparison
        weights = self._wide(self._question("att")[0].weights)
        weights = weights.sum(axis=0) / (weights > 0).sum(axis=0).clip(1)
        leads = []

        def sums() -> Iterable[tuple[NDArray, NDArray]]:
            for lead, *own in comparison.imputation.placebos(weights, MOST_LEADS):
                leads.append(lead)
                yield own[0], own[1]

        placebos = comparison.draws(sums(), np.zeros(adoption.treated.shape))
        after = self.ate(by=self._timing["since"])
        later = after.draws.reshape(self.chains.total, -1)
        known = ~np.isnan(later[0])
        index = pd.Index([*leads, *after.index[known]], name="since")
        draws = np.hstack([placebos, later[:, known]])
        study = Average(draws, index, self.chains, "the event study", after.rows)
        return study.comparing(self.treatment.contrast)

    def placebo_test(self) -> float:
        """The p-value of the lead that is furthest from zero, in sds, among all the leads."""
        study = self.event_study()
        leads = study.draws.reshape(self.chains.total, -1)[:, study.index < 0]
        if not leads.size:
            return np.nan
        means, sds = leads.mean(axis=0), leads.std(axis=0)
        beyond = np.abs((leads - means) / sds).max(axis=1) >= np.abs(means / sds).max()
        return float((beyond.sum() + 1) / (len(beyond) + 1))

    def doubly_robust(self, level: float = 0.95) -> pd.DataFrame:
        """The corrected ATT of the population, with a normal interval."""
        return self._population_table(["att"], level)

    def predict(self, newdata: Any = None, **given: Any) -> Posterior:
        raise TypeError(
            "did leaves each unit's level free, so it predicts no outcomes, and what needs them "
            "does not apply. It has effects(), ate() and event_study()."
        )

    @property
    def propensity(self) -> pd.Series:
        raise TypeError(
            "did rests on parallel trends, not on comparing rows with the same chance of "
            "treatment, so what needs a propensity does not apply. Check event_study() instead."
        )

    def posterior(self, of: str, newdata: Any = None) -> Posterior:  # type: ignore[override]
        """The `"effect"`, for the treated rows. A unit with no untreated row has none."""
        index, table, known = self._read(of, newdata)
        surface = self.surfaces[of]
        if not known.all():
            name = "_" * (max(map(len, table.names)) + 1)
            table, surface = (
                table.with_values(name, np.where(known, 1, np.nan)),
                surface.times(name),
            )
            return Posterior(
                lambda: surface.blocks(table, self.chains.total), index, self.chains, of
            )
        return SurfacePosterior(surface, table, index, self.chains, of)

    def _read(self, of: str, newdata: Any) -> tuple[pd.Index, Table, NDArray]:
        """The treated rows' index and inputs, and which of them have an effect."""
        if of != "effect":
            raise ValueError(f"A fit from did has no {of!r}, only 'effect'.")
        frame, adoption, known = self._frame(newdata), self.adoption, self.estimable
        if newdata is not None:
            adoption = Adoption.read(self.recipe, frame, self._panel_of(frame))
            known = adoption.untreated[:, adoption.cells[1]].sum(axis=0) > 0
        return frame.index[adoption.rows], adoption.effect_inputs(), known

    def _panel_of(self, frame: pd.DataFrame) -> Panel:
        return Panel.of(frame, self.call.options["id"], self.call.options["time"], self.times)

    @cached_property
    def adoption(self) -> Adoption:
        return Adoption.read(self.recipe, self.data, self.layout)

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes.of(self.adoption, self.y, self.column("precision_weights"))

    @cached_property
    def _comparison(self) -> Comparison:
        steps = trend_steps(self.surfaces["trend"], self.adoption, self.score, self.chains)
        return Comparison(self.adoption, self._outcomes, self.units, steps, self.score)

    @property
    def effect_rows(self) -> NDArray:
        return self.adoption.rows

    @property
    def estimable(self) -> NDArray:
        return self._outcomes.estimable[self.adoption.cells]

    @cached_property
    def _timing(self) -> dict[str, pd.Series]:
        """Each row's cohort, and its waves since adoption; missing if its unit never adopts."""
        panel, index = self.layout, self.data.index
        cohort = self.adoption.cohort[panel.unit]
        adopts = cohort < len(self.times)
        times = pd.Categorical.from_codes(np.where(adopts, cohort, -1), self.times, ordered=True)
        since = pd.Series(panel.wave - cohort, index, "Int64", "since").where(adopts)
        return {"cohort": pd.Series(times, index, name="cohort"), "since": since}

    def _labels_of(self, spec: Any, what: str) -> pd.Series:
        if isinstance(spec, str) and spec in self._timing and spec not in self.data:
            return self._timing[spec]
        return super()._labels_of(spec, what)

    def _wide(self, values: NDArray) -> NDArray:
        """A value for each treated row, as waves × units with zeros elsewhere."""
        out = np.zeros(self.adoption.treated.shape)
        out[self.adoption.cells] = np.where(self.estimable, values, 0.0)
        return out

    @cached_property
    def _mean_effects(self) -> NDArray:
        return self._wide(self.effects().mean().to_numpy())

    @property
    def _main_estimand(self) -> str:
        return "att"

    def _question(
        self, estimand: str, by: Any = None, trim: float | None = None, subset: Any = None
    ) -> tuple[Question, pd.Index]:
        if estimand != "att" or trim is not None:
            raise ValueError(
                "Parallel trends identify only the effect on the treated rows, so did has no "
                f"{'trim' if estimand == 'att' else repr(estimand)}. Use ate('att')."
            )
        whole, (cell, index) = self.estimable, self._groups(by, "ATT")
        keep = whole if subset is None else whole & self._chosen(subset)
        weights = whole * self._survey_weights(self.effect_rows)
        return Question(weights, whole, np.where(keep, cell, -1), len(index)), index

    def _quantity(self, of: str) -> Posterior:
        return self.posterior(of)

    def _average_draws(
        self, of: str, question: Question, target: str, corrected: bool
    ) -> tuple[NDArray, NDArray]:
        draws = plain = self._plain_draws("effect", question, "sample" if corrected else target)
        cell, weights = question.cell + 1, question.counted
        masses = np.bincount(cell, weights, question.cells + 1)[1:]
        if corrected and question.cells > MOST_COMPARED:
            whole = question._replace(cell=np.minimum(question.cell, 0), cells=1)
            draws = plain + np.subtract(*self._average_draws("effect", whole, target, True))
        elif corrected:
            filled, compare = np.flatnonzero(masses), self._comparison.imputation.compare
            targets = (self._wide(weights * (cell == at + 1) / masses[at]) for at in filled)
            draws, sums = plain.copy(), ((own, compare(own)) for own in targets)
            population = target == "population"
            draws[:, filled] = self._comparison.draws(sums, self._mean_effects, population)
        if of == "effect":
            return draws, plain
        totals = np.bincount(
            cell, weights * np.nan_to_num(self.y[self.effect_rows]), len(masses) + 1
        )
        treated = ratio(totals[1:], masses)
        return treated - draws, treated - plain

    def _headlines(self) -> dict[str, NDArray]:
        return {"ATT": self.ate().draws}

    def _row_quantities(self) -> dict[str, tuple[str, Posterior]]:
        return {"effect": ("treated_row", self.effects())}

    @property
    def _quantities(self) -> Collection[str]:
        return ("effect",)

    def _effect_covariates(self) -> Table:
        """The covariates, the cohort and the waves since adoption. The wave is their sum."""
        table = self.adoption.effect_inputs()
        timing = [name for name in self.adoption.names[1:3] if np.ptp(table[name][self.estimable])]
        return table.select([*self.adoption.covariates.names, *timing])

    def _row_sets(
        self, of: str, newdata: Any = None, **given: Any
    ) -> tuple[pd.Index, dict[int, RowSet]]:
        index, table, known = self._read(of, newdata, **given)
        if not known.any():
            raise DataError("These rows have no unit that is seen before and after adoption.")
        weights = np.ones(len(index)) if newdata is not None else self._question("att")[0].weights
        rows = np.flatnonzero(known)
        return index, {0: RowSet(rows, weights[rows], [self.surfaces[of]], [table.take(rows)])}

    def _players(self, inputs: Iterable[str], by_wave: bool) -> Players:
        if by_wave:
            raise ValueError("by_wave needs a fit from lbcf: did has one value of each covariate.")
        names = [*self.adoption.covariates.names, *self.adoption.names[:3]]
        return Players.of(names, {name: name for name in inputs})

    def _in_time_order(self, inputs: Iterable[str]) -> list[str]:
        return list(inputs)

    @property
    def _levels_read(self) -> dict[str, str]:
        return {}

    def _mixing_cause(self) -> str | None:
        return None

    def _rows_line(self) -> str:
        return f"Rows used: {self.used.sum():,} of {len(self.used):,}"

    def summary(self, level: float = 0.95) -> Summary:
        """The ATT, overall and by cohort, the event study, and the rows that were left out."""
        return did_summary(self, level)
