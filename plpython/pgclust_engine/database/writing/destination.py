"""A table that a call is to write, and that may not exist yet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import plpy

from pgclust_engine.backend import spi
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.backend.host import Call
from pgclust_engine.database.catalog import table_oid
from pgclust_engine.database.plans import tables_read
from pgclust_engine.database.source import Source, open_relation
from pgclust_engine.runtime.errors import (
    BadSyntax,
    InvalidParameter,
    ReadOnly,
    UndefinedTable,
    WrongObjectType,
)

# The first half of pgclust's advisory locks: "pgcl" in ASCII.
_LOCK_CLASS = 0x7067636C
_INHERITS = "SELECT EXISTS (SELECT FROM pg_inherits WHERE $1::regclass IN (inhrelid, inhparent))"
_READS = """
    SELECT sum(pg_stat_get_xact_numscans(oid) + pg_stat_get_xact_blocks_fetched(oid))
    FROM (SELECT $1::regclass::oid UNION SELECT indexrelid FROM pg_index WHERE indrelid = $1::regclass) files(oid)"""


@dataclass(frozen=True)
class Destination:
    # The argument that names it, and the name as the caller wrote it, for messages.
    argument: str
    name: str
    sql: str
    existing: Source | None


def require_writable(call: Call) -> None:
    if spi.setting("transaction_read_only") == "on":
        raise ReadOnly(f"cannot execute {call.task} in a read-only transaction")


def table_sql(given: str, argument: str) -> str:
    """A table's name in one spelling."""
    try:
        parts = spi.scalar("SELECT parse_ident($1)", spi.text(given))
    except plpy.SPIError as error:
        if sqlstate(error) != "22023":
            raise
        parts = []
    if not 1 <= len(parts) <= 3:
        raise BadSyntax(
            f'{argument} is not a table name: "{given[:200]}"',
            hint="Double-quote a name that holds spaces or signs.",
        )
    return ".".join(map(_quoted, parts))


def _quoted(name: str) -> str:
    """As the catalog would write it."""
    return str(spi.scalar("SELECT quote_ident($1::name)", spi.text(name)))


def find_table(caller: spi.Caller, sql: str) -> Source | None:
    try:
        return open_relation(caller, sql)
    except UndefinedTable:
        return None


def claim(call: Call, argument: str, check: Callable[[Source, str], object]) -> Destination:
    """Keep other runs, and changes to its definition, from the table or its name until the transaction ends.

    `check(table, name)` raises if an existing table must not be written. It comes first, so that a mistaken name
    never holds up that table, and again under the lock.
    """
    name, caller = call.arguments.text(argument).strip(), call.caller
    sql = table_sql(name, argument)

    def checked() -> Source | None:
        found = find_table(caller, sql)
        if found is None:
            return None
        if found.relation is None or found.relation.kind != "r":
            raise WrongObjectType(f'{argument} "{name}" exists, and is not an ordinary table')
        if spi.scalar(_INHERITS, spi.text(found.sql)):
            raise WrongObjectType(f'{argument} "{name}" is a partition, a parent or a child of another table')
        check(found, name)
        return found

    if checked() is None:
        sql = _in_current_schema(caller, sql)
        spi.execute(f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, hashtext($1))", spi.text(sql))
    try:
        # This also lets the session see a table that was created while it waited.
        caller.write(f"LOCK TABLE ONLY {sql} IN SHARE UPDATE EXCLUSIVE MODE")
    except plpy.SPIError as error:
        # The temporary schema is made along with its first table.
        if sqlstate(error) != "42P01" and not (sqlstate(error) == "3F000" and sql.startswith("pg_temp.")):
            raise
    found = checked()
    return Destination(argument, name, sql if found is None else found.sql, found)


def refuse_if_read(table: Source, argument: str, name: str, source: Source) -> None:
    """A result must not replace the rows that it was computed from."""
    if table.sql == source.sql:
        raise _is_read(argument, name, "is the source")
    if table_oid(table.sql) in tables_read(source):
        raise _is_read(argument, name)


@contextmanager
def left_unread(*destinations: Destination | None) -> Iterator[None]:
    """Refuse if a destination is read inside. No plan shows what a function reads, but the table's counters do."""
    watched = [found for found in destinations if found is not None and found.existing is not None]
    before = [spi.scalar(_READS, spi.text(destination.sql)) for destination in watched]
    yield
    for destination, reads in zip(watched, before, strict=True):
        if spi.scalar(_READS, spi.text(destination.sql)) != reads:
            raise _is_read(destination.argument, destination.name)


def _is_read(argument: str, name: str, how: str = "is read by the source") -> InvalidParameter:
    in_place = " To add a label column to a table, make it the source and leave output_table out."
    return InvalidParameter(
        f'{argument} "{name}" {how}, so it cannot be replaced',
        hint="Choose another name." + in_place * (argument == "output_table"),
    )


def _in_current_schema(caller: spi.Caller, sql: str) -> str:
    if spi.scalar("SELECT cardinality(parse_ident($1)) > 1", spi.text(sql)):
        return sql
    schema = caller.query("SELECT pg_catalog.current_schema() AS name")[0]["name"]
    # Without one, CREATE TABLE says what is wrong.
    return sql if schema is None else f"{_quoted(schema)}.{sql}"
