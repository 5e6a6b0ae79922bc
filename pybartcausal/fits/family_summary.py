"""What a summary says of a fit's family, its noise and any wild values."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design.errors import in_rows
from pybartcausal.families import wild_values
from pybartcausal.families.noise_prior import RELATIVE_SD
from pybartcausal.fits.base import Fit
from pybartcausal.fits.predictive import Predictive

_UNITS_READ = 2000
_WILD_SDS = 5


def shown_scalars(fit: Fit) -> dict[str, NDArray]:
    """The parameters for a summary's table. Wild values have a line of their own."""
    return {k: draws for k, draws in fit.scalars.items() if not k.startswith(wild_values.COUNT)}


def parameter_table(fit: Fit, level: float) -> dict[str, pd.DataFrame]:
    names = list(shown_scalars(fit))
    return {"parameters": fit.parameters().table(level).loc[names]} if names else {}


def family_lines(fit: Fit) -> list[str]:
    if "family" not in fit.call.options:
        return []
    chosen = ", chosen automatically" * ("family" in fit.call.from_preset)
    lines = [f"Family: {fit.family.name} ({fit.family.description}){chosen}"]
    if RELATIVE_SD in fit._quantities:
        some = fit._individuals.of_row % max(fit._individuals.count // _UNITS_READ, 1) == 0
        sds = fit.posterior(RELATIVE_SD, None if some.all() else fit.data[some]).mean()
        low, high = sds.quantile([0.05, 0.95])
        lines.append(f"Noise: in nine rows of ten, its sd is {low:.2f} to {high:.2f} times sigma")
    counts = [draws for name, draws in fit.scalars.items() if name.startswith(wild_values.COUNT)]
    if count := round(sum(map(np.mean, counts))):
        distance = np.nan_to_num(np.abs(Predictive(fit).standardised(fit.y))) * fit.used
        order = np.lexsort((-np.abs(fit.y - np.nanmedian(fit.y)), distance < _WILD_SDS))
        wild = np.isin(np.arange(len(distance)), order[:count])
        lines.append(
            f"Wild values: {fit.recipe.outcome.name} is so far out in "
            f"{in_rows(fit.data.index, wild)} that the model gives it almost no weight"
        )
    return lines
