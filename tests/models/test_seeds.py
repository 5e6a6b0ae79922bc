"""Seeds, threads, progress and failures of chains."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pybartcausal.sampling.run.chain import Chain
from tests.models.cases import EVERY, fit, main, people, same

DATA = people()


def estimated(name):
    return {} if name == "bart" else {"propensity": None}


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("binary", [False, True])
def test_the_number_of_threads_does_not_change_the_draws(name, binary):
    data = DATA.assign(y=DATA["y"] > 1) if binary else DATA
    one, *more = (fit(name, data, chains=4, n_jobs=n, **estimated(name)) for n in (1, 2, 4))
    for other in more:
        assert same(one.predict(), other.predict())
        assert name == "bart" or one.propensity.equals(other.propensity)


@pytest.mark.parametrize("name", EVERY)
def test_no_two_chains_share_a_stream(name):
    firsts = [main(fit(name, DATA, chains=4, seed=seed)).draws[:, 0, 0] for seed in (1, 2)]
    assert len(np.unique(firsts)) == 8


@pytest.mark.parametrize("name", EVERY)
def test_global_random_state_is_neither_used_nor_changed(name):
    def state():
        return random.getstate(), str(np.random.get_state())  # noqa: NPY002

    before = state()
    unseeded = [main(fit(name, DATA, seed=seed, **estimated(name))) for seed in (1, None, None)]
    assert state() == before
    assert not same(*unseeded[1:])


@pytest.mark.parametrize("name", ["bart", "bcf", "bart_ite", "s_learner", "lbcf"])
def test_each_chain_can_be_recovered_and_thinning_keeps_every_nth_sweep(name):
    def draws(**options):
        return main(fit(name, DATA, burn=31, **options)).draws

    three = draws(chains=3, draws=5, thin=7)
    assert three.shape == (3, 5, 160)
    np.testing.assert_allclose(draws(chains=1, draws=5, thin=7), three[:1], atol=1e-9)
    np.testing.assert_allclose(draws(chains=3, draws=35, thin=1)[:, 6::7], three, atol=1e-9)


def test_fits_on_two_threads_equal_lone_fits():
    def draws(name):
        return main(fit(name, DATA, n_jobs=2)).draws

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(draws, EVERY))
    assert np.array_equal(together, list(map(draws, EVERY)))


@pytest.mark.parametrize("name", ["bart", "bcf", "lbcf"])
def test_progress_changes_nothing_and_off_prints_nothing(name, capfd):
    silent = fit(name, DATA, chains=4, n_jobs=3, progress=False, **estimated(name))
    assert capfd.readouterr() == ("", "")
    shown = fit(name, DATA, chains=4, n_jobs=3, progress=True, **estimated(name))
    out, err = capfd.readouterr()
    assert (out, "sweeps" in err) == ("", True)
    assert same(main(shown), main(silent))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_error_in_one_chain_reaches_the_caller_and_stops_the_others(n_jobs, monkeypatch):
    advance, chains, lock = Chain.advance, [], threading.Lock()

    def fail_once(chain, until):
        with lock:
            chains.extend([chain] * (chain not in chains))
        if chain is chains[0] and len(chains) == n_jobs:
            raise MemoryError("no room for this chain")
        advance(chain, until)

    with monkeypatch.context() as patch:
        patch.setattr(Chain, "advance", fail_once)
        with pytest.raises(MemoryError, match="this chain"):
            fit("bcf", DATA, chains=3, n_jobs=n_jobs, burn=10**8)
    sweeps = [chain.sweep for chain in chains]
    assert np.isfinite(main(fit("bcf", DATA)).draws).all()
    assert [chain.sweep for chain in chains] == sweeps
