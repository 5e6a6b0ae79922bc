"""Average effects, overlap and the summary that leads with them, for any causal fit."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.advice import either
from pybartcausal.design import DataError, Table, row_labels
from pybartcausal.fits.base import Fit
from pybartcausal.posterior.averages import Average, ratio, weighted_sums
from pybartcausal.posterior.convergence import warn_if_poor
from pybartcausal.posterior.draws import Posterior
from pybartcausal.treatments import Treatment, treatment_of


class OverlapWarning(UserWarning):
    """Some rows have almost no counterpart in the other arm."""


class Estimands(Fit):
    """Averages of `effects()` over the rows of the data."""

    @property
    def treatment(self) -> Treatment:
        """The treatment's `name`, and the labels of its `control` and `treated` arms."""
        return treatment_of(self.recipe)

    @property
    def z(self) -> NDArray:
        """The treatment of each row of the data: 0, 1 or missing."""
        return self.recipe.read_treatment(self.data, self.layout)

    @property
    def propensity(self) -> pd.Series:
        """The chance of treatment, for the rows that have an effect."""
        raise NotImplementedError

    @property
    def effect_rows(self) -> NDArray:
        """The positions in the data of the rows that `effects()` covers."""
        return np.arange(len(self.data))

    @property
    def estimable(self) -> NDArray:
        """Which of those rows have an effect that the data can speak to."""
        return np.ones(len(self.effect_rows), bool)

    def effects(self) -> Posterior:
        raise NotImplementedError

    def ate(
        self,
        estimand: str = "ate",
        by: Any = None,
        *,
        target: str = "sample",
        trim: float | None = None,
        subset: Any = None,
    ) -> Average:
        """The average effect over all rows (`"ate"`), the treated (`"att"`) or the controls.

        Args:
            estimand: `"ate"`, `"att"` or `"atc"`.
            by: A column's name or a label per row, for one average per level.
            target: `"sample"` averages over these very rows. `"population"` adds the uncertainty
                of having sampled them, by a Bayesian bootstrap of the units.
            trim: Keep only rows whose propensity is between `trim` and `1 - trim`.
            subset: A column's name or a true/false value per row: the rows to keep.

        For a panel, `by` and `subset` may cover either every row or those of `effects()`.
        Survey weights, if the fit has them, weight the average. The result's `rows` marks the
        rows that were averaged, and its `contrast()` compares the levels of `by`.
        """
        if estimand not in self.treatment.estimands:
            raise ValueError(f"estimand must be 'ate', 'att' or 'atc', not {estimand!r}")
        keep = np.isin(self._arms(), self.treatment.estimands[estimand]) & self.estimable
        if trim is not None:
            if not 0 <= trim < 0.5:
                raise ValueError(f"trim must be at least 0 and under 0.5, not {trim!r}")
            keep &= self.propensity.between(trim, 1 - trim).to_numpy()
        if subset is not None:
            keep &= self._chosen(subset)
        name = estimand.upper()
        result = self._average(self.effects(), self.effect_rows, keep, by, target, name)
        if len(result) <= 50:
            warn_if_poor(result.diagnostics()["r_hat"], self._mixing_cause)
        return result

    def _labels(self, spec: Any, what: str, rows: NDArray) -> pd.Series:
        """A label for each of `rows`, given for those alone or for every row of the data."""
        if len(rows) < len(self.data) and np.shape(spec) == rows.shape:
            return row_labels(pd.DataFrame(index=self.data.index[rows]), spec, what)
        return self._labels_of(spec, what).iloc[rows]

    def _chosen(self, subset: Any) -> NDArray:
        values = self._labels(subset, "subset", self.effect_rows)
        if not values.isin([0, 1]).all():
            raise DataError("subset must be true or false in every row.")
        return values.to_numpy(bool)

    @property
    def _main_quantity(self) -> str:
        return "effect"

    def _headlines(self) -> dict[str, NDArray]:
        return {name.upper(): self.ate(name).draws for name in self.treatment.estimands}

    def _row_quantities(self) -> dict[str, tuple[str, Posterior]]:
        rows = "row" if len(self.effect_rows) == len(self.data) else "later_row"
        return super()._row_quantities() | {"effect": (rows, self.effects())}

    def _effect_covariates(self) -> Table:
        """What is known of each row that has an effect, before its treatment."""
        return self.recipe.covariates(self.data)

    def _cells(self, by: Any, rows: NDArray) -> tuple[NDArray, pd.Index]:
        """The level of `by` that each of `rows` has, and the levels."""
        labels = self._labels(by, "by", rows)
        cell, index = pd.factorize(labels, sort=True, use_na_sentinel=False)
        return cell, index.rename(labels.name)

    def _arms(self) -> NDArray:
        return self.treatment.codes(self.z[self.effect_rows])

    def _survey_weights(self, rows: NDArray) -> NDArray:
        weights = self.column("survey_weights")
        return np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max()

    def _average(
        self, values: Posterior, rows: NDArray, keep: NDArray, by: Any, target: str, name: str
    ) -> Average:
        """Average `values`, whose items are `rows` of the data, over those in `keep`."""
        if target not in ("sample", "population"):
            raise ValueError(f"target must be 'sample' or 'population', not {target!r}")
        weights = keep * self._survey_weights(rows)
        if not weights.any():
            raise DataError(f"No rows are left for the {name}.")
        cell, index = np.zeros(len(rows), np.intp), pd.Index([name])
        if by is not None:
            cell, index = self._cells(by, rows)
        unit = self.units.of_row[rows]
        sums = weighted_sums(
            values, cell, len(index), weights, unit if target != "sample" else None
        )
        counted = pd.Series(weights > 0, values.index, name="averaged")
        average = Average(ratio(*sums), index, self.chains, f"the {target} {name}", counted)
        return average.comparing(values.comparison)

    def _effect_tables(self, level: float, wave: NDArray, waves: int) -> list[pd.DataFrame]:
        """The three estimands, and the ATE in each wave, from one pass over the rows."""
        weights = self.estimable * self._survey_weights(self.effect_rows)
        totals = weighted_sums(self.effects(), 3 * wave + self._arms(), 3 * waves, weights)
        cells = np.reshape(totals, (2, -1, waves, 3))
        overall = [
            ratio(*cells[..., arms].sum(axis=(2, 3))) for arms in self.treatment.estimands.values()
        ]
        return [
            Posterior.of(
                np.transpose(overall), map(str.upper, self.treatment.estimands), self.chains, ""
            )
            .comparing(self.treatment.contrast)
            .table(level),
            Posterior.of(ratio(*cells.sum(axis=3)), range(waves), self.chains, "")
            .comparing(self.treatment.contrast)
            .table(level),
        ]

    def overlap(self) -> pd.DataFrame:
        """Each row's `propensity`, its `treatment`, and whether its overlap is `poor`.

        Overlap is poor where the odds of treatment are over 20 times the overall odds, or under a
        twentieth: with equal arms, a propensity outside about 0.05 to 0.95.
        """
        chance, z = self.propensity, self.z[self.effect_rows]
        poor = self.treatment.poor_overlap(chance, np.nanmean(z[self.estimable]))
        return pd.DataFrame({"propensity": chance, "treatment": z, "poor": poor & self.estimable})

    def _overlap_notes(self) -> list[str]:
        poor = self.overlap()["poor"][self.estimable]
        if not poor.any():
            return []
        return [
            f"Poor overlap: {poor.sum():,} of {len(poor):,} rows have almost no counterpart in the "
            "other arm, so their effects rest on extrapolation. "
            + either("", "In Python, ")
            + "overlap() marks them, and ate(trim=0.05) leaves out extreme propensities."
        ]

    def _overlap_is_poor(self) -> bool:
        return bool(self.overlap()["poor"][self.estimable].mean() > 0.05)

    def _mixing_cause(self) -> str | None:
        if not self._overlap_is_poor():
            return super()._mixing_cause()
        return (
            "the arms overlap poorly, so the data hardly tell the effect from the covariates' own. "
            "Look for a covariate that follows from the treatment, or keep to the rows that overlap"
        )

    def warn_of_poor_overlap(self) -> None:
        """Warn if more than one row in twenty lacks overlap. The summary counts them always."""
        if self._overlap_is_poor():
            warnings.warn(self._overlap_notes()[0], OverlapWarning, stacklevel=3)

    def _effect_caption(self, level: float) -> str:
        weighted = "survey-weighted " if self.column("survey_weights") is not None else ""
        return (
            f"{self.family.effect_title} of {self.treatment.contrast} on {self._outcome_words()} "
            f"({weighted}sample averages, {100 * level:g}% intervals)"
        )

    def _arm_lines(self) -> list[str]:
        control, treated, unknown = np.bincount(self._arms()[self.estimable], minlength=3)
        gaps = f", {unknown:,} unknown" if unknown else ""
        overlap = self.overlap()[self.estimable]
        low, high = overlap["propensity"].agg(["min", "max"])
        origin = "estimated" if self.call.options.get("propensity") is None else "given"
        return [
            f"Averaged over {len(overlap):,} rows: {treated:,} treated, {control:,} control{gaps}",
            f"Overlap: propensity ({origin}) from {low:.3f} to {high:.3f}; "
            f"poor in {overlap['poor'].sum():,} rows",
        ]
