"""Refusing a job that cannot fit in memory."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

SMALL = 200e6
"""Bytes that are not worth a look at the machine."""
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}
"""In versions 2 and 1: the limit, the use, and the part of it that only caches files."""


def require_memory(job: str, needs: Mapping[str, float]) -> None:
    """Raise MemoryError unless the bytes in `needs` are free. Its keys say how to need fewer."""
    if (total := sum(needs.values())) < SMALL:
        return
    if total > (free := free_memory()):
        advice = max(needs, key=needs.__getitem__)
        raise MemoryError(
            f"{job} needs about {total / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{advice}."
        )


def free_memory() -> float:
    """The bytes left under the tightest limit: of the machine, container, job or process."""
    import psutil

    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available, *_left_in_cgroups()]
    if hasattr(process, "rlimit"):
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - taken)
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        free.append(megabytes * 2**20 - used.rss)
    return max(min(free), 0)


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _left_in_cgroups() -> Iterator[int]:
    """What each control group around this process has left. Those without a limit say "max"."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, place = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, cached = _CGROUP_FILES[controller]
        own = Path(place.lstrip("/"))
        for folder in (_CGROUPS / controller / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                with suppress(OSError):
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    left += sum(int(counts.get(name, 0)) for name in cached)
                yield left
