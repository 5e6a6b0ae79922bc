"""The rows of a causal fit that have an effect: their covariates, weights and averages."""

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from pybartcausal.plots.labels import EffectFit
from pybartcausal.posterior.averages import ratio, weighted_sums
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


def cell_effects(fit: EffectFit, cell: NDArray, index: pd.Index) -> Posterior:
    """The average effect in each cell, within each draw. Rows in cell -1 are left out."""
    sums = weighted_sums(fit.effects(), cell, len(index), weights_of(fit) * (cell >= 0))
    return Posterior.of(ratio(*sums), index, fit.chains, "average effects")
