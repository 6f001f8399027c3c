"""A Django QuerySet as the query text that the SQL functions take. It does not import Django."""

from decimal import Decimal
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer


def is_queryset(value: object) -> bool:
    """Whether the value is a Django QuerySet."""
    ancestry = ((kind.__module__, kind.__name__) for kind in type(value).__mro__)
    return ("django.db.models.query", "QuerySet") in ancestry


def compile_queryset(queryset: Any, values: list[str | None]) -> str:
    """The SQL of a QuerySet, with `$n` for each bound value. The text of those is appended to `values`."""
    # Without `elide_empty`, Django would raise an exception for a filter that it knows to match no row.
    compiler = queryset.query.clone().get_compiler(using=queryset.db, elide_empty=False)
    compiler.connection.ensure_connection()
    connection = compiler.connection.connection
    if not isinstance(connection, psycopg.Connection):
        raise TypeError("a QuerySet's database must be PostgreSQL, reached through psycopg 3")
    sql, params = compiler.as_sql()
    keys = [_text_and_cast(value, connection) for value in params]
    # One placeholder for equal values, or an expression would differ from itself in GROUP BY.
    placeholders = {}
    for text, cast in dict.fromkeys(keys):
        values.append(text)
        placeholders[text, cast] = f"${len(values)}{cast}"
    return str(sql % tuple(placeholders[key] for key in keys))


def _text_and_cast(value: object, connection: psycopg.Connection[Any]) -> tuple[str | None, str]:
    """The value as Django's connection writes it, with the type that it has in Django's own queries.

    Without the type, `F("whole_number") / 2.0` would divide integers, and `json -> 0` would look for a key.
    """
    if value is None:
        return None, ""
    dumper = Transformer(connection).get_dumper(value, PyFormat.TEXT)
    dumped = dumper.dump(value)
    text = None if dumped is None else bytes(dumped).decode(connection.info.encoding)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return text, f"::{_type_of_constant(value)}"
    known = None if isinstance(value, str) else connection.adapters.types.get(dumper.oid)
    if known is None:
        return text, ""
    return text, f"::{known.regtype}{'[]' * (dumper.oid == known.array_oid)}"


def _type_of_constant(number: float | Decimal) -> str:
    """The type that PostgreSQL gives a number that is written out in a statement."""
    if not isinstance(number, int) or abs(number) >= 2**63:
        return "numeric"
    return "integer" if abs(number) < 2**31 else "bigint"
