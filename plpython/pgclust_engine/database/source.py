"""A table or a SELECT given by the caller: checked, with its columns and bound values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import Column, describe_columns, find_column
from pgclust_engine.database.names import NAME, parse_names
from pgclust_engine.database.params import bind, bound_params
from pgclust_engine.database.session import Session, Value, text
from pgclust_engine.runtime import errors

_COMMENTS = r"(?>(?:\s|--[^\n]*|/\*.*?\*/)*)"
_RELATION_NAME = re.compile(rf"\s*+(?:{NAME})\s*+(?:\.\s*+(?:{NAME})\s*+){{0,2}}")
_FIRST_WORD = re.compile(rf"{_COMMENTS}(\(|\w+)", re.DOTALL)
_ENDING = re.compile(rf"(?>(?:;{_COMMENTS})+)", re.DOTALL)
_NOT_FOUND = (
    "Names are folded to lower case unless quoted, and a source cannot see the outer query's CTEs. "
    "A window such as dbscan_fit(...) OVER () can."
)
_QUOTED_DOT = (
    "A dot inside quotes is part of the name. Quote the schema apart; from Python, give (schema, name)."
)
# What PostgreSQL 17 and later set for a materialized view, and what pg_dump sets.
_BARE_PATHS = ("pg_catalog, pg_temp", "")
_READING = {"(", "select", "with", "values", "table"}
_CHANGING_ROWS = {"insert", "update", "delete", "merge", "truncate", "copy"}
_WRITING = _CHANGING_ROWS | {"create", "alter", "drop", "call", "do"}

_RELATION = """
    SELECT c.oid, format('%s.%I', relnamespace::regnamespace, relname) AS sql, relkind::text AS kind,
           ARRAY(SELECT (SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum = number)
                 FROM unnest((SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')) number
           ) AS primary_key,
           relkind IN ('r', 'm') AND NOT relhassubclass AND has_table_privilege(c.oid, 'SELECT')
               AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AS pageable,
           relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children
    FROM pg_class c WHERE c.oid = $1 AND relkind IN ('r', 'm', 'p', 'v', 'f')"""
_COLUMNS = """
    SELECT attname::text AS name, atttypid AS type FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


@dataclass(frozen=True)
class Relation:
    """A table or a view, as the catalog describes it."""

    oid: int
    # Its name, with its schema.
    sql: str
    # As pg_class.relkind.
    kind: str
    primary_key: list[str]
    # Whether it can be read a range of pages at a time.
    pageable: bool
    # Whether it has partitions, or tables that inherit from it.
    has_children: bool


@dataclass(frozen=True)
class Source:
    """Rows that the caller has named."""

    session: Session
    # What follows FROM, without an alias.
    sql: str
    columns: list[Column]
    values: list[Value] = field(default_factory=list)
    relation: Relation | None = None
    # Whether the rows are a data frame in the client. Its session reads them, and runs no SQL.
    is_frame: bool = False

    @property
    def table(self) -> Relation | None:
        """Its relation, if that stores its rows, so that a second reading in one snapshot surely gives the same."""
        return self.relation if self.relation and self.relation.kind in "rmp" else None

    def named(self, listed: str, argument: str) -> list[Column]:
        """Find the columns that an argument lists."""
        return [find_column(self.columns, name) for name in parse_names(self.session, listed, argument)]

    def readable_columns(self) -> str:
        """Return a select list of all the columns that the caller may read."""
        if self.relation is None:
            return "*"
        listed = """SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                    WHERE attrelid = $1 AND attnum > 0 AND has_column_privilege(attrelid, attnum, 'SELECT')"""
        return str(self.session.value(listed, Value("oid", self.relation.oid)) or "*")

    def query(self, statement: str) -> list[dict[str, Any]]:
        """Run a query that holds `sql`."""
        return self.session.query_as_caller(statement, *self.values)


def source_of(call: Call) -> Source:
    """Open a call's argument `source`, with its `params`. The client passes a data frame as a `Source`."""
    if isinstance(frame := call.arguments.values.get("source"), Source):
        return frame
    given = call.arguments.text("source")
    return open_source(call.session, given, bound_params(call.arguments, given))


def open_source(
    session: Session, given: str, params: Sequence[Value] = (), argument: str = "source"
) -> Source:
    """Open a table's name or a SELECT. `argument` is what errors call it."""
    if is_relation_name(given):
        relation = find_relation(session, given.strip())
        if relation is None:
            parts = session.value("SELECT parse_ident($1)", text(given))
            hint = misquoted_hint(session, given) or not_found_hint(session, _NOT_FOUND)
            raise errors.UndefinedTable(f'relation "{".".join(parts)}" does not exist', hint=hint)
        session.refuse_hidden_tables(f"TABLE {given}")
        return open_relation(session, relation)
    first = _FIRST_WORD.match(given)
    word = first[1].lower() if first else ""
    if word in _WRITING:
        raise _writes(argument)
    if word not in _READING:
        raise errors.BadSyntax(
            f'{argument} is neither a table name nor a SELECT: "{given[:200]}"',
            hint="Double-quote a name that holds spaces or signs.",
        )
    return _open_query(session, given, params, argument)


def unchecked_source(session: Session, given: str, params: Sequence[Value]) -> tuple[str, list[Value]]:
    """Return the `sql` and the `values` of a source, without its columns, or helpful errors."""
    if is_relation_name(given) and (relation := find_relation(session, given.strip())):
        return relation.sql, []
    query = _single_select(session, given, "source")
    return f"({query}\n)", bind(session, query, params, "source")


def is_relation_name(given: str) -> bool:
    """Tell a name, perhaps with its schema, from a query."""
    return bool(_RELATION_NAME.fullmatch(given))


def find_relation(session: Session, name: str) -> Relation | None:
    """Look a table or a view up under the caller's search_path."""
    if (oid := session.relation_oid(name)) is None:
        return None
    for row in session.query(_RELATION, Value("oid", oid)):
        return Relation(**row)
    raise errors.WrongObjectType(f'"{name}" is not a table or a view')


def open_relation(session: Session, relation: Relation) -> Source:
    """Read the columns of a table or a view."""
    rows = session.query(_COLUMNS, Value("oid", relation.oid))
    columns = describe_columns(session, [row["name"] for row in rows], [row["type"] for row in rows])
    return Source(session, relation.sql, columns, [], relation)


def misquoted_hint(session: Session, given: str) -> str | None:
    """Return the hint for a name that was not found because its quotes hold a query, or a schema too."""
    name = session.value("SELECT parse_ident($1)", text(given))[-1]
    first = _FIRST_WORD.match(name)
    if first and first[1].lower() in _READING and first.end() < len(name):
        return "A query inside quotes is a name. Leave the quotes out; from Python, give it as query=."
    return _QUOTED_DOT if "." in name else None


def not_found_hint(session: Session, otherwise: str) -> str:
    """Return the hint for a table that was not found, which may be for lack of a search_path."""
    if session.search_path not in _BARE_PATHS:
        return otherwise
    return (
        "Qualify names with their schema, as 'name'::regclass::text does: a materialized view or a restore "
        "does not use your search_path."
    )


def parses(session: Session, query: str) -> bool:
    """Tell whether a query is well-formed."""
    return not session.failure_of(lambda: session.parse(query), "42601")


def _writes(argument: str) -> errors.ReadOnly:
    return errors.ReadOnly(f"{argument} must not write", hint="Give a table name or one SELECT.")


def _open_query(session: Session, given: str, params: Sequence[Value], argument: str) -> Source:
    query = _single_select(session, given, argument)
    sql = f"({query}\n)"
    try:
        values = bind(session, query, params, argument)
        names, types = session.describe(sql, values)
    except errors.DatabaseError as error:
        if error.sqlstate in ("0A000", "25006") and re.search(
            r"(?i)\b(insert|update|delete|merge|share)\b", query
        ):
            raise _writes(argument) from None
        if error.sqlstate == "42P01" and not (error.detail or error.hint):
            raise errors.UndefinedTable(error.message, hint=not_found_hint(session, _NOT_FOUND)) from None
        raise
    session.refuse_hidden_tables(query, values)
    return Source(session, sql, describe_columns(session, names, types), values)


def _single_select(session: Session, given: str, argument: str) -> str:
    """The query without its closing semicolon.

    Text that parses both alone and in parentheses is exactly one SELECT: alone, it cannot close a parenthesis
    that it did not open; in parentheses, it cannot hold a second statement.
    """
    session.parse(given)
    semicolons = [at for at, sign in enumerate(given) if sign == ";"][-16:]
    for query in [given, *(given[:at] for at in semicolons if _ENDING.fullmatch(given, at))]:
        if (query is given or parses(session, query)) and parses(session, f"SELECT FROM ({query}\n) s"):
            return query
    if re.search(r"(?i)\b(insert|update|delete|merge)\b", given) and ";" not in given.rstrip("; \n"):
        raise _writes(argument)
    raise errors.BadSyntax(f"{argument} must be a single SELECT")
