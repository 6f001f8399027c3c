"""Turning Python's arguments into a SQL function's. Names are quoted, and SQL must be marked as such."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

from pgclust.api.connections import SchemaMap
from pgclust.api.querysets import compile_queryset, is_queryset
from pgclust.api.values import as_text, plain, sql_type, without_none

TABLE_ARGUMENT = re.compile(r"source|model|\w+_table", re.IGNORECASE)
COLUMN_ARGUMENT = re.compile(r"features|partition_by|\w+_column", re.IGNORECASE)


@dataclass(frozen=True)
class SqlNames:
    """Names that are already in SQL's syntax, as on the command line, and so are not quoted again."""

    text: str


def holds_names(argument: str) -> bool:
    """Whether an argument of this name takes the names of tables or columns."""
    return bool(TABLE_ARGUMENT.fullmatch(argument) or COLUMN_ARGUMENT.fullmatch(argument))


def from_sqlalchemy(value: object) -> bool:
    """Whether the value is a SQLAlchemy object or mapped class. It does not import that optional package."""
    ancestry = type(value).__mro__
    return hasattr(value, "__mapper__") or any(kind.__module__.startswith("sqlalchemy.") for kind in ancestry)


def is_frame(value: object) -> bool:
    """Whether the value holds rows itself, as a data frame or a matrix does, and is not their name or their query."""
    protocols = ("__array__", "__arrow_c_stream__", "collect_schema")
    if isinstance(value, list):
        return bool(value) and not isinstance(value[0], str)
    return not isinstance(value, str) and any(hasattr(type(value), name) for name in protocols)


def quote(name: object) -> str:
    """The name as a quoted SQL identifier."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    if not name or "\0" in name:
        raise ValueError(f"{name!r} is not a valid name")
    return '"' + name.replace('"', '""') + '"'


def table_name(table: object, schemas: SchemaMap) -> str:
    """The quoted name of a table given as `name`, `(schema, name)`, or a SQLAlchemy table or mapped class."""
    if isinstance(table, SqlNames):
        return table.text
    if from_sqlalchemy(table) and not isinstance(table, str):
        from pgclust.api.selects import table_parts

        table = table_parts(table, schemas)
    return ".".join(map(quote, table if isinstance(table, tuple) else (table,)))


def column_names(columns: Any) -> str:
    """The quoted, comma-separated names of one or more strings or SQLAlchemy columns. A bare `*` stays."""
    if isinstance(columns, SqlNames):
        return columns.text
    if isinstance(columns, str) and columns == "*":
        return "*"
    several = isinstance(columns, Iterable) and not isinstance(columns, str) and not _is_expression(columns)
    return ", ".join(quote(_column_name(column)) for column in (columns if several else [columns]))


def _is_expression(value: object) -> bool:
    return hasattr(value, "__clause_element__")


def _column_name(column: object) -> object:
    if _is_expression(column):
        from pgclust.api.selects import column_name

        return column_name(column)
    return column


def _is_select(value: object) -> bool:
    return from_sqlalchemy(value) and bool(getattr(value, "is_select", False) or hasattr(value, "statement"))


def _query_text(query: object, params: list[str | None], schemas: SchemaMap) -> str:
    if isinstance(query, str):
        return query
    if is_queryset(query):
        return compile_queryset(query, params)
    if not from_sqlalchemy(query):
        raise TypeError(f"a query must be SQL text, a SQLAlchemy select() or a QuerySet, not {query!r}")
    from pgclust.api.selects import compile_select

    return compile_select(query, params, schemas)


def quote_names(arguments: Mapping[str, Any], schemas: SchemaMap) -> dict[str, Any]:
    """Quote the tables and columns among the arguments. Their names tell which, so no function is listed here."""
    quoted = {}
    for name, value in arguments.items():
        if (
            value is not None
            and TABLE_ARGUMENT.fullmatch(name)
            and not (name == "source" and is_frame(value))
        ):
            value = table_name(value, schemas)
        elif value is not None and COLUMN_ARGUMENT.fullmatch(name):
            value = column_names(value)
        elif name == "options" and value is not None:
            if not isinstance(value, Mapping):
                raise TypeError(f"options must be a dict, not {value!r}")
            value = quote_names(value, schemas)
        quoted[name] = value
    return quoted


def prepare(given: Mapping[str, Any], schemas: SchemaMap) -> dict[str, Any]:
    """Resolve `table`, `schema` and `query` into `source`, quote all names, and collect the bound values."""
    arguments = dict(given)
    sources = without_none({name: arguments.pop(name, None) for name in ("source", "table", "query")})
    if len(sources) > 1:
        raise TypeError("give either a table or a query, not both")
    source = next(iter(sources.values()), None)
    queries = {"pairs": arguments.pop("pairs")} if arguments.get("pairs") is not None else {}
    if "query" in sources or _is_select(source) or is_queryset(source):
        queries = {"source": source, **queries}
    elif source is not None:
        arguments["source"] = source
    if (schema := arguments.pop("schema", None)) is not None:
        if not isinstance(arguments.get("source"), str):
            raise TypeError("schema needs a table given by its plain name")
        arguments["source"] = (schema, source)

    if not isinstance(arguments.get("filter"), str | None):
        raise TypeError("filter must be SQL text, with its values in params")
    if isinstance(plain(arguments.get("time_eps")), Number):
        raise TypeError("time_eps needs a unit: give a timedelta, or text such as '7 days'")
    values = plain(arguments.pop("params", None))
    if not isinstance(values, list | None):
        raise TypeError(f"params must be a list of the values of $1, $2, ..., not {values!r}")
    params = [as_text(value) for value in values or ()]
    arguments = quote_names(arguments, schemas)
    if any(types := list(map(sql_type, values or ()))):
        arguments["options"] = {**(arguments.get("options") or {}), "param_types": types}
    arguments |= {name: _query_text(query, params, schemas) for name, query in queries.items()}
    return arguments | ({"params": params} if params else {})
