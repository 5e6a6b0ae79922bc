"""The package on machines that are short of memory, disk, fonts or letters."""

import errno
import io
import os
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pybartcausal as pbc
from pybartcausal import memory
from pybartcausal.plots import charts
from pybartcausal.posterior.averages import Average
from pybartcausal.posterior.convergence import Chains
from pybartcausal.sampling.run.sampler import Sampler
from tests.saved.examples import panel

KERNEL = """
from pybartcausal.engine.jit import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def compile_anew(tmp_path, monkeypatch):
    """Defines a small kernel, as a new process would, with its cache in `tmp_path`."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (source := tmp_path / "small.py").write_text(KERNEL)

    def define():
        names = {"__name__": __name__}
        exec(compile(KERNEL, source, "exec"), names)
        return names["double"]

    return define


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("length", [0, 40])
def test_a_damaged_cache_is_compiled_again_and_mended(compile_anew, tmp_path, ending, length):
    compile_anew()(1)
    os.truncate(next(tmp_path.rglob(f"*.{ending}")), length)
    for hits in (0, 1):
        double = compile_anew()
        assert (double(2), len(double.stats.cache_hits)) == (4, hits)


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_costs_only_the_cache(compile_anew, monkeypatch):
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full_disk)
    assert compile_anew()(2) == 4


def test_without_the_compiler_there_is_a_message():
    code = "import pybartcausal as pbc; print('in'); pbc.bart([1, 2, 3, 4], [1, 3, 2, 5])"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.stdout.strip() == b"in"
    assert b"NUMBA_DISABLE_JIT is set" in done.stderr.splitlines()[-1]


def test_failed_writes_name_the_users_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = pbc.gest("Y ~ L | A", panel(200), id="id", time="time")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"Cannot write mine\.pbc: No space left") as caught:
        fit.save("mine.pbc")
    assert (caught.value.errno, os.listdir()) == (errno.ENOSPC, [])
    monkeypatch.setattr("tempfile.TemporaryFile", full_disk)
    with pytest.raises(OSError, match="Cannot write chains: No space left"):
        Sampler.of({"seed": 0}, "chains")


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/jobs/7", "jobs", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/7",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, line, folder, names):
    (tmp_path / "cgroup").write_text(f"3:cpu:/\n{line}\n")
    (tmp_path / folder / "7").mkdir(parents=True)
    (tmp_path / folder / "7" / names[0]).write_text("max\n")
    (tmp_path / folder / names[0]).write_text("9000\n")
    (tmp_path / folder / names[1]).write_text("8000\n")
    (tmp_path / folder / "memory.stat").write_text(f"anon 6000\n{names[2]} 2000\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.free_memory() == 3000


def test_a_jobs_limit_refuses_all_contrasts_among_many_groups(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "4500")
    groups = Average(np.zeros((1000, 1000)), pd.RangeIndex(1000), Chains(4, 250), "", pd.Series())
    with pytest.raises(MemoryError, match=r"1,000 groups.*contrast\(first, second\)"):
        groups.contrast()
    assert len(groups.contrast(3, 4)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_ulimit_counts(monkeypatch):
    monkeypatch.setattr("psutil.Process.rlimit", lambda *_: (1000, 1000))
    assert memory.free_memory() == 0


def test_joblibs_setting_is_the_default():
    assert Sampler.of({}).n_jobs == -1
    with joblib.parallel_config(n_jobs=1):
        assert (Sampler.of({}).cores(), Sampler.of({"n_jobs": 2}).n_jobs) == (1, 2)


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "ascii"])
def test_results_print_in_any_encoding(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    posterior = pbc.Posterior.of(np.ones((4, 1)), ["北 ≤ 2"], Chains(2, 2), "R²")
    summary = pbc.Summary("4 × 250", tables={"effects": posterior.to_frame()})
    print(posterior, summary, summary.to_markdown(), flush=True)
    shown = sys.stdout.buffer.getvalue().decode(encoding)
    assert (shown.count("\\u5317 <= 2"), shown.count("&#21271;")) == (2, 1)


@pytest.mark.parametrize(("labels", "count"), [(["ℊ", "𝒜"], 0), (["\U00018b00", "\U00018b01"], 1)])
def test_labels_find_a_font_or_warn_once(labels, count):
    frame = pd.DataFrame({"estimate": 1, "lower": 0, "upper": 2}, labels)
    with warnings.catch_warnings(record=True, action="always") as caught:
        ax = charts.intervals(frame, *labels, title=labels[0], ax=Figure().subplots())
        ax.figure.savefig(io.BytesIO())
    assert [str(warning.message)[:7] for warning in caught] == ["No font"] * count
