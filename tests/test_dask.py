"""Everything that runs in parallel, on a real Dask cluster of two processes on loopback."""

import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import distributed
import joblib
import numpy as np
import pytest

import pybartcausal as pbc
from pybartcausal import parallel
from pybartcausal.analysis.repeats import Repeats
from pybartcausal.gmethods.problem import Problem
from pybartcausal.sampling.model import Model
from pybartcausal.sampling.run.chain import Chain
from tests.models.cases import fit, fit_panel, panel, people
from validation.study import replicate

PATIENCE = 300
KINDS = (Model, Repeats, Problem)


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # for its health check
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def on_dask(work, *arguments):
    with joblib.parallel_config(backend="dask"):
        return work(-1, *arguments)


def chains(n_jobs):
    return fit("bcf", people(), chains=6, n_jobs=n_jobs).effects().draws


def plausible_values(n_jobs):
    data = panel(60, 3).eval("y2 = y + x").eval("y3 = y - x")
    values = {"plausible_values": ["y", "y2", "y3"], "chains": 3}
    return fit_panel(data, n_jobs=n_jobs, **values).effects().draws


def folds(n_jobs):
    model = fit("bart", people())
    return pbc.analysis.cross_validate(model, 6, n_jobs=n_jobs).predictions["predicted"]


def resamples(n_jobs):
    return pbc.analysis.bootstrap(fit("bcf", people()), 6, n_jobs=n_jobs).replicates


def permutations(n_jobs):
    return pbc.analysis.variable_selection(fit("bart", people()), 4, 2, n_jobs=n_jobs).thresholds


def gest_replicates(n_jobs):
    data, keys = pbc.datasets.gesttools_panel(5000, 0), {"id": "id", "time": "time", "seed": 1}
    found = pbc.gest("Y ~ U + L | A", data, bootstrap=60, n_jobs=n_jobs, **keys)
    return found.parameters.replicates


def one_replication(seed):
    return {"bart": {"mean": fit("bart", people(seed=seed)).predict().draws.mean()}}


def replications(n_jobs):
    return replicate(one_replication, range(4), n_jobs)


def count_arrivals(folder):
    """In a worker, add a line to its own file whenever a model or its data are unpickled."""

    def arrive(self, state):
        self.__dict__.update(state)
        with (folder / str(os.getpid())).open("a") as file:
            print(type(self).__name__, file=file)

    for kind in KINDS:
        kind.__setstate__ = arrive


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (chains, {"Model": 1}),
        (plausible_values, {"Model": 3}),
        (folds, {"Repeats": 1}),
        (resamples, {"Repeats": 1}),
        (permutations, {"Repeats": 1}),
        (gest_replicates, {"Problem": 1}),
        (replications, {}),
    ],
)
def test_results_equal_local_ones_and_data_reach_a_worker_once(client, tmp_path, work, expected):
    local = work(1)
    client.run(count_arrivals, tmp_path)
    before = client.cluster.scheduler.n_tasks
    rounding = 1e-10 * (work is gest_replicates)  # BLAS sums in another order on one thread
    np.testing.assert_allclose(on_dask(work), local, rtol=rounding)
    assert client.cluster.scheduler.n_tasks >= before + 4
    arrivals = [Counter(path.read_text().split()) for path in tmp_path.iterdir()]
    assert all(own <= Counter(expected) for own in arrivals)
    assert sum(arrivals, Counter()) >= Counter(expected)


def stall(folder):
    """In a worker, make the next chain stop after its first sweep, and say so."""
    advance = Chain.advance

    def stalled(chain, until):
        advance(chain, until)
        (folder / str(os.getpid())).touch()
        time.sleep(PATIENCE)

    Chain.advance = stalled
    return os.getpid()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("killed", [1, 2])
def test_draws_survive_workers_killed_in_mid_chain(client, tmp_path, killed):
    """When both go, no worker is left that holds the data."""
    local = chains(1)
    client.wait_for_workers(2, PATIENCE)
    client.run(count_arrivals, tmp_path)  # the last test's folder may be gone
    (flags := tmp_path / "stalled").mkdir()
    victims = client.run(stall, flags, workers=list(client.nthreads())[:killed]).values()
    with ThreadPoolExecutor(1) as background:
        running = background.submit(on_dask, chains)
        while len(list(flags.iterdir())) < killed and not running.done():
            time.sleep(0.05)
        assert not running.done()
        for process in victims:
            os.kill(process, signal.SIGKILL)
        np.testing.assert_array_equal(running.result(PATIENCE), local)


def test_a_job_that_kills_every_worker_it_meets_is_an_error(client, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(distributed.KilledWorker):
        on_dask(lambda n_jobs: list(parallel.run(os._exit, [(1,)], n_jobs)))


def test_processes_take_arrays_that_joblib_maps_read_only():
    with joblib.parallel_config(backend="loky", max_nbytes=0):
        np.testing.assert_array_equal(chains(2), chains(1))
