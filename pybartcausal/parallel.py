"""Running jobs on joblib's active backend: threads, processes or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any


def run(
    task: Callable[..., Any],
    jobs: Sequence[tuple],
    n_jobs: int | None,
    prefer: str | None = "threads",
) -> Iterator[Any]:
    """`task(*job)` for each job, in order.

    A job's first item is its data. Jobs may have the same object there, and must not change it:
    a Dask worker gets it once. With `n_jobs=1` the jobs run here under any backend, so that a job
    on a worker does not send its own data out again.
    """
    if n_jobs == 1:
        yield from (task(*job) for job in jobs)
        return
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend = get_active_backend(prefer=prefer)[0]
    with _parcels([job[0] for job in jobs], getattr(backend, "client", None)) as parcels:
        yield from Parallel(
            n_jobs if len(jobs) > 1 else 1,
            prefer=prefer,
            batch_size=1,
            return_as="generator" if backend.supports_return_generator else "list",
        )(delayed(partial(_call, task, job[1:]))(parcels[id(job[0])]) for job in jobs)


class _Parcel:
    """Data in a form that Dask does not look into."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def deliver(self) -> "_Parcel":
        return self


@contextmanager
def _parcels(data: list[Any], client: Any) -> Iterator[dict[int, Any]]:
    """Each distinct object by its id: as a parcel, or with a Dask client as a parcel's future.

    Scattered data would be lost with their worker. A task's result is made again by the scheduler.
    """
    parcels = {id(each): _Parcel(each) for each in data}
    if client is None:
        yield parcels
        return
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        futures = {key: client.submit(own.deliver, pure=False) for key, own in parcels.items()}
    try:
        yield futures
    finally:
        client.cancel(list(futures.values()))  # and with them any jobs left after an interrupt


def _call(task: Callable[..., Any], arguments: tuple, parcel: Any) -> Any:
    # On a cluster with one thread in all, joblib calls this in the client, with the future itself.
    held = parcel if isinstance(parcel, _Parcel) else parcel.result()
    return task(held.data, *arguments)
