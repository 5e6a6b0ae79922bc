"""The multiplier bootstrap: draws of the noise in sums over units."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design.units import Units

DISTINCT = 1024
"""Beyond so many units, several share their multipliers, each under a random sign. That blurs a
correlation between two sums by about 0.03, as much as a thousand draws do anyway."""


class Multipliers:
    """A normal number for each unit and draw. They never change, so sums that share units are
    correlated as they should be, even when they are asked for apart."""

    def __init__(self, units: Units, draws: int, seed: int = 1) -> None:
        rng = np.random.default_rng(seed)
        self._normal = rng.standard_normal((min(units.count, DISTINCT), draws))
        self._slot = units.of_row % DISTINCT
        self._sign = rng.choice([-1.0, 1.0], units.count)[units.of_row]

    def noise(self, rows: NDArray, errors: NDArray, variance: float, df: float = np.inf) -> NDArray:
        """Centred draws of a sum whose `rows` have these `errors`: t, of the scale √`variance`."""
        parts = np.bincount(self._slot[rows], errors * self._sign[rows], len(self._normal))
        normal = parts @ self._normal if parts.any() else self._normal[0]
        # Quantiles in the order of the normal draws have the same dependence, and no noise in
        # their own distribution.
        out = np.empty(len(normal))
        out[np.argsort(normal)] = _t_quantiles(float(f"{df:.2g}"), len(normal))
        return out * np.sqrt(variance)


@lru_cache(256)
def _t_quantiles(df: float, count: int) -> NDArray:
    from scipy.special import stdtrit

    return stdtrit(min(df, 1e6), (np.arange(count) + 0.5) / count)
