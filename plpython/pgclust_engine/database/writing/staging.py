"""Joining a result to tables, by a key of any type."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np
import plpy

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.database.catalog import NUMBER_TYPES, TIME_TYPES, Column
from pgclust_engine.database.reading.keys import Key, as_text
from pgclust_engine.database.reading.pages import Cursor, Field
from pgclust_engine.database.source import Source
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.pipeline.renumbering import Overlaps
from pgclust_engine.runtime.job import Job

LABELS = "pgclust.labels('computed_labels', '{}')"

# These have a built-in equality, which can use the table's index.
_COMPARABLE = (*NUMBER_TYPES, "oid", "tid", "uuid", "text", "varchar", *TIME_TYPES)
_BATCH_ROWS = 2**16

offered: list[Outcome] = []


@contextmanager
def offering(outcome: Outcome) -> Iterator[None]:
    """Inside, LABELS is a table of this result."""
    offered.append(outcome)
    try:
        yield
    finally:
        offered.pop()


def matches_label(key: Key) -> str:
    """SQL: is row `r` of LABELS about row `s`?"""
    if key.is_number:
        return f"{key.number()} OPERATOR(pg_catalog.=) r.id"
    return f'({key.text()}) COLLATE pg_catalog."C" OPERATOR(pg_catalog.=) r.key'


def matches_staged(key: Key) -> str:
    """SQL: has row `t` the key of the staged row `c`?"""
    tests = []
    for place, column in enumerate(key.columns):
        sides = [column.sql("t"), f"c.c{place}"]
        if not column.is_builtin(*_COMPARABLE):
            sides = [f'{as_text(column, side)} COLLATE pg_catalog."C"' for side in sides]
        tests.append(" OPERATOR(pg_catalog.=) ".join(sides))
    return " AND ".join(tests)


def read_overlaps(table: Source, key: Key, column: str, outcome: Outcome, job: Job) -> tuple[Overlaps, int]:
    """How the result's clusters overlap those in a column, and the largest number in that column, or -1."""
    old = f"s.{column}"
    # Rows that are not in the result count too, for the largest number.
    rest = f"""
        FROM (SELECT coalesce(r.cluster, -1) AS new, {old} AS old, pg_catalog.count(*) AS shared
              FROM {table.sql} s LEFT JOIN {LABELS} r ON {matches_label(key)}
              WHERE {old} OPERATOR(pg_catalog.>=) 0 AND {old} OPERATOR(pg_catalog.<=) {MAX_INTEGER}
              GROUP BY 1, 2) overlap"""
    fields = [Field(name, name, "pg_catalog.int8") for name in ("new", "old", "shared")]
    found = [np.empty((len(fields), 0), np.int64)]
    with offering(outcome), _whole_joins(), Cursor(table.caller.read, fields, rest) as cursor:
        for batch in cursor.batches(lambda: _BATCH_ROWS):
            job.reserve(72 * batch["count"], "the earlier clusters")
            found.append(np.stack([packed.unpack(batch[field.name], np.int64, 0) for field in fields]))
    pairs = np.concatenate(found, axis=1)
    return Overlaps(*pairs[:, pairs[0] >= 0]), int(pairs[1].max(initial=-1))


@dataclass(frozen=True)
class Staged:
    """A temporary table of labels: cluster, kind, and some of the source's columns as c0, c1, ..."""

    sql: str
    rows: int

    def drop(self) -> None:
        spi.execute(f"DROP TABLE {self.sql}")


def stage(
    source: Source, key: Key, columns: Sequence[Column], outcome: Outcome, condition: str = "true"
) -> Staged:
    """The rows `s` of the source, as this snapshot sees them, with their labels `r`, that meet a condition.

    A statement that writes takes a new snapshot. A cursor keeps the one in which it was opened.
    """
    name, caller = spi.unique_name("labels"), source.caller
    table = f"pg_temp.{name}"
    declared = "cluster pg_catalog.int4, kind pg_catalog.text, " + ", ".join(
        f"c{place} {column.declared}" for place, column in enumerate(columns)
    )
    statement = f"""/* {name} */
        SELECT r.cluster, r.kind, {", ".join(column.sql() for column in columns)}
        FROM {source.sql} s LEFT JOIN {LABELS} r ON {matches_label(key)} WHERE {condition}"""
    spi.write(f"CREATE TEMPORARY TABLE {table} ({declared}) ON COMMIT DROP")
    with _whole_joins():
        cursor = caller.read(
            lambda: plpy.cursor(
                spi.prepare(statement, source.values), [value.value for value in source.values]
            )
        )
    with closing(cursor), offering(outcome):
        portal = spi.scalar("SELECT name FROM pg_cursors WHERE statement = $1", spi.text(statement))
        copy = f"INSERT INTO {table} SELECT * FROM pgclust.fetch($1, {MAX_INTEGER}) fetched({declared})"
        rows = caller.read(lambda: spi.execute(copy, spi.text(portal)).nrows(), utility=True)
    spi.write(f"ANALYZE {table} (cluster, {', '.join(f'c{place}' for place in range(len(key.columns)))})")
    return Staged(table, rows)


@contextmanager
def _whole_joins() -> Iterator[None]:
    """The planner cannot know that LABELS is as large as the table."""
    with spi.local_setting("enable_nestloop", "off"):
        yield
