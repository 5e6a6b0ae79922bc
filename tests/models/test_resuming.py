"""Longer runs, checkpoints and threads all give the draws of one unbroken, lone chain."""

import copy
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal import parallel
from pybartcausal.engine import forest
from pybartcausal.sampling.run.chain import Chain
from tests.models.cases import EVERY, fit, fit_panel, main, panel, people, same
from tests.models.test_processes import posix, python

LONG = {"burn": 20, "draws": 20, "thin": 500, "seed": None}
KILLED = f"""
import os, signal, sys
from pybartcausal.sampling.run import sampler as chains
from pybartcausal.sampling.run import checkpoints as snapshots
from tests.models.cases import fit, people

chains.CHECKPOINT_SECONDS, write = 0.0, snapshots.Place.write

def write_and_die(place, snapshot):
    write(place, snapshot)
    if place.path.stem.endswith("-1") and snapshot["clock"]["kept"]:
        os.kill(os.getpid(), signal.SIGKILL)

snapshots.Place.write = write_and_die
fit("bcf", people(), checkpoint=sys.argv[1], **{LONG})
"""


@pytest.fixture
def sweeps(monkeypatch):
    """The number of sweeps in each chunk that any chain makes from here on."""
    made, advance = [], Chain.advance

    def counting(chain, until):
        made.append(until - chain.sweep)
        advance(chain, until)

    monkeypatch.setattr(Chain, "advance", counting)
    return made


@pytest.mark.parametrize("name", EVERY)
def test_an_extended_fit_is_one_that_ran_longer(name, sweeps):
    estimated = {} if name == "bart" else {"propensity": None}
    short, long = (fit(name, people(), draws=draws, **estimated) for draws in (20, 90))
    before = main(short).draws
    sweeps.clear()
    extended = pbc.extend(pbc.extend(short, 30, n_jobs=1), 40, n_jobs=2)
    if name not in ("x_learner", "linear_interaction"):  # those fit a stage afresh
        assert sum(sweeps) == 2 * 70 * (2 if name == "bart_ite" else 1)
    assert same(main(extended), main(long))
    assert same(extended.parameters(), long.parameters())
    assert same(main(pbc.extend(short, 70)), main(long))
    assert np.array_equal(main(short).draws, before)


def test_a_fit_without_its_chains_is_extended_from_its_seed(tmp_path):
    short, long = (fit("bcf", people(), draws=draws) for draws in (20, 30))
    short.save(tmp_path / "fit")
    for other in (pbc.load(tmp_path / "fit"), copy.deepcopy(short)):
        assert same(pbc.extend(other, 10).effects(), long.effects())


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 150), st.integers(1, 4), st.integers(1, 40), st.booleans())
def test_every_hidden_part_of_the_state_is_carried_over(burn, thin, draws, in_panel):
    def run(draws):
        options = {"burn": burn, "thin": thin, "draws": draws, "chains": 1}
        if in_panel:
            data = panel(40)
            return fit_panel(data.assign(z=data["z"].mask(data.index % 7 == 0)).drop(9), **options)
        return fit("bcf", people().assign(y=lambda d: d["y"] > 1), group="x2", **options)

    assert same(pbc.extend(run(draws), 9).effects(), run(draws + 9).effects())


@posix
def test_a_killed_run_resumes_with_the_same_draws(tmp_path, sweeps):
    with python(KILLED, str(tmp_path)) as process:
        assert process.wait() == -9, process.stderr.read()
    resumed = fit("bcf", people(), checkpoint=tmp_path, **LONG)
    assert 0 < sum(sweeps) < 10_000
    unbroken = fit("bcf", people(), **LONG | {"seed": resumed.call.options["seed"]})
    assert same(resumed.effects(), unbroken.effects())


def test_a_checkpoint_serves_only_the_run_that_wrote_it(tmp_path, sweeps):
    first = fit("bart", people(), checkpoint=tmp_path)
    changed = people().assign(y=lambda d: d["y"].mask(d.index == 5, 0.0))
    prior = pbc.BartPrior(k=3)
    for data, change in [(changed, {}), (people(), {"seed": 2}), (people(), {"prior": prior})]:
        found = fit("bart", data, checkpoint=tmp_path, **change)
        assert same(found.predict(), fit("bart", data, **change).predict())
    shorter = fit("bart", people(), checkpoint=tmp_path, draws=5)
    assert np.array_equal(shorter.predict().draws, first.predict().draws[:, :5])
    sweeps.clear()
    assert same(fit("bart", people(), checkpoint=tmp_path).predict(), first.predict())
    assert not sweeps


def test_a_bad_checkpoint_is_named(tmp_path):
    fit("bart", people(), checkpoint=tmp_path)
    path = next(tmp_path.glob("chain-*"))
    with pytest.raises(NotADirectoryError, match="is a file"):
        fit("bart", people(), checkpoint=path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        fit("bart", people(), checkpoint=tmp_path)


@pytest.mark.parametrize("name", ["bart", "bcf", "lbcf"])
def test_threads_within_a_chain_leave_the_draws_as_they_are(name, monkeypatch):
    monkeypatch.setattr(forest, "STRIPE", 256)
    monkeypatch.setattr(parallel, "threads", lambda n_jobs: n_jobs)
    helpers, start = [], Chain.__init__

    def record(chain, *arguments):
        start(chain, *arguments)
        if arguments[3:]:  # and not a chain of the log variance
            helpers.append(chain.threads)

    monkeypatch.setattr(Chain, "__init__", record)
    data, running = people(3000), threading.active_count()
    alone, *helped = (main(fit(name, data, chains=1, n_jobs=count)) for count in (1, 2, 3))
    assert helpers == [1, 2, 3]
    assert all(same(alone, each) for each in helped)
    assert threading.active_count() == running
