"""Memory stays in proportion to the job, and a job that cannot fit is refused before it starts."""

import gc
import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

import pybartcausal as pbc
from pybartcausal.models import footprint
from pybartcausal.sampling.run.chain import Chain
from tests.models.cases import FORESTS, fit, main, people, report

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")


@contextmanager
def traced():
    """Python's and numpy's allocations. The kernels make none that last."""
    gc.collect()
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


def test_intervals_for_many_rows_never_hold_all_their_draws():
    fitted = pbc.bart("y ~ x1", people(), trees=2, chains=1, burn=10, draws=4000, thin=1, seed=0)
    new = pd.DataFrame({"x1": np.linspace(-2, 2, 200_000)})
    fitted.predict(new[:1]).to_frame()
    with traced() as memory:
        assert fitted.predict(new).to_frame().notna().all(axis=None)
        assert memory()[1] < 200_000 * 4000 * 8 / 50


def test_fits_in_a_loop_leave_nothing_behind():
    data, held = people(1000), []
    fit("bcf", data).effects().to_frame()
    with traced() as memory:
        for seed in range(30):
            fit("bcf", data, seed=seed).effects().to_frame()
            if seed in (4, 29):
                gc.collect()
                held.append(memory()[0])
        kept = fit("bcf", data)
        size = memory()[0] - held[-1]
    assert kept.used.all()
    assert held[1] - held[0] < size


def test_a_run_ten_times_longer_takes_no_more_memory():
    data, peaks = people(1000), []
    for burn in (10, 1000, 10_000):
        with traced() as memory:
            fit("bcf", data, burn=burn)
            peaks.append(memory()[1])
    assert peaks[2] < 1.2 * peaks[1]


def test_a_tree_at_its_limit_is_reported():
    x = np.random.default_rng(0).random((5000, 1))
    prior = pbc.BartPrior(power=0.0)
    fitted = pbc.bart(
        x, np.sin(60 * x[:, 0]), trees=1, prior=prior, chains=1, burn=5000, draws=10, seed=0
    )
    assert "limit of 128 leaves" in report(fitted)


@pytest.mark.parametrize("name", ["bart", "lbcf", *FORESTS])
def test_too_many_draws_are_refused_before_any_sweep(name, monkeypatch):
    monkeypatch.delattr(Chain, "advance")
    estimated = {} if name == "bart" else {"propensity": None}
    with pytest.raises(MemoryError, match=r"about [\d,.]+ GB .* GB is free.* lower draws"):
        fit(name, people(), draws=10**10, **estimated)


def test_all_draws_of_too_many_rows_are_refused_but_their_means_are_not(monkeypatch):
    posterior = main(fit("bart", people(), draws=500), people(30_000))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1e8))
    with pytest.raises(MemoryError, match=r"about 0.2 GB .* 0.1 GB is free.* \.to_frame\(\)"):
        _ = posterior.draws
    assert len(posterior.mean()) == 30_000


@pytest.mark.parametrize("name", ["bart", "bcf", "lbcf"])
@pytest.mark.parametrize(("rows", "draws"), [(200_000, 5), (200, 20_000)])
def test_the_estimate_is_near_the_memory_used(name, rows, draws, monkeypatch):
    needs, data = [], people(rows)
    monkeypatch.setattr(footprint, "require_memory", lambda _, own: needs.append(sum(own.values())))
    fit(name, people())
    with traced() as memory:
        fit(name, data, burn=20, draws=draws)
        assert 1 / 3 < needs[-1] / memory()[1] < 3
