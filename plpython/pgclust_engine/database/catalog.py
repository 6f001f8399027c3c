"""Columns and their types."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgclust_engine.database.names import quote
from pgclust_engine.database.session import Session, Value, text
from pgclust_engine.runtime.errors import AmbiguousColumn, UndefinedColumn

INTEGER_TYPES = ("int2", "int4", "int8")
NUMBER_TYPES = (*INTEGER_TYPES, "float4", "float8", "numeric")
STRING_TYPES = ("text", "varchar", "bpchar")
TIME_TYPES = ("date", "timestamp", "timestamptz")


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
    # The subquery hides their number, for which PostgreSQL would plan the statement each time.
    rows = session.query(
        """
        WITH RECURSIVE unwrapped AS (
            SELECT position, type AS declared, type, false AS is_array, 0 AS depth
            FROM unnest((SELECT $1)) WITH ORDINALITY given(type, position)
            UNION ALL
            SELECT position, declared, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
                   is_array OR t.typtype <> 'd', depth + 1
            FROM unwrapped JOIN pg_type t ON t.oid = type
            WHERE t.typtype = 'd' OR t.typsubscript = 'array_subscript_handler'::regproc)
        SELECT DISTINCT ON (position) t.typname::text AS type,
               coalesce((SELECT e.extname::text FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
                         WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e'),
                        CASE WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN '' END) AS extension,
               t.typnamespace::regnamespace::text AS schema, is_array, t.typtype = 'e' AS is_enum,
               (SELECT format('%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = declared)
                   AS declared
        FROM unwrapped JOIN pg_type t ON t.oid = type
        ORDER BY position, depth DESC""",
        Value("oid[]", list(types)),
    )
    return [Column(name, **row) for name, row in zip(names, rows, strict=True)]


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
