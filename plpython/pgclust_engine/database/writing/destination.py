"""A table that a call is to write, and that may not exist yet."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import table_oid
from pgclust_engine.database.names import NAME
from pgclust_engine.database.plans import tables_read
from pgclust_engine.database.session import Session, text
from pgclust_engine.database.source import Source, find_relation, open_relation
from pgclust_engine.runtime.errors import (
    BadSyntax,
    DatabaseError,
    InvalidParameter,
    ReadOnly,
    WrongObjectType,
)

# The first half of pgclust's advisory locks: "pgcl" in ASCII.
_LOCK_CLASS = 0x7067636C
_QUOTED_PARTS = "SELECT ARRAY(SELECT quote_ident(unnest(parse_ident($1))::name))"
_INHERITS = "SELECT EXISTS (SELECT FROM pg_inherits WHERE $1::regclass IN (inhrelid, inhparent))"
_READS = """
    SELECT sum(pg_stat_get_xact_numscans(oid) + pg_stat_get_xact_blocks_fetched(oid))
    FROM (SELECT $1::regclass::oid UNION SELECT indexrelid FROM pg_index WHERE indrelid = $1::regclass) files(oid)"""


@dataclass(frozen=True)
class Destination:
    """A table that this call has locked, or whose name it has."""

    # The argument that names it, and the name as the caller wrote it, for messages.
    argument: str
    name: str
    sql: str
    existing: Source | None


def require_writable(call: Call) -> None:
    """Refuse a read-only transaction before any work is done."""
    if call.session.is_read_only():
        raise ReadOnly(f"cannot execute {call.name} in a read-only transaction")


def table_sql(session: Session, given: str, argument: str) -> str:
    """Write a table's name as the catalog would."""
    try:
        parts = session.value(_QUOTED_PARTS, text(given))
    except DatabaseError as error:
        if error.sqlstate != "22023":
            raise
        parts = []
    if not 1 <= len(parts) <= 3:
        raise BadSyntax(
            f'{argument} is not a table name: "{given[:200]}"',
            hint="Double-quote a name that holds spaces or signs.",
        )
    return ".".join(parts)


def find_table(session: Session, sql: str) -> Source | None:
    """Open a table or a view, if there is one of that name."""
    relation = find_relation(session, sql)
    return None if relation is None else open_relation(session, relation)


def claim(call: Call, argument: str, check: Callable[[Source, str], object]) -> Destination:
    """Lock the table that an argument names, or that name, against other runs and changes to its definition.

    `check(table, name)` raises if an existing table must not be written. It comes first, so that a mistaken name
    never holds up that table, and again under the lock.
    """
    name, session = call.arguments.text(argument).strip(), call.session
    sql = table_sql(session, name, argument)

    def checked() -> Source | None:
        found = find_table(session, sql)
        if found is None:
            return None
        if found.relation is None or found.relation.kind != "r":
            raise WrongObjectType(f'{argument} "{name}" exists, and is not an ordinary table')
        if session.value(_INHERITS, text(found.sql)):
            raise WrongObjectType(f'{argument} "{name}" is a partition, a parent or a child of another table')
        check(found, name)
        return found

    if checked() is None:
        sql = _in_current_schema(session, sql)
        session.query(f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, hashtext($1))", text(sql))
    # This also lets the session see a table that was created while it waited. There may be none, nor even the
    # temporary schema, which is made along with its first table.
    lock = f"LOCK TABLE ONLY {sql} IN SHARE UPDATE EXCLUSIVE MODE"
    absent = ("42P01", "3F000") if sql.startswith("pg_temp.") else ("42P01",)
    session.failure_of(lambda: session.execute_as_caller(lock), *absent)
    found = checked()
    return Destination(argument, name, sql if found is None else found.sql, found)


def refuse_if_read(table: Source, argument: str, name: str, source: Source) -> None:
    """Refuse a table that the source reads: a result must not replace the rows that it was computed from."""
    if table.sql == source.sql:
        raise _is_read(argument, name, "is the source")
    if table_oid(source.session, table.sql) in tables_read(source):
        raise _is_read(argument, name)


@contextmanager
def left_unread(session: Session, *destinations: Destination | None) -> Iterator[None]:
    """Refuse if a destination is read inside. No plan shows what a function reads, but the table's counters do."""
    watched = [found for found in destinations if found is not None and found.existing is not None]
    before = [session.value(_READS, text(destination.sql)) for destination in watched]
    yield
    for destination, reads in zip(watched, before, strict=True):
        if session.value(_READS, text(destination.sql)) != reads:
            raise _is_read(destination.argument, destination.name)


def _is_read(argument: str, name: str, how: str = "is read by the source") -> InvalidParameter:
    in_place = " To add a label column to a table, make it the source and leave output_table out."
    return InvalidParameter(
        f'{argument} "{name}" {how}, so it cannot be replaced',
        hint="Choose another name." + in_place * (argument == "output_table"),
    )


def _in_current_schema(session: Session, sql: str) -> str:
    if not re.fullmatch(NAME, sql):
        return sql
    schema = session.query_as_caller("SELECT pg_catalog.quote_ident(pg_catalog.current_schema()) AS name")[0][
        "name"
    ]
    # Without one, CREATE TABLE says what is wrong.
    return sql if schema is None else f"{schema}.{sql}"
