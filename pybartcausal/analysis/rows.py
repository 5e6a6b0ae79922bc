"""The rows of a causal fit that have an effect: their covariates, weights and averages."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.history import by_wave
from pybartcausal.fits.data_columns import column_of, data_of
from pybartcausal.plots.labels import EffectFit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior


def weights_of(fit: EffectFit) -> NDArray:
    """Survey weights, or ones; zero where the effect is not estimable."""
    return fit.estimable * fit._survey_weights(fit.effect_rows)


def waves_of(fit: EffectFit) -> NDArray:
    """Each row's wave; zeros for a cross-section."""
    rows = fit.effect_rows
    return np.zeros(len(rows), int) if fit.layout is None else fit.layout.wave[rows]


def labels_of(fit: EffectFit, spec: Any, what: str) -> pd.Series:
    """A column, or a value per row of the data, at the rows that have an effect."""
    return column_of(fit, spec, what).iloc[fit.effect_rows]


def covariates_of(fit: EffectFit) -> Table:
    """The covariates; in a panel, also the outcome and treatment of the wave before."""
    panel, recipe = fit.layout, fit.recipe
    table = recipe.covariates(data_of(fit), panel).take(fit.effect_rows)
    if panel is not None and recipe.treatment is not None:
        before = waves_of(fit) - 1, panel.unit[fit.effect_rows]
        for column, values in ((recipe.outcome, fit.y), (recipe.treatment, fit.z)):
            if not np.isnan(earlier := by_wave(values, panel)[before]).all():
                table = table.with_values(f"lag({column.name})", earlier)
    return table


def cell_effects(fit: EffectFit, cell: NDArray, index: pd.Index) -> Posterior:
    """The average effect in each cell, within each draw. Rows in cell -1 are left out."""
    sums = weighted_sums(fit.effects(), cell, len(index), weights_of(fit) * (cell >= 0))
    return Posterior.of(ratio(*sums), index, fit.chains, "average effects")
