"""The columns that identify a row. A number is the row's id; any other key is ranked, and read as text too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pgclust_engine.database.catalog import (
    INTEGER_TYPES,
    NUMBER_TYPES,
    STRING_TYPES,
    TIME_TYPES,
    Column,
    find_column,
)
from pgclust_engine.database.session import Field, Form, Session, whole_id
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.errors import AmbiguousColumn, UndefinedColumn

# What a call does with a source that has no key: refuse it, go without ids, or take the rows' addresses in a table.
WithoutKey = Literal["refuse", "no ids", "address"]

_SETTING_FREE_TYPES = (*INTEGER_TYPES, *STRING_TYPES, "numeric", "oid", "tid", "bool", "name", "uuid")
_SHORT_TYPES = (*INTEGER_TYPES, *TIME_TYPES, "float4", "float8", "oid", "tid", "bool", "name", "uuid")
_CTID = Column("ctid", "tid", None, "pg_catalog", False, False, "pg_catalog.tid")
_TABLEOID = Column("tableoid", "oid", None, "pg_catalog", False, False, "pg_catalog.oid")
# A statement has room for few sort keys, so further columns are compared as one row.
_SORT_KEYS = 8


def _ignores_settings(column: Column) -> bool:
    return column.is_builtin(*_SETTING_FREE_TYPES) or (column.is_enum and not column.is_array)


def has_short_text(*columns: Column) -> bool:
    """Tell whether the text of these columns together is surely within `TEXT_BYTES`."""
    first, *more = columns
    return not more and (first.is_builtin(*_SHORT_TYPES) or (first.is_enum and not first.is_array))


def as_text(session: Session, column: Column, value: str) -> str:
    """Return SQL for a value's text, which no DateStyle, TimeZone or other setting changes."""
    return f"({value})::pg_catalog.text" if _ignores_settings(column) else session.stable_text(value)


@dataclass(frozen=True)
class Key:
    """A source's key."""

    session: Session
    # Empty where the source has no key, and the call needs none.
    columns: list[Column]

    @property
    def is_number(self) -> bool:
        """Whether ids are plain numbers, with no text beside them."""
        return len(self.columns) <= 1 and all(c.is_builtin(*NUMBER_TYPES, "oid") for c in self.columns)

    @property
    def is_integer(self) -> bool:
        return len(self.columns) == 1 and self.columns[0].is_builtin(*INTEGER_TYPES)

    @property
    def is_address(self) -> bool:
        """Whether it says where a row is stored, which an update changes."""
        return _CTID in self.columns

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def number(self, alias: str = "s") -> str:
        """Return SQL for an id that is a number."""
        column = self.columns[0]
        if column.is_builtin(*INTEGER_TYPES, "oid"):
            return f"{column.sql(alias)}::pg_catalog.int8"
        return whole_id(column.sql(alias), "numeric" if column.type == "numeric" else "float8")

    def text(self, alias: str = "s") -> str:
        """Return SQL for the result's `key` column. NULL if any part is."""
        if len(self.columns) == 1:
            return as_text(self.session, self.columns[0], self.columns[0].sql(alias))
        values = [column.sql(alias) for column in self.columns]
        listed, is_plain = ", ".join(values), all(map(_ignores_settings, self.columns))
        array = f"pg_catalog.jsonb_build_array({listed})" if is_plain else self.session.stable_json(values)
        complete = f"pg_catalog.num_nulls({listed}) OPERATOR(pg_catalog.=) 0"
        return f"CASE WHEN {complete} THEN {array}::pg_catalog.text END"

    def order(self, source: Source) -> str:
        """Return SQL that sorts by the key: in its types' own order, or as text for types that have none."""
        listed = ", ".join(column.sql() for column in self.columns)
        return listed if can_sort(source, listed) else self.text()

    def fields(self, source: Source, first_by: Sequence[Column] = ()) -> tuple[list[Field], str]:
        """Return what to read, and the ORDER BY clause that it needs. Rows are ranked `first_by` some other columns."""
        if self.columns and self.is_number:
            return [Field("id", self.number(), "pg_catalog.int8")], ""
        keys = [
            c.sql() if c.is_builtin(*NUMBER_TYPES) else Key(self.session, [c]).order(source) for c in first_by
        ]
        if len(keys) > _SORT_KEYS:
            keys[_SORT_KEYS:] = [f"ROW({', '.join(keys[_SORT_KEYS:])})"]
        if not self.columns:
            order = f"ORDER BY {', '.join(keys)}"
            return [Field("id", f"pg_catalog.row_number() OVER ({order})", "pg_catalog.int8")], order
        order = f"ORDER BY {', '.join([*keys, self.order(source)])}"
        rank = Field("id", f"pg_catalog.dense_rank() OVER ({order})", "pg_catalog.int8")
        key = Field("key", self.text(), "pg_catalog.text", Form.JSON, not has_short_text(*self.columns))
        return [rank, key], order


def can_sort(source: Source, expressions: str) -> bool:
    """Tell whether the types of some expressions over `s` have an order."""
    probe = f"SELECT FROM {source.sql} s ORDER BY {expressions} LIMIT 0"
    return source.is_frame or not source.session.failure_of(lambda: source.query(probe), "42883")


def collation_of(source: Source, column: Column) -> int | None:
    """Return the OID of a text column's collation. None if a query leaves it undecided."""
    empty = f"(SELECT {column.sql()} AS value FROM {source.sql} s LIMIT 0)"
    collation = "pg_catalog.pg_collation_for(e.value)::pg_catalog.regcollation::pg_catalog.oid"
    (row,) = source.query(f"SELECT {collation} AS oid FROM (SELECT) one LEFT JOIN {empty} e ON true")
    oid: int | None = row["oid"]
    return oid


def choose_key(source: Source, id_column: str | None, without_key: WithoutKey = "refuse") -> Key:
    """Choose the columns that `id_column` names, else the primary key, else the column "id"."""
    if id_column is not None:
        return _named_key(source, id_column)
    primary = source.relation.primary_key if source.relation else []
    has_id = any(column.name == "id" for column in source.columns)
    if primary and has_id and primary != ["id"] and without_key != "no ids":
        raise AmbiguousColumn(
            f'the source has both a primary key ({", ".join(primary)}) and a column "id"',
            hint="Choose one with id_column.",
        )
    if primary or has_id:
        return Key(source.session, [find_column(source.columns, name) for name in primary or ["id"]])
    if without_key == "refuse":
        raise _no_key(source)
    return Key(source.session, []) if without_key == "no ids" else _named_key(source, "ctid")


def address_columns(source: Source) -> list[Column]:
    """Return the system columns that say where a table's row is stored. Views and queries have none."""
    return [_TABLEOID, _CTID] if source.table else []


def _named_key(source: Source, id_column: str) -> Key:
    columns = replace(source, columns=source.columns + address_columns(source)).named(id_column, "id_column")
    # Each partition numbers its own pages.
    in_children = columns == [_CTID] and source.relation is not None and source.relation.has_children
    return Key(source.session, [_TABLEOID, _CTID] if in_children else columns)


def _no_key(source: Source) -> UndefinedColumn:
    if not address_columns(source):
        other = "Select the table's key in the source, or its ctid."
    elif _named_key(source, "ctid").columns == [_CTID]:
        other = "Or give id_column => 'ctid', and join on t.ctid = c.key::tid in the same statement."
    else:
        other = "Or give id_column => 'ctid', whose key is here the array of tableoid and ctid."
    return UndefinedColumn(
        'the source has no primary key and no column "id"',
        hint=f"Name a unique column with id_column. {other}",
    )
