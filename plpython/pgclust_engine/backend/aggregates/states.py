"""Aggregate states that PostgreSQL frees.

A state lives in Python, and its aggregate carries only a random handle. Nothing tells an aggregate that its query
has failed, so the states of a statement belong to a generator that is suspended inside an open cursor. When the
transaction or savepoint ends, for whatever reason, PostgreSQL drops the cursor and PL/Python the generator.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import plpy

from pgclust_engine.backend import process, spi
from pgclust_engine.backend.host import Backend
from pgclust_engine.backend.settings import current_limits
from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.runtime.job import Job

# Its start, and pgclust.max_memory.
Statement = tuple[bytes, str | None]

# A query that stops early, as under LIMIT, leaves states behind. Only a cursor can outlive its statement.
_ABANDONED = """
    SELECT pgclust.close_cursor(lease.name) FROM pg_cursors lease
    WHERE lease.name = ANY ($1) AND lease.creation_time < statement_timestamp() AND NOT EXISTS (
        SELECT FROM pg_cursors other WHERE other.name <> ALL ($1) AND other.creation_time <= lease.creation_time)"""


@dataclass
class Lease:
    statement: Statement
    job: Job
    cursor: str = ""
    handles: set[int] = field(default_factory=set)


class _InsideQuery(Backend):
    """The query is the user's own, so it shows no progress of ours."""

    def poll(self, done: float | None) -> None:
        process.refuse_parallel_mode()
        plpy.execute(self._nudge)


# By handle. A state has a method `close`, which releases its memory and runs no SQL.
states: dict[int | None, Any] = {}
_leases: dict[Statement, Lease] = {}
_offered: list[Lease] = []


@cache
def _plan(statement: str, *types: str) -> Any:
    return plpy.prepare(statement, list(types))


@lru_cache(1)
def _job_of(statement: Statement) -> Job:
    """All groups of a statement share one budget. The job starts no threads, and so needs no closing."""
    return Job(1, spi.volatile(current_limits).max_memory, _InsideQuery("cf_tree"))


def current() -> Lease:
    """The running statement's lease. This runs under the caller's search_path, so names are qualified."""
    process.refuse_parallel_mode()
    row = _plan("""SELECT pg_catalog.timestamptz_send(pg_catalog.statement_timestamp()) AS start,
                          pg_catalog.current_setting('pgclust.max_memory', true) AS memory""").execute()[0]
    statement = row["start"], row["memory"]
    if statement not in _leases:
        if _leases:
            cursors = spi.Value("pg_catalog.text[]", [lease.cursor for lease in _leases.values()])
            spi.write(_ABANDONED, cursors)
        lease = Lease(statement, _job_of(statement))
        _offered[:] = [lease]
        try:
            lease.cursor = _plan("SELECT pgclust.cf_open_lease() AS name").execute()[0]["name"]
        finally:
            _offered.clear()
    return _leases[statement]


def hold() -> Iterator[bool]:
    """The generator inside the cursor."""
    if _offered:
        lease = _offered.pop()
        _leases[lease.statement] = lease
        try:
            yield True
        finally:
            del _leases[lease.statement]
            for handle in lease.handles:
                states.pop(handle).close()


def register(lease: Lease, state: Any) -> int:
    handle = secrets.randbits(62) + 1
    states[handle] = state
    lease.handles.add(handle)
    return handle


def find(handle: int | None, *kinds: type) -> Any:
    if not isinstance(states.get(handle), kinds):
        raise WrongState(
            "the state of this aggregate does not exist",
            detail="A state ends with the transaction or savepoint that it was started in.",
            hint="Call cf_tree and cf_merge only as aggregates, and read a cursor over them before that end.",
        )
    return states[handle]


def release(handle: int) -> None:
    process.refuse_parallel_mode()
    lease = next(lease for lease in _leases.values() if handle in lease.handles)
    lease.handles.remove(handle)
    states.pop(handle).close()
    if not lease.handles:
        _plan("SELECT pgclust.close_cursor($1)", "pg_catalog.text").execute([lease.cursor])
