"""The argument `params`: values for the placeholders $1, $2, ... of the caller's queries."""

import re
from collections.abc import Sequence
from functools import partial

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import Column, describe_columns
from pgclust_engine.database.session import Access, Session, Value, text, unique_name
from pgclust_engine.runtime import errors

# As a value's type, this leaves the choice to the query.
_UNKNOWN = "unknown"
_TIMES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")
_SCALARS = ("bool", "int4", "int8", "float8", "numeric", "bytea", "uuid", "jsonb", *_TIMES)
_TYPES = (_UNKNOWN, *_SCALARS, *(f"{name}[]" for name in _SCALARS))
# No such operator or function, several of them, types that do not match, and no such cast.
_TYPE_ERRORS = ("42883", "42725", "42804", "42846")
_PLACEHOLDER = re.compile(r"(?<![\w$])\$(\d{1,5})\b")


def bound_params(arguments: Arguments, *queries: str) -> list[Value]:
    """Return each value's text, with its type from the option "param_types". A query must have its placeholder."""
    params = arguments.values.get("params") or []
    if not isinstance(params, list) or not all(value is None or isinstance(value, str) for value in params):
        raise errors.InvalidParameter("params must be a one-dimensional array of text")
    used = {int(number) for query in queries for number in _PLACEHOLDER.findall(query)}
    for number in range(1, len(params) + 1):
        if number not in used:
            raise errors.InvalidParameter(f"params has a value for ${number}, which no query uses")
    types = arguments.options.values.get("param_types") or []
    if not isinstance(types, list) or len(types) > len(params):
        raise errors.InvalidParameter(
            'option "param_types" must be a list with at most one type for each of params'
        )
    types = types + [None] * (len(params) - len(types))
    chosen = (Arguments({"type": kind}).choice("type", _TYPES, _UNKNOWN) for kind in types)
    return list(map(Value, chosen, params))


def bind(session: Session, query: str, params: Sequence[Value], argument: str) -> list[Value]:
    """Return each value in its own type, or in the one that the query needs, so that `WHERE n > $1` needs no cast."""
    used = {int(number) for number in _PLACEHOLDER.findall(query)}
    if not used:
        return []
    if session.is_restricted():
        if not params:
            return []
        raise errors.NotSupported(
            "params cannot be used in a materialized view",
            detail="PostgreSQL refuses the PREPARE that finds their types.",
            hint="Write the values into the query, or read them from a table there.",
        )
    own = [param.type if number in used else "text" for number, param in enumerate(params, 1)]
    types = _resolve(session, query, own)
    if len(types) > len(params):
        raise errors.InvalidParameter(f"{argument} uses ${len(types)}, but params has {len(params)} values")
    columns = describe_columns(session, [""] * len(types), types)
    # Most values come back as text, so that must keep every digit, and give a time zone as an offset: an abbreviation
    # such as CST is ambiguous.
    with session.local_setting("DateStyle", "ISO"), session.local_setting("extra_float_digits", "3"):
        return [_converted(session, param, column) for param, column in zip(params, columns, strict=True)]


def _resolve(session: Session, query: str, own: list[str]) -> list[int]:
    """The OID of each placeholder's type. Where the query cannot take the values' own types, they give way.

    Arrays do so first, as one may stand for a vector. A timestamptz never does, as it would lose its offset.
    """
    name = unique_name("source")

    def prepare(types: Sequence[str]) -> None:
        declared = ", ".join(f"pg_catalog.{kind}" for kind in types)
        session.run(Access.CALLER_PLAN, f"PREPARE {name} {f'({declared})' if declared else ''} AS {query}")

    without_arrays = [_UNKNOWN if kind.endswith("[]") else kind for kind in own]
    fewest = [kind if kind in ("text", "timestamptz") else _UNKNOWN for kind in own]
    *preferred, last = dict.fromkeys(map(tuple, (own, without_arrays, fewest)))
    if all(session.failure_of(partial(prepare, types), *_TYPE_ERRORS) for types in preferred):
        prepare(last)
    try:
        prepared = "SELECT parameter_types::oid[] FROM pg_prepared_statements WHERE name = $1"
        return list(session.value(prepared, text(name)))
    finally:
        session.execute(f"DEALLOCATE {name}")


def _converted(session: Session, param: Value, column: Column) -> Value:
    """Through SQL, because PL/Python would take the text 'false' for a true boolean."""
    is_vector = column.extension == "vector" and not column.is_array and param.type.endswith("[]")
    cast = f"$1{'::pg_catalog.float4[]' * is_vector}::{column.declared}"
    (row,) = session.query_as_caller(f"SELECT {cast} AS value", text(param.value))
    return Value(column.declared, row["value"])
