"""Independent jobs, run on this machine's cores or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from operator import call
from typing import TypeVar

from config.errors import WeirError
from detector.extras import import_extra

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 10


def run_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None, scheduler: str | None = None
) -> Iterator[Result]:
    """Yield each job's result, in the order of the jobs. `workers` defaults to one a core.

    A job may run twice if its worker dies, so it should have no effect but its result.
    """
    return _on_cluster(function, jobs, scheduler) if scheduler else _on_cores(function, jobs, workers)


def _on_cores(function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None) -> Iterator[Result]:
    from joblib import Parallel, cpu_count, delayed

    warnings.filterwarnings("ignore", "A worker stopped while")  # joblib replaces one that has grown, and loses nothing
    parallel = Parallel(max(1, min(workers or cpu_count(), len(jobs))), return_as="generator", batch_size=1)
    try:
        yield from parallel(delayed(function)(job) for job in jobs)
    except BrokenExecutor:
        raise WeirError("a worker process was killed, perhaps for lack of memory; run fewer jobs at once") from None


def _on_cluster(function: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str) -> Iterator[Result]:
    """The function and its data travel once, as a task. Scattered, as by joblib's backend, they die with a worker."""
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise WeirError(
            f"no Dask scheduler answers at {scheduler}; check the address, such as tcp://HOST:8786"
        ) from None
    with client, warnings.catch_warnings(action="ignore", category=UserWarning):  # it would advise scattering
        try:
            shared = client.submit(partial(_same, function), pure=False)
            for future in [client.submit(call, shared, job, pure=False) for job in jobs]:
                yield future.result()
        except distributed.KilledWorker:
            raise WeirError("one job killed several Dask workers; give them more memory") from None


def _same(value: Result) -> Result:
    return value
