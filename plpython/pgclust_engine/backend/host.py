"""Starting a call: its arguments, its limits, and a job that reports to the backend."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from pgclust_engine.backend import process, spi
from pgclust_engine.backend.settings import current_limits
from pgclust_engine.common.arguments import Arguments, parse_json
from pgclust_engine.database.call import Call
from pgclust_engine.database.session import Session
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded
from pgclust_engine.runtime.job import Host, Job
from pgclust_engine.runtime.progress import ProgressHost

MAX_NESTING = 16

_POLL_SECONDS = 0.01
# Longer arguments count against the budget, with their copies.
_SHORT_ARGUMENTS, _ARGUMENT_COPIES = 2**14, 4

_running: list[Job] = []


class BackendHost(Host):
    """Lets cancels through, and sends messages to the client.

    Messages go through SQL because plpy.notice() would turn a cancel that arrives meanwhile into a plain error.
    """

    _polled = 0.0

    def poll(self, done: float | None) -> None:
        if (now := time.monotonic()) - self._polled >= _POLL_SECONDS:
            self._polled = now
            spi.let_cancel_through()

    def debug(self, message: str) -> None:
        spi.execute_again("SELECT pgclust.debug($1)", f"pgclust: {message}")

    def notice(self, message: str, detail: str | None, hint: str | None) -> None:
        spi.execute_again("SELECT pgclust.notice($1, $2, $3)", message, detail, hint)

    def warn(self, message: str, detail: str | None, hint: str | None) -> None:
        spi.execute_again("SELECT pgclust.warn($1, $2, $3)", message, detail, hint)


class _BackendProgress(BackendHost, ProgressHost):
    """Also shows progress in pg_stat_activity."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._polled = time.monotonic()

    @cached_property
    def _shows_debug(self) -> bool:
        levels = (process.setting(name) or b"" for name in (b"client_min_messages", b"log_min_messages"))
        return any(b"debug" in level for level in levels)

    def debug(self, message: str) -> None:
        if self._shows_debug:
            super().debug(message)

    def show(self, activity: str) -> None:
        process.show_activity(activity)

    def poll(self, done: float | None) -> None:
        ProgressHost.poll(self, done)
        super().poll(done)


@contextmanager
def begin(name: str, arguments: str | None, session: Session) -> Iterator[Call]:
    """Start a call whose arguments are a JSON object, and end its job afterwards."""
    values = parse_json(arguments, "an argument")
    if not isinstance(values, dict):
        raise InvalidParameter("arguments must be a JSON object")
    if len(_running) >= MAX_NESTING:
        raise LimitExceeded(
            f"calls are nested more than {MAX_NESTING} deep", hint="Check for a view that clusters itself."
        )
    host = _BackendProgress(name)
    limits = current_limits(session, host)
    # A source that calls pgclust again shares the outer call's memory.
    memory = min(limits.max_memory, _running[-1].budget.free) if _running else limits.max_memory
    with Job(limits.threads, memory, host) as job:
        if arguments is not None and len(arguments) > _SHORT_ARGUMENTS:
            job.reserve(_ARGUMENT_COPIES * len(arguments), "the arguments")
        _running.append(job)
        process.show_activity(f"pgclust {name}: starting")
        try:
            yield Call(name, Arguments(values), session, job)
        finally:
            _running.pop()
            process.show_activity(None)
        host.report_phases()
