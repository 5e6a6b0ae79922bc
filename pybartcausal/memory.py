"""Refusing a job that cannot fit in memory."""

from collections.abc import Mapping

SMALL = 200e6
"""Bytes that are not worth a look at the machine."""


def require_memory(job: str, needs: Mapping[str, float]) -> None:
    """Raise MemoryError unless the bytes in `needs` are free. Its keys say how to need fewer."""
    if (total := sum(needs.values())) < SMALL:
        return
    import psutil

    if total > (free := psutil.virtual_memory().available):
        advice = max(needs, key=needs.__getitem__)
        raise MemoryError(
            f"{job} needs about {total / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{advice}."
        )
