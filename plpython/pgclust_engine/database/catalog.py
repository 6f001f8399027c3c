"""Columns, their types, and the names that users type for them."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgclust_engine.backend import spi
from pgclust_engine.runtime.errors import (
    AmbiguousColumn,
    BadSyntax,
    InvalidParameter,
    LimitExceeded,
    UndefinedColumn,
)

INTEGER_TYPES = ("int2", "int4", "int8")
NUMBER_TYPES = (*INTEGER_TYPES, "float4", "float8", "numeric")
TIME_TYPES = ("date", "timestamp", "timestamptz")

_NAME = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^\W\d][\w$]*))\s*(,|\Z)')
_MAX_NAME_BYTES = 63
# PostgreSQL's own limit for a query.
_MAX_COLUMNS = 1664


@dataclass(frozen=True)
class Column:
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
        return f"{alias}.{spi.quote(self.name)}" + f"::{self.declared}" * self.is_converted

    def in_time_type(self, wanted: str | None) -> "Column":
        """A date or a timestamp, converted to another of these types as PostgreSQL would. Others stay as they are."""
        if wanted not in TIME_TYPES or wanted == self.type or not self.is_builtin(*TIME_TYPES):
            return self
        return replace(self, type=wanted, declared=f"pg_catalog.{wanted}", is_converted=True)

    def is_builtin(self, *types: str) -> bool:
        return self.extension is None and not self.is_array and self.type in types

    def is_from(self, extension: str, *types: str) -> bool:
        return self.extension == extension and not self.is_array and self.type in types


def describe_columns(names: Sequence[str], types: Sequence[int]) -> list[Column]:
    rows = spi.execute(
        """
        WITH RECURSIVE unwrapped AS (
            SELECT place, type AS declared, type, false AS is_array, 0 AS depth
            FROM unnest($1) WITH ORDINALITY given(type, place)
            UNION ALL
            SELECT place, declared, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
                   is_array OR t.typtype <> 'd', depth + 1
            FROM unwrapped JOIN pg_type t ON t.oid = type
            WHERE t.typtype = 'd' OR t.typsubscript = 'array_subscript_handler'::regproc)
        SELECT DISTINCT ON (place) t.typname::text AS type,
               coalesce((SELECT e.extname::text FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
                         WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e'),
                        CASE WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN '' END) AS extension,
               t.typnamespace::regnamespace::text AS schema, is_array, t.typtype = 'e' AS is_enum,
               (SELECT format('%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = declared)
                   AS declared
        FROM unwrapped JOIN pg_type t ON t.oid = type
        ORDER BY place, depth DESC""",
        spi.Value("oid[]", list(types)),
    )
    return [Column(name, **row) for name, row in zip(names, rows, strict=True)]


def type_name(column: Column) -> str:
    """A column's type as users write it."""
    return str(spi.scalar("SELECT format_type($1::regtype, NULL)", spi.text(column.declared)))


def extension_schema(extension: str) -> str:
    query = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = $1"
    return str(spi.scalar(query, spi.text(extension)))


def parse_names(listed: str, argument: str) -> list[str]:
    """Column names separated by commas, folded, unquoted and cut to length as SQL does."""
    names: list[str] = []
    position, separator = 0, ","
    while separator:
        match = _NAME.match(listed, position)
        if match is None:
            raise BadSyntax(
                f'{argument} is not a list of column names: "{listed}"',
                hint="Separate names with commas and double-quote odd ones. Put expressions in the source query.",
            )
        quoted, bare, separator = match.groups()
        name = quoted.replace('""', '"') if quoted else bare.encode().lower().decode()
        # Beyond ASCII, the bytes of a letter depend on the database's encoding.
        name = name[:_MAX_NAME_BYTES] if name.isascii() else spi.scalar("SELECT $1::name", spi.text(name))
        if name in names:
            raise InvalidParameter(f'column "{name}" is named twice in {argument}')
        names.append(name)
        if len(names) > _MAX_COLUMNS:
            raise LimitExceeded(f"{argument} names more than the limit of {_MAX_COLUMNS} columns")
        position = match.end()
    return names


def quoted_names(columns: Sequence[Column]) -> str:
    """What `parse_names` reads as these columns."""
    return ", ".join(spi.quote(column.name) for column in columns)


def find_column(columns: Sequence[Column], name: str) -> Column:
    found = [column for column in columns if column.name == name]
    if len(found) > 1:
        raise AmbiguousColumn(
            f'column "{name}" is ambiguous', hint="Give each column of the source its own name."
        )
    if not found:
        known = {column.name.lower(): column.name for column in columns}
        close = difflib.get_close_matches(name.lower(), known, 1)
        raise UndefinedColumn(
            f'column "{name}" does not exist in the source',
            hint=f"Perhaps you meant {spi.quote(known[close[0]])}." if close else None,
        )
    return found[0]


def table_oid(name: str) -> int:
    """For a name with its schema."""
    return int(spi.scalar("SELECT $1::regclass::oid", spi.text(name)))
