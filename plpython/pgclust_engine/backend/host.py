"""One call from SQL: its arguments, its caller, and a job that reports to the backend."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import plpy

from pgclust_engine.backend import encoding, process, spi
from pgclust_engine.backend.settings import current_limits
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.reading.keys import WithoutKey
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded
from pgclust_engine.runtime.job import Host, Job

MAX_NESTING = 16

_POLL_SECONDS = 0.01
_REPORT_SECONDS = 0.1
# Longer arguments count against the budget, with their copies.
_SHORT_ARGUMENTS, _ARGUMENT_COPIES = 2**14, 4

_running: list[Job] = []


class Backend(Host):
    """Shows progress in pg_stat_activity, and each phase's time at debug1."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._nudge = spi.prepare("SELECT 1")
        self._phase = "starting"
        self._phase_start = self._polled = self._reported = time.monotonic()
        self._seconds: dict[str, float] = {}

    def poll(self, done: float | None) -> None:
        now = time.monotonic()
        if now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            percent = "" if done is None else f" {min(done, 1):.0%}"
            process.show_activity(f"pgclust {self._task}: {self._phase}{percent}")
        if now - self._polled >= _POLL_SECONDS:
            self._polled = now
            # Any statement makes PostgreSQL act on a pending cancel.
            plpy.execute(self._nudge)

    def phase(self, name: str) -> None:
        now = time.monotonic()
        self._seconds[self._phase] = self._seconds.get(self._phase, 0) + now - self._phase_start
        self._phase, self._phase_start = name, now
        if name not in self._seconds:
            # The phase may be one long statement, with no later chance to show it.
            self._reported = -math.inf

    def debug(self, message: str) -> None:
        plpy.execute(spi.prepare("SELECT pgclust.debug($1)", [spi.text(None)]), [f"pgclust: {message}"])

    def notice(self, message: str, detail: str | None, hint: str | None) -> None:
        plpy.notice(message, **_given(detail=detail, hint=hint))

    def warn(self, message: str, detail: str | None, hint: str | None) -> None:
        plpy.warning(message, **_given(detail=detail, hint=hint))

    def report_phases(self) -> None:
        self.phase("done")
        for name, seconds in self._seconds.items():
            self.debug(f"{name} took {seconds * 1000:.1f} ms")


def _given(**fields: str | None) -> dict[str, str]:
    return {name: text for name, text in fields.items() if text}


@dataclass(frozen=True)
class Call:
    task: str
    arguments: Arguments
    caller: spi.Caller
    job: Job
    without_key: WithoutKey = "refuse"
    # The argument of the functions that read a CF-tree, which is too large for JSON.
    tree: bytes | None = None


@contextmanager
def begin(task: str, arguments: str | None, search_path: str | None) -> Iterator[Call]:
    try:
        values = json.loads(arguments or "null")
    except (ValueError, RecursionError):
        raise InvalidParameter("an argument holds too long a number or too deep a nesting") from None
    if not isinstance(values, dict) or search_path is None:
        raise InvalidParameter("arguments must be a JSON object")
    if len(_running) >= MAX_NESTING:
        raise LimitExceeded(
            f"calls are nested more than {MAX_NESTING} deep", hint="Check for a view that clusters itself."
        )
    limits = current_limits()
    # A source that calls pgclust again shares the outer call's memory.
    memory = min(limits.max_memory, _running[-1].budget.free) if _running else limits.max_memory
    backend = Backend(task)
    with encoding.any_bytes_cross(), Job(limits.threads, memory, backend) as job:
        if arguments is not None and len(arguments) > _SHORT_ARGUMENTS:
            job.reserve(_ARGUMENT_COPIES * len(arguments), "the arguments")
        _running.append(job)
        process.show_activity(f"pgclust {task}: starting")
        try:
            yield Call(task, Arguments(values), spi.Caller(search_path), job)
        finally:
            _running.pop()
            process.show_activity(None)
        backend.report_phases()
