"""A straight-line link to a unit's earlier residual counts as correlated noise, not as growth."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

import pybartcausal as pbc

UNITS = 600


@pytest.mark.parametrize("seed", range(3))
def test_growth_keeps_the_curve_of_a_link_and_the_noise_gets_its_slope(seed):
    """Growth jumps where the first residual passes 0. The trees take up the jump, slope and all."""
    rng = np.random.default_rng(seed)
    x, first, fresh = rng.normal(size=(3, UNITS))
    z = 1.0 * (rng.random(UNITS) < 0.5)
    second = 0.5 * first + 2.0 * (first > 0) + 0.5 * fresh
    waves = [{"time": 0, "z": 0.0, "y": x + first}, {"time": 1, "z": z, "y": x + z + second}]
    rows = [pd.DataFrame({"id": range(UNITS), "x": x, **wave}) for wave in waves]
    data = pd.concat(rows, ignore_index=True)
    short = {"chains": 2, "burn": 300, "draws": 100, "thin": 2, "seed": seed, "n_jobs": 1}
    fit = pbc.lbcf("y ~ x | z", data, id="id", time="time", propensity=0.5, **short)

    link, growth = linregress(first, second), fit.growth().mean().to_numpy()
    assert linregress(first, growth).slope == pytest.approx(0, abs=4 * link.stderr)
    noise_slope = np.mean(fit.covariance[:, 0, 1] / fit.covariance[:, 0, 0])
    assert noise_slope == pytest.approx(link.slope, abs=4 * link.stderr)
    curve = 2.0 * (first > 0) - linregress(first, 2.0 * (first > 0)).slope * first
    assert np.corrcoef(growth, curve)[0, 1] > 0.5
