"""Running SQL.

The engine is entered through a STABLE function with a pinned search_path, so plain statements share the calling
query's snapshot and cannot be redirected. Anything else re-enters the engine through pgclust.resume() or
pgclust.resume_volatile(), whose attributes then hold for the statements that it runs.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import plpy

from pgclust_engine.backend import encoding, process
from pgclust_engine.runtime.errors import NotSupported

R = TypeVar("R")

# What PostgreSQL 17 and later set for a materialized view, and what pg_dump sets.
_BARE_PATHS = ("pg_catalog, pg_temp", "")

_pending: list[Callable[[], None]] = []
_serial = itertools.count(1)


class Value(NamedTuple):
    type: str
    value: Any


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unique_name(purpose: str) -> str:
    return f"pgclust_{purpose}_{next(_serial)}"


def execute(statement: str, *values: Value) -> Any:
    return plpy.execute(prepare(statement, values), [value.value for value in values])


def prepare(statement: str, values: Sequence[Value] = ()) -> Any:
    process.refuse_parallel_mode()
    types = [encoding.for_server(value.type) for value in values]
    return plpy.prepare(encoding.for_server(statement), types)


def scalar(statement: str, *values: Value) -> Any:
    """The first column of the first row, or None without a row."""
    rows = execute(statement, *values)
    return next(iter(rows[0].values())) if len(rows) else None


def text(value: str | None) -> Value:
    return Value("pg_catalog.text", value)


def resume() -> None:
    if _pending:
        _pending.pop()()


def _reenter(statement: str, action: Callable[[], R]) -> R:
    results: list[R] = []
    errors: list[Exception] = []

    def step() -> None:
        # An exception that crossed PL/Python would lose its class and gain a traceback.
        try:
            results.append(action())
        except Exception as error:
            errors.append(error)

    _pending.append(step)
    try:
        plpy.execute(statement)
    finally:
        _pending.clear()
    if errors:
        raise errors.pop()
    return results.pop()


def volatile(action: Callable[[], R]) -> R:
    """Run `action` where statements may write, and each sees a new snapshot."""
    return _reenter("SELECT pgclust.resume_volatile()", action)


def stable(action: Callable[[], R]) -> R:
    """From where statements may write, run `action` in one new snapshot."""
    return _reenter("SELECT pgclust.resume()", action)


def write(statement: str, *values: Value) -> Any:
    return volatile(lambda: execute(statement, *values))


def is_restricted() -> bool:
    """Whether this is a security-restricted operation, as filling a materialized view is. No setting tells."""
    try:
        with suppress(plpy.spiexceptions.InvalidCursorName):
            write("CLOSE pgclust_no_cursor")
    except plpy.spiexceptions.InsufficientPrivilege:
        return True
    return False


class Caller(NamedTuple):
    """Statements that hold the caller's text, or read the caller's tables, run under the caller's search_path.

    Whatever the engine adds to such a statement must be qualified, operators too.
    """

    search_path: str

    def lookup_hint(self, otherwise: str) -> str:
        """For a table that was not found."""
        if self.search_path not in _BARE_PATHS:
            return otherwise
        return (
            "Qualify names with their schema, as 'name'::regclass::text does: a materialized view or a restore "
            "does not use your search_path."
        )

    def read(self, action: Callable[[], R], *, utility: bool = False) -> R:
        """Run `action` so that nothing can write. `utility` allows EXPLAIN and PREPARE."""
        # The read-only flag ends with the subtransaction around this statement.
        function = "resume_volatile" if utility else "resume"
        return self._run(
            f"SELECT set_config('transaction_read_only', 'on', true), pgclust.{function}()", action
        )

    def query(self, statement: str, *values: Value) -> Any:
        return self.read(lambda: execute(statement, *values))

    def write(self, statement: str, *values: Value) -> Any:
        # An audit trigger may look its own session up in pg_stat_activity.
        process.show_activity(None)
        return self._run("SELECT pgclust.resume_volatile()", lambda: execute(statement, *values))

    def count_rows(self, rows: str) -> int:
        """Count a table or a subquery as a write would see it, with this call's own changes."""
        return int(self.write(f"SELECT pg_catalog.count(*) FROM {rows}")[0]["count"])

    def _run(self, entry: str, action: Callable[[], R]) -> R:
        def with_path() -> R:
            execute("SELECT set_config('search_path', $1, true)", text(self.search_path))
            return action()

        own_path = setting("search_path")
        result = _reenter(entry, with_path)
        # A plain SET outlasts the function that pins the path, and would redirect the engine's own statements.
        if setting("search_path") != own_path:
            raise NotSupported(
                "a query given to pgclust must not change search_path",
                hint="Use SET LOCAL, or a SET clause on the function.",
            )
        return result


def set_local(name: str, value: str) -> None:
    execute("SELECT pg_catalog.set_config($1, $2, true)", text(name), text(value))


def setting(name: str) -> str:
    return str(scalar("SELECT pg_catalog.current_setting($1, true)", text(name)) or "")


@contextmanager
def local_setting(name: str, value: str) -> Iterator[None]:
    previous = setting(name)
    set_local(name, value)
    try:
        yield
    finally:
        set_local(name, previous)
