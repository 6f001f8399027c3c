"""A job in this process: its limits, its messages and progress, and its kernels."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import platformdirs
from numba.core import event
from threadpoolctl import ThreadpoolController

from pgclust.local.interrupts import HeldInterrupts
from pgclust.local.preferences import Preferences
from pgclust.notices import Notice
from pgclust_engine.kernels import cache as kernel_cache
from pgclust_engine.runtime.job import Job
from pgclust_engine.runtime.limits import DEFAULT_MEMORY, parse_memory, parse_threads
from pgclust_engine.runtime.progress import ProgressHost

_MOST_THREADS = 256

_log = logging.getLogger("pgclust")


class LocalHost(ProgressHost):
    """Keeps a call's messages. Python itself raises KeyboardInterrupt, so `poll` need not."""

    def __init__(
        self, name: str, preferences: Preferences, keep_alive: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(name)
        self.preferences, self._keep_alive = preferences, keep_alive
        self.notices: list[Notice] = []

    def show(self, activity: str) -> None:
        self.preferences.show_progress(activity)
        self._keep_alive()

    def debug(self, message: str) -> None:
        _log.debug("pgclust: %s", message)

    def notice(self, message: str, detail: str | None, hint: str | None) -> None:
        self.notices.append(Notice("NOTICE", message, detail, hint))

    def warn(self, message: str, detail: str | None, hint: str | None) -> None:
        self.notices.append(Notice("WARNING", message, detail, hint))


@contextmanager
def local_job(host: LocalHost, set_memory: str = "", set_threads: str = "") -> Iterator[Job]:
    """Start a job, given the connection's settings pgclust.max_memory and pgclust.threads."""
    wanted = host.preferences
    memory = set_memory.strip() if wanted.max_memory is None else str(wanted.max_memory)
    threads = set_threads.strip() if wanted.threads is None else str(wanted.threads)
    max_memory = parse_memory(memory) if memory else DEFAULT_MEMORY
    count = parse_threads(threads) if threads else os.cpu_count() or 1
    _prepare_kernels()
    with _BLAS.on_one_thread(), Job(min(count, _MOST_THREADS), max_memory, host) as job:
        yield job
    host.report_phases()


class _Blas:
    """As in the server, a job's own threads run BLAS, whose threads would only compete with them."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas")
        self._lock, self._jobs = threading.Lock(), 0

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        """The limit is the process's, so the last of several jobs lifts it."""
        with self._lock:
            if self._jobs == 0:
                self._limit = self._libraries.limit(limits=1)
            self._jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._jobs -= 1
                if self._jobs == 0:
                    self._limit.restore_original_limits()


_BLAS = _Blas()


@cache
def _prepare_kernels() -> None:
    if kernel_cache.folder is None:
        kernel_cache.use_folder(
            os.environ.get("PGCLUST_KERNELS") or platformdirs.user_cache_path("pgclust") / "kernels"
        )
    event.register("numba:compile", _CompileProgress())
    event.register("numba:compiler_lock", HeldInterrupts())


class _CompileProgress(event.Listener):  # type: ignore[misc]
    """Prints a line for each kernel that the cache lacks, since a first call is otherwise silent for a while."""

    def __init__(self) -> None:
        self._count = self._depth = 0

    def on_start(self, compiling: event.Event) -> None:
        self._depth += 1
        function = compiling.data["dispatcher"].py_func
        if self._depth == 1 and (function.__module__ or "").startswith("pgclust_engine."):
            if self._count == 0:
                print(f"pgclust compiles each kernel once, into {kernel_cache.folder}", file=sys.stderr)
            self._count += 1
            print(f"  compiling {self._count}: {function.__name__}", file=sys.stderr, flush=True)

    def on_end(self, compiling: event.Event) -> None:
        self._depth -= 1
