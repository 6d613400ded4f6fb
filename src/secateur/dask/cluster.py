"""A cluster on this machine, for tables that are larger than its memory."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster

LOOPBACK = "127.0.0.1"
# Dask has glibc return memory so eagerly that every temporary array is faulted in afresh, and Arrow's own
# allocator would keep what NumPy could reuse.
ALLOCATOR = {
    "MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "MALLOC_MMAP_THRESHOLD_": 16 << 20,
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


@contextmanager
def local_client(workers: int, memory_limit: int | str = "auto", processes: bool = True) -> Iterator[Any]:
    """A client of a new cluster that only this machine can reach. It has no dashboard, and stops with the block.

    Each worker has one thread, and spills to a temporary folder as it nears its `memory_limit`.

    Args:
        workers: The number of workers.
        memory_limit: Each worker's memory: bytes, text such as "2GB", or "auto" for a share of the machine's.
        processes: Whether each worker is a process of its own, or a thread of this one.
    """
    environment = {f"distributed.nanny.pre-spawn-environ.{name}": value for name, value in ALLOCATOR.items()}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(environment))
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            processes=processes,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            # Even without a dashboard the scheduler serves its metrics, by default on every interface.
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="secateur-")),
            silence_logs=logging.CRITICAL,
        )
        yield stack.enter_context(Client(stack.enter_context(cluster)))
