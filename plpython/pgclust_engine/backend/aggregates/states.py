"""The states of running aggregates, which PostgreSQL frees.

A state lives in Python, and its aggregate carries only a random handle. Nothing tells an aggregate that its query
has failed, so the states of a statement belong to a generator that is suspended inside an open cursor. When the
transaction or savepoint ends, for whatever reason, PostgreSQL drops the cursor and PL/Python the generator.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pgclust_engine.backend import process, spi
from pgclust_engine.backend.host import BackendHost
from pgclust_engine.backend.session import BackendSession
from pgclust_engine.backend.settings import current_limits
from pgclust_engine.database.session import Value
from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.runtime.job import Job

# A statement is known by its start, and by pgclust.max_memory.
Statement = tuple[bytes, str | None]

# A query that stops early, as under LIMIT, leaves states behind. Only a cursor can outlive its statement.
_CLOSE_ABANDONED = """
    SELECT pgclust.close_cursor(ours.name) FROM pg_cursors ours
    WHERE ours.name = ANY ($1) AND ours.creation_time < statement_timestamp() AND NOT EXISTS (
        SELECT FROM pg_cursors other WHERE other.name <> ALL ($1) AND other.creation_time <= ours.creation_time)"""
# It runs under the caller's search_path.
_STATEMENT = """SELECT pg_catalog.timestamptz_send(pg_catalog.statement_timestamp()) AS start,
                       pg_catalog.current_setting('pgclust.max_memory', true) AS memory"""


@dataclass
class Owner:
    """The cursor that one statement's states end with, and the job that they share."""

    statement: Statement
    job: Job
    cursor: str = ""
    handles: set[int] = field(default_factory=set)


# A state has a method `close`, which releases its memory and runs no SQL.
by_handle: dict[int | None, Any] = {}
_owners: dict[Statement, Owner] = {}
_offered: list[Owner] = []


@lru_cache(1)
def _job_of(statement: Statement) -> Job:
    """All groups of a statement share one budget. The job starts no threads, and so needs no closing."""
    host = BackendHost()
    return Job(1, spi.volatile(lambda: current_limits(BackendSession(""), host)).max_memory, host)


def current_owner() -> Owner:
    """Return the running statement's owner, and open its cursor the first time."""
    row = spi.execute_again(_STATEMENT)[0]
    statement = row["start"], row["memory"]
    if statement not in _owners:
        if _owners:
            cursors = Value("pg_catalog.text[]", [owner.cursor for owner in _owners.values()])
            spi.volatile(lambda: spi.execute(_CLOSE_ABANDONED, [cursors]))
        owner = Owner(statement, _job_of(statement))
        _offered[:] = [owner]
        try:
            owner.cursor = spi.execute_again("SELECT pgclust.cf_open_cursor() AS name")[0]["name"]
        finally:
            _offered.clear()
    return _owners[statement]


def hold() -> Iterator[bool]:
    """Keep a statement's states for as long as this generator lives, which is inside the owner's cursor."""
    if _offered:
        owner = _offered.pop()
        _owners[owner.statement] = owner
        try:
            yield True
        finally:
            del _owners[owner.statement]
            for handle in owner.handles:
                by_handle.pop(handle).close()


def register(owner: Owner, state: Any) -> int:
    """Keep a new state, and return its handle."""
    handle = secrets.randbits(62) + 1
    by_handle[handle] = state
    owner.handles.add(handle)
    return handle


def find(handle: int | None, *kinds: type) -> Any:
    """Return the state of a handle, which must be of one of these classes."""
    if not isinstance(by_handle.get(handle), kinds):
        raise WrongState(
            "the state of this aggregate does not exist",
            detail="A state ends with the transaction or savepoint that it was started in.",
            hint="Call cf_tree and cf_merge only as aggregates, and read a cursor over them before that end.",
        )
    return by_handle[handle]


def release(handle: int) -> None:
    """End a state, and with the last one its owner's cursor."""
    process.refuse_parallel_mode()
    owner = next(owner for owner in _owners.values() if handle in owner.handles)
    owner.handles.remove(handle)
    by_handle.pop(handle).close()
    if not owner.handles:
        spi.close_cursor(owner.cursor)
