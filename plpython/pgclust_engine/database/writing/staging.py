"""Joining labels to tables by a key of any type, and staging the rows to write in a temporary table."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.database.catalog import NUMBER_TYPES, TIME_TYPES, Column
from pgclust_engine.database.reading.keys import Key, as_text
from pgclust_engine.database.session import BatchSize, Field, Select, Session, unique_name
from pgclust_engine.database.source import Source
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.pipeline.renumbering import Overlaps
from pgclust_engine.runtime.job import Job

# These have a built-in equality, which can use the table's index.
_COMPARABLE = (*NUMBER_TYPES, "oid", "tid", "uuid", "text", "varchar", *TIME_TYPES)


def matches_label(key: Key) -> str:
    """Return SQL for whether the row `r` of a table of labels is about the row `s`."""
    if key.is_number:
        return f"{key.number()} OPERATOR(pg_catalog.=) r.id"
    return f'({key.text()}) COLLATE pg_catalog."C" OPERATOR(pg_catalog.=) r.key'


def matches_staged(key: Key) -> str:
    """Return SQL for whether the row `t` has the key of the staged row `c`."""
    tests = []
    for place, column in enumerate(key.columns):
        sides = [column.sql("t"), f"c.c{place}"]
        if not column.is_builtin(*_COMPARABLE):
            sides = [f'{as_text(key.session, column, side)} COLLATE pg_catalog."C"' for side in sides]
        tests.append(" OPERATOR(pg_catalog.=) ".join(sides))
    return " AND ".join(tests)


def read_overlaps(
    table: Source, key: Key, column: str, labelling: Labelling, job: Job
) -> tuple[Overlaps, int]:
    """Return how the new clusters overlap those in a column, and the largest number in that column, or -1."""
    session, old = table.session, f"s.{column}"
    fields = [Field(name, name, "pg_catalog.int8") for name in ("new", "old", "shared")]
    found = [np.empty((len(fields), 0), np.int64)]
    with _labels_to_join(session, labelling) as labels:
        # Rows that are not in the result count too, for the largest number.
        rest = f"""
            FROM (SELECT coalesce(r.cluster, -1) AS new, {old} AS old, pg_catalog.count(*) AS shared
                  FROM {table.sql} s LEFT JOIN {labels} r ON {matches_label(key)}
                  WHERE {old} OPERATOR(pg_catalog.>=) 0 AND {old} OPERATOR(pg_catalog.<=) {MAX_INTEGER}
                  GROUP BY 1, 2) overlap"""
        with closing(session.open_cursor(Select(fields, rest))) as cursor:
            for batch in cursor.batches(lambda: BatchSize(sizes.PAIR_ROWS)):
                job.reserve(72 * batch.count, "the earlier clusters")
                found.append(np.stack([batch[field.name] for field in fields]))
    pairs = np.concatenate(found, axis=1)
    return Overlaps(*pairs[:, pairs[0] >= 0]), int(pairs[1].max(initial=-1))


class Staged(NamedTuple):
    """A temporary table of labels: cluster, kind, and some of the source's columns as c0, c1, ..."""

    sql: str
    rows: int


def stage(
    source: Source, key: Key, columns: Sequence[Column], labelling: Labelling, condition: str = "true"
) -> Staged:
    """Copy the rows `s` of the source, as this snapshot sees them, that meet a condition with their labels `r`."""
    session, table = source.session, f"pg_temp.{unique_name('labels')}"
    fields = [Field("cluster", "r.cluster", "pg_catalog.int4"), Field("kind", "r.kind", "pg_catalog.text")]
    fields += [Field(f"c{at}", column.sql(), column.declared) for at, column in enumerate(columns)]
    declared = ", ".join(f"{field.name} {field.type}" for field in fields)
    session.execute(f"CREATE TEMPORARY TABLE {table} ({declared}) ON COMMIT DROP")
    with _labels_to_join(session, labelling) as labels:
        rest = f"FROM {source.sql} s LEFT JOIN {labels} r ON {matches_label(key)} WHERE {condition}"
        rows = session.copy_into(table, Select(fields, rest, source.values))
    session.execute(f"ANALYZE {table} (cluster, {', '.join(f'c{at}' for at in range(len(key.columns)))})")
    return Staged(table, rows)


@contextmanager
def _labels_to_join(session: Session, labelling: Labelling) -> Iterator[str]:
    """The planner cannot know that the labels are as many as the table's rows, and would choose a nested loop."""
    with session.labels_as_table(labelling) as labels, session.local_setting("enable_nestloop", "off"):
        yield labels
