"""What the functions that run once per row share during one of the client's statements: limits, and a budget."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from pgclust_engine.backend import process, spi
from pgclust_engine.backend.host import BackendHost
from pgclust_engine.backend.session import BackendSession
from pgclust_engine.backend.settings import current_limits
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.runtime.errors import UserError
from pgclust_engine.runtime.job import Host, Job

R = TypeVar("R")

_NAMED_ARGUMENT = re.compile(r"(\w+) => (?:'(\w+)'|(\w+))")


def _without_a_source(hint: str | None) -> str | None:
    """Reword a table function's hint for these functions, which have no source, and options for named arguments."""

    def as_option(found: re.Match[str]) -> str:
        value = found[3] or f'"{found[2]}"'
        return f"""the option '{{"{found[1]}": {value}}}'"""

    return hint and _NAMED_ARGUMENT.sub(as_option, hint).replace(" in the source query", "")


class _GroupHost(Host):
    """Sends each kind of advice once, for however many groups. A missing point is no news here: it gives NULL."""

    def __init__(self, backend: BackendHost) -> None:
        self._backend = backend
        self._advice: set[str] = set()

    def poll(self, done: float | None) -> None:
        self._backend.poll(done)

    def notice(self, message: str, detail: str | None, hint: str | None) -> None:
        if (kind := re.sub(r"[\d.e+-]*\d", "", message)) not in self._advice:
            self._advice.add(kind)
            self._backend.notice(message, detail, _without_a_source(hint))


class Statement:
    """All groups and rows of a statement share one budget."""

    def __init__(self) -> None:
        host, session = BackendHost(), BackendSession("")
        self._limits = session.in_snapshot(lambda: current_limits(session, host))
        self._host = _GroupHost(host)
        # For the CF-trees, which start no threads.
        self.job = Job(1, self._limits.max_memory, host)
        self.budget = self.job.budget

    def new_job(self) -> Job:
        """Make a job for one group or one row."""
        job = Job(self._limits.threads, 0, self._host)
        job.budget = self.budget
        return job

    def run(self, name: str, arguments: Arguments, action: Callable[[Call], R]) -> R:
        """Run `action` as a call, which may use the session, and whose memory is free again afterwards."""
        (row,) = spi.execute_again("SELECT pg_catalog.current_setting('search_path') AS path")
        session = BackendSession(row["path"])
        try:
            with self.new_job() as job, job.scope():
                return session.in_snapshot(lambda: action(Call(name, arguments, session, job)))
        except UserError as error:
            error.hint = _without_a_source(error.hint)
            raise


def current() -> Statement:
    """Return the running statement. A function that changes pgclust.max_memory starts another."""
    return _statement(process.statement_start(), process.setting(b"pgclust.max_memory"))


@lru_cache(1)
def _statement(start: int, max_memory: bytes | None) -> Statement:
    return Statement()
