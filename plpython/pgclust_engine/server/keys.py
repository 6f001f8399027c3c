"""A row's identity. Numbers stay numbers; any other key becomes its rank, and travels as text beside it."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import plpy

from pgclust_engine.errors import AmbiguousColumn, NullValue, RepeatedId, UndefinedColumn
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.server import packed
from pgclust_engine.server.batches import Batch, Field, json_list
from pgclust_engine.server.catalog import INTEGER_TYPES, NUMBER_TYPES, Column, find_column
from pgclust_engine.server.failures import sqlstate
from pgclust_engine.server.source import Source

_SETTING_FREE_TYPES = (*INTEGER_TYPES, "numeric", "oid", "bool", "text", "varchar", "bpchar", "name", "uuid")


def _ignores_settings(column: Column) -> bool:
    return column.is_builtin(*_SETTING_FREE_TYPES) or (column.is_enum and not column.is_array)


def as_text(column: Column, value: str) -> str:
    """SQL for a value's text, which no DateStyle, TimeZone or other setting changes."""
    return f"({value})::pg_catalog.text" if _ignores_settings(column) else f"pgclust.key_text({value})"


@dataclass(frozen=True)
class Key:
    columns: list[Column]

    @property
    def is_number(self) -> bool:
        return len(self.columns) == 1 and self.columns[0].is_builtin(*NUMBER_TYPES, "oid")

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

    def fields(self, source: Source) -> tuple[list[Field], str]:
        """What to read, and the ORDER BY clause that it needs."""
        if self.is_number:
            return [Field("id", self.number(), "pg_catalog.int8")], ""
        order = f"ORDER BY {self.order(source)}"
        rank = Field("id", f"pg_catalog.dense_rank() OVER ({order})", "pg_catalog.int8")
        return [rank, Field("key", self.text(), "pg_catalog.text", json_list)], order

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


def choose_key(source: Source, id_column: str | None) -> Key:
    if id_column is not None:
        return Key(source.named(id_column, "id_column"))
    primary = source.relation.primary_key if source.relation else []
    has_id = any(column.name == "id" for column in source.columns)
    if primary and has_id and primary != ["id"]:
        raise AmbiguousColumn(
            f'the source has both a primary key ({", ".join(primary)}) and a column "id"',
            hint="Choose one with id_column.",
        )
    if not primary and not has_id:
        raise UndefinedColumn(
            'the source has no primary key and no column "id"',
            hint="Name a unique column with id_column, or add one in the source query: row_number() OVER () AS id.",
        )
    return Key([find_column(source.columns, name) for name in primary or ["id"]])


@dataclass
class KeyTexts:
    """The keys in rank order, as the JSON lists in which they arrived and in which they return."""

    lists: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])

    def append(self, listed: str, count: int) -> None:
        self.lists.append(listed)
        self.starts.append(self.starts[-1] + count)

    def at(self, positions: Sequence[int]) -> list[str]:
        found: dict[int, str] = {}
        number, texts = -1, []
        for position in sorted(set(positions)):
            if position >= self.starts[number + 1]:
                number = bisect_right(self.starts, position) - 1
                texts = json.loads(self.lists[number])
            found[position] = texts[position - self.starts[number]]
        return [found[position] for position in positions]
