"""The peak private memory of a backend on this machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from pgclust.connecting import Connection

SAMPLE_SECONDS = 0.01
START_TOLERANCE_SECONDS = 2


def _local_backend(connection: Connection) -> psutil.Process | None:
    own = "SELECT pid, date_part('epoch', backend_start) FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    ((pid, started),) = connection.execute(own)
    # A remote or containerized backend's process id may belong to an unrelated process here.
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        started_then = abs(process.create_time() - started) < START_TOLERANCE_SECONDS
        if started_then and process.name().startswith("post"):
            return process
    return None


@contextmanager
def watch(connection: Connection) -> Iterator[list[int]]:
    """Sample the backend's resident memory, less shared buffers and mapped files, while the block runs.

    The list of samples, in bytes, stays empty where the backend cannot be watched.
    """
    samples: list[int] = []
    process = _local_backend(connection)
    if process is None or not psutil.LINUX:
        yield samples
        return
    done = threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            finished = False
            while not finished:
                finished = done.wait(SAMPLE_SECONDS)
                memory = process.memory_info()
                samples.append(memory.rss - memory.shared)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
