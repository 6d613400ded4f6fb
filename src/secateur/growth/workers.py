"""Threads for one job. Kernels release the GIL and return often, so that Ctrl-C and progress get through."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from secateur.checks import check_whole
from secateur.errors import either

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[str, float], None]  # the stage, and the share of it that is done

WORTH_A_THREAD = 30_000  # values in a table


class Workers:
    """Runs jobs on a pool, or in turn where there is none."""

    def __init__(self, pool: ThreadPoolExecutor | None = None, stopped: threading.Event | None = None) -> None:
        self.pool = pool
        self.stopped = stopped or threading.Event()

    def alone(self) -> "Workers":
        """Workers for a job that already has its thread, which stop when these do."""
        return Workers(None, self.stopped)

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The result of each job, in order."""
        return map(work, jobs) if self.pool is None else self.pool.map(work, jobs)

    def drain(self, work: Callable[[Job], list[Job]], first: Job) -> None:
        """Run a job, and the jobs that each job returns, until there are none."""
        if self.pool is None:
            waiting = [first]
            while waiting:
                if self.stopped.is_set():
                    raise CancelledError
                waiting += work(waiting.pop())
            return
        running = {self.pool.submit(work, first)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            running |= {self.pool.submit(work, job) for future in done for job in future.result()}


def count_threads(n_jobs: int | None) -> int:
    """`n_jobs` threads, or for -1 one per processor, -2 one fewer."""
    n_jobs = 1 if n_jobs is None else n_jobs
    check_whole(either("n_jobs", "--jobs"), abs(n_jobs) if isinstance(n_jobs, int) else n_jobs, 1, 4096)
    processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return n_jobs if n_jobs > 0 else max(processors + 1 + n_jobs, 1)


@contextmanager
def start_workers(n_jobs: int | None, values: int) -> Iterator[Workers]:
    """Workers for a table of so many values."""
    threads = count_threads(n_jobs)
    workers = Workers(ThreadPoolExecutor(threads) if threads > 1 and values >= WORTH_A_THREAD else None)
    try:
        yield workers
    finally:
        workers.stopped.set()
        if workers.pool is not None:
            workers.pool.shutdown(wait=False, cancel_futures=True)
