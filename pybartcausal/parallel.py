"""Running jobs on joblib's active backend: threads, processes or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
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
        return (task(*job) for job in jobs)
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend = get_active_backend(prefer=prefer)[0]
    if hasattr(backend, "client"):
        return _on_dask(backend, task, jobs)
    pool = Parallel(
        n_jobs if len(jobs) > 1 else 1,
        prefer=prefer,
        batch_size=1,
        mmap_mode="c",  # the kernels are compiled for writable arrays
        return_as="generator" if backend.supports_return_generator else "list",
    )
    return iter(pool(delayed(task)(*job) for job in jobs))


def default_jobs() -> int:
    """Every core, unless `joblib.parallel_config` says how many."""
    from joblib.parallel import get_active_backend

    return get_active_backend()[1] or -1


def threads(n_jobs: int | None) -> int:
    """How many threads of this process `n_jobs` allows: one, if jobs go to other processes."""
    if n_jobs == 1:
        return 1
    from joblib import cpu_count
    from joblib.parallel import get_active_backend

    backend = get_active_backend(prefer="threads")[0]
    if not getattr(backend, "uses_threads", False):
        return 1
    return min(backend.effective_n_jobs(n_jobs), cpu_count())


class _Parcel:
    """A value in a form that Dask does not look into."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def deliver(self) -> "_Parcel":
        return self


def _on_dask(backend: Any, task: Callable[..., Any], jobs: Sequence[tuple]) -> Iterator[Any]:
    """Submit to the backend's client.

    joblib's own dispatch sends the data with every job or else scatters them, to be lost with their
    worker, and it waits for ever on a job that Dask has given up. Here the data are a task's
    result, which the scheduler can make again.
    """
    import dask

    submit = partial(backend.client.submit, **(backend.submit_kwargs | {"pure": False}))
    distinct = {id(job[0]): _Parcel(job[0]) for job in jobs}
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        data = {key: submit(parcel.deliver) for key, parcel in distinct.items()}
    try:
        futures = [submit(_call, _Parcel((task, job[1:])), data[id(job[0])]) for job in jobs]
        with backend.retrieval_context():
            yield from (future.result() for future in futures)
    finally:
        backend.client.cancel(list(data.values()))  # and with them, any jobs that are left


def _call(job: _Parcel, data: _Parcel) -> Any:
    task, arguments = job.value
    return task(data.value, *arguments)
