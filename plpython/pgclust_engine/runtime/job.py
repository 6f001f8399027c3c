"""One call's threads, memory budget, cancellation and messages."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.runtime.budget import Budget, Reservation
from pgclust_engine.runtime.signals import signals_blocked

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
Returned = TypeVar("Returned", covariant=True)

# One element, which is 1 once the call is cancelled.
Stop = NDArray[np.int64]

_POLL_SECONDS = 0.02
_ROUND_SECONDS = 0.1
_SLICE_VALUES = 1 << 18
# So many simple operations end within a tenth of a second.
_BRIEF_WORK = 1 << 26
_PIECES = 64


class Compilable(Protocol[P, Returned]):
    """A function that is compiled at its first use, and runs without the GIL."""

    @property
    def compiled(self) -> Callable[P, Returned]: ...


class Host:
    """Where a job runs. The server overrides every method; this one serves code that runs without a database."""

    def poll(self, done: float | None) -> None:
        """Raise if the call was cancelled. `done` is the finished share of the phase, where known."""

    def phase(self, name: str) -> None:
        """A new phase starts."""

    def debug(self, message: str) -> None:
        """A line for `client_min_messages = debug1`."""

    def notice(self, message: str, detail: str | None, hint: str | None) -> None:
        """Advice for the user."""

    def warn(self, message: str, detail: str | None, hint: str | None) -> None:
        """Something that the user may not have meant."""


class _Scope:
    """A class, since a generator would take a noticeable part of a small partition's time."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def __enter__(self) -> None:
        self._held = self._budget.held

    def __exit__(self, *_: object) -> None:
        self._budget.held = self._held


class Job:
    """A call's threads and budget. Only the thread that made it may use it, inside `with`, which ends its threads."""

    def __init__(self, threads: int = 1, max_memory: int = 2**31, host: Host | None = None) -> None:
        self.threads = threads
        self.budget = Budget(max_memory)
        self.host = host or Host()
        self.stop: Stop = np.zeros(1, np.int64)
        self._pool: ThreadPoolExecutor | None = None
        self._noticed: set[str] = set()
        self._overall: float | None = None
        self._brief = False

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def check(self, done: float | None = None) -> None:
        """Let a cancel through. Python code calls this between steps of at most a tenth of a second."""
        self.host.poll(done if self._overall is None else self._overall)

    def slices(self, count: int, width: int = 1) -> Iterator[slice]:
        """Cut `count` rows of `width` values into slices for NumPy, and let a cancel through after each."""
        step = max(1, _SLICE_VALUES // max(width, 1))
        for start in range(0, count, step):
            yield slice(start, min(start + step, count))
            self.check()

    def phase(self, name: str) -> None:
        """Start a phase, which progress reports name."""
        if self._overall is None:
            self.host.phase(name)
        self.check()

    @contextmanager
    def steps(self, phase: str, done: int, total: int) -> Iterator[None]:
        """Run one of many like steps. Progress shows how many are done, not the phases inside."""
        self.phase(phase)
        self._overall = done / total
        try:
            yield
        finally:
            self._overall = None

    @contextmanager
    def brief(self, is_brief: bool) -> Iterator[None]:
        """If each kernel inside surely ends within a tenth of a second, run it without the trip to a worker."""
        previous, self._brief = self._brief, self._brief or is_brief
        try:
            yield
        finally:
            self._brief = previous

    def notice(self, message: str, *, detail: str | None = None, hint: str | None = None) -> None:
        """Send a NOTICE, once per call, however many partitions ask for it."""
        if message not in self._noticed:
            self._noticed.add(message)
            self.host.notice(message, detail, hint)

    def warn(self, message: str, *, detail: str | None = None, hint: str | None = None) -> None:
        """Send a WARNING, once per call."""
        if message not in self._noticed:
            self._noticed.add(message)
            self.host.warn(message, detail, hint)

    def reserve(self, size: float, purpose: str) -> Reservation:
        """Count bytes against the budget before they are allocated. `purpose` is for the error."""
        return Reservation(self.budget, size, purpose)

    def scope(self) -> "_Scope":
        """Release at the end of the `with` block whatever is reserved inside."""
        return _Scope(self.budget)

    def run(self, kernel: Compilable[Concatenate[Stop, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Call `kernel(stop, ...)` on a worker. It must return soon after `stopped(stop)`."""
        compiled = kernel.compiled
        return self._supervise(lambda: compiled(self.stop, *args, **kwargs), 1, lambda: None)[0]

    def split(
        self,
        kernel: Compilable[Concatenate[Stop, int, int, P], R],
        count: int,
        grain: int,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> list[R]:
        """Call `kernel(stop, start, end, ...)` on all threads, for each `grain` items of `count`.

        The pieces and the order of their results do not depend on the number of threads.
        """
        compiled = kernel.compiled
        starts = range(0, count, grain)
        waiting = iter(starts)
        results: dict[int, R] = {}

        def work() -> None:
            for start in waiting:
                if self.stop[0]:
                    return
                results[start] = compiled(self.stop, start, min(start + grain, count), *args, **kwargs)
                if self._brief:
                    self.check()

        self._supervise(work, min(self.threads, len(starts)), lambda: len(results) / len(starts))
        return [results[start] for start in starts]

    def share(
        self,
        work: float,
        kernel: Compilable[Concatenate[Stop, int, int, P], R],
        count: int,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> list[R]:
        """`split`, for items that take at most `work` simple operations in all.

        That bound decides, whatever `brief` says, whether they are worth the trip to the workers.
        """
        if work <= _BRIEF_WORK:
            self.check()
            return [kernel.compiled(self.stop, 0, count, *args, **kwargs)]
        previous, self._brief = self._brief, False
        try:
            return self.split(kernel, count, -(-count // _PIECES), *args, **kwargs)
        finally:
            self._brief = previous

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield `function(item)` in order, computed on all threads. For NumPy steps of under a tenth of a second.

        Cancels are let through only while the workers rest: a terminated backend exits at once, and BLAS would
        free its buffers under a running product.
        """
        waiting = enumerate(items)
        lock = threading.Lock()

        def work(deadline: float) -> list[tuple[int, R]]:
            done: list[tuple[int, R]] = []
            while time.monotonic() < deadline and len(done) < 8:
                with lock:
                    numbered = next(waiting, None)
                if numbered is None:
                    exhausted.set()
                    break
                done.append((numbered[0], function(numbered[1])))
            return done

        exhausted = threading.Event()
        while not exhausted.is_set():
            deadline = time.monotonic() + _ROUND_SECONDS
            futures = [self._workers().submit(work, deadline) for _ in range(self.threads)]
            wait(futures)
            results = dict(pair for future in futures for pair in future.result())
            for number in sorted(results):
                self.check()
                yield results.pop(number)

    def _workers(self) -> ThreadPoolExecutor:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.threads, "pgclust")
            # The barrier makes the pool start every thread now, under the mask.
            barrier = threading.Barrier(self.threads)
            try:
                with signals_blocked():
                    wait([self._pool.submit(barrier.wait) for _ in range(self.threads)])
            finally:
                barrier.abort()
        return self._pool

    def _supervise(self, work: Callable[[], R], workers: int, done: Callable[[], float | None]) -> list[R]:
        self.check()
        if self._brief:
            return [work()]
        futures = [self._workers().submit(work) for _ in range(workers)]
        try:
            while True:
                finished, running = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                self.check(done())
        except BaseException:
            self.stop[0] = 1
            wait(futures)
            self.stop[0] = 0
            raise
