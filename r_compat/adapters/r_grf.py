"""R's grf: a causal forest, which has standard errors rather than draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import DataError, row_labels
from pybartcausal.models.learners import refuse_moderators
from pybartcausal.models.priors import check_trees
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.posterior.intervals import normal_table
from pybartcausal.posterior.summary import Summary
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.adapters.fits import r_seed
from r_compat.adapters.inputs import Coding
from r_compat.adapters.packages import require
from r_compat.adapters.session import call

TARGETS = {"ate": "all", "att": "treated", "atc": "control"}


@dataclass(frozen=True, eq=False)
class RowEstimates:
    """An estimate and a standard error per row, with the `mean` and `to_frame` of a `Posterior`."""

    estimate: pd.Series
    sd: pd.Series

    def mean(self) -> pd.Series:
        """The estimate of each row."""
        return self.estimate.copy()

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The columns `estimate, sd, lower, upper`, with normal intervals."""
        return normal_table(self.estimate, self.sd, level)


@dataclass(frozen=True, eq=False, repr=False)
class GrfFit:
    """A causal forest in R. `r` is R's own object, and `seconds` the time that it took."""

    r: Any
    seconds: float
    reading: CrossSectionReading
    coding: Coding

    def effects(self, newdata: Any = None) -> RowEstimates:
        """The effect on each row. Rows that were fitted get out-of-bag estimates."""
        recipe = self.reading.recipe
        frame = self.reading.frame if newdata is None else recipe.frame(newdata)
        fitted = self.reading.used if newdata is None else np.zeros(len(frame), bool)
        values = np.empty((2, len(frame)))
        new = self.coding.matrix(recipe.covariates(frame))[~fitted]
        for rows, x in ((fitted, None), (~fitted, new)):
            if rows.any():
                answer = call("grf", "predict", model=self.r, x=x)
                values[:, rows] = answer["predictions"], np.sqrt(answer["variance.estimates"])
        return RowEstimates(*(pd.Series(row, frame.index, name="effect") for row in values))

    def ate(self, estimand: str = "ate", by: Any = None) -> Estimates:
        """grf's doubly robust average over the rows that were fitted, or one per level of `by`."""
        if estimand not in TARGETS:
            raise ValueError(f"estimand must be 'ate', 'att' or 'atc', not {estimand!r}")
        frame, used = self.reading.frame, self.reading.used
        cell, index = np.zeros(used.sum()), pd.Index([estimand.upper()])
        if by is not None:
            labels = row_labels(frame, by, "by")[used]
            cell, index = pd.factorize(labels, sort=True, use_na_sentinel=False)
            index = index.rename(labels.name)
        answers = [
            call("grf", "average", model=self.r, target=TARGETS[estimand], rows=cell == group)
            for group in range(len(index))
        ]
        estimate, error = (
            np.concatenate([a[key] for a in answers]) for key in ("estimate", "std.err")
        )
        return Estimates(pd.Series(estimate, index), np.diag(error**2))

    def summary(self, level: float = 0.95) -> Summary:
        """The three average effects, and the rows used."""
        reading, levels = self.reading, self.reading.recipe.treatment.levels  # type: ignore[union-attr]
        control, treated = levels or ("", "")
        contrast = f"{reading.treatment.name} = {treated} against {control}"
        return Summary(
            title=f"R's grf {require('grf')}: {reading.formula}",
            tables={"effects": pd.concat([self.ate(name).to_frame(level) for name in TARGETS])},
            lines=(f"Rows used: {reading.used.sum():,} of {len(reading.used):,}",),
            captions={"effects": f"Effect of {contrast} (doubly robust, {level:.0%} intervals)"},
        )

    def __repr__(self) -> str:
        return f"R's grf {require('grf')}: {self.reading.formula}; see .summary()"


def grf(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    propensity: Any = None,
    survey_weights: Any = None,
    trees: int = 2000,
    seed: int | None = None,
) -> GrfFit:
    """Fit R's `grf::causal_forest` with its defaults, on one thread. It takes missing covariates.

    The arguments are those of `pybartcausal.bcf`. grf estimates a propensity that is not given.
    """
    check_trees(trees)
    reading = CrossSectionReading(
        formula, data, z, True, propensity=propensity, survey_weights=survey_weights
    )
    refuse_moderators(reading, "grf")
    table, outcome = reading.rows()
    coding = Coding.of("grf", table, reading.recipe.confounders, takes_gaps=True)
    settings: dict[str, Any] = {"num.trees": trees, "seed": r_seed(Sampler.of({"seed": seed}))}
    if score := reading.name_of("propensity"):
        if np.isin(table[score], (0, 1)).any():
            raise DataError("grf divides by the propensity, so it must not be 0 or 1.")
        settings["W.hat"] = table[score]
    if name := reading.options["survey_weights"]:
        settings["sample.weights"] = reading.frame[name].to_numpy(np.float64)[reading.used]
    x, treated = coding.matrix(table), table[reading.treatment.name]
    answer = call("grf", "fit", x=x, y=outcome.y, z=treated, settings=settings)
    return GrfFit(answer["model"], answer.seconds, reading, coding)
