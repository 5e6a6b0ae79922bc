"""The rows of a causal fit that have an effect: their covariates, weights and averages."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.fits.estimands import Question
from pybartcausal.plots.labels import EffectFit
from pybartcausal.posterior.draws import Posterior


def weights_of(fit: EffectFit) -> NDArray:
    """Survey weights, or ones; zero where the effect is not estimable."""
    return fit.estimable * fit._survey_weights(fit.effect_rows)


def waves_of(fit: EffectFit) -> NDArray:
    """Each row's wave; zeros for a cross-section."""
    return fit._waves[fit.effect_rows]


def labels_of(fit: EffectFit, spec: Any, what: str) -> pd.Series:
    """A column, or a value per row of the data, at the rows that have an effect."""
    return fit._labels_of(spec, what).iloc[fit.effect_rows]


def cell_effects(fit: EffectFit, cell: NDArray, index: pd.Index, method: str | None) -> Posterior:
    """The average effect in each cell, by a `method` of `ate`. Rows in cell -1 are left out."""
    question = Question(
        weights_of(fit), fit.estimable, np.where(fit.estimable, cell, -1), len(index)
    )
    draws, _ = fit._average_draws("effect", question, "sample", fit._corrects(method))
    return Posterior.of(draws, index, fit.chains, "average effects")
