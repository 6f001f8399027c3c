"""Which of a model's partitions each new row belongs to."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.session import text
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.rows import PARTITION, Rows
from pgclust_engine.pipeline.schema import Group
from pgclust_engine.runtime.errors import InvalidParameter


def in_model_partitions(batches: Iterable[Rows], reader: Reader, fitted: list[Group]) -> Iterator[Rows]:
    """Pass the reader's batches on with the numbers of the model's partitions, and -1 for any other."""
    grouping = reader.plan.groupings.get(PARTITION)
    width = len(grouping.columns) if grouping else 0
    if odd := {len(group) for group in fitted} - {width}:
        raise InvalidParameter(f"the model has {min(odd)} partition columns, but partition_by names {width}")
    by_group = {group: number for number, group in enumerate(fitted)}
    known = np.empty(0, np.int64)
    for rows in batches:
        if rows.partitions.max(initial=-1) >= len(known):
            new = reader.groups(PARTITION)[len(known) :]
            numbers = np.array([by_group.get(group, -1) for group in new])
            if grouping and grouping.needs_window and fitted and (numbers < 0).any():
                numbers = _by_value(reader.plan.source, grouping.columns, fitted, new)
            if grouping and (numbers < 0).any():
                reader.job.notice("rows of partitions that the model has not seen are noise")
            known = np.append(known, numbers)
        rows[PARTITION] = known[rows.partitions]
        yield rows


def _by_value(source: Source, columns: list[Column], fitted: list[Group], new: list[Group]) -> Ints:
    """Equal values may be written differently, as '1 day' and '24 hours' are, so PostgreSQL compares them."""
    names = ", ".join(f"v{at}" for at in range(len(columns)))
    values = ", ".join(
        f"(value OPERATOR(pg_catalog.->>) {at})::{column.declared}" for at, column in enumerate(columns)
    )
    # The first branch has no rows. It is there so that the values take the collations of the source's columns.
    firsts = source.session.query_as_caller(
        f"""SELECT pg_catalog.min(number) OVER (PARTITION BY {names}) AS first
            FROM ((SELECT {", ".join(column.sql() for column in columns)}, 0 FROM {source.sql} s LIMIT 0)
                  UNION ALL
                  SELECT {values}, number
                  FROM pg_catalog.json_array_elements(${len(source.values) + 1}::pg_catalog.json)
                      WITH ORDINALITY listed(value, number)) groups({names}, number)
            ORDER BY number OFFSET {len(fitted)}""",
        *source.values,
        text(json.dumps(fitted + new, ensure_ascii=False)),
    )
    return np.array([row["first"] - 1 if row["first"] <= len(fitted) else -1 for row in firsts])
