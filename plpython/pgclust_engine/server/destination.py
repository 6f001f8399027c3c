"""A table that a call is to write, and that may not exist yet."""

from collections.abc import Callable
from dataclasses import dataclass

import plpy

from pgclust_engine.errors import BadSyntax, ReadOnly, UndefinedTable, WrongObjectType
from pgclust_engine.server import spi
from pgclust_engine.server.call import Call
from pgclust_engine.server.failures import sqlstate
from pgclust_engine.server.source import Source, open_source

# The first half of pgclust's advisory locks: "pgcl" in ASCII.
_LOCK_CLASS = 0x7067636C


@dataclass(frozen=True)
class Destination:
    # As the caller wrote it, for messages.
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
        return open_source(caller, sql)
    except UndefinedTable:
        return None


def claim(call: Call, argument: str, check: Callable[[Source, str], object]) -> Destination:
    """Keep other writers, but not readers, from the table or its name until the transaction ends.

    `check(table, name)` raises if an existing table must not be written. It comes first, so that a mistaken name
    never holds up that table's writers, and again under the lock.
    """
    name, caller = call.arguments.text(argument).strip(), call.caller
    sql = table_sql(name, argument)

    def checked() -> Source | None:
        found = find_table(caller, sql)
        if found is not None:
            if found.relation is None or found.relation.kind != "r":
                raise WrongObjectType(f'{argument} "{name}" exists, and is not an ordinary table')
            check(found, name)
        return found

    if checked() is None:
        sql = _in_current_schema(caller, sql)
        spi.execute(f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, hashtext($1))", spi.text(sql))
    try:
        # This also lets the session see a table that was created while it waited.
        caller.write(f"LOCK TABLE ONLY {sql} IN EXCLUSIVE MODE")
    except plpy.SPIError as error:
        # The temporary schema is made along with its first table.
        if sqlstate(error) != "42P01" and not (sqlstate(error) == "3F000" and sql.startswith("pg_temp.")):
            raise
    found = checked()
    return Destination(name, sql if found is None else found.sql, found)


def _in_current_schema(caller: spi.Caller, sql: str) -> str:
    if spi.scalar("SELECT cardinality(parse_ident($1)) > 1", spi.text(sql)):
        return sql
    schema = caller.query("SELECT pg_catalog.current_schema() AS name")[0]["name"]
    # Without one, CREATE TABLE says what is wrong.
    return sql if schema is None else f"{_quoted(schema)}.{sql}"
