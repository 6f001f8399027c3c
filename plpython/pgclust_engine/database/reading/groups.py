"""Columns whose values only say which rows belong together: partitions, and given labels."""

import itertools
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from pgclust_engine.database.catalog import INTEGER_TYPES, STRING_TYPES, TIME_TYPES, Column
from pgclust_engine.database.reading.keys import as_text, can_sort, collation_of, has_short_text
from pgclust_engine.database.session import Batch, Field, Form, Value
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.schema import Group
from pgclust_engine.runtime.job import Job

_EQUAL_AS_TEXT = (*INTEGER_TYPES, *TIME_TYPES, "oid", "bool", "uuid", "name", "numeric")
# Beside its texts.
_BYTES_PER_GROUP = 200


@dataclass(frozen=True)
class Grouping:
    """How to read some columns as texts that are equal exactly where GROUP BY finds the values equal."""

    columns: list[Column]
    fields: list[Field]
    # Whether equal values can be written differently, so that a window function must choose one spelling.
    needs_window: bool


def plan_grouping(name: str, columns: list[Column], source: Source) -> Grouping:
    """Plan how to group by some columns. `name` sets its fields apart from others."""
    fields, needs_window = [], False
    for number, column in enumerate(columns):
        value = f"pg_catalog.trim_scale({column.sql()})" if column.is_builtin("numeric") else column.sql()
        spelled = as_text(source.session, column, value)
        if not _has_one_spelling(column, source):
            needs_window = True
            spelled = f'pg_catalog.min({spelled} COLLATE pg_catalog."C") OVER (PARTITION BY {value})'
        is_unbounded = not has_short_text(column)
        fields.append(
            Field(f"{name}_{number}", spelled, "pg_catalog.text", Form.LIST, is_unbounded, column.name)
        )
    return Grouping(columns, fields, needs_window)


def _has_one_spelling(column: Column, source: Source) -> bool:
    if column.is_builtin(*_EQUAL_AS_TEXT) or column.is_enum or source.is_frame:
        return True
    if not column.is_builtin(*STRING_TYPES):
        # A type without an equality is grouped by its text.
        return not can_sort(source, column.sql())
    is_deterministic = "SELECT collisdeterministic FROM pg_collation WHERE oid = $1"
    return source.session.value(is_deterministic, Value("oid", collation_of(source, column))) is not False


class GroupNumbers:
    """Numbers the groups of a grouping in the order in which they are read."""

    def __init__(self, grouping: Grouping) -> None:
        self._fields = grouping.fields
        self._numbers: dict[Group | str | None, int] = defaultdict(itertools.count().__next__)

    def __len__(self) -> int:
        return len(self._numbers)

    def decode(self, batch: Batch, job: Job) -> Ints:
        """Return the number of each row's group."""
        columns = [batch[field.name] for field in self._fields]
        values = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        known = len(self)
        numbers = np.fromiter(map(self._numbers.__getitem__, values), np.int64, batch.count)
        new: list[Any] = list(islice(reversed(self._numbers), len(self) - known))
        held = sum(map(sys.getsizeof, new if len(columns) == 1 else chain.from_iterable(new)))
        job.reserve(held + len(new) * _BYTES_PER_GROUP, "the groups")
        return numbers

    def groups(self) -> list[Group]:
        """Return the group of each number."""
        return [value if isinstance(value, tuple) else (value,) for value in self._numbers]
