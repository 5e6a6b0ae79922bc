"""What the chain imputes: missing treatments, and the latent outcome of a probit."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from pybartcausal.engine.simd import aligned
from pybartcausal.families.binary import draw_latents
from pybartcausal.sampling.model import Augmentation, Model, Noise, Scale, Term
from pybartcausal.sampling.run.chain import Chain, Schedule
from tests.sampling.monte_carlo import BATCHES, assert_chances, run

NA = np.nan
COVARIANCE = 0.5 * np.array([[1.0, 0.7, 0.4], [0.7, 1.5, 0.9], [0.4, 0.9, 1.2]])
Y = np.array(
    [[0.2, -0.5, 0.9, 0.1, -0.3], [1.6, -0.2, NA, 0.3, 1.4], [2.4, 1.0, 1.9, -0.4, 0.8]],
)
Z = np.array([[0, 0, 0, 0, 0], [NA, NA, NA, 0, 1], [NA, 1, 0, NA, 0]])
PROPENSITY = np.array([[0.5] * 5, [0.3, 0.6, 0.5, 0.5, 0.5], [0.7, 0.5, 0.5, 0.4, 0.5]])
WEIGHTS = np.array([1.0, 2.5, 0.6, 1.5, 1.0])


def linear_term(x, sd, **basis):
    design = aligned((1, 64), np.float32)
    design[0, : len(x)] = x
    return Term(np.arange(len(x)), design=design, scales=(Scale(sd),), **basis)


def chances_by_listing(terms):
    """Each missing treatment's posterior, from the normal likelihood of every way to fill them."""
    gaps, seen = np.isnan(Z), ~np.isnan(Y.ravel())
    fillings, masses = np.array(list(product((0, 1), repeat=gaps.sum()))), []
    for filling in fillings:
        z, covariance = Z.copy(), np.kron(COVARIANCE, np.diag(1 / WEIGHTS))
        z[gaps] = filling
        for term in terms:
            column = (term.loading[z[term.wave].astype(int)].T * term.design[0, :5]).ravel()
            covariance += term.scales[0].sd ** 2 * np.outer(column, column)
        likelihood = stats.multivariate_normal(cov=covariance[seen][:, seen]).pdf(Y.ravel()[seen])
        masses.append(likelihood * stats.bernoulli.pmf(filling, PROPENSITY[gaps]).prod())
    return np.average(fillings, axis=0, weights=masses)


def test_a_missing_treatment_is_drawn_given_every_wave_of_correlated_noise():
    """The first effect fades, one unit lacks both treatments, and another an outcome."""
    terms = (
        linear_term([1, 1, 1, 1, 1], 0.5, loading=np.ones((2, 3))),
        linear_term([1, 1, 1, 1, 1], 1.5, loading=np.array([[0, 0, 0], [0, 1, 0.6]]), wave=1),
        linear_term([1, -1, 0, 1, 0.5], 0.6, loading=np.array([[0, 0.2, 0], [0, 1, 1]]), wave=1),
        linear_term([1, 0.8, 1, 1.3, 1], 1.2, loading=np.array([[0, 0, 0], [0, 0, 1]]), wave=2),
    )
    model = Model(Y, terms, Noise("fixed"), WEIGHTS, treatment=Z, propensity=PROPENSITY)
    schedule, shares = Schedule(200, 2000, 2), []
    for seed in np.random.SeedSequence(0).spawn(BATCHES):
        chain = Chain(model, schedule, seed)
        chain.noise.precision[:] = np.linalg.inv(COVARIANCE)
        chain.advance(schedule.sweeps)
        shares.append(chain.draws().treated)
    series = np.repeat(shares, schedule.draws, axis=0).T
    assert_chances(dict(enumerate(series)), chances_by_listing(terms), sharpness=0.004)


@pytest.mark.parametrize("offset", [-8.0, -2.0, -0.4, 0.5, 7.0])
def test_a_probit_intercept_has_its_exact_posterior_in_any_tail(offset):
    y, grid = np.array([1.0, 1.0, 0.0]), np.linspace(-12, 12, 24_001)
    probit = Augmentation(draw_latents, np.full((1, 3), offset))
    model = Model(y[None], (linear_term([1] * 3, 0.8),), Noise("fixed"), None, probit)
    draws = run(model, 20_000, 3).values[0][:, 0]
    log = stats.norm.logcdf(np.outer(grid + offset, 2 * y - 1)).sum(axis=1) - grid**2 / 2 / 0.8**2
    totals = np.cumsum(np.exp(log - log.max()))
    chances = {chance: chance for chance in (0.05, 0.25, 0.5, 0.75, 0.95)}
    assert_chances({p: draws < np.interp(p, totals / totals[-1], grid) for p in chances}, chances)
