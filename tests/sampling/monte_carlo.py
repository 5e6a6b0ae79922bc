"""Running a chain, and comparing its averages with known values within Monte Carlo error."""

import numpy as np
from scipy import stats

from pybartcausal.engine.binning import Cuts, Grid
from pybartcausal.sampling.run.chain import Chain, Schedule

FALSE_ALARM = 1e-4
"""The chance that a right sampler fails one test, shared among that test's comparisons."""
BATCHES = 50


def run(model, draws, thin, burn=500, seed=0):
    schedule = Schedule(burn, draws, thin)
    chain = Chain(model, schedule, np.random.SeedSequence(seed))
    chain.advance(schedule.sweeps)
    return chain.draws()


def binned(values, levels=None, shares=None):
    """All rows of `values` (inputs × rows), as a forest sees them."""
    values = np.array(values, float)
    grid = Grid.of(values, levels or [0] * len(values), Cuts())
    shares = np.ones(len(values)) if shares is None else np.array(shares, float)
    return grid.select(grid.encode(values), shares, np.arange(values.shape[1]))


def batch_means(series):
    """The mean of a chain's series, and its standard error."""
    means = np.reshape(series, (BATCHES, -1)).mean(axis=1)
    return means.mean(), means.std(ddof=1) / BATCHES**0.5


def assert_chances(events, expected, sharpness=0.01):
    """Each named event, true or false in each draw, is as frequent as expected.

    An expected value is a probability, or independent draws of the same event. No standard error
    may exceed `sharpness`, so that a chain cannot pass by mixing badly.
    """
    assert events
    limit = stats.t.isf(FALSE_ALARM / 2 / len(events), BATCHES - 1)
    wrong = []
    for name, series in events.items():
        found, error = batch_means(series)
        chance = np.mean(expected[name])
        error = max(error, np.sqrt(abs(chance * (1 - chance)) / len(series)), 1e-9)
        if np.ndim(expected[name]):
            error = np.hypot(error, np.std(expected[name]) / len(expected[name]) ** 0.5)
        if abs(found - chance) > limit * error or error > sharpness:
            wrong.append(f"{name}: {found:.4f} ± {error:.4f}, not {chance:.4f}")
    assert not wrong, "\n".join(wrong)


def assert_distributions(**pairs):
    """Each chain's series has the quantiles of the scipy distribution paired with it."""
    events, expected = {}, {}
    for name, (series, law) in pairs.items():
        for chance in (0.05, 0.25, 0.5, 0.75, 0.95):
            events[name, chance], expected[name, chance] = series < law.ppf(chance), chance
    assert_chances(events, expected)
