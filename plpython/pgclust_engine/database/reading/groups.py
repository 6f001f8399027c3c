"""Columns whose values only say which rows belong together: partitions, and given labels."""

import sys
from collections import defaultdict
from itertools import chain, count, islice
from typing import Any

import numpy as np

from pgclust_engine.backend import spi
from pgclust_engine.database.catalog import INTEGER_TYPES, Column
from pgclust_engine.database.reading.keys import as_text, can_sort, has_short_text
from pgclust_engine.database.reading.pages import Batch, Field, texts
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.job import Job

# A group's value in each column, as text that does not depend on settings. NULL is None.
Group = tuple[str | None, ...]

_EQUAL_AS_TEXT = (
    *INTEGER_TYPES,
    "oid",
    "bool",
    "uuid",
    "name",
    "date",
    "timestamp",
    "timestamptz",
    "numeric",
)
_STRINGS = ("text", "varchar", "bpchar")
# Beside its texts.
_BYTES_PER_GROUP = 200


class Grouping:
    """Numbers the distinct values of some columns, as GROUP BY would tell them apart."""

    def __init__(self, name: str, columns: list[Column], source: Source) -> None:
        self.columns = columns
        self.needs_window = False
        self.fields = [
            Field(
                f"{name}_{place}",
                self._text(column, source),
                "pg_catalog.text",
                texts,
                not has_short_text(column),
            )
            for place, column in enumerate(columns)
        ]
        self._codes: dict[Group | str | None, int] = defaultdict(count().__next__)

    def _text(self, column: Column, source: Source) -> str:
        value = column.sql()
        text = as_text(column, f"pg_catalog.trim_scale({value})" if column.is_builtin("numeric") else value)
        if column.is_builtin(*_EQUAL_AS_TEXT) or column.is_enum:
            return text
        if (
            _has_plain_collation(column, source)
            if column.is_builtin(*_STRINGS)
            else not can_sort(source, value)
        ):
            return text
        # Equal values may be written differently, so all take one spelling.
        self.needs_window = True
        return f'pg_catalog.min({text} COLLATE pg_catalog."C") OVER (PARTITION BY {value})'

    def decode(self, batch: Batch, job: Job) -> Ints:
        columns = [batch[field.name] for field in self.fields]
        values = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        known = len(self._codes)
        codes = np.fromiter(map(self._codes.__getitem__, values), np.int64, batch["count"])
        new: list[Any] = list(islice(reversed(self._codes), len(self._codes) - known))
        held = sum(map(sys.getsizeof, new if len(columns) == 1 else chain.from_iterable(new)))
        job.reserve(held + len(new) * _BYTES_PER_GROUP, "the groups")
        return codes

    def groups(self) -> list[Group]:
        """The group of each code."""
        return [value if isinstance(value, tuple) else (value,) for value in self._codes]


def _has_plain_collation(column: Column, source: Source) -> bool:
    empty = f"(SELECT {column.sql()} AS value FROM {source.sql} s LIMIT 0)"
    collation = "pg_catalog.pg_collation_for(e.value)::pg_catalog.regcollation::pg_catalog.oid"
    oid = source.query(f"SELECT {collation} AS oid FROM (SELECT) one LEFT JOIN {empty} e ON true")[0]["oid"]
    return (
        spi.scalar("SELECT collisdeterministic FROM pg_collation WHERE oid = $1", spi.Value("oid", oid))
        is not False
    )
