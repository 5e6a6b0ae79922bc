"""The outcome's slopes on the propensity take up confounding, and none of the effect."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pybartcausal as pbc

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.OverlapWarning")


def error(seed, prior):
    """The mean of the rows' effects less that of least squares, which is the right model."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 40))
    index = x.sum(axis=1) / 40**0.5
    z = 1 * (rng.random(300) < expit(index))
    y = 1.5 * index + z + rng.normal(size=300)
    # A propensity that has learnt some of the treatment by heart, as trees do.
    score = 0.9 * expit(index + 0.4 * rng.normal(size=300)) + 0.1 * z
    data = pd.DataFrame(x).add_prefix("x").assign(y=y, z=z)
    options = {"chains": 1, "burn": 200, "draws": 100, "thin": 1, "trees": (20, 5), "n_jobs": 1}
    fit = pbc.bcf("y ~ . | z", data, propensity=score, prior=prior, seed=seed, **options)
    squares = np.linalg.lstsq(np.column_stack([z, x, np.ones(300)]), y)[0][0]
    return fit.effects().mean().mean() - squares


def test_an_overfitted_propensity_takes_up_no_effect():
    priors = pbc.BcfPrior(), pbc.BcfPrior(two_propensity_slopes=False)
    two, one = np.array([[error(seed, prior) for seed in range(8)] for prior in priors])
    assert abs(two.mean()) < 0.06  # half of least squares' standard error
    assert one.mean() < -0.12
