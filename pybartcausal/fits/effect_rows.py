"""The rows of a causal fit that have an effect: their treatments, labels and overlap."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.advice import either
from pybartcausal.design import DataError, Table, row_labels
from pybartcausal.fits.groups import GroupedFit
from pybartcausal.fits.predictive import Predictive
from pybartcausal.posterior.draws import Posterior
from pybartcausal.treatments import Treatment, treatment_of


class OverlapWarning(UserWarning):
    """Some rows have almost no counterpart in the other arm."""


class EffectRows(GroupedFit):
    """A fit that has `effects()`."""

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

    def _quantity(self, of: str) -> Posterior:
        """The `"effect"` or the `"control"` mean of each of those rows."""
        raise NotImplementedError

    def _forecasts(self) -> tuple[NDArray, Posterior]:
        """Their outcomes, and the mean of each given its treatment and all that came before."""
        return self.y, self.predict()

    def _noise_variance(self, squares: NDArray) -> NDArray:
        """The variance of each outcome about that mean. `squares` are the squared residuals."""
        return Predictive(self, None, self.column("precision_weights")).variance()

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

    @property
    def _main_estimand(self) -> str:
        return "ate"

    def _row_quantities(self) -> dict[str, tuple[str, Posterior]]:
        rows = "row" if len(self.effect_rows) == len(self.data) else "later_row"
        return super()._row_quantities() | {"effect": (rows, self.effects())}

    def _effect_covariates(self) -> Table:
        """What is known of each row that has an effect, before its treatment."""
        return self.recipe.covariates(self.data)

    def _groups(self, by: Any, name: str, rows: NDArray | None = None) -> tuple[NDArray, pd.Index]:
        """The group of `by` that each row is in, and the groups. Without `by` there is `name`."""
        rows = self.effect_rows if rows is None else rows
        if by is None:
            return np.zeros(len(rows), np.intp), pd.Index([name])
        if isinstance(by, pd.DataFrame):
            by = [column for _, column in by.items()]
        if not self._is_several(by, rows):
            return self._levels(by, rows)
        cells, levels = zip(*(self._levels(own, rows) for own in by), strict=True)
        if len(levels) == 1:
            return cells[0], levels[0]
        cell, seen = pd.MultiIndex.from_arrays(cells).factorize(sort=True)
        labels = [own[seen.get_level_values(at)] for at, own in enumerate(levels)]
        return cell, pd.MultiIndex.from_arrays(labels)

    def _is_several(self, by: Any, rows: NDArray) -> bool:
        """Whether `by` lists columns, by name or by value, and is not a label for each row."""
        if not (isinstance(by, list | tuple) and by):
            return False
        if len(by) in (len(rows), len(self.data)):
            return False
        return all(isinstance(own, str) or np.ndim(own) == 1 for own in by)

    def _levels(self, by: Any, rows: NDArray) -> tuple[NDArray, pd.Index]:
        """The same, for one column."""
        labels = self._labels(by, "by", rows)
        cell, index = pd.factorize(labels, sort=True, use_na_sentinel=False)
        return cell, index.rename(labels.name)

    def _arms(self) -> NDArray:
        return self.treatment.codes(self.z[self.effect_rows])

    def _survey_weights(self, rows: NDArray) -> NDArray:
        weights = self.column("survey_weights")
        return np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max()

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
