"""A table or a SELECT given by the caller: checked, with its columns and bound values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import plpy

from pgclust_engine.backend import encoding, spi
from pgclust_engine.backend.ctes import refuse_hidden_ctes
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import Column, describe_columns, find_column, parse_names
from pgclust_engine.runtime.errors import (
    BadSyntax,
    InvalidParameter,
    NotSupported,
    ReadOnly,
    UndefinedTable,
    WrongObjectType,
)

_COMMENTS = r"(?>(?:\s|--[^\n]*|/\*.*?\*/)*)"
_IDENTIFIER = r'\s*+(?:"(?>(?:[^"]|"")+)"|[^\W\d][\w$]*+)\s*+'
_RELATION_NAME = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER}){{0,2}}")
_FIRST_WORD = re.compile(rf"{_COMMENTS}(\(|\w+)", re.DOTALL)
_ENDING = re.compile(rf"(?>(?:;{_COMMENTS})+)", re.DOTALL)
_PLACEHOLDER = re.compile(r"(?<![\w$])\$(\d{1,5})\b")
_NOT_FOUND = "Names are folded to lower case unless quoted, and a source cannot see the outer query's CTEs."
_QUOTED_DOT = (
    "A dot inside quotes is part of the name. Quote the schema apart; from Python, give (schema, name)."
)
_READING = {"(", "select", "with", "values", "table"}
_WRITING = {
    "insert",
    "update",
    "delete",
    "merge",
    "truncate",
    "create",
    "alter",
    "drop",
    "copy",
    "call",
    "do",
}


@dataclass(frozen=True)
class Relation:
    oid: int
    kind: str
    primary_key: list[str]
    # Whether it can be read a range of pages at a time.
    pageable: bool
    # Whether it has partitions, or tables that inherit from it.
    has_children: bool

    @property
    def is_table(self) -> bool:
        """Whether a second reading in one snapshot surely gives the same rows."""
        return self.kind in "rmp"


@dataclass(frozen=True)
class Source:
    caller: spi.Caller
    # What follows FROM, without an alias.
    sql: str
    columns: list[Column]
    values: list[spi.Value] = field(default_factory=list)
    relation: Relation | None = None

    def named(self, listed: str, argument: str) -> list[Column]:
        return [find_column(self.columns, name) for name in parse_names(listed, argument)]

    def one_named(self, listed: str, argument: str) -> Column:
        columns = self.named(listed, argument)
        if len(columns) > 1:
            raise InvalidParameter(f'{argument} must name one column, not "{listed}"')
        return columns[0]

    def readable_columns(self) -> str:
        """A select list of all the columns that the caller may read."""
        if self.relation is None:
            return "*"
        listed = """SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                    WHERE attrelid = $1 AND attnum > 0 AND has_column_privilege(attrelid, attnum, 'SELECT')"""
        return str(spi.scalar(listed, spi.Value("oid", self.relation.oid)) or "*")

    def query(self, statement: str) -> Any:
        """Run a statement that holds `sql`."""
        return self.caller.query(statement, *self.values)


def bound_params(arguments: Arguments, *queries: str) -> list[str | None]:
    """The `params` argument, each of whose values must have a placeholder in one of the queries."""
    params = arguments.values.get("params") or []
    if not isinstance(params, list) or not all(value is None or isinstance(value, str) for value in params):
        raise InvalidParameter("params must be a one-dimensional array of text")
    used = {int(number) for query in queries for number in _PLACEHOLDER.findall(query)}
    for number in range(1, len(params) + 1):
        if number not in used:
            raise InvalidParameter(f"params has a value for ${number}, which no query uses")
    return params


def open_source(
    caller: spi.Caller, given: str, params: Sequence[str | None] = (), argument: str = "source"
) -> Source:
    if _RELATION_NAME.fullmatch(given):
        source = open_relation(caller, given.strip())
        refuse_hidden_ctes(caller, f"TABLE {given}")
        return source
    first = _FIRST_WORD.match(given)
    word = first[1].lower() if first else ""
    if word in _WRITING:
        raise _writes(argument)
    if word not in _READING:
        raise BadSyntax(
            f'{argument} is neither a table name nor a SELECT: "{given[:200]}"',
            hint="Double-quote a name that holds spaces or signs.",
        )
    return _open_query(caller, given, params, argument)


def _writes(argument: str) -> ReadOnly:
    return ReadOnly(f"{argument} must not write", hint="Give a table name or one SELECT.")


def open_relation(caller: spi.Caller, name: str) -> Source:
    """A table or a view by its name."""
    oid = caller.query("SELECT pg_catalog.to_regclass($1)::pg_catalog.oid AS oid", spi.text(name))[0]["oid"]
    if oid is None:
        parts = spi.scalar("SELECT parse_ident($1)", spi.text(name))
        hint = _QUOTED_DOT if "." in parts[-1] else caller.lookup_hint(_NOT_FOUND)
        raise UndefinedTable(f'relation "{".".join(parts)}" does not exist', hint=hint)
    row = spi.execute(
        """
        SELECT format('%s.%I', relnamespace::regnamespace, relname) AS name, relkind::text AS kind,
               relkind IN ('r', 'm') AND NOT relhassubclass AND has_table_privilege(c.oid, 'SELECT')
                   AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AS pageable,
               relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children,
               ARRAY(SELECT attname::text
                     FROM pg_constraint k, unnest(conkey) WITH ORDINALITY key(number, place), pg_attribute a
                     WHERE conrelid = c.oid AND contype = 'p' AND attrelid = c.oid AND attnum = number
                     ORDER BY place) AS primary_key,
               a.names, a.types
        FROM pg_class c, LATERAL (
            SELECT array_agg(attname::text ORDER BY attnum) AS names, array_agg(atttypid ORDER BY attnum) AS types
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
        WHERE c.oid = $1""",
        spi.Value("oid", oid),
    )
    if not row or row[0]["kind"] not in "rmpvf":
        raise WrongObjectType(f'"{name}" is not a table or a view')
    found = row[0]
    relation = Relation(oid, found["kind"], found["primary_key"], found["pageable"], found["has_children"])
    return Source(
        caller, found["name"], describe_columns(found["names"] or [], found["types"] or []), [], relation
    )


def _open_query(caller: spi.Caller, given: str, params: Sequence[str | None], argument: str) -> Source:
    query = _single_select(given, argument)
    sql = f"({query}\n)"
    try:
        values = _bind(caller, query, params, argument)
        empty = caller.query(f"SELECT * FROM {sql} s LIMIT 0", *values)
    except plpy.SPIError as error:
        if sqlstate(error) == "0A000" and re.search(r"(?i)\b(insert|update|delete|merge|share)\b", query):
            raise _writes(argument) from None
        if sqlstate(error) == "42P01" and not any(error.spidata[1:3]):
            message = encoding.from_server(str(error))
            raise UndefinedTable(message, hint=caller.lookup_hint(_NOT_FOUND)) from None
        raise
    refuse_hidden_ctes(caller, query, values)
    return Source(caller, sql, describe_columns(empty.colnames(), empty.coltypes()), values)


def parses(query: str) -> bool:
    """Whether a query is well-formed. Planning a PREPARE neither runs it nor looks up a name."""
    try:
        spi.prepare(f"PREPARE p AS {query}")
    except plpy.SPIError as error:
        if sqlstate(error) != "42601":
            raise
        return False
    return True


def _single_select(given: str, argument: str) -> str:
    """The query without its closing semicolon.

    Text that parses both alone and in parentheses is exactly one SELECT: alone, it cannot close a parenthesis
    that it did not open; in parentheses, it cannot hold a second statement.
    """
    spi.prepare(f"PREPARE p AS {given}")
    semicolons = [place for place, sign in enumerate(given) if sign == ";"][-16:]
    for query in [given, *(given[:place] for place in semicolons if _ENDING.fullmatch(given, place))]:
        if parses(query) and parses(f"SELECT FROM ({query}\n) s"):
            return query
    if re.search(r"(?i)\b(insert|update|delete|merge)\b", given) and ";" not in given.rstrip("; \n"):
        raise _writes(argument)
    raise BadSyntax(f"{argument} must be a single SELECT")


def _bind(caller: spi.Caller, query: str, params: Sequence[str | None], argument: str) -> list[spi.Value]:
    """Each value in the type that the query needs there, so that `WHERE n > $1` works without a cast."""
    used = {int(number) for number in _PLACEHOLDER.findall(query)}
    if not used:
        return []
    if spi.is_restricted():
        if not params:
            return []
        raise NotSupported(
            "params cannot be used in a materialized view",
            detail="PostgreSQL refuses the PREPARE that finds their types.",
            hint="Write the values into the query, or read them from a table there.",
        )
    name = spi.unique_name("source")
    declared = ", ".join(
        "pg_catalog.unknown" if number in used else "pg_catalog.text" for number in range(1, len(params) + 1)
    )

    def infer() -> Any:
        spi.execute(f"PREPARE {name} {f'({declared})' if declared else ''} AS {query}")
        try:
            listed = "SELECT parameter_types::pg_catalog.oid[] FROM pg_catalog.pg_prepared_statements"
            return spi.scalar(f"{listed} WHERE name OPERATOR(pg_catalog.=) $1", spi.text(name))
        finally:
            spi.execute(f"DEALLOCATE {name}")

    types = caller.read(infer, utility=True)
    if len(types) > len(params):
        raise InvalidParameter(f"{argument} uses ${len(types)}, but params has {len(params)} values")
    names = [column.declared for column in describe_columns([""] * len(types), types)]
    # Through SQL, because PL/Python would take the text 'false' for a true boolean. Most values come back as text,
    # so that must keep every digit, and give a time zone as an offset: an abbreviation such as CST is ambiguous.
    with spi.local_setting("DateStyle", "ISO"), spi.local_setting("extra_float_digits", "3"):
        return [
            spi.Value(name, caller.query(f"SELECT $1::{name} AS value", spi.text(value))[0]["value"])
            for name, value in zip(names, params, strict=True)
        ]
