"""A row's identity. Numbers stay numbers; any other key becomes its rank, and travels as text beside it."""

import json
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import plpy

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.database.catalog import INTEGER_TYPES, NUMBER_TYPES, TIME_TYPES, Column, find_column
from pgclust_engine.database.reading.pages import Batch, Field, json_list
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.errors import AmbiguousColumn, NullValue, RepeatedId, UndefinedColumn
from pgclust_engine.runtime.job import Job

# What a call does with a source that has no key: refuse it, go without ids, or take the rows' addresses in a table.
WithoutKey = Literal["refuse", "no ids", "address"]

_SETTING_FREE_TYPES = (
    *INTEGER_TYPES,
    "numeric",
    "oid",
    "tid",
    "bool",
    "text",
    "varchar",
    "bpchar",
    "name",
    "uuid",
)
_SHORT_TYPES = (*INTEGER_TYPES, *TIME_TYPES, "float4", "float8", "oid", "tid", "bool", "name", "uuid")
_CTID = Column("ctid", "tid", None, "pg_catalog", False, False, "pg_catalog.tid")
_TABLEOID = Column("tableoid", "oid", None, "pg_catalog", False, False, "pg_catalog.oid")
# A statement has room for few sort keys, so further columns are compared as one row.
_SORT_KEYS = 8
_RUN_BYTES = 2**20


def _ignores_settings(column: Column) -> bool:
    return column.is_builtin(*_SETTING_FREE_TYPES) or (column.is_enum and not column.is_array)


def has_short_text(*columns: Column) -> bool:
    """Whether the text of these columns together surely fits a row's place in a batch."""
    first, *more = columns
    return not more and (first.is_builtin(*_SHORT_TYPES) or (first.is_enum and not first.is_array))


def as_text(column: Column, value: str) -> str:
    """SQL for a value's text, which no DateStyle, TimeZone or other setting changes."""
    return f"({value})::pg_catalog.text" if _ignores_settings(column) else f"pgclust.key_text({value})"


@dataclass(frozen=True)
class Key:
    # Empty where the source has no key, and the call needs none.
    columns: list[Column]

    @property
    def is_number(self) -> bool:
        """Whether ids are plain numbers, with no text beside them."""
        return len(self.columns) <= 1 and all(
            column.is_builtin(*NUMBER_TYPES, "oid") for column in self.columns
        )

    @property
    def is_integer(self) -> bool:
        return len(self.columns) == 1 and self.columns[0].is_builtin(*INTEGER_TYPES)

    @property
    def is_address(self) -> bool:
        """Whether it says where a row is stored, which an update changes."""
        return _CTID in self.columns

    def row(self, name: str) -> str:
        """For a message that ends in "in the ...". `name` is such as 'id 7'."""
        return f"row with {name}" if self.columns else "source"

    @property
    def label(self) -> str:
        return ", ".join(f'"{column.name}"' for column in self.columns)

    def number(self, alias: str = "s") -> str:
        column = self.columns[0]
        if column.is_builtin(*INTEGER_TYPES, "oid"):
            return f"{column.sql(alias)}::pg_catalog.int8"
        exact = "numeric" if column.type == "numeric" else "float8"
        return f"pgclust.whole_id({column.sql(alias)}::pg_catalog.{exact})"

    def text(self, alias: str = "s") -> str:
        """SQL for the result's `key` column. NULL if any part is."""
        if len(self.columns) == 1:
            return as_text(self.columns[0], self.columns[0].sql(alias))
        listed = ", ".join(column.sql(alias) for column in self.columns)
        build = (
            "pg_catalog.jsonb_build_array"
            if all(map(_ignores_settings, self.columns))
            else "pgclust.key_array"
        )
        complete = f"pg_catalog.num_nulls({listed}) OPERATOR(pg_catalog.=) 0"
        return f"CASE WHEN {complete} THEN {build}({listed})::pg_catalog.text END"

    def order(self, source: Source) -> str:
        """SQL that sorts by the key: in its types' own order, or as text for types that have none."""
        listed = ", ".join(column.sql() for column in self.columns)
        return listed if can_sort(source, listed) else self.text()

    def fields(self, source: Source, first_by: Sequence[Column] = ()) -> tuple[list[Field], str]:
        """What to read, and the ORDER BY clause that it needs. Rows are ranked `first_by` some other columns."""
        if self.columns and self.is_number:
            return [Field("id", self.number(), "pg_catalog.int8")], ""
        keys = [c.sql() if c.is_builtin(*NUMBER_TYPES) else Key([c]).order(source) for c in first_by]
        if len(keys) > _SORT_KEYS:
            keys[_SORT_KEYS:] = [f"ROW({', '.join(keys[_SORT_KEYS:])})"]
        if not self.columns:
            order = f"ORDER BY {', '.join(keys)}"
            return [Field("id", f"pg_catalog.row_number() OVER ({order})", "pg_catalog.int8")], order
        order = f"ORDER BY {', '.join([*keys, self.order(source)])}"
        rank = Field("id", f"pg_catalog.dense_rank() OVER ({order})", "pg_catalog.int8")
        return [
            rank,
            Field("key", self.text(), "pg_catalog.text", json_list, not has_short_text(*self.columns)),
        ], order

    def decode(self, batch: Batch) -> Ints:
        _, present, data = packed.split(batch["id"])
        if present is not None or ("null" in batch.get("key", "") and None in json.loads(batch["key"])):
            raise NullValue(f"id column {self.label} holds a null", hint="Every row needs an id of its own.")
        return np.frombuffer(data, np.int64)


def repeated_id(key: Key, name: str) -> RepeatedId:
    """`name` is such as 'id 7'."""
    return RepeatedId(
        f"id column {key.label} is not unique",
        detail=f"Several rows have {name}.",
        hint="Name a unique column with id_column.",
    )


def can_sort(source: Source, expressions: str) -> bool:
    try:
        source.query(f"SELECT FROM {source.sql} s ORDER BY {expressions} LIMIT 0")
    except plpy.SPIError as error:
        if sqlstate(error) != "42883":
            raise
        return False
    return True


def choose_key(source: Source, id_column: str | None, without_key: WithoutKey = "refuse") -> Key:
    """The columns that `id_column` names, else the primary key, else the column "id"."""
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
        return Key([find_column(source.columns, name) for name in primary or ["id"]])
    if without_key == "refuse":
        raise _no_key(source)
    return Key([]) if without_key == "no ids" else _named_key(source, "ctid")


def address_columns(source: Source) -> list[Column]:
    """The system columns that say where a table's row is stored. Views and queries have none."""
    return [_TABLEOID, _CTID] if source.relation and source.relation.is_table else []


def _named_key(source: Source, id_column: str) -> Key:
    columns = replace(source, columns=source.columns + address_columns(source)).named(id_column, "id_column")
    # Each partition numbers its own pages.
    in_children = columns == [_CTID] and source.relation is not None and source.relation.has_children
    return Key([_TABLEOID, _CTID] if in_children else columns)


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


def in_bounded_runs(texts: Iterable[str]) -> Iterator[list[str]]:
    """Cut texts into runs of about a megabyte."""
    run: list[str] = []
    size = 0
    for text in texts:
        run.append(text)
        size += len(text) + 16
        if size >= _RUN_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run


@dataclass
class KeyTexts:
    """The keys in rank order, as the JSON lists in which they arrived and in which they return."""

    lists: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])
    _parsed: list[str] = field(default_factory=list)

    def parsed(self, job: Job) -> list[str]:
        """All keys as Python's strings, which it keeps."""
        for listed in self.lists[bisect_right(self.starts, len(self._parsed)) - 1 :]:
            texts = json.loads(listed)
            job.reserve(sum(map(sys.getsizeof, texts)) + 16 * len(texts), "the keys")
            self._parsed += texts
            job.check()
        return self._parsed

    def append(self, listed: str, count: int) -> None:
        self.lists.append(listed)
        self.starts.append(self.starts[-1] + count)

    def extend(self, keys: Iterable[str]) -> None:
        """Append keys, in lists of a bounded size."""
        for run in in_bounded_runs(keys):
            self.append(json.dumps(run, ensure_ascii=False), len(run))

    def at(self, position: int) -> str:
        number = bisect_right(self.starts, position) - 1
        return str(json.loads(self.lists[number])[position - self.starts[number]])
