"""The peak private memory of a backend on this machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from pgclust.connecting import Connection

SAMPLE_SECONDS = 0.01
START_TOLERANCE_SECONDS = 2


@dataclass
class PeakMemory:
    """The highest sample so far, or None where the backend cannot be watched."""

    bytes: int | None = None


def _local_backend(connection: Connection) -> psutil.Process | None:
    ((pid, started),) = connection.execute(
        "SELECT pid, date_part('epoch', backend_start) FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    )
    # A remote or containerized backend's process id may belong to an unrelated process here.
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        started_then = abs(process.create_time() - started) < START_TOLERANCE_SECONDS
        if started_then and process.name().startswith("post"):
            return process
    return None


@contextmanager
def watch(connection: Connection) -> Iterator[PeakMemory]:
    """Sample the backend's resident memory, less shared buffers and mapped files, while the block runs."""
    peak = PeakMemory()
    process = _local_backend(connection)
    if process is None or not psutil.LINUX:
        yield peak
        return
    done = threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            finished = False
            while not finished:
                finished = done.wait(SAMPLE_SECONDS)
                memory = process.memory_info()
                peak.bytes = max(peak.bytes or 0, memory.rss - memory.shared)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()
