"""The transaction in which a call runs: its own, or a savepoint in the caller's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from pgclust.local.link import Link
from pgclust_engine.database.session import OWN_PATH, unique_name
from pgclust_engine.runtime.errors import DatabaseError, Error

# As the extension's functions set them. The last makes the planner treat a cursor as any other query.
_PINNED = {"search_path": OWN_PATH, "jit": "off", "enable_tidscan": "on", "cursor_tuple_fraction": "1"}
# All that a call asks for, so that one statement can fetch them.
_SETTINGS = (
    *_PINNED,
    *("transaction_isolation", "transaction_read_only", "idle_in_transaction_session_timeout"),
    *("DateStyle", "TimeZone", "IntervalStyle", "bytea_output", "extra_float_digits"),
    *("enable_nestloop", "enable_seqscan", "enable_bitmapscan", "pgclust.max_memory", "pgclust.threads"),
)
_MAY_CREATE = """
    pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMPORARY') AND EXISTS (
        SELECT FROM pg_catalog.pg_language
        WHERE lanname OPERATOR(pg_catalog.=) 'plpgsql' AND pg_catalog.has_language_privilege(oid, 'USAGE'))"""
_START = f"""SELECT {_MAY_CREATE}, {", ".join(f"pg_catalog.current_setting('{name}', true)" for name in _SETTINGS)}"""
# A rollback does not remove the statement with which the engine finds the types of `params`.
_PREPARED = (
    "SELECT name FROM pg_catalog.pg_prepared_statements WHERE pg_catalog.starts_with(name, 'pgclust_source_')"
)
_WEAK_ISOLATION = ("read committed", "read uncommitted")


class Transaction(NamedTuple):
    """What a call finds when it starts."""

    # The caller's, with "" for one that is not set.
    settings: dict[str, str]
    # Whether each statement takes a new snapshot.
    is_read_committed: bool
    may_create_temporary_functions: bool


def set_local(name: str, value: str) -> str:
    """Return a statement that changes a setting until the transaction ends."""
    return f"SELECT pg_catalog.set_config({sql.quote(name)}, {sql.quote(value)}, true)"


@contextmanager
def transaction(link: Link, writes: bool) -> Iterator[Transaction]:
    """Run a call so that only its writes remain, and those only if it succeeds.

    As any statement does, it commits on a connection in autocommit, and otherwise leaves that to the caller.
    """
    connection, savepoint = link.connection, unique_name("call")
    is_new = connection.info.transaction_status == TransactionStatus.IDLE
    is_own = is_new and connection.autocommit
    try:
        if is_new:
            link.defer(_begin(connection))
        if is_new and not writes and _texts(link, "SHOW transaction_isolation")[0] in _WEAK_ISOLATION:
            # Nothing of the caller's is in it, so it can have one snapshot, and end with the call.
            is_own = True
            link.defer("SET LOCAL transaction_isolation = 'repeatable read'")
        link.defer(f"SAVEPOINT {savepoint}")
        may_create, *values = _texts(link, _START)
        settings = dict(zip(_SETTINGS, values, strict=True))
        link.defer(*(set_local(*pinned) for pinned in _PINNED.items()))
        is_writable = settings["transaction_read_only"] == "off"
        yield Transaction(
            settings, settings["transaction_isolation"] in _WEAK_ISOLATION, is_writable and may_create == "t"
        )
        # Rolling a reading back also undoes whatever its source has set.
        link.defer(
            *[set_local(name, settings[name]) for name in _PINNED] if writes else [f"ROLLBACK TO {savepoint}"]
        )
        link.run(f"RELEASE {savepoint}", *["COMMIT"] * is_own)
    except BaseException:
        is_undone = False
        try:
            with suppress(psycopg.Error, Error):
                _undo(link, savepoint, is_own)
                is_undone = True
        finally:
            # Where the call could not be undone, nobody must be able to commit half of it.
            harmless = [TransactionStatus.IDLE] + [TransactionStatus.INERROR] * (not is_own)
            if not is_undone and connection.info.transaction_status not in harmless:
                connection.pgconn.finish()
        raise


def _begin(connection: psycopg.Connection[object]) -> str:
    """As psycopg would begin it."""
    level = connection.isolation_level
    modes = [f"ISOLATION LEVEL {level.name.replace('_', ' ')}"] if level else []
    modes += {None: [], True: ["READ ONLY"], False: ["READ WRITE"]}[connection.read_only]
    modes += {None: [], True: ["DEFERRABLE"], False: ["NOT DEFERRABLE"]}[connection.deferrable]
    return "BEGIN" if connection.autocommit else " ".join(["BEGIN", *modes])


def _texts(link: Link, query: str) -> list[str]:
    (row,) = link.run(query)
    return [(row.get_value(0, at) or b"").decode(link.encoding) for at in range(row.nfields)]


def _undo(link: Link, savepoint: str, is_own: bool) -> None:
    """Stop what is running, and go back to where the call started."""
    statements = [f"ROLLBACK TO {savepoint}", f"RELEASE {savepoint}", _PREPARED]
    try:
        link.reset(cancel=True)
        left = _despite_a_late_cancel(link, statements)
        for row in range(left.ntuples):
            link.run(f"DEALLOCATE {(left.get_value(row, 0) or b'').decode()}")
    finally:
        link.reset()
        if is_own and link.connection.info.transaction_status != TransactionStatus.IDLE:
            _despite_a_late_cancel(link, ["ROLLBACK"])


def _despite_a_late_cancel(link: Link, statements: list[str]) -> PGresult:
    """A timeout that strikes as a statement ends is reported to the next one."""
    try:
        return link.run(*statements)[-1]
    except DatabaseError as error:
        link.reset()
        if error.sqlstate != "57014":
            raise
        return link.run(*statements)[-1]
