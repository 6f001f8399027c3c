"""Columns and their types."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pgclust_engine.database.names import quote
from pgclust_engine.database.session import Session, Value, text
from pgclust_engine.runtime.errors import AmbiguousColumn, UndefinedColumn

INTEGER_TYPES = ("int2", "int4", "int8")
NUMBER_TYPES = (*INTEGER_TYPES, "float4", "float8", "numeric")
STRING_TYPES = ("text", "varchar", "bpchar")
TIME_TYPES = ("date", "timestamp", "timestamptz")

# A row for each given type, and then one for each type under a domain or in an array. Every call runs this, so it is
# written for one plan that only looks in indexes: PostgreSQL can neither count the types nor reorder the join.
_TYPES = """
    WITH RECURSIVE unwrapped AS (
        SELECT given, given AS type, false AS is_array FROM unnest((SELECT $1)) given
        UNION ALL
        SELECT given, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd'
        FROM unwrapped, LATERAL (SELECT typtype, typbasetype, typelem FROM pg_type WHERE oid = type
                                 AND (typtype = 'd' OR typsubscript = 'array_subscript_handler'::regproc) OFFSET 0) t)
    SELECT given, typname::text AS type,
           coalesce((SELECT (SELECT extname::text FROM pg_extension WHERE oid = refobjid) FROM pg_depend
                     WHERE classid = 'pg_type'::regclass AND objid = type AND deptype = 'e'),
                    CASE WHEN typnamespace <> 'pg_catalog'::regnamespace THEN '' END) AS extension,
           typnamespace::regnamespace::text AS schema, is_array, typtype = 'e' AS is_enum,
           (SELECT format('%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = given) AS declared
    FROM unwrapped, LATERAL (SELECT typname, typnamespace, typtype FROM pg_type WHERE oid = type OFFSET 0) t"""
# The types below this OID are the same in every database.
_FIRST_UNSTABLE_OID = 10_000
_built_in: dict[int, dict[str, Any]] = {}


@dataclass(frozen=True)
class Column:
    """A column of a source, and its type."""

    name: str
    # The type under any domains. For an array, that of its elements.
    type: str
    # None for a built-in type, "" for one of the user's own.
    extension: str | None
    schema: str
    is_array: bool
    is_enum: bool
    # For a cast: qualified, without a length.
    declared: str
    # Whether the source has it in another type, so that it is cast as it is read.
    is_converted: bool = False

    def sql(self, alias: str = "s") -> str:
        """Return SQL for its value in the row `alias`."""
        return f"{alias}.{quote(self.name)}" + f"::{self.declared}" * self.is_converted

    def in_time_type(self, wanted: str | None) -> "Column":
        """Convert a date or a timestamp to another of these types, as PostgreSQL would. Others stay as they are."""
        if wanted not in TIME_TYPES or wanted == self.type or not self.is_builtin(*TIME_TYPES):
            return self
        return replace(self, type=wanted, declared=f"pg_catalog.{wanted}", is_converted=True)

    def is_builtin(self, *types: str) -> bool:
        """Tell whether it has one of these built-in types."""
        return self.extension is None and not self.is_array and self.type in types

    def is_from(self, extension: str, *types: str) -> bool:
        """Tell whether it has one of these types of an extension."""
        return self.extension == extension and not self.is_array and self.type in types


def describe_columns(session: Session, names: Sequence[str], types: Sequence[int]) -> list[Column]:
    """Look up the types of columns, given their OIDs."""
    described = {oid: _built_in[oid] for oid in types if oid in _built_in}
    if others := list(set(types) - set(described)):
        # A later row has unwrapped a type further.
        described |= {row.pop("given"): row for row in session.query(_TYPES, Value("oid[]", others))}
        _built_in.update({oid: described[oid] for oid in others if oid < _FIRST_UNSTABLE_OID})
    return [Column(name, **described[oid]) for name, oid in zip(names, types, strict=True)]


def extension_schema(session: Session, extension: str) -> str | None:
    """Return the schema that an extension is installed in, quoted where needed. None if it is not installed."""
    query = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = $1"
    schema: str | None = session.value(query, text(extension))
    return schema


def quoted_names(columns: Sequence[Column]) -> str:
    """List columns as `parse_names` reads them."""
    return ", ".join(quote(column.name) for column in columns)


def find_column(columns: Sequence[Column], name: str) -> Column:
    """Return the one column of a name, or raise with a close name as a hint."""
    found = [column for column in columns if column.name == name]
    if len(found) > 1:
        raise AmbiguousColumn(
            f'column "{name}" is ambiguous', hint="Give each column of the source its own name."
        )
    if not found:
        raise UndefinedColumn(f'column "{name}" does not exist in the source', hint=_meant(columns, name))
    return found[0]


def _meant(columns: Sequence[Column], name: str) -> str | None:
    if "," in name:
        listed = json.dumps([part.strip() for part in name.split(",")], ensure_ascii=False)
        return (
            f"A comma inside quotes is part of the name. Quote each name apart; from Python, give {listed}."
        )
    known = {column.name.lower(): column.name for column in columns}
    close = difflib.get_close_matches(name.lower(), known, 1)
    return f"Perhaps you meant {quote(known[close[0]])}." if close else None


def table_oid(session: Session, name: str) -> int:
    """Return the OID of a table whose name has its schema."""
    return int(session.value("SELECT $1::regclass::oid", text(name)))
