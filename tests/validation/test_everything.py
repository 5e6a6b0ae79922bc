import inspect
from functools import cache

import pytest

import pybartcausal as pbc
import r_compat
from pybartcausal.cli.commands import main
from pybartcausal.sklearn import BartClassifier, BartRegressor
from validation.everything import groups
from validation.everything.jobs import WARM_UP, Job

SPELLINGS = ("dbarts", "bartCause", "bartMachine", "bcf", "gesttools")


@cache
def timed(group):
    """Run the group at its smallest size, and return the functions that it called."""
    called = [row.function for row in groups.run(group, WARM_UP, peers=False)]
    return {getattr(function, "__func__", function) for function in called}


def functions(*modules):
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    return {name: one for name, one in found.items() if inspect.isfunction(one)}


def test_no_public_function_is_left_out():
    """Methods of results need no check: the benchmark lists them from their classes."""
    spelled = (getattr(r_compat, name) for name in SPELLINGS)
    public = functions(pbc, pbc.datasets, pbc.analysis, pbc.plots, *spelled)
    public |= {name: command for name, command in main.commands.items() if name != "compare"}
    for kind in (BartClassifier, BartRegressor):
        own = vars(kind).items()
        public |= {f"{kind}.{n}": f for n, f in own if inspect.isfunction(f) and n[0] != "_"}
    called = set().union(*(timed(group) for group in groups.GROUPS if group != "bridge"))
    assert [name for name, function in public.items() if function not in called] == []


@pytest.mark.r
def test_nothing_that_runs_r_is_left_out(tmp_path):
    listed = {job.function for job in groups.GROUPS["bridge"](WARM_UP, tmp_path)}
    public = functions(r_compat, r_compat.adapters) | {"compare": main.commands["compare"]}
    assert [name for name, function in public.items() if function not in listed] == []


def test_a_job_is_set_beside_its_fastest_peer(monkeypatch):
    def group(size, folder):
        yield Job(abs, 1).beside("slow", lambda: 9.0).beside("quick", lambda: 2.0)
        yield Job(round, 1).beside("absent", lambda: 1.0, unless=True)

    monkeypatch.setitem(groups.GROUPS, "two", group)
    first, second = groups.run("two", WARM_UP)
    assert (first.peer, first.ratio) == ("quick", 2.0 / first.seconds)
    assert not second.peer
    assert [row.job for row in groups.run("two", WARM_UP, "rou")] == ["round"]
