"""Samples drawn by their outcome, as in a case-control study, which survey weights reveal.

Where the weights follow the covariates and treatment alone, the sample's regression is the
population's, and they are left out of the model. Otherwise they carry it to the population
(Pfeffermann and Sverchkov 1999).
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import BINARY, NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.models.pilot import pilot
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.models.regression import regress
from pybartcausal.predictors.surface import Addend, Surface
from pybartcausal.sampling.run.sampler import Sampler

LEVEL = 0.001
"""That of the test of whether the weights depend on the outcome."""
LEAST_DEPENDENCE = 0.1
"""The least sd of the outcome's part in the log weights. It is about the bias, in noise sds."""
WEIGHT_PRIOR = BartPrior(sparse=True, linear=True)
_TREES, _STAGE, _LEAST_ROWS, _ROWS_READ = 15, 2000, 30, 5000
_LOGIT_PER_PROBIT = 1.7

Arms = list[dict[str, Surface]]


class OutcomeSampling:
    """Made before the family is chosen. It may give the reading's rows weights."""

    def __init__(self, reading: CrossSectionReading, family: str, noise: NoisePrior) -> None:
        self.reading, self.tilts, self.notes = reading, False, tuple[str, ...]()
        survey = reading.survey_weights
        if survey is None or not noise.survey:
            return
        table, outcome = reading.pooled_rows()
        survey = survey[reading.used]
        rows = np.flatnonzero(survey > 0)
        names = [name for name in table.names if name != reading.name_of("offset")]
        self.table, self.y = table.select(names).take(rows), outcome.y[rows]
        self.weights = survey[rows] / survey.max()
        if (own := _own_part(self.table, self.y, self.weights, reading.treatment.name)) is None:
            return
        result = "so the model is of the population, and not of the sample"
        if reading.family is BINARY and family in ("auto", BINARY.name):
            self.tilts = True
        elif family in ("auto", NORMAL.name):
            factor = np.ones(len(reading.used))
            factor[np.flatnonzero(reading.used)[rows]] = own / own.mean()
            reading.weights = factor if reading.weights is None else reading.weights * factor
        else:
            result = (
                f"which family={family!r} allows for only in the corrected averages. The rows' "
                "effects describe the sample; with family='auto' they describe the population"
            )
        self.notes = (f"The survey weights depend on the outcome, {result}.",)

    def in_population(self, arms: Arms, sampler: Sampler) -> Arms:
        """An event's odds in the sample, times its mean weight over that of its absence."""
        if not self.tilts:
            return arms
        absent, present = (self._log_mean_weight(y, sampler.inner(_STAGE + y)) for y in (0, 1))
        out = []
        for arm, own in enumerate(arms):
            odds = Surface((Addend(own["outcome"]),), "log odds", (0.0, _LOGIT_PER_PROBIT))
            odds += (present - absent).holding(self.reading.treatment.name, arm)
            chance = replace(odds, link="logit", tangent=(0.0, 1 / _LOGIT_PER_PROBIT))
            out.append(own | {"outcome": chance})
        return out

    def _log_mean_weight(self, y: int, sampler: Sampler) -> Surface:
        """As a function of the covariates and treatment, among the rows with the outcome `y`."""
        table, weights = self.table.take(self.y == y), self.weights[self.y == y]
        if len(weights) < _LEAST_ROWS or np.ptp(weights) == 0:
            return Surface.of([None], np.log(weights.mean()))
        outcome = Outcome(np.log(weights), NORMAL)
        fitted = regress(table, table.names, outcome, _TREES, WEIGHT_PRIOR, sampler, "Weights")
        surface = fitted.arms[0]["outcome"]
        residuals = outcome.y - surface.mean(table, sampler.chains * sampler.draws)
        return surface + Surface.of([None], np.log(np.exp(residuals).mean()))


def _own_part(table: Table, y: NDArray, weights: NDArray, treatment: str) -> NDArray | None:
    """Each weight over what the row's inputs foretell, if that depends on the outcome."""
    if len(y) < _LEAST_ROWS or np.ptp(y) == 0 or np.log(weights).std() < LEAST_DEPENDENCE:
        return None
    some = np.random.default_rng(0).permutation(len(y))[:_ROWS_READ]

    def foretold(values: NDArray, rows: NDArray) -> NDArray:
        return pilot(table, Outcome(values, NORMAL), None, some, rows)["mean"].mean(axis=0)

    # Rounded, so that the weights' scale cannot change the pilot's draws.
    logs, rank = np.log(weights).round(6), pd.Series(y).rank(pct=True).to_numpy() - 0.5
    own, level, z = logs - foretold(logs, np.arange(len(y))), foretold(rank, some), table[treatment]
    # In either arm, and with either sign at either end of the outcome's range.
    news = (rank[some] - level) * np.array([z[some], 1 - z[some], level])
    return np.exp(own) if _depends(own[some], news) else None


def _depends(values: NDArray, regressors: NDArray) -> bool:
    """Whether the `regressors` explain enough of `values`, by a score test with robust errors."""
    from scipy.special import chdtrc

    basis, sizes, _ = np.linalg.svd(regressors.T, full_matrices=False)
    parts = basis[:, sizes > 1e-5] * (values - values.mean())[:, None]
    score = parts.sum(axis=0)
    if score @ score <= len(values) * LEAST_DEPENDENCE**2:
        return False
    return bool(chdtrc(len(score), score @ np.linalg.pinv(parts.T @ parts) @ score) < LEVEL)
