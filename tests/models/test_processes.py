"""What needs a process of its own: Ctrl-C, forks and the compile cache."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import pybartcausal as pbc
from tests.models.cases import fit, people

ROOT = Path(__file__).parents[2]
PATIENCE = 300
START = """
from tests.models.cases import fit, people
def answer(name="bart"):
    return fit(name, people(), n_jobs=2).predict().draws.sum()
"""
INTERRUPTED = """
import signal, sys, time
from pybartcausal.sampling.run.chain import Chain

signal.signal(signal.SIGINT, signal.default_int_handler)
before, advance, calls = answer("bcf"), Chain.advance, []

def announce(chain, until):
    advance(chain, until)
    calls.append(chain)
    if len(calls) == 12:
        print("sampling", flush=True)

Chain.advance = announce
try:
    fit("bcf", people(), chains=4, n_jobs=int(sys.argv[1]), burn=10**9, progress=True)
except KeyboardInterrupt:
    time.sleep(1)
    made = len(calls)
    time.sleep(1)
    print("stopped", len(calls) == made, answer("bcf") == before)
"""
FORKED = """
import multiprocessing
before = answer()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(answer) == before)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, forks and POSIX folders")


@contextmanager
def python(code, *args, cwd=ROOT, **environment):
    command = [sys.executable, "-c", code, *args]
    environment = os.environ | {"PYTHONPATH": str(cwd)} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=cwd, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out.split(), err


@posix
@pytest.mark.parametrize("n_jobs", ["1", "2"])
def test_ctrl_c_stops_every_chain_and_the_next_fit_works(n_jobs):
    with python(START + INTERRUPTED, n_jobs) as process:
        assert process.stdout.readline() == "sampling\n"
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == ["stopped", "True", "True"]


@posix
def test_a_fork_after_a_fit_gives_the_same_draws():
    with python(START + FORKED) as process:
        assert finish(process)[0] == ["True"]


def test_two_processes_fill_an_empty_cache_and_a_third_compiles_nothing(tmp_path):
    expected = [str(fit("bart", people()).predict().draws.sum())]
    for processes, compiles in ((2, True), (1, False)):
        with ExitStack() as stack:
            code, cache = START + "print(answer())", {"NUMBA_CACHE_DIR": str(tmp_path)}
            running = [stack.enter_context(python(code, **cache)) for _ in range(processes)]
            outs, errs = zip(*map(finish, running), strict=True)
        assert outs == (expected,) * processes
        assert any("compiling" in err for err in errs) == compiles


@posix
def test_kernels_compile_where_no_cache_folder_can_be_made(tmp_path):
    """A file stands where each folder would go. One small kernel serves for all."""
    package = tmp_path / "pybartcausal"
    shutil.copytree(
        Path(pbc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    blocked = tmp_path / "file"
    for path in (blocked, *(each.with_name("__pycache__") for each in package.rglob("*.py"))):
        path.touch()
    code = """
import numpy as np
from pybartcausal.engine.binning import Cuts, Grid
x = np.array([[5.0, 1.0, 3.0]])
print(*Grid.of(x, [0], Cuts()).encode(x)[0, :3])
"""
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    with python(code, cwd=tmp_path, **folders) as process:
        assert finish(process)[0] == ["2", "0", "1"]
    assert not list(tmp_path.rglob("*.nbi"))
