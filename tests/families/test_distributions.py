"""Each family's density, simulation, variance and residuals describe one distribution."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pybartcausal.families import COUNT, NORMAL, POSITIVE
from pybartcausal.families.count import polya_gamma
from pybartcausal.sampling.updates import log_variance

DRAWS = 40_000
LIMIT = 5.0
"""In standard errors."""
TAIL = {"tail share": 0.3, "tail shift": -1.0, "tail variance ratio": 2.0}


def positive(sigma, chance):
    mean = chance * np.exp(1) * (0.7 * np.exp(sigma**2 / 2) + 0.3 * np.exp(sigma**2 - 1))
    return POSITIVE, {"mean": mean, "latent": 1.0, "sigma": sigma, "chance": chance, **TAIL}


DISTRIBUTIONS = st.one_of(
    st.builds(lambda sd: (NORMAL, {"mean": 2.0, "sigma": sd}), st.floats(0.1, 5)),
    st.builds(
        lambda m, r: (COUNT, {"mean": m, "dispersion": r}), st.floats(0.2, 30), st.floats(0.5, 50)
    ),
    st.builds(positive, st.floats(0.2, 0.7), st.floats(0.2, 1)),
)


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < LIMIT * values.std() / len(values) ** 0.5


@settings(max_examples=24)
@given(DISTRIBUTIONS)
def test_simulation_has_the_mean_variance_density_and_residuals(distribution):
    (family, own), rng = distribution, np.random.default_rng(0)
    rows = {name: np.full(DRAWS, value) for name, value in own.items()}
    y = family.simulate(rows, rng)
    assert_mean(y, own["mean"])
    assert_mean((y - own["mean"]) ** 2, family.variance(rows)[0])
    assert stats.kstest(family.standardised(y, rows, rng), "norm").pvalue > 1e-6

    top = np.quantile(y, 0.9)
    if family is COUNT:
        below = np.exp(family.log_density(np.arange(top + 1), own)).sum()
    else:
        grid = np.linspace(y.min() - 1 if family is NORMAL else 1e-9, top, 20_001)
        below = np.trapezoid(np.exp(family.log_density(grid, own)), grid)
        below += (family is POSITIVE) * np.exp(family.log_density(np.zeros(1), own))[0]
    assert_mean(y <= top, below)


@numba.njit
def polya_gammas(shape, tilt, rng):
    return np.array([polya_gamma(shape, tilt, rng) for _ in range(5 * DRAWS)])


@settings(max_examples=15)
@given(shape=st.floats(0.3, 20), tilt=st.floats(-6, 6), step=st.floats(0.2, 1.5))
def test_polya_gamma_draws_have_their_laplace_transform(shape, tilt, step):
    """E exp(−ω(ψ² − c²)/2) = (cosh(c/2) / cosh(ψ/2))^b, on which the augmentation rests."""
    draws, moved = polya_gammas(shape, tilt, np.random.default_rng(0)), abs(tilt) + step
    expected = (np.cosh(tilt / 2) / np.cosh(moved / 2)) ** shape
    assert_mean(np.exp(-draws * (moved**2 - tilt**2) / 2), expected)


def test_the_mixture_is_the_density_of_a_log_chi_square():
    errors = np.linspace(-25, 5, 3001)
    sds = log_variance.VARIANCES**0.5
    mixture = stats.norm.pdf(errors[:, None], log_variance.MEANS, sds) @ log_variance.SHARES
    assert mixture == pytest.approx(stats.chi2(1).pdf(np.exp(errors)) * np.exp(errors), abs=4e-4)
